"""Which candidate boxes may be tables at all: the models' view, and the rules that overrule it."""

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.stages.extracted_tables.learned.grid import Grid, window
from xlindy_dagster.stages.extracted_tables.learned.marks import Mark
from xlindy_dagster.stages.extracted_tables.learned.thresholds import THRESHOLDS
from xlindy_dagster.util.arrays import Bools, Floats, Ints, any_in_row

_MANY_NUMBERS = 8
_MIN_SUMMED = 5  # lines, with that of the sum


def are_tables(grid: Grid, boxes: Ints, chances: Floats, min_table: float) -> Bools:
    """`chances` are those of being mostly a table."""
    is_table: Bools = chances >= min_table
    doubtful = np.flatnonzero(~is_table & (chances >= min_table / 2))
    is_table[doubtful] = [_heads_many_numbers(grid, Box(*box)) for box in boxes[doubtful].tolist()]
    is_table |= _holds_a_sum(grid, boxes)
    narrow = np.flatnonzero(is_table & (boxes[:, 3] - boxes[:, 1] == 1))
    is_table[narrow] = [not _is_itemised_prose(grid, Box(*box)) for box in boxes[narrow].tolist()]
    is_table |= _has_corrected_header(grid, boxes)
    return is_table


def _heads_many_numbers(grid: Grid, box: Box) -> bool:
    """Such a box gets the benefit of the doubt: a table with a low confidence is better than lost numbers."""
    planes = grid.planes[window(box)]
    numbers = np.count_nonzero(planes[:, :, Mark.NUMBER] & planes[:, :, Mark.DATA])
    return bool(box.width > 1 and numbers >= _MANY_NUMBERS and planes[0, :, Mark.HEADER].any())


def _holds_a_sum(grid: Grid, boxes: Ints) -> Bools:
    """Amounts that end in their own sum are a table, with a header or without."""
    runs = grid.sums[grid.sums[:, 2] - grid.sums[:, 0] >= _MIN_SUMMED - 1][: THRESHOLDS.max_formulas]
    is_held = ((boxes[:, None, :2] <= runs[:, :2]) & (boxes[:, None, 2:] >= runs[:, 2:])).all(axis=2)
    return any_in_row(np.asarray(is_held))


def _is_itemised_prose(grid: Grid, box: Box) -> bool:
    """Sentences beside their numbers or bullets, with no header over them."""
    planes = grid.planes[window(box)]
    marks, texts = planes[planes[:, 1, Mark.ANCHOR] > 0].transpose(1, 0, 2)
    is_itemised = len(marks) and (marks[:, Mark.NUMBER] | marks[:, Mark.PLACEHOLDER]).all()
    return bool(is_itemised and texts[:, Mark.PHRASE].all() and 2 * texts[:, Mark.LONG].sum() > len(texts))


def _has_corrected_header(grid: Grid, boxes: Ints) -> Bools:
    """A user who labels a row as a header means a table, whatever it looks like."""
    corrected = grid.planes[:, :, Mark.CORRECTED] & grid.planes[:, :, Mark.HEADER]
    if not corrected.any():
        return np.zeros(len(boxes), bool)
    tops = [np.s_[top, left : right + 1] for top, left, _, right in boxes]
    return np.array([2 * corrected[top].sum() > grid.filled[top].sum() for top in tops])
