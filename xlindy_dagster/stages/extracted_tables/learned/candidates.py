"""Candidate boxes: rows and columns take turns to propose borders within each other's strips."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.models.trees import BoostedTrees
from xlindy_dagster.stages.extracted_tables.learned.grid import Grid
from xlindy_dagster.stages.extracted_tables.learned.marks import Mark
from xlindy_dagster.stages.extracted_tables.learned.seams import ROW_SEAMS
from xlindy_dagster.stages.extracted_tables.learned.steering import steer
from xlindy_dagster.stages.extracted_tables.learned.strips import ROW_FEATURES, Span, View
from xlindy_dagster.stages.extracted_tables.learned.thresholds import THRESHOLDS
from xlindy_dagster.util.arrays import Floats, Ints

_LINES_AT_ONCE = 20_000
# The features of a line that are kept, with its seams, to describe boxes.
FACTS = (
    *("filled", "anchor", "number", "data", "header", "derived", "bold", "text_seen_above", "kind_as_above"),
    *("in_sum", "opens_sum", "closes_sum", "counts_on", "blanks_before", "to_full_before"),
    *("start_bridged_values", "start_left_off_cells", "start_taken_up_cells"),
)
_TO_FULL, _LINES_BEFORE = ROW_FEATURES.index("to_full_before"), ROW_FEATURES.index("lines_before")
_MAX_LINES_BETWEEN = 5  # titles and notes from one table's end to the next one's start
_KEPT = np.array([*map(ROW_FEATURES.index, FACTS), *range(-len(ROW_SEAMS), 0)])


def chances_of(model: BoostedTrees, features: Floats) -> Floats:
    """A row of probabilities for each of a model's yes-or-no outputs, none of them 0 or 1."""
    chances: Floats = 1 / (1 + np.exp(-model.raw_scores(features).T.clip(-14, 14)))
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
        # Starts, ends, and cuts: a start on this line after an end, with only titles and notes between.
        self.chances = np.zeros((3, 0, len(view.along)), np.float32)
        # The non-empty lines of all strips, after one that stands for no line.
        self.lines, self.cuts = np.zeros(1, np.int64), np.zeros(1, np.float32)
        self.facts = np.full((1, len(_KEPT)), -1, np.float32)
        self.places = np.zeros((0, len(view.along)), np.int64)  # among those, of the last one up to each line

    def scan(self, spans: list[Span]) -> dict[Span, float]:
        """Score the strips not yet tried, and give the pairs of borders that they suggest."""
        spans = [span for span in dict.fromkeys(spans) if span not in self.spans]
        pairs: dict[Span, float] = {}
        step = max(_LINES_AT_ONCE // len(self.view.along), 1)
        for offset in range(0, len(spans), step):
            _suggest(self._score(spans[offset : offset + step]), pairs)
        return pairs

    def strips(self, spans: list[Span]) -> Ints:
        """Where these strips are among `spans`, once all are scored."""
        new = [span for span in dict.fromkeys(spans) if span not in self.spans]
        step = max(_LINES_AT_ONCE // len(self.view.along), 1)
        for offset in range(0, len(new), step):
            self._score(new[offset : offset + step])
        known = {span: place for place, span in enumerate(self.spans)}
        return np.array([known[span] for span in spans], np.int64)

    def of_pairs(self, strips: Ints, first: Ints, last: Ints) -> Floats:
        """The chance that two opposite borders are right, with no cut between."""
        starts, ends, _ = self.chances
        inner_cut = maxima(self.cuts, 1, self.places[strips, first], self.places[strips, last])
        chances: Floats = starts[strips, first] * ends[strips, last] * (1 - 0.97 * inner_cut)
        return chances

    def seams_within(self, box: Box) -> tuple[Ints, Floats]:
        """The lines after a box's first, and their seams. The box is turned so that the lines are its rows."""
        places = self.places[self.spans.index((box.first_col, box.last_col))]
        inner = slice(places[box.first_row] + 1, places[box.last_row] + 1)
        return self.lines[inner], self.facts[inner, len(FACTS) :]

    def _score(self, spans: list[Span]) -> Floats:
        found = self.view.describe(spans)
        starts, ends = chances_of(self._model, found.features)
        steer(found, starts, ends, self.view.by_rows)
        place, steps = np.arange(len(starts)), found.features[:, _TO_FULL].astype(int)
        ended = np.maximum(ends[place - 1], ends[place - np.where(steps <= _MAX_LINES_BETWEEN + 1, steps, 1)])
        cuts = np.sqrt(starts * ended) * (found.features[:, _LINES_BEFORE] > 0)
        chances = np.zeros((3, len(spans), len(self.view.along)), np.float32)
        chances[:, found.strips, found.lines] = starts, ends, cuts
        self.spans += spans
        self.chances = np.concatenate([self.chances, chances], axis=1)
        places = (chances[0] > 0).cumsum().reshape(len(spans), -1) + len(self.lines) - 1
        self.places = np.concatenate([self.places, places])
        self.lines, self.cuts = np.concatenate([self.lines, found.lines]), np.concatenate([self.cuts, cuts])
        self.facts = np.concatenate([self.facts, found.features[:, _KEPT]])
        return chances


def maxima(values: Floats | Ints, offsets: Ints | int, starts: Ints, stops: Ints) -> Floats:
    """The largest value in each range, and 0 in an empty one."""
    opens = (offsets + starts).ravel()
    # reduceat also runs from each range's end to the next one's start: in falling order that costs nothing.
    order = (-opens).argsort()
    bounds = np.array([opens[order], (offsets + stops).ravel()[order]]).T.ravel()
    largest = np.empty(len(opens))
    largest[order] = np.maximum.reduceat(np.concatenate([values, values[:1]]), bounds)[::2]
    return np.where(stops > starts, largest.reshape(starts.shape), 0)


def _suggest(chances: Floats, pairs: dict[Span, float]) -> None:
    # However unlikely a strip's best borders are, they are worth a look.
    floors = (chances[:2].max(axis=2, keepdims=True) / 4).clip(1e-7, THRESHOLDS.min_edge)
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

    @cached_property
    def chances(self) -> Floats:
        """That all four borders of each box are right, in the border models' view."""
        top, left, bottom, right = self.boxes.T
        return self.rows.of_pairs(self.col_strips, top, bottom) * self.cols.of_pairs(self.row_strips, left, right)

    def with_boxes(self, needed: list[Box], wanted: list[Box]) -> "Candidates":
        """With all the needed boxes, and as many of the wanted ones, in order, as are cheap to scan. All are tight."""
        boxes = dict.fromkeys([*map(Box._make, self.boxes.tolist()), *needed])
        widths, heights, lines = set(self.rows.spans), set(self.cols.spans), 0
        for box in wanted:
            cost = (box[1::2] not in widths) * len(self.rows.view.along)
            cost += (box[::2] not in heights) * len(self.cols.view.along)
            if lines + cost <= THRESHOLDS.proposed_lines:
                boxes[box], lines = None, lines + cost
                widths.add((box.first_col, box.last_col))
                heights.add((box.first_row, box.last_row))
        if len(boxes) == len(self.boxes):
            return self
        col_strips = self.rows.strips([(box.first_col, box.last_col) for box in boxes])
        row_strips = self.cols.strips([(box.first_row, box.last_row) for box in boxes])
        return Candidates(self.rows, self.cols, np.array(list(boxes)), col_strips, row_strips)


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
    if _is_settled(grid, rows, cols):
        return _cross(rows, cols, THRESHOLDS.boxes_a_sheet)
    widths = _best(cols.scan(_best(rows.scan(widths), many)), few // 2)
    rows.scan(widths)
    if not _chances(rows, cols).any():
        cols.scan([(0, height - 1)])  # the whole grid is a box with a cell on each border
    return _cross(rows, cols, THRESHOLDS.boxes_a_sheet + height + width)


def _is_settled(grid: Grid, rows: Borders, cols: Borders) -> bool:
    """Whether one box is all but certain and has all the data, so that a further round would find no rival."""
    if _chances(rows, cols).max() < THRESHOLDS.sure_draft:
        return False
    best = _cross(rows, cols, 1)
    return bool(best.chances[0] >= THRESHOLDS.sure_draft) and grid.has_all_data_in(Box(*best.boxes[0].tolist()))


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
