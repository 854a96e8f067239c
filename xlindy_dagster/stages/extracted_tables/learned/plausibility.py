"""Which candidate boxes may be tables at all: the models' view, and the rules that overrule it."""

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.stages.extracted_tables.learned.grid import Grid, window
from xlindy_dagster.stages.extracted_tables.learned.marks import Mark
from xlindy_dagster.util.arrays import Bools, Floats, Ints

_MANY_NUMBERS = 8
_MAX_TITLES = 3


def are_tables(grid: Grid, boxes: Ints, chances: Floats, min_table: float) -> Bools:
    """`chances` are those of being mostly a table."""
    is_table: Bools = chances >= min_table
    doubtful = np.flatnonzero(~is_table & (chances >= min_table / 2))
    is_table[doubtful] = [_heads_many_numbers(grid, Box(*box)) for box in boxes[doubtful].tolist()]
    narrow = np.flatnonzero(is_table & (boxes[:, 3] - boxes[:, 1] == 1))
    is_table[narrow] = [not _is_itemised_prose(grid, Box(*box)) for box in boxes[narrow].tolist()]
    is_table |= _has_corrected_header(grid, boxes)
    return is_table


def _heads_many_numbers(grid: Grid, box: Box) -> bool:
    """Such a box gets the benefit of the doubt: a table with a low confidence is better than lost numbers."""
    planes = grid.planes[window(box)]
    numbers = np.count_nonzero(planes[:, :, Mark.NUMBER] & planes[:, :, Mark.DATA])
    return bool(box.width > 1 and numbers >= _MANY_NUMBERS and planes[0, :, Mark.HEADER].any())


def _is_itemised_prose(grid: Grid, box: Box) -> bool:
    """Sentences beside their numbers or bullets, with no header over them."""
    planes = grid.planes[window(box)]
    marks, texts = planes[planes[:, 1, Mark.ANCHOR] > 0].transpose(1, 0, 2)
    is_itemised = len(marks) and (marks[:, Mark.NUMBER] | marks[:, Mark.PLACEHOLDER]).all()
    return bool(is_itemised and texts[:, Mark.PHRASE].all() and 2 * texts[:, Mark.LONG].sum() > len(texts))


def bare_list(grid: Grid) -> Box | None:
    """One unbroken column of short data under a heading, with at most some titles set off above it.

    The models are torn over such a sheet, since its heading could be a title; but nothing else could be meant.
    """
    if len(grid.cols) > 1 or grid.declared or grid.planes[:, :, Mark.CORRECTED].any():
        return None
    column = grid.planes[:, 0]
    top = int(np.flatnonzero(column[:, Mark.TOUCHES_ABOVE] == 0)[-1])
    body = column[top + 1 :]
    is_list = len(body) > 1 and body[:, Mark.DATA].any() and not body[:, [Mark.LONG, Mark.TITLE, Mark.NOTE]].any()
    is_form = body[:, Mark.COLON].any() or body[:, Mark.FIELD_WORD].sum() > len(body) / 4
    is_alone = top <= _MAX_TITLES and not column[:top, [Mark.DATA, Mark.HEADER]].any()
    return Box(top, 0, len(column) - 1, 0) if is_list and is_alone and not is_form else None


def bare_header(grid: Grid) -> Box | None:
    """A closing row of three names or more, side by side, under nothing wider than titles and fields: an empty list."""
    last, cells = len(grid.rows) - 1, grid.planes[:, :, Mark.ANCHOR].sum(axis=1)
    if cells[last] < 3 or (cells[:last] > 2).any() or grid.planes[:, :, Mark.CORRECTED].any():
        return None
    cols = np.flatnonzero(grid.filled[last])
    row = grid.planes[last, cols]
    are_names = row[:, Mark.WORDS].all() and not row[:, [Mark.COLON, Mark.LONG, Mark.TOUCHES_ABOVE]].any()
    is_for_signing = 2 * row[:, Mark.FIELD_WORD].sum() > len(row)
    is_header = are_names and row[1:, Mark.TOUCHES_LEFT].all() and not is_for_signing
    return Box(last, int(cols[0]), last, int(cols[-1])) if is_header else None


def _has_corrected_header(grid: Grid, boxes: Ints) -> Bools:
    """A user who labels a row as a header means a table, whatever it looks like."""
    corrected = grid.planes[:, :, Mark.CORRECTED] & grid.planes[:, :, Mark.HEADER]
    if not corrected.any():
        return np.zeros(len(boxes), bool)
    tops = [np.s_[top, left : right + 1] for top, left, _, right in boxes]
    return np.array([2 * corrected[top].sum() > grid.filled[top].sum() for top in tops])
