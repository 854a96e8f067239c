"""A merge is one cell, yet files can keep values under it that nobody sees."""

import numpy as np

from xlindy_dagster.geometry import Box, address
from xlindy_dagster.problems import Problem
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.util.arrays import Ints

_MOST_QUOTED = 50


def drop_covered_cells(sheet: Sheet) -> Sheet:
    """The sheet as it is shown. A covered value that is not a copy of its anchor's is quoted in a problem."""
    if not sheet.merges or not len(sheet):
        return sheet
    covered, anchors = _covered_cells(sheet)
    if not len(covered):
        return sheet
    is_same_text = (sheet.text_ids[covered] == sheet.text_ids[anchors]) & (sheet.text_ids[covered] >= 0)
    is_copy = (anchors >= 0) & (is_same_text | (sheet.numbers[covered] == sheet.numbers[anchors]))
    if not is_copy.all():
        sheet.problems.append(_problem(sheet.take(np.unique(covered[~is_copy]))))
    return sheet.take(np.delete(np.arange(len(sheet)), covered))


def _covered_cells(sheet: Sheet) -> tuple[Ints, Ints]:
    """The cells under a merge, and for each the merge's anchor, or -1 if that is empty."""
    top, left, bottom, right = sheet.merge_array.T.astype(np.int64)
    keys = (sheet.rows.astype(np.int64) << 32) | sheet.cols
    starts = keys.searchsorted((top << 32) | left, "right")
    stops = keys.searchsorted((bottom << 32) | right, "right")
    anchors = np.where(keys[starts - 1] == (top << 32) | left, starts - 1, -1)
    is_flat = top == bottom
    # The cells of a merge within one row are adjacent. Those of a taller one lie among others.
    counts = np.where(is_flat, np.maximum(stops - starts, 0), 0)
    covered = [np.arange(counts.sum()) + (starts - counts.cumsum() + counts).repeat(counts)]
    owners = [anchors.repeat(counts)]
    for merge in np.flatnonzero((stops > starts) & ~is_flat).tolist():
        cols = sheet.cols[starts[merge] : stops[merge]]
        inside = ((cols >= left[merge]) & (cols <= right[merge])).nonzero()[0]
        if len(inside):
            covered.append(inside + starts[merge])
            owners.append(np.full(len(inside), anchors[merge]))
    return np.concatenate(covered), np.concatenate(owners)


def centred_spans(sheet: Sheet, centred_blanks: set[tuple[int, int]]) -> list[Box]:
    """Text centred across the blanks to its right looks like a merge, and means what a merge does."""
    if not centred_blanks:
        return []
    is_centred = np.array([style.horizontal == "centerContinuous" for style in sheet.styles])[sheet.style_ids]
    top, left, bottom, right = sheet.merge_array.T
    spans = []
    for row, col in zip(sheet.rows[is_centred].tolist(), sheet.cols[is_centred].tolist(), strict=True):
        last = col
        while (row, last + 1) in centred_blanks:
            last += 1
        if last > col and not ((top <= row) & (bottom >= row) & (left <= last) & (right >= col)).any():
            spans.append(Box(row, col, row, last))
    return spans


def _problem(lost: Sheet) -> Problem:
    quoted = lost.take(np.arange(min(len(lost), _MOST_QUOTED)))
    places = map(address, quoted.rows.tolist(), quoted.cols.tolist())
    values = ", ".join(f"{place} = {quoted.text_at(index)[:200]!r}" for index, place in enumerate(places))
    others = f" and {len(lost) - len(quoted):,} more" if len(lost) > len(quoted) else ""
    message = f"Merged cells hide values, which are left out: {values}{others}. Unmerge the cells to land them."
    return Problem("value_under_merge", message, int(lost.rows[0]), int(lost.cols[0]), "warning")
