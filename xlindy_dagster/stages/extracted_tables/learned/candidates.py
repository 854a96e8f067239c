"""Candidate boxes: rows and columns take turns to propose borders within each other's strips."""

from dataclasses import dataclass

import numpy as np

from xlindy_dagster.models.trees import BoostedTrees
from xlindy_dagster.stages.extracted_tables.learned.grid import Grid
from xlindy_dagster.stages.extracted_tables.learned.marks import Mark
from xlindy_dagster.stages.extracted_tables.learned.steering import steer
from xlindy_dagster.stages.extracted_tables.learned.strips import Span, View
from xlindy_dagster.stages.extracted_tables.learned.thresholds import THRESHOLDS
from xlindy_dagster.util.arrays import Floats, Ints

_LINES_AT_ONCE = 20_000


def chances_of(model: BoostedTrees, features: Floats) -> Floats:
    """A row of probabilities for each of a model's yes-or-no outputs, none of them 0 or 1."""
    chances: Floats = 1 / (1 + np.exp(-np.clip(model.raw_scores(features).T, -14, 14)))
    return chances


@dataclass(frozen=True)
class BorderModels:
    rows: BoostedTrees  # is a row a table's top, and is it a bottom
    cols: BoostedTrees  # is a column a left side, and is it a right side


