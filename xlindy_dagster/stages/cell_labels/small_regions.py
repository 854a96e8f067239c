"""The regions that the region reviser examines, and their features (Koci, sections 5.3.1 and 5.3.2)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.cell_labels.groups import COLS, ROWS, strict_regions
from xlindy_dagster.util.arrays import Floats, Ints

MAX_CELLS = 3
_FAR = 1000.0  # the distance to a neighbour that does not exist


@dataclass(eq=False)
class SmallRegions:
    cells: Ints  # a row a region: its cells' indices, padded with -1
    labels: Ints
    identifying_features: Floats  # 8 simple and 28 compound
    relabelling_features: Floats  # 7 simple, and 7 influences for each label


def small_regions(sheet: Sheet, labels: Ints) -> SmallRegions:
    boxes, own, of_its_kind = _standardise(sheet, labels)
    heights, widths = (boxes[:, 2:] - boxes[:, :2] + 1).T
    # At three cells or fewer, a region is one line.
    steps = np.arange(MAX_CELLS)
    rows, cols = boxes[:, [ROWS]] + steps * (heights > 1)[:, None], boxes[:, [COLS]] + steps * (widths > 1)[:, None]
    cells = np.where(steps < (heights * widths)[:, None], sheet.find(rows, cols), -1)
    distances = np.column_stack([_distances(sheet, np.flatnonzero(labels == label), cells) for label in Label])
    to_its_kind = distances[np.arange(len(own)), own]
    simple = [widths > heights, widths < heights, widths == heights, heights * widths]
    simple += [np.log1p(values) for values in (of_its_kind, to_its_kind, distances.min(axis=1))]

    # Each of these is by label, direction and region.
    gaps, overlaps = np.stack([_nearest(sheet, np.flatnonzero(labels == label), boxes) for label in Label], axis=1)
    influence = overlaps / (1 + gaps)
    is_nearest, is_own = gaps == gaps.min(axis=0), np.arange(len(Label))[:, None, None] == own
    compound = [
        (influence * (is_nearest & is_own)).sum(axis=0),  # similarity
        (influence * (is_nearest & ~is_own)).sum(axis=0),  # dissimilarity
        1 - (overlaps * is_nearest).sum(axis=0),  # emptiness
        (influence * is_own).sum(axis=0),
    ]
    return SmallRegions(
        cells,
        own,
        np.column_stack([*simple, own, *(_with_aggregates(f, heights, widths) for f in compound)]).astype(np.float32),
        np.column_stack([*simple, *(_with_aggregates(f, heights, widths) for f in influence)]).astype(np.float32),
    )


def _standardise(sheet: Sheet, labels: Ints) -> tuple[Ints, Ints, Ints]:
    """The small regions built row-wise or column-wise: boxes, labels, and how many regions share each one's label."""
    sheet = replace(sheet, merges=[])  # a merge counts as the one cell at its anchor
    order = np.lexsort((sheet.rows, sheet.cols))
    pivoted = replace(sheet, rows=sheet.cols[order], cols=sheet.rows[order])
    by_rows, by_cols = strict_regions(sheet, labels), strict_regions(pivoted, labels[order])
    boxes = np.vstack([by_rows.boxes, by_cols.boxes[:, [1, 0, 3, 2]]])
    regions = np.unique(np.column_stack([boxes, np.append(by_rows.labels, by_cols.labels)]).astype(np.int64), axis=0)
    small = regions[(regions[:, 2:4] - regions[:, :2] + 1).prod(axis=1) <= MAX_CELLS]
    return small[:, :4], small[:, 4], np.bincount(regions[:, 4])[small[:, 4]]


def _distances(sheet: Sheet, others: Ints, cells: Ints) -> Floats:
    """From each region to the nearest of some cells that is not its own."""
    if not len(others) or not len(cells):
        return np.full(len(cells), _FAR)
    points = np.column_stack([sheet.rows, sheet.cols])
    tree = KDTree(points[others], balanced_tree=False)
    distances, found = tree.query(points[np.where(cells >= 0, cells, cells[:, :1])], MAX_CELLS + 1)
    is_own = (others.take(found, mode="clip")[..., None] == cells[:, None, None]).any(axis=-1)
    nearest: Floats = np.where(is_own, _FAR, distances - 1).min(axis=(1, 2), initial=_FAR)
    return nearest


def _nearest(sheet: Sheet, others: Ints, boxes: Ints) -> Floats:
    """The gap to the nearest of some cells, then their overlap ratio (equation 5.1): above, below, left and right."""
    results = []
    for axis in ROWS, COLS:
        along, across = (sheet.rows, sheet.cols) if axis == ROWS else (sheet.cols, sheet.rows)
        # Padded at both ends with keys that are in no lane.
        keys = np.concatenate([[-1], np.sort((across[others].astype(np.int64) << 32) + along[others]), [1 << 62]])
        lanes = boxes[:, [1 - axis]] + np.arange(MAX_CELLS)
        is_lane = lanes <= boxes[:, [3 - axis]]
        starts, ends = (lanes << 32) + boxes[:, [axis]], (lanes << 32) + boxes[:, [axis + 2]]
        for edge, found in (
            (starts, keys[keys.searchsorted(starts) - 1]),
            (ends, keys[keys.searchsorted(ends, "right")]),
        ):
            gaps = np.where(is_lane & (found >> 32 == lanes), abs(found - edge) - 1, np.inf)
            least = gaps.min(axis=1, keepdims=True)
            results.append([least[:, 0], ((gaps == least) & np.isfinite(gaps)).sum(axis=1) / is_lane.sum(axis=1)])
    return np.array(results).swapaxes(0, 1)


def _with_aggregates(by_direction: Floats, heights: Ints, widths: Ints) -> Floats:
    """The four directions, then the column, the row and the whole neighbourhood (equation 5.9)."""
    column, row = by_direction[:2].mean(axis=0), by_direction[2:].mean(axis=0)
    return np.column_stack([*by_direction, column, row, (column * widths + row * heights) / (widths + heights)])
