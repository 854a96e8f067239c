"""The best set of candidate boxes that do not overlap."""

from collections.abc import Sequence

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.stages.extracted_tables.learned.bare import bare_table
from xlindy_dagster.stages.extracted_tables.learned.box_features import shared_areas
from xlindy_dagster.stages.extracted_tables.learned.grid import Grid
from xlindy_dagster.stages.extracted_tables.learned.marks import Mark
from xlindy_dagster.stages.extracted_tables.learned.plausibility import are_tables
from xlindy_dagster.stages.extracted_tables.learned.thresholds import THRESHOLDS
from xlindy_dagster.util.arrays import Bools, Floats, Ints

_MAX_SWAPS = 60
_NUMBER_STAKE = 4  # how much more a number counts than another cell, when it is left out
_BARE_CONFIDENCE = 0.6
_EXACT_SHARE = 0.6  # of a box's worth; the rest is for being within two lines
_DECLARED_CONFIDENCE = 0.8  # the author and the models disagree


Calibration = Sequence[float]  # the weights of `log_odds`
UNCALIBRATED = (1.0, 0.0, 0.0)


def log_odds(chances: Floats) -> Floats:
    """A row a box: that it is exact, that it is nearly exact, and 1."""
    exact, near = np.log(chances[:2] / (1 - chances[:2]))
    return np.array([exact, np.maximum(near, exact), np.ones_like(exact)]).T


def choose(
    grid: Grid, boxes: Ints, chances: Floats, min_table: float, calibration: Calibration = UNCALIBRATED
) -> list[tuple[Box, float]]:
    """Boxes and their confidences. `chances` has three rows: exact, nearly exact, mostly a table."""
    confidences = 1 / (1 + np.exp(-log_odds(chances) @ calibration))
    is_table = are_tables(grid, boxes, chances[2], min_table)
    chances = np.maximum.accumulate(chances)  # each of the three implies the next

    def best_of(is_allowed: Bools) -> list[tuple[Box, float]]:
        places = is_allowed.nonzero()[0]
        places = places[_best_set(grid, boxes[places], chances[:, places])]
        return [*zip(map(Box._make, boxes[places].tolist()), confidences[places].tolist(), strict=True)]

    chosen = best_of(is_table)
    if box := bare_table(grid, not chosen):
        return [(box, max(dict(chosen).get(box, 0), _BARE_CONFIDENCE))]
    missed = _missed_declared(grid, [box for box, _ in chosen])
    if not missed:
        return chosen
    is_table &= ~shared_areas(boxes, np.array(missed)).any(axis=1)
    return [(box, _DECLARED_CONFIDENCE) for box in missed] + best_of(is_table)


def _missed_declared(grid: Grid, chosen: list[Box]) -> list[Box]:
    """The declared ranges that overrule the models.

    A box may go beyond an Excel table by rows and columns added later, or by parent headers. An autofilter is often
    out of date or on part of a table, so it counts only where no table was found.
    """
    missed: list[Box] = []
    tables = [declared.box for declared in grid.declared if not declared.is_autofilter]
    for declared in sorted(grid.declared, key=lambda declared: declared.is_autofilter):
        box = declared.box
        met = [other for other in chosen if other.overlaps(box)]
        if declared.is_autofilter:
            is_found = bool(met) or box.area == 1
        else:
            is_found = len(met) == 1 and _extends(grid, met[0], box) and sum(map(met[0].overlaps, tables)) == 1
        if not is_found and not any(map(box.overlaps, missed)):
            missed.append(box)
    return missed


def _extends(grid: Grid, found: Box, table: Box) -> bool:
    above = grid.planes[found.first_row : table.first_row, table.first_col : table.last_col + 1, Mark.ANCHOR]
    return found.union(table) == found and not above.all(axis=1).any()


def _best_set(grid: Grid, boxes: Ints, chances: Floats) -> list[int]:
    """The most boxes that are expected to be right, less a price for each, which the cells that it holds earn back.

    So a fragment or a half has to be clearly likelier than the whole, since numbers that are left out are missing from
    every sum; and a doubtful box with no rival is still reported.
    """
    if len(boxes) < 2:
        return [0] * len(boxes)
    stakes = grid.filled + _NUMBER_STAKE * (grid.planes[:, :, Mark.NUMBER] & grid.planes[:, :, Mark.DATA])
    running = np.zeros((len(grid.rows) + 1, len(grid.cols) + 1), np.int64)
    running[1:, 1:] = stakes.cumsum(axis=0).cumsum(axis=1)
    top, left, below, beyond = (boxes + np.array([0, 0, 1, 1])).T
    held = chances[2] * (running[below, beyond] - running[top, beyond] - running[below, left] + running[top, left])
    overlaps, right = shared_areas(boxes, boxes) > 0, _EXACT_SHARE * chances[0] + (1 - _EXACT_SHARE) * chances[1]
    covered = held / (overlaps * held).max(axis=1)  # against its largest rival
    worths = np.maximum(right - THRESHOLDS.box_price + THRESHOLDS.cover_worth * covered, right / 1000)
    ranked = (-worths).argsort(kind="stable").tolist()
    chosen = _filled_up([], ranked, overlaps)
    for rival in ranked[:_MAX_SWAPS]:
        if rival not in chosen:
            swapped = _filled_up([rival, *(box for box in chosen if not overlaps[rival, box])], ranked, overlaps)
            chosen = max(chosen, swapped, key=lambda option: worths[option].sum())
    return chosen


def _filled_up(chosen: list[int], ranked: list[int], overlaps: Bools) -> list[int]:
    is_blocked = np.logical_or.reduce(overlaps[chosen])
    for box in ranked:
        if not is_blocked[box]:
            chosen.append(box)
            is_blocked |= overlaps[box]
    return chosen
