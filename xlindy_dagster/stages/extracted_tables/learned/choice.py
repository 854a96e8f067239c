"""The best set of candidate boxes that do not overlap."""

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.stages.extracted_tables.learned.box_features import shared_areas
from xlindy_dagster.stages.extracted_tables.learned.grid import Grid
from xlindy_dagster.stages.extracted_tables.learned.marks import Mark
from xlindy_dagster.stages.extracted_tables.learned.plausibility import are_tables, bare_header, bare_list
from xlindy_dagster.util.arrays import Bools, Floats, Ints

_MAX_SWAPS = 60
_BARE_CONFIDENCE = 0.5
_DECLARED_CONFIDENCE = 0.8  # the author and the models disagree


def choose(grid: Grid, boxes: Ints, chances: Floats, min_table: float) -> list[tuple[Box, float]]:
    """Boxes and their chances of being exact. `chances` has three rows: exact, nearly exact, mostly a table.

    A box is worth its cells times its chances, so a sure fragment does not displace a whole table with one doubtful
    border: rows that are left out would be missing from sums without a trace.
    """
    chances = np.maximum.accumulate(chances)  # each of the three implies the next
    is_table = are_tables(grid, boxes, chances[2], min_table)
    chosen = _best_set(grid, boxes[is_table], chances[:, is_table])
    if box := bare_list(grid) or (None if chosen or grid.declared else bare_header(grid)):
        return [(box, max(dict(chosen).get(box, 0), _BARE_CONFIDENCE))]
    missed = _missed_declared(grid, [box for box, _ in chosen])
    if not missed:
        return chosen
    is_table &= ~shared_areas(boxes, np.array(missed)).any(axis=1)
    return [(box, _DECLARED_CONFIDENCE) for box in missed] + _best_set(grid, boxes[is_table], chances[:, is_table])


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
