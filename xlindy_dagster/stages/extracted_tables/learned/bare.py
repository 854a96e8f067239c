"""Sheets that are one column, or a header alone. The models are torn over these, but nothing else could be meant."""

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.stages.extracted_tables.learned.grid import Grid
from xlindy_dagster.stages.extracted_tables.learned.marks import Mark

_MAX_TITLES = 3


def bare_table(grid: Grid, is_empty_handed: bool) -> Box | None:
    """A header alone counts only where no table was found."""
    box = _bare_list(grid) or (_bare_header(grid) if is_empty_handed else None)
    return box if box and not grid.declared and not grid.planes[:, :, Mark.CORRECTED].any() else None


def _bare_list(grid: Grid) -> Box | None:
    """One unbroken column of short data under a heading, with at most some titles set off above it."""
    if len(grid.cols) > 1:
        return None
    column = grid.planes[:, 0]
    top = int(np.flatnonzero(column[:, Mark.TOUCHES_ABOVE] == 0)[-1])
    body = column[top + 1 :]
    is_list = len(body) > 1 and body[:, Mark.DATA].any() and not body[:, [Mark.LONG, Mark.TITLE, Mark.NOTE]].any()
    is_form = body[:, Mark.COLON].any() or body[:, Mark.FIELD_WORD].sum() > len(body) / 4
    is_alone = top <= _MAX_TITLES and not column[:top, [Mark.DATA, Mark.HEADER]].any()
    return Box(top, 0, len(column) - 1, 0) if is_list and is_alone and not is_form else None


def _bare_header(grid: Grid) -> Box | None:
    """A closing row of three names or more, side by side, under nothing wider than titles and fields: an empty list."""
    last, cells = len(grid.rows) - 1, grid.planes[:, :, Mark.ANCHOR].sum(axis=1)
    if cells[last] < 3 or (cells[:last] > 2).any():
        return None
    cols = np.flatnonzero(grid.filled[last])
    row = grid.planes[last, cols]
    are_names = row[:, Mark.WORDS].all() and not row[:, [Mark.COLON, Mark.LONG, Mark.TOUCHES_ABOVE]].any()
    is_for_signing = 2 * row[:, Mark.FIELD_WORD].sum() > len(row)
    is_header = are_names and row[1:, Mark.TOUCHES_LEFT].all() and not is_for_signing
    return Box(last, int(cols[0]), last, int(cols[-1])) if is_header else None
