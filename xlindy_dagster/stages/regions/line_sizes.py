"""Distances in points and characters rather than in rows and columns (definition 5 of Koci's section 6.2.1)."""

import numpy as np

from xlindy_dagster.sheet import DEFAULT_COL_WIDTH, DEFAULT_ROW_HEIGHT, Sheet
from xlindy_dagster.stages.cell_labels.groups import ROWS
from xlindy_dagster.util.arrays import Floats, Ints


class LineSizes:
    """The heights of a sheet's rows, or the widths of its columns. A line hidden by a size of 0 has the default."""

    def __init__(self, sheet: Sheet, axis: int) -> None:
        self.default = DEFAULT_ROW_HEIGHT if axis == ROWS else DEFAULT_COL_WIDTH
        sizes = sorted((sheet.row_heights if axis == ROWS else sheet.col_widths).items())
        self._lines = np.array([line for line, _ in sizes], np.int64)
        self._extra = np.cumsum([0.0, *(size - self.default if size > 0 else 0.0 for _, size in sizes)])

    def up_to(self, lines: Ints) -> Floats:
        """The distance from the sheet's edge to the far side of each line."""
        distances: Floats = self.default * lines + self._extra[self._lines.searchsorted(lines, "right")]
        return distances

    def total(self, firsts: Ints, lasts: Ints) -> Floats:
        return self.up_to(lasts) - self.up_to(firsts - 1)


def empty_runs(firsts: Ints, lasts: Ints) -> tuple[Ints, Ints]:
    """The first and last line of each run that lies between some spans and in none of them."""
    order = firsts.argsort()
    reach, following = np.maximum.accumulate(lasts[order])[:-1], firsts[order][1:]
    is_gap = following > reach + 1
    return reach[is_gap] + 1, following[is_gap] - 1
