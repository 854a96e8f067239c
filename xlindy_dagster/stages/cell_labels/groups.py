"""Strict regions: rectangles that cells of one label fill completely, and that therefore never overlap."""

from dataclasses import dataclass

import numpy as np

from xlindy_dagster.sheet import Sheet
from xlindy_dagster.util.arrays import Ints

# Columns of an array of boxes. Adding 2 to one gives the far side.
ROWS, COLS = 0, 1
# Merges that interlock like a staircase would join one step a round.
_MAX_ROUNDS = 8


@dataclass(eq=False)
class CellGroups:
    """Cells grouped into regions, under any set of labels."""

    boxes: Ints
    labels: Ints
    of_cells: Ints  # for each cell of the sheet, the index of its region

    def __len__(self) -> int:
        return len(self.labels)


def label_intervals(sheet: Sheet, labels: Ints) -> CellGroups:
    """The longest runs of one label along each row. A merge over several rows joins only merges of its own height."""
    last_rows, last_cols = sheet.far_corners
    return CellGroups(*_join_runs([sheet.rows, sheet.cols, last_rows, last_cols], labels, COLS))


def strict_regions(sheet: Sheet, labels: Ints) -> CellGroups:
    """Intervals stacked while they cover the same columns, in the reading order of their first cells."""
    intervals = label_intervals(sheet, labels)
    regions = _join(CellGroups(intervals.boxes, intervals.labels, np.arange(len(intervals))), ROWS)
    if any(merge.last_row > merge.first_row for merge in sheet.merges):
        regions = _join_tall_merges(regions)
    order = np.lexsort((regions.boxes[:, COLS], regions.boxes[:, ROWS]))
    of_intervals = order.argsort().astype(np.int32)[regions.of_cells]
    return CellGroups(regions.boxes[order], regions.labels[order], of_intervals[intervals.of_cells])


def _join_tall_merges(regions: CellGroups) -> CellGroups:
    """A tall merge joins what stands beside it, and the result may then fit what lies above or below."""
    for step in range(2 * _MAX_ROUNDS):
        joined = _join(regions, ROWS if step % 2 else COLS)
        if len(joined) == len(regions):
            break
        regions = joined
    return regions


def _join(regions: CellGroups, along: int) -> CellGroups:
    order = np.lexsort((regions.boxes[:, along], regions.boxes[:, 1 - along]))
    boxes, labels, runs = _join_runs([*regions.boxes[order].T], regions.labels[order], along)
    joined_into = np.empty_like(runs)
    joined_into[order] = runs
    return CellGroups(boxes, labels, joined_into[regions.of_cells])


def _join_runs(sides: list[Ints], labels: Ints, along: int) -> tuple[Ints, Ints, Ints]:
    """Join each box to the one before it if they have one label and share a whole side. `sides` are their columns."""
    firsts, lasts = sides[along], sides[along + 2]
    is_start = np.ones(len(labels) + 1, bool)
    is_start[1:-1] = firsts[1:] != lasts[:-1] + 1
    for alike in labels, sides[1 - along], sides[3 - along]:
        is_start[1:-1] |= alike[1:] != alike[:-1]
    bounds = is_start.nonzero()[0]
    joined = np.array([side[bounds[:-1]] for side in sides], np.int32).T
    joined[:, along + 2] = lasts[bounds[1:] - 1]
    return joined, labels[bounds[:-1]], np.arange(len(joined), dtype=np.int32).repeat(bounds[1:] - bounds[:-1])
