"""Boxes that stop in the midst of their data. A row that is left out is missing from every sum."""

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.stages.extracted_tables.learned.grid import Grid, window
from xlindy_dagster.stages.extracted_tables.learned.marks import Mark


def grow_down(grid: Grid, chosen: list[Box]) -> list[Box]:
    """Take in the rows of data that touch a box from below and belong to no other."""
    is_taken = np.zeros(grid.marks.shape, bool)
    for box in chosen:
        is_taken[window(box)] = True
    grown = []
    for box in chosen:
        last, cols = box.last_row, slice(box.first_col, box.last_col + 1)
        is_declared = grid.meets_declared(box, or_autofilter=False)
        while not is_declared and _continues(grid, last + 1, cols) and not is_taken[last + 1, cols].any():
            last += 1
            is_taken[last, cols] = True
        grown.append(box._replace(last_row=last))
    return grown


def _continues(grid: Grid, row: int, cols: slice) -> bool:
    if row == len(grid.rows) or grid.rows.first[row] > grid.rows.last[row - 1] + 1:
        return False
    counts = grid.planes[row, cols].sum(axis=0, dtype=int)
    is_body = counts[Mark.DATA] + counts[Mark.DERIVED] == counts[Mark.FILLED]
    return bool(is_body and counts[Mark.ANCHOR] > 1)
