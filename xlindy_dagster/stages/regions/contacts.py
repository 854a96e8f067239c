"""Which boxes face one another, found without comparing every pair."""

import numpy as np

from xlindy_dagster.util.arrays import Ints


def facing_pairs(boxes: Ints, along: int) -> tuple[Ints, Ints, Ints]:
    """Pairs of disjoint boxes that follow one another along an axis (0: down, 1: rightwards), and the lines between.

    Each pair comes once. It includes every pair in which one box is the nearest neighbour of the other.
    """
    starts, ends = boxes[:, 1 - along], boxes[:, 3 - along]
    # Two spans overlap if and only if one holds the other's start, so only lines on which a box starts are lanes.
    lanes = np.sort(starts)
    lanes = lanes[np.append(True, lanes[1:] != lanes[:-1])[: len(lanes)]]
    first_lanes = lanes.searchsorted(starts)
    counts = lanes.searchsorted(ends, "right") - first_lanes
    members = np.arange(len(boxes)).repeat(counts)
    lane = np.arange(len(members)) - (counts.cumsum() - counts - first_lanes)[members]
    order = ((lane << 32) + boxes[members, along]).argsort(kind="stable")
    members, lane = members[order], lane[order]
    before, after = members[:-1], members[1:]
    gaps = boxes[after, along] - boxes[before, along + 2] - 1
    is_first_shared_lane = lane[1:] == np.maximum(first_lanes[before], first_lanes[after])
    wanted = (lane[1:] == lane[:-1]) & is_first_shared_lane & (gaps >= 0)
    return before[wanted], after[wanted], gaps[wanted]
