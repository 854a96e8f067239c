"""Roles inferred for sheets that have only coarse roles or table boxes. Doubtful cells stay unlabelled."""

import numpy as np

from xlindy_dagster.arrays import Bools, Ints
from xlindy_dagster.cell_features.grid import Columns, Runs
from xlindy_dagster.evaluation.corpus import UNLABELLED, LabelledSheet
from xlindy_dagster.geometry import Box
from xlindy_dagster.stage_results import CellFeatures, Label


def weak_roles(labelled: LabelledSheet, features: CellFeatures) -> Ints:
    """A `Label` or UNLABELLED for each scored cell."""
    of: Columns = dict(zip(features.names, features.matrix.T, strict=True))
    roles = np.full(len(features.scored), UNLABELLED, np.int8)
    rows = labelled.sheet.rows[features.scored]
    coarse = {
        role: _inside(labelled, features, [Box.from_a1(reference) for reference in references])
        for role, references in labelled.record.get("coarse_roles", {}).items()
    }
    in_tables = [_inside(labelled, features, [box]) for box in labelled.tables or []]
    for inside in filter(np.any, in_tables):
        cells = np.flatnonzero(inside)
        own = {name: values[cells] for name, values in of.items()}
        by_row = Runs.of(rows[cells])
        if "data" in coarse and "header" in coarse:
            roles[cells] = _from_coarse(own, by_row, coarse["data"][cells], coarse["header"][cells])
        else:
            roles[cells] = _from_box(own, by_row)
    if any(map(np.any, in_tables)):
        is_inside = np.any(in_tables, axis=0)
        is_line = ~is_inside & (of["row_cells"] <= 2) & (of["content_type"] == 0)
        is_above = rows < rows[is_inside].min()
        roles[is_line & (rows > rows[is_inside].max()) & ((of["value_length"] > 20) | bool(coarse))] = Label.NOTE
        if not coarse:
            roles[is_line & is_above & (of["row_cells"] == 1) & (of["rows_above"] < 3)] = Label.TITLE
        elif "title" in coarse:
            roles[coarse["title"] & ~is_inside] = Label.TITLE
    return roles


def _inside(labelled: LabelledSheet, features: CellFeatures, boxes: list[Box]) -> Bools:
    inside = np.zeros(len(labelled.sheet), bool)
    for box in boxes:
        inside[labelled.sheet.cells_in(box)] = True
    return inside[features.scored]


def _from_coarse(of: Columns, by_row: Runs, is_data: Bools, is_header: Bools) -> Ints:
    """The coarse `header` also covers row labels and group headers, which position tells apart."""
    has_data = by_row.sums(is_data) > 0
    is_past_header = (has_data.cumsum() > 0)[by_row.ids]
    is_alone = (by_row.sizes == 1)[by_row.ids]
    is_body = has_data[by_row.ids]
    rules = [
        (is_body & (is_data | is_header), _body_roles(of)),
        (is_header & ~is_past_header & ~is_alone, Label.HEADER),
        (
            is_header
            & is_alone
            & (by_row.ids > 0)
            & (of["row_start"] <= 1)
            & (of["rows_until_values"] <= 1)
            & (of["content_type"] == 0),
            Label.GROUP_HEADER,
        ),
        (is_header & ~is_past_header & (of["row_start"] > 0), Label.HEADER),
    ]
    return np.select([rule for rule, _ in rules], [role for _, role in rules], UNLABELLED)


def _from_box(of: Columns, by_row: Runs) -> Ints:
    is_value = (of["content_type"] > 0) & (of["is_year_range"] == 0)
    has_values = (by_row.means(is_value) > 0.25) & (by_row.sizes > 1)
    is_wide = (2 * by_row.sizes > by_row.sizes.max()) & (by_row.sizes > 1)
    values_so_far = has_values.cumsum()
    wide_before = is_wide.cumsum() - is_wide
    is_heading = (values_so_far == 0) & (by_row.sizes > 1)
    is_header = is_heading & ((wide_before == 0) | (0 < has_values.argmax() <= 3))
    is_body = (has_values & (np.arange(len(by_row)) > 0) & (wide_before > 0)) | (
        is_wide & (wide_before > 2) & ~has_values.any()
    )
    is_group = (by_row.sizes == 1)[by_row.ids] & (values_so_far > 0)[by_row.ids] & (of["rows_until_values"] == 1)
    is_group &= (
        (of["row_start"] == 0) & (of["content_type"] == 0) & ((of["is_bold"] > 0) | (of["blank_rows_above"] > 0))
    )
    rules = [is_header[by_row.ids], is_body[by_row.ids], is_group]
    return np.select(rules, [Label.HEADER, _body_roles(of), Label.GROUP_HEADER], UNLABELLED)


def _body_roles(of: Columns) -> Ints:
    digits = np.max([values for name, values in of.items() if name.startswith("sum_") and "digits" in name], axis=0)
    shares = np.max([values for name, values in of.items() if name.startswith("sum_") and "share" in name], axis=0)
    adds_up = (digits >= 3) & (shares >= 0.5)
    sums_a_column = (of["row_column_formula_share"] > 0.3) & (of["row_total_word"] + adds_up > 0)
    is_total = sums_a_column | ((of["row_total_word"] >= 2) & adds_up)
    may_be_total = adds_up | (of["row_total_word"] > 0) | (of["row_column_formula_share"] > 0.3)
    may_be_total |= of["row_first_contains_summary_word"] > 0
    return np.select([is_total, may_be_total], [Label.DERIVED, UNLABELLED], Label.DATA)
