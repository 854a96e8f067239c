"""Features of the rows in a strip of columns, or of the columns in a strip of rows: could one be a border?"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from xlindy_dagster.stages.extracted_tables.learned.grid import Grid
from xlindy_dagster.stages.extracted_tables.learned.marks import Mark
from xlindy_dagster.stages.extracted_tables.learned.seams import COL_SEAMS, ROW_SEAMS, col_seams, row_seams
from xlindy_dagster.util.arrays import Bools, Floats, Ints

Span = tuple[int, int]  # a first and a last line

_FAR, _NEAR = Mark.NOTE + 1, int(Mark.PLACEHOLDER)  # how many marks describe far and near lines
_PAD = 5  # lines of context, and so the empty ones between strips
_BRIDGE = 6  # lines on each side of a boundary whose extents are compared
_OF_FULL_LINE = [
    *(Mark.FILLED, Mark.WORDS, Mark.NUMBER, Mark.HEADER, Mark.DERIVED, Mark.PERIOD, Mark.TOTAL_WORD, Mark.BOLD),
    *(Mark.UNDER_NUMBER, Mark.OVER_NUMBER, Mark.KIND_AS_ABOVE, Mark.TEXT_SEEN_ABOVE, Mark.NOTHING_ABOVE),
]
_NO_LINE = 99  # the gap to a neighbour that there is not
_LATE = int(Mark.OPENS_SUM)  # the marks from here on stand further back among the features
_OF_HEAD = [Mark.FILLED, Mark.WORDS, Mark.HEADER, Mark.BOLD, Mark.TEXT_SEEN_ABOVE, Mark.TEXT_SEEN_LEFT]


def _named(prefixes: str, marks: Iterable[int]) -> list[str]:
    names = [Mark(mark).name.lower() for mark in marks]
    return [f"{prefix}_{name}".lstrip("_") for prefix in prefixes.split(" ") for name in names]


# A model that names no features reads them in this order, so new ones go last. A new meaning needs a new name.
_FEATURES = [
    *_named("", range(_LATE)),
    *("indent", "short_by", "width", "lines_before", "lines_after", "size", "past_frozen"),
    *("previous_repeat", "repeat", "next_repeat", "second_repeat", "third_repeat"),
    *_named("outside_before outside_after", range(0, _FAR, 2)),
    *(
        f"{side}_{use}_{kind}"
        for side in ("start", "end")
        for use in ("bridged", "left_off", "taken_up")
        for kind in ("cells", "values")
    ),
    *_named("previous next", range(_NEAR)),
    *("previous_indent", "previous_short_by", "next_indent", "next_short_by"),
    *_named("second_before second_after", range(_FAR)),
    *_named("over_previous over_next", range(4)),
    *("second_gap_before", "gap_before", "gap_after", "second_gap_after"),
    *_named("mean_before mean_after", range(_FAR)),
    *_named("all_before all_after", range(Mark.NUMBER, Mark.TITLE)),
    *(f"to_{kind}_{side}" for side in ("before", "after") for kind in ("full", "header", "numbers")),
    *_named("full_before full_after", _OF_FULL_LINE),
    *("blanks_before", "blanks_after"),
    *(f"fill_of_{kind}_{side}" for side in ("before", "after") for kind in ("header", "numbers")),
    *("usual_blanks", "usual_headers"),
    *_named(" previous next", range(_LATE, len(Mark))),
    *_named("head", _OF_HEAD),
    *("head_recoloured", "head_has_title", "heads_seen_ahead", "repeat_past_head"),
]
_PLACES = {name: place for place, name in enumerate(_FEATURES)}
ROW_FEATURES, COL_FEATURES = [*_FEATURES, *ROW_SEAMS], [*_FEATURES, *COL_SEAMS]


@dataclass(frozen=True, eq=False)
class StripLines:
    """The non-empty lines of some strips, strip by strip."""

    strips: Ints
    lines: Ints
    features: Floats  # the first are the shares of its cells with each mark


class View:
    """A grid seen along its rows or along its columns, so that the same code finds all four borders."""

    def __init__(self, grid: Grid, by_rows: bool) -> None:
        self.by_rows = by_rows
        self.along, self.across = (grid.rows, grid.cols) if by_rows else (grid.cols, grid.rows)
        planes = grid.planes.transpose(1, 0, 2) if by_rows else grid.planes
        texts, filled = (grid.texts.T, grid.filled.T) if by_rows else (grid.texts, grid.filled)
        self._planes, self._colours = planes, grid.colours.T if by_rows else grid.colours
        # Running sums across the lines: any strip's lines are then one subtraction.
        self.sums = running_sums(planes, np.int16)
        self._wordings = np.zeros(self.sums.shape[:2], np.int64)
        (texts * (texts + 7919) % 1_000_003).cumsum(axis=0, out=self._wordings[1:])
        self._bridges = _bridges(filled, planes[:, :, Mark.NUMBER] if by_rows else planes[:, :, Mark.DATA])
        places = np.arange(len(filled))[:, None]
        self._previous = np.maximum.accumulate(np.where(filled, places, -1), axis=0)
        self._next = np.minimum.accumulate(np.where(filled, places, len(filled))[::-1], axis=0)[::-1]

    def describe(self, spans: list[Span]) -> StripLines:
        starts, ends = np.array(spans).T
        filled = self.sums[:, :, Mark.FILLED]
        strips, lines = (filled[ends + 1] > filled[starts]).nonzero()
        starts, ends = starts[strips], ends[strips]
        before, through = self.sums[starts, lines], self.sums[ends + 1, lines]
        counts = (through - before).astype(np.float32)
        widths = ends - starts + 1
        shares = counts / counts[:, :1]
        shares[:, Mark.FILLED], shares[:, Mark.ANCHOR] = counts[:, Mark.FILLED] / widths, counts[:, Mark.ANCHOR]
        slots = np.arange(len(lines)) + _PAD * (strips + 1)
        first, last = self._next[starts, lines], self._previous[ends, lines]
        placing = np.array([first - starts, ends - last, self.along.first[lines], self.along.last[lines]]).T
        padded = np.zeros((slots[-1] + _PAD + 1, len(Mark) + 4), np.float32)
        padded[slots, :-4], padded[slots, -4:] = shares, placing
        opens, closes = strips.searchsorted(strips), strips.searchsorted(strips, "right") - 1
        outside = [before[:, :_FAR:2], self.sums[-1, lines, :_FAR:2] - through[:, :_FAR:2]]
        wordings = self._wordings[ends + 1, lines]
        repeats = _repeats(strips, wordings - self._wordings[starts, lines])
        own = [
            widths,
            slots - slots[opens],
            slots[closes] - slots,
            self.along.sizes[lines],
            self.along.first[lines] - self.along.frozen if self.along.frozen else np.full(len(lines), -_NO_LINE),
            *(repeats[shift : shift + len(lines)] for shift in range(5)),
        ]
        sides = np.array([lines, lines + 1])
        bridges = (self._bridges[ends + 1, sides] - self._bridges[starts, sides]) / widths[:, None]
        parts = [
            *(shares[:, :_LATE], placing[:, :2], np.array(own).T, *outside, *bridges),
            *_context(padded, slots, opens, closes),
            *_landmarks(shares, placing[:, 2:], opens, closes),
            *padded[[slots, slots - 1, slots + 1], _LATE:-4],
            *self._heads(starts, lines, closes),
            _repeats(strips, wordings - self._wordings[starts + 1, lines])[1:-3, None],
        ]
        features = np.empty((len(lines), len(ROW_FEATURES if self.by_rows else COL_FEATURES)), np.float32)
        np.concatenate(parts, axis=1, out=features[:, : len(_FEATURES)])
        seams = (row_seams if self.by_rows else col_seams)(lambda name: features[:, _PLACES[name]])
        features[:, len(_FEATURES) :] = np.array(seams).T
        return StripLines(strips, lines, features)

    def _heads(self, starts: Ints, lines: Ints, closes: Ints) -> list[Ints]:
        """Of each line's first cell in the strip: a column's header, or a row's label."""
        heads, before = self._planes[starts, lines][:, _OF_HEAD], np.maximum(lines - 1, 0)
        is_recoloured = self._colours[starts, lines] != self._colours[starts, before]
        has_title = self._planes[starts - 1, lines, Mark.ANCHOR] * (starts > 0)
        place = np.arange(len(lines))
        seen_ahead = _between(heads[:, -1 - self.by_rows] > 0, place, np.minimum(place + _PAD - 1, closes))
        is_recoloured &= heads[:, 0] & self._planes[starts, before, Mark.FILLED] > 0
        return [heads, np.array([is_recoloured, has_title, seen_ahead]).T]


