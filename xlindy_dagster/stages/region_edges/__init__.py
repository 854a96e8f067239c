"""The region graph: edges between nearest data and header regions (Koci, section 6.2.1)."""

import numpy as np

from xlindy_dagster.stage_results import Direction, RegionEdges, RegionLabel, Regions
from xlindy_dagster.stages.cell_labels.groups import COLS, ROWS
from xlindy_dagster.stages.regions.contacts import facing_pairs
from xlindy_dagster.util.arrays import Ints

_DIRECTIONS = np.array([Direction.BOTTOM, Direction.TOP, Direction.RIGHT, Direction.LEFT], np.uint8)


def regions_to_edges(regions: Regions) -> RegionEdges:
    """Edges in order of source, direction and target. Metadata is passed over as if its cells were empty."""
    vertices = (regions.labels != RegionLabel.METADATA).nonzero()[0].astype(np.int32)
    boxes = regions.boxes[vertices]
    above, below, rows_between = _nearest_pairs(boxes, ROWS)
    left, right, cols_between = _nearest_pairs(boxes, COLS)
    sources = vertices[np.concatenate([above, below, left, right])]
    targets = vertices[np.concatenate([below, above, right, left])]
    directions = _DIRECTIONS.repeat([len(above), len(above), len(left), len(left)])
    distances = np.concatenate([rows_between, rows_between, cols_between, cols_between])
    # Pairs come lane by lane, so a stable sort leaves the targets of one source and direction in order.
    order = (sources.astype(np.int64) * len(Direction) + directions).argsort(kind="stable")
    return RegionEdges(sources[order], targets[order], directions[order], distances[order])


def _nearest_pairs(boxes: Ints, along: int) -> tuple[Ints, Ints, Ints]:
    """A pair counts if either is the other's nearest neighbour, which makes the graph symmetric."""
    before, after, gaps = facing_pairs(boxes, along)
    forwards, backwards = np.full((2, len(boxes)), gaps.max(initial=0))
    np.minimum.at(forwards, before, gaps)
    np.minimum.at(backwards, after, gaps)
    is_nearest = (gaps == forwards[before]) | (gaps == backwards[after])
    return before[is_nearest], after[is_nearest], gaps[is_nearest]
