"""What the detector's models learn from: lines that are or are not borders, and boxes that are or are not tables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xlindy_dagster.stages.extracted_tables.learned.box_features import describe_boxes, shared_areas
from xlindy_dagster.stages.extracted_tables.learned.candidates import BorderModels, bands, find_candidates
from xlindy_dagster.stages.extracted_tables.learned.grid import Grid, sheet_to_grids
from xlindy_dagster.stages.extracted_tables.learned.strips import Span, View
from xlindy_dagster.training.box_boosting import Samples
from xlindy_dagster.training.generated.variants import Specimen
from xlindy_dagster.util.arrays import Ints

_INNER_LINES = 10  # drawn from each strip, beside those near a border
_OTHER_STRIPS = 2
_NO_TABLE_WEIGHT = 3


@dataclass(eq=False)
class Example:
    """A grid and its true boxes."""

    grid: Grid
    boxes: Ints
    group: str
    weight: float = 1.0
    teaches_boxes: bool = True  # finding candidates is the slow part of fitting, so some examples teach borders only

    @cached_property
    def row_samples(self) -> Samples:
        """Whether each row is a top and a bottom, in the true strips and in those that a search starts from."""
        width = len(self.grid.cols)
        return self._line_samples(View(self.grid, by_rows=True), self.boxes, [(0, width - 1)])

    @cached_property
    def col_samples(self) -> Samples:
        others = [*bands(self.grid)[:_OTHER_STRIPS], *[(0, len(self.grid.rows) - 1)] * (len(self.boxes) != 1)]
        return self._line_samples(View(self.grid, by_rows=False), self.boxes[:, [1, 0, 3, 2]], others)

    def _line_samples(self, view: View, boxes: Ints, others: list[Span]) -> Samples:
        spans = list(dict.fromkeys([*((left, right) for _, left, _, right in boxes.tolist()), *others]))
        found = view.describe(spans)
        starts, ends = np.array(spans).T[:, :, None]
        shared = np.minimum(ends, boxes[:, 3]) - np.maximum(starts, boxes[:, 1]) + 1
        crosses = (2 * shared > np.minimum(ends - starts, boxes[:, 3] - boxes[:, 1]) + 1)[found.strips]
        distances = np.abs(found.lines[:, None, None] - boxes[:, [0, 2]]) + 99 * ~crosses[:, :, None]
        nearest = distances.min(axis=1, initial=99)
        # A line like both its neighbours teaches little, so only some of those are kept.
        looks = np.packbits(found.features[:, 2:8] > 0.5, axis=1)[:, 0]
        is_plain = (nearest.min(axis=1) > 1) & (looks == np.roll(looks, 1)) & (looks == np.roll(looks, -1))
        is_plain &= np.diff(view.along.first[found.lines], prepend=-1) == 1
        is_plain &= np.diff(view.along.first[found.lines], append=-1) == 1
        rng = np.random.default_rng(len(found.lines))
        kept = np.ones(len(is_plain), bool)
        for pool, count in (is_plain, _INNER_LINES // 3), (~is_plain & (nearest.min(axis=1) > 1), _INNER_LINES * 2):
            kept[rng.permutation(pool.nonzero()[0])[count * len(spans) :]] = False
        weight = self.weight / max(len(boxes), 1) ** 0.5
        return Samples(found.features[kept], nearest[kept] == 0, np.full(kept.sum(), weight))

    def box_samples(self, models: BorderModels) -> Samples:
        """Whether each candidate is exactly a table, within two lines of one, and mostly one."""
        candidates = find_candidates(self.grid, models)
        boxes = candidates.boxes
        shared = shared_areas(boxes, self.boxes)
        likeness = (shared / (_areas(boxes)[:, None] + _areas(self.boxes) - shared)).max(axis=1, initial=0)
        offsets = np.abs(boxes[:, None] - self.boxes).max(axis=2)
        is_near = ((offsets <= 2) & (shared > 0)).any(axis=1) & (likeness >= 0.5)
        targets = np.array([likeness == 1, is_near, likeness >= 0.5]).T
        weight = self.weight * (1 if len(self.boxes) else _NO_TABLE_WEIGHT)
        return Samples(describe_boxes(self.grid, candidates), targets, np.full(len(boxes), weight))


def _areas(boxes: Ints) -> Ints:
    areas: Ints = (boxes[:, 2:] - boxes[:, :2] + 1).prod(axis=1)
    return areas


def examples_of(specimen: Specimen, group: str, weight: float = 1.0) -> list[Example]:
    examples = []
    for grid in sheet_to_grids(specimen.sheet, specimen.labels):
        boxes = [box for table in specimen.tables if (box := grid.on_grid(table))]
        examples.append(Example(grid, np.array(boxes, np.int64).reshape(-1, 4), group, weight))
    return examples