def _repeats(strips: Ints, wordings: Ints) -> Ints:
    """How far back each line's wording stood before, with one more place ahead of them and three behind."""
    keys = wordings * (strips[-1] + 1) + strips
    order = keys.argsort(kind="stable")
    is_repeat = (keys[order[1:]] == keys[order[:-1]]) & (wordings[order[1:]] != 0)
    back = np.zeros(len(keys) + 4, np.int64)
    back[order[1:][is_repeat] + 1] = (order[1:] - order[:-1])[is_repeat]
    return back


def _bridges(filled: Bools, valued: Ints) -> Ints:
    """Running counts, at the boundary before each line, of the crossing lines used only before, only after, or both.

    Within a table the same columns are in use on both sides of a row; between two tables they seldom are.
    """
    length = filled.shape[1]
    running = np.zeros((2, len(filled), length + 1), np.int16)
    np.array([filled, valued]).cumsum(axis=2, out=running[:, :, 1:])
    places = np.arange(length + 1)
    before = running > running[:, :, np.maximum(places - _BRIDGE, 0)]
    after = running[:, :, np.minimum(places + _BRIDGE, length)] > running
    return running_sums(np.concatenate([before & after, before > after, after > before]).transpose(1, 2, 0), np.int16)


def running_sums(planes: Ints | Bools, dtype: DTypeLike) -> Ints:
    """Of the planes before each. `cumsum` would walk the first axis anew for each element of a plane."""
    sums = np.zeros((len(planes) + 1, *planes.shape[1:]), dtype)
    sums[1:] = planes
    for before, plane in pairwise(sums[1:]):
        plane += before
    return sums


