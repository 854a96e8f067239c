"""Features of whole candidate boxes: their borders' chances, their rivals, and what lies inside and around."""

import numpy as np

from xlindy_dagster.stages.extracted_tables.learned.candidates import Borders, Candidates, maxima
from xlindy_dagster.stages.extracted_tables.learned.folding import Axis
from xlindy_dagster.stages.extracted_tables.learned.grid import Grid
from xlindy_dagster.stages.extracted_tables.learned.marks import Mark
from xlindy_dagster.stages.extracted_tables.learned.strips import running_sums
from xlindy_dagster.util.arrays import Floats, Ints

_INSIDE = [
    *map(Mark, range(Mark.ANCHOR, Mark.TITLE_WORD)),
    *(Mark.MERGED_ACROSS, Mark.KIND_AS_ABOVE, Mark.KIND_AS_LEFT, Mark.TOUCHES_ABOVE, Mark.TOUCHES_LEFT, Mark.DECLARED),
]
_ON_BORDER = [Mark.WORDS, Mark.NUMBER, Mark.HEADER, Mark.COLON, Mark.FIELD_WORD, Mark.BOLD, Mark.TEXT_SEEN_ABOVE]
_REACH = 4  # lines outside a box in which a better border is looked for
_OF_SHEET = [Mark.FILLED, Mark.DATA, Mark.HEADER, Mark.DECLARED]
_LATE = [Mark.CLOSES_SUM, Mark.IN_SUM, Mark.COUNTS_ON, Mark.TOTAL_WORD, Mark.FORMULA, Mark.BOLD, Mark.BORDER_SIDE]
_DIRECTED = [
    *("score", "start", "end", "inner_start", "inner_end", "inner_cut", "near_start", "near_end"),
    *("any_start_before", "any_end_after", "end_before", "start_after", "start_share", "end_share"),
    *("first_fill", "last_fill", "fill_before", "fill_after"),
    *("lines", "used_share", "gap_before", "gap_after", "widest_gap"),
    *(f"first_{mark.name.lower()}" for mark in _ON_BORDER),
]
# A model that names no features reads them in this order, so new ones go last. A new meaning needs a new name.
OWN_FEATURES = [
    *("score", "over_rivals", "over_outer", "over_inner", "share_of_rivals", "cells", "density"),
    *(f"of_sheet_{mark.name.lower()}" for mark in _OF_SHEET),
    *("of_data_in_cols", "of_data_in_rows"),
    *(f"{direction}_{name}" for direction in ("down", "across") for name in _DIRECTED),
    *(f"inside_{mark.name.lower()}" for mark in _INSIDE + _LATE),
]


def describe_boxes(grid: Grid, candidates: Candidates) -> Floats:
    top, left, bottom, right = candidates.boxes.T
    down, down_score = _one_direction(candidates.rows, candidates.col_strips, top, bottom, left, right)
    across, across_score = _one_direction(candidates.cols, candidates.row_strips, left, right, top, bottom)
    sums = running_sums(candidates.cols.view.sums.transpose(1, 0, 2), np.int32)
    inside = sums[right + 1, bottom + 1] - sums[left, bottom + 1] - sums[right + 1, top] + sums[left, top]
    filled, score = inside[:, Mark.FILLED], down_score + across_score
    areas = areas_of(candidates.boxes)
    shared = shared_areas(candidates.boxes, candidates.boxes)
    np.fill_diagonal(shared, 0)
    covers = shared >= areas[:, None]
    whole = [
        score,
        score - np.where(shared > 0, score, -30).max(axis=1),
        score - np.where(covers, score, -30).max(axis=1),
        score - np.where(covers.T, score, -30).max(axis=1),
        np.exp(score) / (np.exp(score) + (shared > 0) @ np.exp(score)),
        filled,
        filled / areas,
        *(inside[:, mark] / max(sums[-1, -1, mark], 1) for mark in _OF_SHEET),
    ]
    # The share of the data in the box's columns, and in its rows, that it holds.
    data = sums[:, :, Mark.DATA]
    for around in data[right + 1, -1] - data[left, -1], data[-1, bottom + 1] - data[-1, top]:
        whole.append(inside[:, Mark.DATA] / np.maximum(around, 1))
    shares = inside[:, _INSIDE + _LATE] / filled[:, None]
    return np.concatenate([np.array(whole).T, down, across, shares], axis=1, dtype=np.float32)


def areas_of(boxes: Ints) -> Ints:
    areas: Ints = (boxes[:, 2] - boxes[:, 0] + 1) * (boxes[:, 3] - boxes[:, 1] + 1)
    return areas


def shared_areas(boxes: Ints, others: Ints) -> Ints:
    # Narrow numbers, since a sheet of many tables has thousands of candidates.
    one, other = boxes.astype(np.int16).T[:, :, None], others.astype(np.int16).T[:, None]
    heights, widths = np.maximum(np.minimum(one[2:], other[2:]) - np.maximum(one[:2], other[:2]) + 1, 0)
    areas: Ints = np.multiply(heights, widths, dtype=np.int32)
    return areas


def _one_direction(
    borders: Borders, strips: Ints, first: Ints, last: Ints, side: Ints, far_side: Ints
) -> tuple[Floats, Floats]:
    """Features of two opposite borders, and the logarithm of the chance that both are right with no cut between."""
    axis, sums = borders.view.along, borders.view.sums
    starts, ends, _ = borders.chances
    start, end = starts[strips, first], ends[strips, last]
    zero, length = np.zeros_like(first), len(axis)
    before, after = np.maximum(first - _REACH, 0), np.minimum(last + 1 + _REACH, length)
    ranges = [
        *((0, first + 1, last + 1), (1, first, last), (2, first + 1, last + 1)),
        *((0, before, first), (1, last + 1, after), (0, zero, first), (1, last + 1, zero + length)),
        *((1, before, first), (0, last + 1, after)),
    ]
    sorts, opens, stops = map(np.array, zip(*ranges, strict=True))
    best = maxima(borders.chances.reshape(-1), (sorts[:, None] * len(starts) + strips) * length, opens, stops)
    inner_start, inner_end, inner_cut, earlier, later, *_ = best
    score = np.log(start * end * (1 - 0.97 * inner_cut))
    lines = np.array([first, last, np.maximum(first - 1, 0), np.minimum(last + 1, length - 1)])
    counts = sums[far_side + 1, lines] - sums[side, lines]
    fills = counts[:, :, Mark.FILLED] / (far_side - side + 1)
    fills[2:] *= lines[2:] != lines[:2]
    columns = [
        *(score, start, end, *best),
        *(start / (start + np.maximum(inner_start, earlier)), end / (end + np.maximum(inner_end, later))),
        *fills,
        *_extents(axis, first, last),
        *(counts[0][:, _ON_BORDER] / counts[0][:, :1]).T,
    ]
    return np.array(columns).T, score


def _extents(axis: Axis, first: Ints, last: Ints) -> list[Floats | Ints]:
    """A box's length, its share of blank lines, and the gaps before, after and within it."""
    gaps = np.concatenate([[99], axis.first[1:] - axis.last[:-1] - 1, [99]])
    running = axis.sizes.cumsum()
    used = running[last] - running[first] + axis.sizes[first]
    widest = maxima(gaps, 0, first + 1, last + 1)
    return [used, used / (axis.last[last] - axis.first[first] + 1), gaps[first], gaps[last + 1], widest]
