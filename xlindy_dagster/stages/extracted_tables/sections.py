"""A file of several lists, one after another, in which each line starts with the name or the type of its record."""

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.stages.cell_features.grid import changes
from xlindy_dagster.text.readings import Form, read_text
from xlindy_dagster.util.arrays import Ints

_HEADER_MARKS = frozenset(["H", "I", "HDR", "HEADER", "%F"])
_MOST_SECTIONS = 1000


def typed_sections(sheet: Sheet) -> list[Box]:
    """A box for each list, or none if the sheet is not laid out so."""
    bounds = np.append(np.flatnonzero(changes(sheet.rows)), len(sheet))
    starts = bounds[:-1]
    if len(starts) < 4 or (sheet.cols[starts] != sheet.cols[0]).any() or (sheet.kinds[starts] != Kind.TEXT).any():
        return []
    names = sheet.text_ids[starts]
    runs = np.flatnonzero(np.diff(names, prepend=-1))
    if not 1 < len(runs) <= _MOST_SECTIONS:
        return []
    spans = _marked(sheet, names, runs) or _named(sheet, starts, runs)
    if (
        len(spans) < 2
        or spans[0][0] > 2
        or not all(_is_header(sheet, range(bounds[top], bounds[top + 1])) for top, _ in spans)
    ):
        return []
    blocks = [slice(bounds[top], bounds[stop]) for top, stop in spans]
    have_values = [_holds_values(sheet, range(bounds[top + 1], bounds[min(top + 2, stop)])) for top, stop in spans]
    if 2 * sum(have_values) < len(spans):
        return []
    return [
        Box(int(sheet.rows[at][0]), int(sheet.cols[0]), int(sheet.rows[at][-1]), int(sheet.cols[at].max()))
        for at in blocks
    ]


def _marked(sheet: Sheet, names: Ints, runs: Ints) -> list[tuple[int, int]]:
    """H for a header, then D for each of its records."""
    edges = [*runs.tolist(), len(names)]
    return [
        (top, stop)
        for top, below, stop in zip(edges, edges[1:], edges[2:], strict=False)
        if below == top + 1 and sheet.strings[names[top]].strip().upper() in _HEADER_MARKS
    ]


def _named(sheet: Sheet, starts: Ints, runs: Ints) -> list[tuple[int, int]]:
    """Trades,Header and then Trades,Data: the list's name stands before its header as before its records."""
    seconds = sheet.text_ids[np.minimum(starts + 1, len(sheet) - 1)]
    is_marked = seconds[0] >= 0 and (seconds[runs] == seconds[0]).all() and seconds[1] != seconds[0]
    tops = np.flatnonzero(seconds == seconds[0]) if is_marked else runs
    spans = list(zip(tops.tolist(), [*tops[1:].tolist(), len(starts)], strict=True))
    return spans if is_marked or all(stop > top + 1 for top, stop in spans) else []


def _is_header(sheet: Sheet, cells: range) -> bool:
    return len(cells) > 2 and not _holds_values(sheet, cells)


def _holds_values(sheet: Sheet, cells: range) -> bool:
    return any(read_text(sheet.text_at(cell)).form >= Form.NUMBER for cell in cells)