def _landmarks(shares: Floats, numbers: Ints, opens: Ints, closes: Ints) -> list[Floats]:
    """The nearest line of several cells, of headers and of numbers on each side, past any lone lines of text."""
    place = np.arange(len(shares))
    is_full = shares[:, Mark.ANCHOR] > 1
    kinds = np.array([is_full, is_full & (shares[:, Mark.HEADER] > 0.5), is_full & (shares[:, Mark.NUMBER] > 0.3)])
    previous, following = np.full(kinds.shape, -1), np.full(kinds.shape, len(place))
    previous[:, 1:] = np.maximum.accumulate(np.where(kinds, place, -1), axis=1)[:, :-1]
    following[:, :-1] = np.minimum.accumulate(np.where(kinds, place, len(place))[:, ::-1], axis=1)[:, -2::-1]
    exists = np.array([previous >= opens, following <= closes])
    nearest = np.where(exists, [previous, following], place)
    steps = np.where(exists, np.abs(nearest - place), _NO_LINE)
    full = np.where(exists[:, 0, :, None], shares[:, _OF_FULL_LINE][nearest[:, 0]], -1)
    blanks = (numbers[:, 0] - np.concatenate([[0], numbers[:-1, 1]]) - 1).cumsum()
    fills = shares[:, Mark.FILLED]
    return [
        *steps.transpose(0, 2, 1),
        *full,
        np.abs(blanks[nearest[:, 0]] - blanks).T,
        np.where(exists[:, 1:], fills[nearest[:, 1:]] - fills, -2).reshape(4, -1).T,
        # How usual gaps and headers are in the strip.
        np.array([(blanks[closes] - blanks[opens]), _between(kinds[1], opens, closes)]).T
        / (closes - opens + 1)[:, None],
    ]


def _between(values: Bools, firsts: Ints, lasts: Ints) -> Ints:
    running = values.cumsum()
    counts: Ints = running[lasts] - running[firsts] + values[firsts]
    return counts


def _context(padded: Floats, slots: Ints, opens: Ints, closes: Ints) -> list[Floats]:
    """The two lines on each side, the gaps to them, and the mean of the lines further off."""
    near = padded[slots + np.arange(-2, 3)[:, None]]
    exists = near[:, :, Mark.FILLED] > 0
    gaps = np.where(exists[1:] & exists[:-1], near[1:, :, -2] - near[:-1, :, -1] - 1, _NO_LINE)
    running = padded[:, :_FAR].cumsum(axis=0, dtype=np.float64)
    place = np.arange(len(slots))
    above, below = (place - opens)[:, None], (closes - place)[:, None]
    up_to, through = running[slots - 1], running[slots]
    steps = near[2, :, :_FAR] - near[[1, 3], :, :_FAR]
    return [
        *near[[1, 3], :, :_NEAR],
        *near[[1, 3], :, -4:-2],
        *near[[0, 4], :, :_FAR],
        *steps[:, :, :4],
        gaps.T,
        (up_to - running[slots - _PAD]) / np.minimum(np.maximum(above, 1), _PAD - 1),
        (running[slots + _PAD - 1] - through) / np.minimum(np.maximum(below, 1), _PAD - 1),
        (up_to - running[slots[opens] - 1])[:, Mark.NUMBER : Mark.TITLE],
        (running[slots[closes]] - through)[:, Mark.NUMBER : Mark.TITLE],
    ]
