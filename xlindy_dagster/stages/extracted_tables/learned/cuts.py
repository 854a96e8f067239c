"""Boxes that hold more than one table, or a table and something far from it."""

from itertools import pairwise

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.stages.extracted_tables.learned.grid import Grid, window
from xlindy_dagster.stages.extracted_tables.learned.marks import Mark
from xlindy_dagster.util.arrays import Ints

_FAR = 5  # blank rows, past which a few stray lines are no longer the end of a table
_MAX_STRAYS = 3
_MAX_TITLES = 3  # lines of text between two tables


def cut_apart(grid: Grid, chosen: list[Box]) -> list[Box]:
    """Cut where blank rows are followed by a new header or by stray lines alone."""
    return [part for box in chosen for part in ([box] if grid.meets_declared(box) else _parts(grid, box))]


def _parts(grid: Grid, box: Box) -> list[Box]:
    counts = grid.planes[window(box)].sum(axis=1, dtype=int)
    used = counts[:, Mark.FILLED].nonzero()[0]
    counts, lines = counts[used], used + box.first_row
    gaps = np.concatenate([[0], grid.rows.first[lines[1:]] - grid.rows.last[lines[:-1]] - 1])
    if not gaps.any():
        return [box]
    end = _end_before_strays(counts, gaps)
    spans, start = [], 0
    for stop, following in _new_headers(counts[:end], gaps[:end]):
        spans.append((start, stop))
        start = following
    spans.append((start, end))
    if spans == [(0, len(lines))]:
        return [box]
    parts = (grid.tight(box._replace(first_row=int(lines[a]), last_row=int(lines[b - 1]))) for a, b in spans)
    return [*filter(None, parts)]


def _end_before_strays(counts: Ints, gaps: Ints) -> int:
    widest = int(gaps.argmax())
    is_far = gaps[widest] >= max(_FAR, 3 * gaps[:widest].max(initial=0))
    is_stray = len(gaps) - widest <= _MAX_STRAYS < widest and not counts[widest:, Mark.TOTAL_WORD].any()
    return widest if is_far and is_stray else len(gaps)


def _new_headers(counts: Ints, gaps: Ints) -> list[tuple[int, int]]:
    """Where a table stops and where the next starts: at a header between values, after a gap that is no page break."""
    cells = counts[:, Mark.ANCHOR]
    is_header = (cells > 1) & (2 * counts[:, Mark.HEADER] > counts[:, Mark.FILLED])
    has_values = ~is_header & (counts[:, Mark.NUMBER] > 0)
    cuts = []
    for above, below in pairwise(has_values.nonzero()[0].tolist()):
        between = slice(above + 1, below)
        if below - above < 2 or not is_header[between].any() or not is_header[:above].any():
            continue
        header = above + 1 + int(is_header[between].argmax())
        titles, blanks = cells[above + 1 : header], gaps[above + 1 : header + 1].sum()
        is_closed = blanks > 1 and counts[above, Mark.DERIVED] and not len(titles)
        is_page = counts[header, Mark.TEXT_SEEN_ABOVE] == cells[header] and not is_closed
        heads_values = 2 * counts[between, Mark.OVER_NUMBER].sum() > counts[below, Mark.NUMBER]
        if blanks and heads_values and not is_page and len(titles) <= _MAX_TITLES and (titles <= 1).all():
            cuts.append((above + 1, header))
    return cuts
