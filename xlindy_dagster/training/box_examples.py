"""What the detector's models learn from: lines that are or are not borders, and boxes that are or are not tables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xlindy_dagster.corpus.supplement import MODEL_LABELLED
from xlindy_dagster.stages.extracted_tables.learned.box_features import areas_of, shared_areas
from xlindy_dagster.stages.extracted_tables.learned.candidates import BorderModels, bands
from xlindy_dagster.stages.extracted_tables.learned.evidence import BOX_FEATURES, described_candidates
from xlindy_dagster.stages.extracted_tables.learned.grid import Grid, sheet_to_grids
from xlindy_dagster.stages.extracted_tables.learned.strips import Span, View
from xlindy_dagster.stages.extracted_tables.learned.thesis import Thesis
from xlindy_dagster.training.box_boosting import Samples
from xlindy_dagster.training.generated.variants import Specimen
from xlindy_dagster.util.arrays import Bools, Ints, any_in_row

_INNER_LINES = 10  # drawn from each strip, beside those near a border
_OTHER_STRIPS = 2
_NO_TABLE_WEIGHT = 3
_HOPELESS = 0.005  # a share of its rivals' chances, under which a wrong box that no generator gave teaches little
_SHARE, _VOTES = BOX_FEATURES.index("share_of_rivals"), BOX_FEATURES.index("votes")


@dataclass(eq=False)
class Example:
    """A grid and its true boxes."""

    grid: Grid
    boxes: Ints
    source: str  # the dataset of a real sheet, or how the example was made
    weight: float
    thesis: Thesis | None  # None if it teaches borders only: finding candidates is the slow part of fitting

    @property
    def calibrates(self) -> bool:
        """Confidence is measured against the sheets that people labelled."""
        return self.weight == 1 and self.source != MODEL_LABELLED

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
        others_kept = int(2 * _INNER_LINES * self.weight)
        for pool, count in (is_plain, _INNER_LINES // 3), (~is_plain & (nearest.min(axis=1) > 1), others_kept):
            kept[rng.permutation(pool.nonzero()[0])[count * len(spans) :]] = False
        weight = self.weight / max(len(boxes), 1) ** 0.5
        return Samples(found.features[kept], nearest[kept] == 0, np.full(kept.sum(), weight))

    def box_samples(self, models: BorderModels, thesis: Thesis) -> tuple[Ints, Samples]:
        """Its candidates, and whether each is exactly a table, within two lines of one, and mostly one."""
        boxes, features = described_candidates(self.grid, models, thesis)
        weight = self.weight * (1 if len(self.boxes) else _NO_TABLE_WEIGHT)
        return boxes, Samples(features, self.targets(boxes), np.full(len(boxes), weight))

    def targets(self, boxes: Ints) -> Bools:
        shared = shared_areas(boxes, self.boxes)
        likeness = shared / (areas_of(boxes)[:, None] + areas_of(self.boxes) - shared)
        offsets = np.abs(self._on_sheet(boxes)[:, None] - self._on_sheet(self.boxes)).max(axis=2)
        tests = likeness == 1, (offsets <= 2) & (likeness >= 0.5), likeness >= 0.5
        return np.column_stack([*map(any_in_row, tests)])

    def _on_sheet(self, boxes: Ints) -> Ints:
        rows, cols, (top, left, bottom, right) = self.grid.rows, self.grid.cols, boxes.T
        return np.array([rows.first[top], cols.first[left], rows.last[bottom], cols.last[right]]).T


def thinned(samples: Samples) -> Samples:
    """With a sixth of the hopeless boxes, each standing for several."""
    features = samples.features
    is_hopeless = ~samples.targets[:, 1] & (features[:, _SHARE] < _HOPELESS) & (features[:, _VOTES] == 0)
    kept = ~is_hopeless | (np.random.default_rng(len(features)).random(len(features)) < 1 / 6)
    return Samples(features[kept], samples.targets[kept], (samples.weights * np.where(is_hopeless, 4, 1))[kept])


def examples_of(specimen: Specimen, source: str, weight: float = 1.0, teaches_boxes: bool = True) -> list[Example]:
    thesis = Thesis(specimen.sheet, specimen.labels) if teaches_boxes else None
    examples = []
    for grid in sheet_to_grids(specimen.sheet, specimen.labels):
        boxes = [box for table in specimen.tables if (box := grid.on_grid(table))]
        examples.append(Example(grid, np.array(boxes, np.int64).reshape(-1, 4), source, weight, thesis))
    return examples
