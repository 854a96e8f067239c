"""Features of candidate boxes from the generators and the lines: who proposed them, and what they hold or cut."""

from collections.abc import Sequence

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.stages.extracted_tables.learned.box_features import (
    OWN_FEATURES,
    areas_of,
    describe_boxes,
    shared_areas,
)
from xlindy_dagster.stages.extracted_tables.learned.candidates import FACTS, BorderModels, Borders, Candidates, maxima
from xlindy_dagster.stages.extracted_tables.learned.generators import GENERATORS, Proposals, propose
from xlindy_dagster.stages.extracted_tables.learned.grid import Grid
from xlindy_dagster.stages.extracted_tables.learned.seams import COL_SEAMS, ROW_SEAMS
from xlindy_dagster.stages.extracted_tables.learned.thesis import Thesis
from xlindy_dagster.util.arrays import Floats, Ints

_READINGS = 6  # the first generators each give one reading of the whole sheet
_NOWHERE = Box(-2, -2, -2, -2)


def _line_names(seams: Sequence[str]) -> list[str]:
    at_lines = [f"{line}_{fact}" for line in ("opening", "closing", "next", "seam") for fact in (*FACTS, *seams)]
    return [*at_lines, *(f"{seam}_inside" for seam in seams), "lines_before_seam", "lines_from_seam"]


BOX_FEATURES = [
    *OWN_FEATURES,
    *(f"{name}_likeness" for name in GENERATORS),
    *(
        f"{name}_{measure}"
        for measure in ("boxes", "met", "cover", "top", "left", "bottom", "right")
        for name in GENERATORS[:_READINGS]
    ),
    *("votes", "parts_chance", "best_part", "whole_chance", "likeness_to_rivals", "cells_of_largest"),
    *(f"down_{name}" for name in _line_names(ROW_SEAMS)),
    *(f"across_{name}" for name in _line_names(COL_SEAMS)),
]


def described_candidates(
    grid: Grid, models: BorderModels, thesis: Thesis, suggested: Sequence[Box] = ()
) -> tuple[Ints, Floats]:
    """Every candidate of a grid, and a row of `BOX_FEATURES` for each."""
    candidates, proposals = propose(grid, models, thesis, suggested)
    boxes, own = candidates.boxes, describe_boxes(grid, candidates)
    parts = [
        own,
        *_of_proposals(boxes, proposals),
        _of_rivals(candidates, own[:, OWN_FEATURES.index("cells")]),
        *_of_lines(candidates.rows, candidates.col_strips, boxes[:, 0], boxes[:, 2]),
        *_of_lines(candidates.cols, candidates.row_strips, boxes[:, 1], boxes[:, 3]),
    ]
    return boxes, np.concatenate(parts, axis=1, dtype=np.float32)


def _of_proposals(boxes: Ints, proposals: Proposals) -> list[Floats | Ints]:
    lists = [[_NOWHERE, *proposals.get(name, ())] for name in GENERATORS]
    everyone, counts = np.array([box for own in lists for box in own]), np.array([*map(len, lists)])
    starts = counts.cumsum() - counts
    shared, areas = shared_areas(boxes, everyone), areas_of(boxes)[:, None]
    likeness = np.maximum.reduceat(shared / (areas + areas_of(everyone) - shared), starts, axis=1)
    shares_side = (boxes.T[:, :, None] == everyone.T[:, None]) & (shared > 0)
    return [
        likeness,
        np.broadcast_to(counts[:_READINGS] - 1, (len(boxes), _READINGS)),
        np.add.reduceat(shared > 0, starts, axis=1, dtype=int)[:, :_READINGS],
        np.add.reduceat(shared, starts, axis=1)[:, :_READINGS] / areas,
        *np.logical_or.reduceat(shares_side, starts, axis=2)[:, :, :_READINGS],
        (likeness[:, :_READINGS] == 1).sum(axis=1, keepdims=True),
    ]


def _of_rivals(candidates: Candidates, cells: Floats) -> Floats:
    """A box against the readings that cut it up, and against those that take it for a part."""
    chances, areas = candidates.chances, areas_of(candidates.boxes).astype(np.float32)
    shared = shared_areas(candidates.boxes, candidates.boxes).astype(np.float32)
    is_part = (shared >= 0.8 * areas) & (areas <= 0.8 * areas[:, None])  # the column's box, of the row's
    meets = shared > 0
    columns = [
        (is_part * shared) @ chances / areas,
        (is_part * chances).max(axis=1),
        chances @ is_part,
        (shared / (areas + areas[:, None] - shared)) @ chances / (meets @ chances),
        cells / (meets * cells).max(axis=1),
    ]
    return np.array(columns).T


def _of_lines(borders: Borders, strips: Ints, first: Ints, last: Ints) -> list[Floats | Ints]:
    """Along one direction: the first and last line, the one after, and the one inside that most looks like a cut."""
    facts, count = borders.facts, len(borders.facts)
    opening, closing = borders.places[strips, first], borders.places[strips, last]
    following = np.where(borders.places[strips, -1] > closing, closing + 1, 0)
    # A line's place rides in the low digits of its chance.
    ranks = np.floor(np.log(borders.cuts + 1e-12, dtype=float) * 16 + 512) * count + np.arange(count)
    seam = maxima(ranks, 0, opening + 1, closing + 1).astype(int) % count
    running = facts[:, len(FACTS) :].cumsum(axis=0)
    sides = np.array([seam - opening, closing + 1 - seam]) * (seam > 0)
    return [*facts[[opening, closing, following, seam]], running[closing] - running[opening], sides.T]
