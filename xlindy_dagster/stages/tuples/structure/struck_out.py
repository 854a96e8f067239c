"""Rows that their author cancelled."""

import numpy as np

from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.tuples.structure.outline import Outline
from xlindy_dagster.text.readings import Form
from xlindy_dagster.util.arrays import Bools, any_in_row


def struck_out_rows(outline: Outline) -> Bools:
    """Those that are struck out, or whose amounts all are; unless a user called them data."""
    grid, count = outline.grid, outline.body.label_count
    if not (struck_styles := grid.facts.of_styles("is_struck_out")).any():
        return np.zeros(len(grid.cells), bool)
    is_struck, is_number = grid.filled & struck_styles[grid.sheet.style_ids[grid.cells]], grid.forms == Form.NUMBER
    is_void = any_in_row(is_number[:, count:]) & ~any_in_row((is_number & ~is_struck)[:, count:])
    is_free = outline.body.is_record & ~any_in_row(grid.is_corrected & (grid.labels == int(Label.DATA)))
    found: Bools = is_free & (is_void | (2 * is_struck.sum(axis=1) > grid.filled.sum(axis=1)))
    message = (
        "Rows that are struck out are left out of the relation, and are in all_rows: {cells}. "
        "To count them, label them data on the review page."
    )
    slots = [(row, int(is_struck[row].argmax())) for row in np.flatnonzero(found).tolist()]
    grid.report_cells("struck_out_rows", slots, message)
    return found
