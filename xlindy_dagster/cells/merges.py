"""A merge is one cell, yet files can keep values under it that nobody sees."""

import numpy as np

from xlindy_dagster.arrays import Ints
from xlindy_dagster.geometry import address
from xlindy_dagster.problems import Problem
from xlindy_dagster.sheet import Sheet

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
    top, left, bottom, right = np.array(sheet.merges, np.int64).T
    keys = (sheet.rows.astype(np.int64) << 32) | sheet.cols
    starts = keys.searchsorted((top << 32) | left, "right")
    stops = keys.searchsorted((bottom << 32) | right, "right")
    anchors = np.where(keys[starts - 1] == (top << 32) | left, starts - 1, -1)
    covered, owners = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for merge in np.flatnonzero(stops > starts).tolist():
        cols = sheet.cols[starts[merge] : stops[merge]]
        inside = np.flatnonzero((cols >= left[merge]) & (cols <= right[merge]))
        if len(inside):
            covered.append(inside + starts[merge])
            owners.append(np.full(len(inside), anchors[merge]))
    return np.concatenate(covered), np.concatenate(owners)


def _problem(lost: Sheet) -> Problem:
    quoted = lost.take(np.arange(min(len(lost), _MOST_QUOTED)))
    places = map(address, quoted.rows.tolist(), quoted.cols.tolist())
    values = ", ".join(f"{place} = {quoted.text_at(index)[:200]!r}" for index, place in enumerate(places))
    others = f" and {len(lost) - len(quoted):,} more" if len(lost) > len(quoted) else ""
    message = f"Merged cells hide values, which are left out: {values}{others}. Unmerge the cells to land them."
    return Problem("value_under_merge", message, int(lost.rows[0]), int(lost.cols[0]))
