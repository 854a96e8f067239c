"""A classifier with no model: a baseline, and a short example of the plug-in interface."""

import numpy as np

from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellFeatures, CellLabels, Label

_CONFIDENCE = 0.6


class RuleClassifier:
    """Labels whole rows, from how full they are and what lies above and below them."""

    def classify(self, sheet: Sheet, features: CellFeatures) -> CellLabels:
        if not len(sheet):
            return CellLabels(np.empty(0, np.uint8), np.empty(0, np.float32))
        of = dict(zip(features.names, features.matrix.T, strict=True))
        has_no_values = of["row_value_share"] <= 0.15
        is_alone = (of["row_cells"] == 1) & has_no_values & (of["full_rows_above"] + of["full_rows_below"] > 0)
        opens_block = (of["block_full_rows_above"] == 0) & (of["rows_since_heading"] > 1)
        precedes_values = (of["block_value_rows_above"] == 0) & (of["rows_until_values"] <= 2)
        rules = {
            Label.TITLE: is_alone & (of["full_rows_above"] == 0),
            Label.NOTE: is_alone & (of["full_rows_below"] == 0),
            Label.GROUP_HEADER: is_alone,
            Label.HEADER: has_no_values & (opens_block | precedes_values),
            Label.DERIVED: ~has_no_values & ((of["row_total_word"] >= 2) | (of["row_column_formula_share"] > 0.5)),
        }
        labels = np.select(list(rules.values()), list(rules), Label.DATA).astype(np.uint8)
        return CellLabels(labels[features.stand_ins], np.full(len(sheet), _CONFIDENCE, np.float32))
