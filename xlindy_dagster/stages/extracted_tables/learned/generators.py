"""Candidates beside those of the border models. Each generator proposes boxes; none decides."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.stages.extracted_tables.learned.candidates import BorderModels, Candidates, find_candidates
from xlindy_dagster.stages.extracted_tables.learned.cuts import cut_apart
from xlindy_dagster.stages.extracted_tables.learned.grid import Grid
from xlindy_dagster.stages.extracted_tables.learned.growth import grow_down
from xlindy_dagster.stages.extracted_tables.learned.islands import islands, without_text_around
from xlindy_dagster.stages.extracted_tables.learned.joins import join_halves, join_pages
from xlindy_dagster.stages.extracted_tables.learned.marks import Mark
from xlindy_dagster.stages.extracted_tables.learned.neighbours import part_neighbours
from xlindy_dagster.stages.extracted_tables.learned.seams import RARE_SEAMS
from xlindy_dagster.stages.extracted_tables.learned.thesis import Thesis
from xlindy_dagster.stages.extracted_tables.learned.thresholds import THRESHOLDS

Proposals = dict[str, list[Box]]  # by generator

GENERATORS = ("draft", "rules", "rac", "tirs", "wide_islands", "islands", "seams", "sums", "unions")
_MOST_COMMON_SEAMS = 2


def propose(
    grid: Grid, models: BorderModels, thesis: Thesis, suggested: Sequence[Box] = ()
) -> tuple[Candidates, Proposals]:
    """All candidates, and who proposed what."""
    candidates = find_candidates(grid, models)
    draft, least_chance = _draft(candidates)
    ruled = part_neighbours(grid, grow_down(grid, join_halves(grid, draft)))
    ruled = join_pages(grid, cut_apart(grid, ruled))
    proposals = {"draft": draft, "rules": ruled}
    needed = [*suggested, *filter(None, map(grid.tight, set(ruled).difference(draft)))]
    is_sure = least_chance >= THRESHOLDS.sure_draft and ruled == draft and grid.has_all_data_in(draft[0])
    seams = [*_between_seams(grid, candidates, draft, 0 if is_sure else _MOST_COMMON_SEAMS)]
    if is_sure:
        return candidates.with_boxes(needed, seams), proposals | {"seams": seams}
    others = {
        **{name: [*filter(None, map(grid.on_grid, boxes))] for name, boxes in thesis.boxes.items()},
        "seams": seams,
        "sums": [*_around_sums(grid, draft)],
        "unions": [*_unions(draft)],
        "wide_islands": islands(grid, 2),
        "islands": islands(grid, 1),
    }
    wanted = [box for boxes in others.values() for box in boxes if box.height > 1 and box.width > 1]
    wanted += others["sums"]
    return candidates.with_boxes(needed, wanted), proposals | others


def _draft(candidates: Candidates) -> tuple[list[Box], float]:
    """What the border models alone would choose, and the chance of its most doubtful box."""
    chances, draft = candidates.chances, []
    order = (-chances).argsort(kind="stable")[: max(np.count_nonzero(chances >= THRESHOLDS.min_draft), 1)]
    while len(order):
        boxes, best = candidates.boxes[order], order[0]
        draft.append(Box(*boxes[0].tolist()))
        order = order[((boxes[:, :2] > boxes[0, 2:]) | (boxes[:, 2:] < boxes[0, :2])).any(axis=1)]
    return sorted(draft), float(chances[best])


def _between_seams(grid: Grid, candidates: Candidates, boxes: list[Box], most_common: int) -> Iterator[Box]:
    """Each box cut at all its seams of one kind, for each kind. Of a common kind it may have only so many."""
    for box in boxes:
        pieces = []
        for borders, turned in (candidates.rows, box), (candidates.cols, box.transposed()):
            lines, seams = borders.seams_within(turned)
            counts = seams.sum(axis=0).tolist()
            for kind, count in enumerate(counts):
                if count and (kind < RARE_SEAMS or count <= most_common):
                    cuts = lines[seams[:, kind] > 0].tolist()
                    for first, stop in pairwise([turned.first_row, *cuts, turned.last_row + 1]):
                        piece = turned._replace(first_row=first, last_row=stop - 1)
                        pieces.append(piece if borders is candidates.rows else piece.transposed())
        yield from filter(None, (without_text_around(grid, piece) for piece in dict.fromkeys(pieces)))


def _around_sums(grid: Grid, boxes: list[Box]) -> Iterator[Box]:
    """Summed runs that are not in one box: with the names beside them, and with the boxes that they meet."""
    blocks: dict[int, Box] = {}
    for run in map(Box._make, grid.sums.tolist()):
        if not any(box.shared_area(run) == run.area for box in boxes):
            blocks[run.last_row] = run.union(blocks.get(run.last_row, run))
            if len(blocks) > THRESHOLDS.many_tables:
                break
    for block in blocks.values():
        names = grid.planes[block.first_row : block.last_row + 1, :, Mark.WORDS].sum(axis=0, dtype=int)
        named = np.flatnonzero(2 * names >= block.height).tolist()
        col = max((col for col in named if col < block.first_col), default=min(named, default=block.first_col))
        whole = block.union(block._replace(first_col=col, last_col=col))
        headed = whole._replace(first_row=max(whole.first_row - 1, 0))
        yield from filter(None, map(grid.tight, (whole, headed)))
        for box in filter(block.overlaps, boxes):
            whole = whole.union(box)
        yield from filter(None, [grid.tight(whole)])


def _unions(boxes: list[Box]) -> Iterator[Box]:
    """Each box with the next below it, and with the next on its right."""
    if not 1 < len(boxes) <= 2 * THRESHOLDS.many_tables:
        return
    for box in boxes:
        below = [b for b in boxes if b.first_row > box.last_row and box.overlaps(b._replace(first_row=0))]
        beside = [b for b in boxes if b.first_col > box.last_col and box.overlaps(b._replace(first_col=0))]
        if below:
            yield box.union(min(below))
        if beside:
            yield box.union(min(beside, key=Box.transposed))
