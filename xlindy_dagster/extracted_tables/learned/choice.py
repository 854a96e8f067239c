"""The best set of candidate boxes that do not overlap."""

import numpy as np

from xlindy_dagster.arrays import Bools, Floats, Ints
from xlindy_dagster.extracted_tables.learned.box_features import shared_areas
from xlindy_dagster.extracted_tables.learned.grid import Grid
from xlindy_dagster.extracted_tables.learned.marks import Mark
from xlindy_dagster.geometry import Box

_MAX_SWAPS = 60
_DECLARED_CONFIDENCE = 0.8  # the author and the models disagree


def choose(grid: Grid, boxes: Ints, chances: Floats, min_table: float) -> list[tuple[Box, float]]:
    """Boxes and their chances of being exact. `chances` has three rows: exact, nearly exact, mostly a table.

    A box is worth its cells times its chances, so a sure fragment does not displace a whole table with one doubtful
    border: rows that are left out would be missing from sums without a trace.
    """
    chances = np.maximum.accumulate(chances)  # each of the three implies the next
    is_table = (chances[2] >= min_table) | _is_bare_list(grid, boxes) | _has_corrected_header(grid, boxes)
    chosen = _best_set(grid, boxes[is_table], chances[:, is_table])
    missed = _missed_declared(grid, [box for box, _ in chosen])
    if not missed:
        return chosen
    is_table &= ~shared_areas(boxes, np.array(missed)).any(axis=1)
    return [(box, _DECLARED_CONFIDENCE) for box in missed] + _best_set(grid, boxes[is_table], chances[:, is_table])


def _is_bare_list(grid: Grid, boxes: Ints) -> Bools:
    """Whether a box is all of a sheet that is one unbroken column of short data under a heading.

    The models are torn over such a sheet, since its heading could be a title; but nothing else could be meant.
    """
    column = grid.planes[1:, 0]
    is_list = len(grid.cols) == 1 and len(column) > 1 and not column[:, Mark.LONG].any()
    is_whole: Bools = (boxes == (0, 0, len(column), 0)).all(axis=1)
    return is_whole & bool(is_list and column[:, [Mark.DATA, Mark.TOUCHES_ABOVE]].all())


def _has_corrected_header(grid: Grid, boxes: Ints) -> Bools:
    """A user who labels a row as a header means a table, whatever it looks like."""
    corrected = grid.planes[:, :, Mark.CORRECTED] & grid.planes[:, :, Mark.HEADER]
    if not corrected.any():
        return np.zeros(len(boxes), bool)
    tops = [np.s_[top, left : right + 1] for top, left, _, right in boxes]
    return np.array([2 * corrected[top].sum() > grid.filled[top].sum() for top in tops])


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


def _best_set(grid: Grid, boxes: Ints, chances: Floats) -> list[tuple[Box, float]]:
    cells = [np.count_nonzero(grid.filled[top : bottom + 1, left : right + 1]) for top, left, bottom, right in boxes]
    worths, overlaps = chances.sum(axis=0) * cells, shared_areas(boxes, boxes) > 0
    ranked = (-worths).argsort(kind="stable").tolist()
    chosen = _filled_up([], ranked, overlaps)
    for rival in ranked[:_MAX_SWAPS]:
        if rival not in chosen:
            swapped = _filled_up([rival, *(box for box in chosen if not overlaps[rival, box])], ranked, overlaps)
            chosen = max(chosen, swapped, key=lambda option: worths[option].sum())
    return [(Box(*boxes[index].tolist()), float(chances[0, index])) for index in chosen]


def _filled_up(chosen: list[int], ranked: list[int], overlaps: Bools) -> list[int]:
    is_blocked = np.logical_or.reduce(overlaps[chosen])
    for box in ranked:
        if not is_blocked[box]:
            chosen.append(box)
            is_blocked |= overlaps[box]
    return chosen
