"""Boxes from the cell labels alone."""

from itertools import pairwise

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.stages.extracted_tables.learned.folding import Axis
from xlindy_dagster.stages.extracted_tables.learned.grid import Grid, window
from xlindy_dagster.stages.extracted_tables.learned.marks import Mark, bits
from xlindy_dagster.util.arrays import Bools, any_in_column, any_in_row

_BODY = bits(Mark.DATA, Mark.HEADER, Mark.DERIVED, Mark.GROUP_HEADER)
_MOST_ISLANDS = 40


def islands(grid: Grid, gap: int) -> list[Box]:
    """The cells of tables, cut again and again wherever `gap` lines have none."""
    is_body = (grid.marks & _BODY) > 0
    found, waiting = [], [Box(0, 0, len(grid.rows) - 1, len(grid.cols) - 1)]
    while waiting:
        box = waiting.pop()
        cells = is_body[window(box)]
        rows = _runs(any_in_row(cells), box.first_row, grid.rows, gap)
        if len(rows) > 1:
            waiting += [box._replace(first_row=first, last_row=last) for first, last in rows]
        elif len(cols := _runs(any_in_column(cells), box.first_col, grid.cols, gap)) > 1:
            waiting += [box._replace(first_col=first, last_col=last) for first, last in cols]
        elif rows:
            found.append(Box(rows[0][0], cols[0][0], rows[0][1], cols[0][1]))
        if len(found) + len(waiting) > _MOST_ISLANDS:
            return []
    return found


def _runs(is_used: Bools, offset: int, axis: Axis, gap: int) -> list[tuple[int, int]]:
    lines = is_used.nonzero()[0] + offset
    if not len(lines):
        return []
    ends = (axis.first[lines[1:]] - axis.last[lines[:-1]] > gap).nonzero()[0].tolist()
    return [(int(lines[before + 1]), int(lines[last])) for before, last in pairwise([-1, *ends, len(lines) - 1])]


def without_text_around(grid: Grid, box: Box) -> Box | None:
    """A piece of a box ends before the title of the next."""
    marks = grid.marks[window(box)]
    is_lone_text = ((marks >> Mark.ANCHOR & 1).sum(axis=1) == 1) & (marks >> Mark.WORDS & 1).any(axis=1)
    rows = np.flatnonzero((marks & _BODY).any(axis=1) & ~is_lone_text)
    if not len(rows):
        return None
    return grid.tight(box._replace(first_row=box.first_row + int(rows[0]), last_row=box.first_row + int(rows[-1])))
