"""The default detector: generators propose boxes, one model scores them all, and the sheet's are chosen once."""

from collections.abc import Iterator, Sequence

import numpy as np

from xlindy_dagster.errors import UsageError
from xlindy_dagster.geometry import Box
from xlindy_dagster.models.model import Model, ModelPart
from xlindy_dagster.models.trees import BoostedTrees
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellLabels, DetectedTable, Layout
from xlindy_dagster.stages.extracted_tables.learned.candidates import BorderModels, chances_of
from xlindy_dagster.stages.extracted_tables.learned.choice import UNCALIBRATED, choose
from xlindy_dagster.stages.extracted_tables.learned.evidence import BOX_FEATURES, described_candidates
from xlindy_dagster.stages.extracted_tables.learned.generators import propose
from xlindy_dagster.stages.extracted_tables.learned.grid import Grid, sheet_to_grids
from xlindy_dagster.stages.extracted_tables.learned.orientation import is_transposed
from xlindy_dagster.stages.extracted_tables.learned.strips import COL_FEATURES, ROW_FEATURES
from xlindy_dagster.stages.extracted_tables.learned.thesis import Thesis
from xlindy_dagster.stages.extracted_tables.learned.thresholds import THRESHOLDS
from xlindy_dagster.stages.extracted_tables.learned.windows import read_in_windows

PART = "extracted_tables"
FEATURES_VERSION = 2  # features that are added or moved need no new one, since a model names those that it reads
FEATURES = {"rows": ROW_FEATURES, "cols": COL_FEATURES, "boxes": BOX_FEATURES}


class LearnedDetector:
    """`min_table` is the probability of being a table from which a box is reported."""

    def __init__(self, model: Model, min_table: float = THRESHOLDS.min_table) -> None:
        part = model.part(PART)
        if part.header.get("features_version") != FEATURES_VERSION:
            raise UsageError(f"The model part {PART}.npz comes from another release. Make it anew with `xlindy train`.")
        self._borders = BorderModels(_trees(part, "rows"), _trees(part, "cols"))
        self._scorer = _trees(part, "boxes")
        self._calibration = part.header.get("calibration", UNCALIBRATED)
        self._min_table = min_table

    def detect(self, layout: Layout) -> list[DetectedTable]:
        if not len(layout.sheet):
            return []
        return self._detect(Thesis(layout.sheet, layout.labels, layout), layout.suggested)

    def candidates(self, layout: Layout) -> Iterator[Box]:
        """All that `detect` chooses from, when it reads the sheet whole."""
        thesis = Thesis(layout.sheet, layout.labels, layout)
        for grid in sheet_to_grids(layout.sheet, layout.labels) if len(layout.sheet) else ():
            candidates, _ = propose(grid, self._borders, thesis)
            yield from map(grid.on_sheet, map(Box._make, candidates.boxes.tolist()))

    def _detect(self, thesis: Thesis, suggested: Sequence[Box]) -> list[DetectedTable]:
        def in_window(sheet: Sheet, labels: CellLabels) -> list[DetectedTable]:
            return self._detect(Thesis(sheet, labels), suggested)

        tables: list[DetectedTable] = []
        for grid in sheet_to_grids(thesis.sheet, thesis.labels):
            # A merge may reach from one part of a sheet into the next.
            found = self._tables(grid, thesis, [*filter(None, map(grid.on_grid, suggested))])
            tables += [new for new in found if not any(new.box.overlaps(old.box) for old in tables)]
        return sorted(read_in_windows(thesis.sheet, thesis.labels, tables, in_window), key=lambda table: table.box)

    def _tables(self, grid: Grid, thesis: Thesis, suggested: list[Box]) -> Iterator[DetectedTable]:
        boxes, features = described_candidates(grid, self._borders, thesis, suggested)
        chances = chances_of(self._scorer, features)
        if suggested:
            odds = np.where((boxes[:, None] == suggested).all(axis=2).any(axis=1), THRESHOLDS.suggested_odds, 1)
            chances = 1 / (1 + (1 / chances.astype(float) - 1) / odds)
        for box, confidence in choose(grid, boxes, chances, self._min_table, self._calibration):
            yield DetectedTable(grid.on_sheet(box), confidence, is_transposed(grid, box))


def _trees(part: ModelPart, name: str) -> BoostedTrees:
    """One of a part's models, with its tests pointed at the places that their features have today."""
    places = {feature: place for place, feature in enumerate(FEATURES[name])}
    try:
        moved = np.array([places[feature] for feature in part.header.get("features", FEATURES)[name]], np.int32)
    except KeyError as error:
        raise UsageError(f"The model needs the feature {error}, which this release lacks. Upgrade xlindy.") from error
    key = f"{name}.features"
    return BoostedTrees.from_arrays({**part.arrays, key: moved[part.arrays[key]]}, name)
