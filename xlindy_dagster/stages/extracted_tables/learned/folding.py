"""Rows or columns without the blank ones, and with each long run of like ones folded into one line."""

from dataclasses import dataclass

import numpy as np

from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.extracted_tables.learned.thresholds import THRESHOLDS
from xlindy_dagster.util.arrays import Bools, Ints

_NOISE = np.random.default_rng(0).integers(1, 1 << 30, 4093).astype(float)  # sums of these stay exact


@dataclass(frozen=True, eq=False)
class Axis:
    """The grid's lines in one direction."""

    first: Ints  # the sheet's first row or column in each line
    last: Ints
    sizes: Ints  # how many non-empty ones it stands for
    frozen: int

    def __len__(self) -> int:
        return len(self.first)

    def lines_within(self, first: int, last: int) -> tuple[int, int]:
        return int(self.last.searchsorted(first)), int(self.first.searchsorted(last, "right")) - 1


def used_lines(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """The rows or columns that cells or their merges cover, and for each cell its place among them."""
    used = np.zeros(int(ends.max()) + 2, bool)
    used[starts] = True
    if ends is not starts:
        merged = (ends > starts).nonzero()[0]
        opened = np.bincount(starts[merged], minlength=len(used)) - np.bincount(ends[merged] + 1, minlength=len(used))
        used |= opened.cumsum() > 0
    return used.nonzero()[0], (used.cumsum() - 1)[starts]


def fold(
    sheet: Sheet, labels: Ints, numbers: Ints, places: Ints, across: Ints, pinned: list[int], frozen: int
) -> tuple[Axis, Ints]:
    """The axis over the lines `numbers`, and each cell's line in it. A change always starts at those in `pinned`."""
    count = len(numbers)
    if count <= 4 * THRESHOLDS.context_lines:
        return Axis(numbers, numbers, np.ones(count, np.int64), frozen), places
    gaps = np.minimum(numbers - np.concatenate([numbers[:1] - 1, numbers[:-1]]) - 1, 3)
    is_text = sheet.kinds == Kind.TEXT
    looks = np.bincount(places, _NOISE[(across * 14 + labels * 2 + is_text) % len(_NOISE)], count)
    changes = np.zeros(count + 1, bool)
    changes[[0, count, *numbers.searchsorted(pinned).tolist()]] = True
    fine = changes.copy()
    fine[1:-1] |= (looks[1:] != looks[:-1]) | (gaps[1:] > 0)
    kept = _near(fine)
    if kept.sum() > THRESHOLDS.fine_lines:
        changes[:-1] |= _rough_changes(sheet, labels, places, is_text, gaps)
        kept = _near(changes | _ends_of_crossing_lines(places, across, count))
    opens = kept.copy()
    opens[1:] |= kept[:-1]
    starts = opens.nonzero()[0]
    stops = np.concatenate([starts[1:], [count]])
    return Axis(numbers[starts], numbers[stops - 1], stops - starts, frozen), (opens.cumsum() - 1)[places]


def _near(changes: Bools) -> Bools:
    """The lines close to a change; `changes[i]` lies before line i."""
    reach = THRESHOLDS.context_lines
    near: Bools = np.convolve(changes, np.ones(2 * reach))[reach : reach + len(changes) - 1] > 0
    return near


def _rough_changes(sheet: Sheet, labels: Ints, places: Ints, is_text: Bools, gaps: Ints) -> Bools:
    """Where the make-up of lines changes. One that recurs, like a subtotal or a page's header, is thinned out."""
    count = len(gaps)
    tally = np.bincount(places * 7 + labels, minlength=count * 7).reshape(count, 7)
    cells = tally.sum(axis=1)
    is_all_text = np.bincount(places[is_text], minlength=count) == cells
    is_header, is_lone = 2 * tally[:, Label.HEADER] > cells, cells == 1
    make_up = is_all_text + 2 * is_header + 4 * is_lone + 8 * (2 * tally[:, Label.TITLE :].sum(axis=1) > cells)
    before = np.roll(make_up, 1)
    changed = ((make_up != before) | (gaps > 0)).nonzero()[0]
    # Another wording of a header, or of the title over it, is another change.
    worded = (is_text & (is_header | is_lone)[places]).nonzero()[0]
    wording = np.bincount(places[worded], _NOISE[sheet.text_ids[worded] % len(_NOISE)], count)
    wording = (wording + np.roll(wording * is_lone, 1)) * is_header
    sorts = (wording * 1024 + make_up * 64 + before * 4 + gaps)[changed]
    order = sorts.argsort(kind="stable")
    sorts, rank = sorts[order], np.arange(len(order))
    from_end = np.minimum(rank - sorts.searchsorted(sorts), sorts.searchsorted(sorts, "right") - 1 - rank)
    changes = np.zeros(count, bool)
    changes[changed[order[from_end < THRESHOLDS.like_changes]]] = True
    return changes


def _ends_of_crossing_lines(places: Ints, across: Ints, count: int) -> Bools:
    """Where most columns start and stop, if the lines are rows: a table beside a longer one ends there."""
    firsts, lasts = np.zeros((2, int(across.max()) + 1), np.int64)
    firsts[across[::-1]], lasts[across] = places[::-1], places + 1
    votes = np.bincount(np.concatenate([firsts, lasts]), minlength=count + 1)
    ends: Bools = votes > 0
    ends[(-votes).argsort(kind="stable")[THRESHOLDS.like_changes :]] = False
    return ends
