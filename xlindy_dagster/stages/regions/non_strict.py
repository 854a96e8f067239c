"""Non-strict regions: all the intervals of one label that touch. Their boxes may overlap and hold other cells."""

import numpy as np

from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stages.cell_labels.groups import COLS, ROWS, CellGroups, strict_regions
from xlindy_dagster.stages.regions.contacts import facing_pairs
from xlindy_dagster.util.arrays import Ints


def non_strict_regions(sheet: Sheet, labels: Ints) -> CellGroups:
    strict = strict_regions(sheet, labels)
    before, after, gaps = np.hstack([facing_pairs(strict.boxes, along) for along in (ROWS, COLS)])
    touch = (gaps == 0) & (strict.labels[before] == strict.labels[after])
    groups = components(len(strict), before[touch], after[touch])
    firsts = np.unique(groups, return_index=True)[1]
    return CellGroups(bounding_boxes(strict.boxes, groups), strict.labels[firsts], groups[strict.of_cells])


def components(count: int, sources: Ints, targets: Ints) -> Ints:
    """For each of `count` vertices its connected component, numbered from 0 in order of first appearance."""
    # SciPy takes longer to import than a hundred workbooks spend here, and to check its input than this to run.
    roots = np.arange(count)
    while (is_apart := roots[sources] != roots[targets]).any():
        sources, targets = roots[sources[is_apart]], roots[targets[is_apart]]
        np.minimum.at(roots, np.maximum(sources, targets), np.minimum(sources, targets))
        while ((further := roots[roots]) != roots).any():
            roots = further
    numbers: Ints = ((roots == np.arange(count)).cumsum() - 1)[roots]
    return numbers


def bounding_boxes(boxes: Ints, groups: Ints) -> Ints:
    """The box around each group of boxes. Groups are numbered from 0 without gaps."""
    bounds = np.empty((groups.max(initial=-1) + 1, 4), boxes.dtype)
    bounds[groups] = boxes
    for side, extreme in enumerate((np.minimum, np.minimum, np.maximum, np.maximum)):
        extreme.at(bounds[:, side], groups, boxes[:, side])
    return bounds