class Borders:
    """For each strip tried and each line in it, how likely a table starts there and ends there; 0 if it is empty."""

    def __init__(self, view: View, model: BoostedTrees) -> None:
        self.view, self._model = view, model
        self.spans: list[Span] = []
        # Starts, ends, and cuts: an end on the line before together with a start on this one.
        self.chances = np.zeros((3, 0, len(view.along)), np.float32)

    def scan(self, spans: list[Span]) -> dict[Span, float]:
        """Score the strips not yet tried, and give the pairs of borders that they suggest."""
        spans = [span for span in dict.fromkeys(spans) if span not in self.spans]
        pairs: dict[Span, float] = {}
        step = max(_LINES_AT_ONCE // len(self.view.along), 1)
        for offset in range(0, len(spans), step):
            self._scan(spans[offset : offset + step], pairs)
        return pairs

    def _scan(self, spans: list[Span], pairs: dict[Span, float]) -> None:
        found = self.view.describe(spans)
        starts, ends = chances_of(self._model, found.features)
        steer(found, starts, ends, self.view.by_rows)
        cuts = np.zeros_like(starts)
        cuts[1:] = np.sqrt(starts[1:] * ends[:-1]) * (found.strips[1:] == found.strips[:-1])
        chances = np.zeros((3, len(spans), len(self.view.along)), np.float32)
        chances[:, found.strips, found.lines] = starts, ends, cuts
        self.spans += spans
        self.chances = np.concatenate([self.chances, chances], axis=1)
        # However unlikely a strip's best borders are, they are worth a look.
        floors = np.clip(chances[:2].max(axis=2, keepdims=True) / 4, 1e-7, THRESHOLDS.min_edge)
        is_border = chances[:2] >= floors
        for strip, lines in enumerate(is_border.any(axis=0)):
            places = lines.nonzero()[0]
            likely = chances[:2, strip, places] * is_border[:, strip, places]
            columns = places.tolist(), *likely.tolist(), chances[2, strip, places].tolist()
            _pair_up(list(zip(*columns, strict=True)), pairs)


def _pair_up(borders: list[tuple[int, float, float, float]], pairs: dict[Span, float]) -> None:
    """Give each start its likeliest ends: those with no likely cut on the way."""
    for index, (first, start, _, _) in enumerate(borders):
        if not start:
            continue
        options, worst_cut = [], 0.0
        for last, _, end, cut in borders[index : index + 200]:
            if last > first and cut > worst_cut:
                worst_cut = cut
            if end:
                options.append((start * end * (1 - 0.97 * worst_cut), last))
        options.sort(key=lambda option: -option[0])
        for rank, (chance, last) in enumerate(options[: THRESHOLDS.ends_a_start]):
            if (chance >= THRESHOLDS.min_pair or not rank) and chance > pairs.get((first, last), 0):
                pairs[first, last] = chance


def bands(grid: Grid) -> list[Span]:
    """The runs of rows between blank rows that hold more than a line of text, largest first."""
    rows = grid.rows
    starts = np.concatenate([[0], (rows.first[1:] - rows.last[:-1] > 1).nonzero()[0] + 1])
    ends = np.concatenate([starts[1:], [len(rows)]]) - 1
    cells = np.add.reduceat(grid.planes[:, :, Mark.ANCHOR].sum(axis=1, dtype=np.int64), starts)
    order = (-cells).argsort(kind="stable")
    order = order[(cells[order] > (ends - starts + 1)[order]) & (ends > starts)[order]]
    return list(zip(starts[order].tolist(), ends[order].tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class Candidates:
    """Each box is a strip of columns, scanned for its top and bottom, crossed with a strip of rows."""

    rows: Borders
    cols: Borders
    boxes: Ints
    col_strips: Ints  # into `rows.spans`
    row_strips: Ints  # into `cols.spans`


def find_candidates(grid: Grid, models: BorderModels) -> Candidates:
    rows = Borders(View(grid, by_rows=True), models.rows)
    cols = Borders(View(grid, by_rows=False), models.cols)
    height, width = grid.marks.shape
    many = THRESHOLDS.new_strips + height // 3
    few = THRESHOLDS.new_strips + min(height // 16 + width // 4, 32)
    pairs = rows.scan([(0, width - 1), *((box[1], box[3]) for box, *_ in grid.declared)])
    heights = _best(dict.fromkeys(bands(grid)[: 2 + height // 16], THRESHOLDS.band_chance) | pairs, many)
    heights += [(box[0], box[2]) for box, *_ in grid.declared]
    widths = _best(cols.scan(heights or [(0, height - 1)]), few)
    widths = _best(cols.scan(_best(rows.scan(widths), many)), few // 2)
    rows.scan(widths)
    if not _chances(rows, cols).any():
        cols.scan([(0, height - 1)])  # the whole grid is a box with a cell on each border
    return _cross(rows, cols, THRESHOLDS.boxes_a_sheet + height + width)


def _best(pairs: dict[Span, float], count: int) -> list[Span]:
    """The likeliest spans, but for those that a far likelier one all but rules out."""
    best: list[Span] = []
    for span in sorted(pairs, key=lambda span: -pairs[span])[:count]:
        rivals = (pairs[other] for other in best if other[0] <= span[1] and span[0] <= other[1])
        if pairs[span] >= THRESHOLDS.min_against_rival * next(rivals, 0) ** 4:
            best.append(span)
    return best


def _chances(rows: Borders, cols: Borders) -> Floats:
    """For each strip of columns and each strip of rows, the product of the four borders' chances."""
    (lefts, rights), (tops, bottoms) = np.array(rows.spans).T, np.array(cols.spans).T
    down = rows.chances[0][:, tops].astype(float) * rows.chances[1][:, bottoms]
    chances: Floats = down * (cols.chances[0][:, lefts] * cols.chances[1][:, rights]).T
    return chances


def _cross(rows: Borders, cols: Borders, count: int) -> Candidates:
    (lefts, rights), (tops, bottoms) = np.array(rows.spans).T, np.array(cols.spans).T
    chances = _chances(rows, cols)
    best = (-chances).argsort(axis=None, kind="stable")[:count]
    best = best[chances.flat[best] > min(chances.max() / 100, 1e-4)]
    col_strips, row_strips = np.divmod(best, len(tops))
    boxes = np.array([tops[row_strips], lefts[col_strips], bottoms[row_strips], rights[col_strips]]).T
    return Candidates(rows, cols, boxes, col_strips, row_strips)
