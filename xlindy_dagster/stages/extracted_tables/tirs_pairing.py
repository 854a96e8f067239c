"""Steps 1 to 5 of TIRS, which pair fences with data (algorithm B.1).

`axis` is the way from a fence to its data: `ROWS` for a fence on top, `COLS` for one on the left.
"""

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.cell_labels.groups import COLS, ROWS
from xlindy_dagster.stages.extracted_tables.proposals import around
from xlindy_dagster.util.arrays import Bools, Floats, Ints

_MIN_SIDE = 2  # a table is at least two by two
_MIN_BREAKER_DEPTH = 2  # nearer to the edge of its data than this, a fence is part of the header and breaks nothing


def gaps_to(boxes: Ints, box: Box) -> Ints:
    """How many rows and how many columns each box is from another: 0 where they share one, 1 where they touch."""
    return np.maximum(np.maximum(boxes[:, :2] - box[2:], box[:2] - boxes[:, 2:]), 0)


def _depths(fences: Ints, data: Ints, axis: int) -> Floats:
    """How far data lies beyond a fence, or infinity where it does not (condition C1). One of the two is many."""
    fence, region, across = fences.T, data.T, 1 - axis
    is_beyond = (fence[axis] <= region[axis]) & (fence[axis + 2] < region[axis + 2])
    is_in_line = (fence[across] <= region[across + 2]) & (region[across] <= fence[across + 2])
    return np.where(is_beyond & is_in_line, np.maximum(region[axis] - fence[axis + 2], 1), np.inf)


def _projection(boxes: Ints, axis: int) -> set[int]:
    spans = {(first, last + 1) for first, last in boxes[:, [1 - axis, 3 - axis]].tolist()}
    return set().union(*(range(*span) for span in spans))


def _with_side(box: Box, side: int, line: int) -> Box:
    return box._replace(**{box._fields[side]: line})


class Pairing:
    def __init__(self, boxes: Ints, labels: Ints, min_overlap: float) -> None:
        self.boxes, self.min_overlap = boxes.astype(np.int64), min_overlap
        self.is_free = np.ones(len(labels), bool)
        self.data = np.flatnonzero(labels == Label.DATA)
        headers = np.flatnonzero(labels == Label.HEADER)
        self.fences = {ROWS: headers, COLS: np.append(headers, np.flatnonzero(labels == Label.GROUP_HEADER))}
        self.tables: list[Box] = []

    def create_tables(self) -> list[Box]:
        for axis in ROWS, COLS:
            spans = self.boxes[self.data, 3 - axis] - self.boxes[self.data, 1 - axis] + 1
            for region in self.data[spans >= _MIN_SIDE] if len(self.fences[axis]) else ():
                if self.is_free[region]:
                    self._pair_data(region, axis)
        for axis in ROWS, COLS:
            for fence in self._free(self.fences[axis]):
                self._pair_fence(np.array([fence]), axis)
            for fences in self._fences_in_line(axis):
                self._pair_fence(fences, axis)
        return self.tables

    def _free(self, regions: Ints) -> Ints:
        return regions[self.is_free[regions]]

    def _overlap_enough(self, fences: Ints, data: Ints, axis: int) -> bool:
        """Condition C3, for simple and composite parts alike."""
        along_fences, along_data = _projection(fences, axis), _projection(data, axis)
        lengths = len(along_fences), len(along_data)
        return min(lengths) >= _MIN_SIDE and len(along_fences & along_data) / max(lengths) >= self.min_overlap

    def _pair_data(self, region: int, axis: int) -> None:
        """Steps 1 to 3: one fence, or several in line, for which this data is the closest."""
        fences, box = self._free(self.fences[axis]), self.boxes[[region]]
        depths = _depths(self.boxes[fences], box, axis)
        if np.isfinite(least := depths.min(initial=np.inf)):
            fronting = fences[np.isfinite(depths)]
            nearest_start = self.boxes[fences[depths == least], axis].min()
            band = fronting[self.boxes[fronting, axis + 2] >= nearest_start]
            band = band[[self._is_closest(fence, region, axis) for fence in band]]
            for chosen in [*band[:, None], band]:
                if self._overlap_enough(self.boxes[chosen], box, axis):
                    self._construct(np.append(chosen, region), axis)
                    return
        upper, *lower_parts = self._break_at_fences(Box(*box[0].tolist()), axis)
        self.boxes[region] = upper
        for part in lower_parts:
            self._add_table(part)

    def _is_closest(self, fence: int, region: int, axis: int) -> bool:
        """Condition C2."""
        box = self.boxes[[fence]]
        return bool(_depths(box, self.boxes[[region]], axis)[0] <= _depths(box, self.boxes[self.data], axis).min())

    def _pair_fence(self, fences: Ints, axis: int) -> None:
        """Steps 4 and 5: a fence takes all the data that has no nearer one."""
        if not len(fences := self._free(fences)) or len(_projection(self.boxes[fences], axis)) < _MIN_SIDE:
            return
        data, bounds = self._free(self.data), np.array([around(self.boxes[fences].tolist())])
        depths = _depths(bounds, self.boxes[data], axis)
        data, depths = data[np.isfinite(depths)], depths[np.isfinite(depths)]
        rivals = self.boxes[self.fences[axis]]
        for rival in rivals[np.isfinite(_depths(bounds, rivals, axis))]:
            is_ours = depths <= _depths(rival[None], self.boxes[data], axis)
            data, depths = data[is_ours], depths[is_ours]
            if not len(data):
                return
        if self._overlap_enough(self.boxes[fences], self.boxes[data], axis):
            self._construct(np.append(fences, data), axis)

    def _fences_in_line(self, axis: int) -> list[Ints]:
        """The free fences, grouped where they share a row, or for fences on the left a column."""
        fences = self._free(self.fences[axis])
        fences = fences[self.boxes[fences, axis].argsort(kind="stable")]
        reach = np.maximum.accumulate(self.boxes[fences, axis + 2])
        groups = np.split(fences, np.flatnonzero(self.boxes[fences[1:], axis] > reach[:-1]) + 1)
        return [group for group in groups if len(group) > 1]

    def _construct(self, members: Ints, axis: int) -> None:
        self.is_free[members] = False
        for part in self._break_at_fences(around(self.boxes[members].tolist()), axis):
            self._add_table(part)

    def _break_at_fences(self, box: Box, axis: int) -> list[Box]:
        """Step 3: cut a box before each fence, simple or composite, that runs across it."""
        fences = self._free(self.fences[axis])
        fences = fences[self._overlaps(fences, box)]
        parts = [box]
        for start in np.unique(self.boxes[fences, axis]).tolist():
            breaker = fences[self.boxes[fences, axis] == start]
            is_inside = (
                start >= parts[-1][axis] + _MIN_BREAKER_DEPTH and self.boxes[breaker, axis + 2].max() < box[axis + 2]
            )
            if is_inside and self._overlap_enough(self.boxes[breaker], np.array([box]), axis):
                lower = around([_with_side(box, axis, start), *self.boxes[breaker].tolist()])
                parts[-1:] = _with_side(parts[-1], axis + 2, start - 1), lower
                self.is_free[breaker] = False
        return parts

    def _overlaps(self, regions: Ints, box: Box) -> Bools:
        return np.asarray(~gaps_to(self.boxes[regions], box).any(axis=1))

    def _add_table(self, box: Box) -> None:
        """A table takes in the free regions that overlap it."""
        free = np.flatnonzero(self.is_free)
        others = free[self._overlaps(free, box)]
        self.is_free[others] = False
        self.tables.append(around([box, *self.boxes[others].tolist()]))
