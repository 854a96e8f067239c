"""The default detector: propose boxes from likely borders, score each, and keep the best that do not overlap."""

from collections.abc import Iterator

from xlindy_dagster.errors import UsageError
from xlindy_dagster.models.model import Model
from xlindy_dagster.models.trees import BoostedTrees
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellLabels, DetectedTable, Layout
from xlindy_dagster.stages.extracted_tables.learned.box_features import describe_boxes
from xlindy_dagster.stages.extracted_tables.learned.candidates import BorderModels, chances_of, find_candidates
from xlindy_dagster.stages.extracted_tables.learned.choice import choose
from xlindy_dagster.stages.extracted_tables.learned.cuts import cut_apart
from xlindy_dagster.stages.extracted_tables.learned.grid import Grid, sheet_to_grids
from xlindy_dagster.stages.extracted_tables.learned.growth import grow_down
from xlindy_dagster.stages.extracted_tables.learned.joins import join_halves, join_pages
from xlindy_dagster.stages.extracted_tables.learned.neighbours import part_neighbours
from xlindy_dagster.stages.extracted_tables.learned.orientation import is_transposed
from xlindy_dagster.stages.extracted_tables.learned.thresholds import THRESHOLDS
from xlindy_dagster.stages.extracted_tables.learned.windows import read_in_windows

PART = "extracted_tables"
FEATURES_VERSION = 2  # trees read features by position, so any change to them needs a new version


class LearnedDetector:
    """`min_table` is the probability of being a table from which a box is reported."""

    def __init__(self, model: Model, min_table: float = THRESHOLDS.min_table) -> None:
        part = model.part(PART)
        if part.header.get("features_version") != FEATURES_VERSION:
            raise UsageError(f"The model part {PART}.npz comes from another release. Make it anew with `xlindy train`.")
        self._borders = BorderModels(*(BoostedTrees.from_arrays(part.arrays, name) for name in ("rows", "cols")))
        self._boxes = BoostedTrees.from_arrays(part.arrays, "boxes")
        self._min_table = min_table

    def detect(self, layout: Layout) -> list[DetectedTable]:
        return self._detect(layout.sheet, layout.labels) if len(layout.sheet) else []

    def _detect(self, sheet: Sheet, labels: CellLabels) -> list[DetectedTable]:
        tables: list[DetectedTable] = []
        for grid in sheet_to_grids(sheet, labels):
            # A merge may reach from one part of a sheet into the next.
            tables += [new for new in self._tables(grid) if not any(new.box.overlaps(old.box) for old in tables)]
        return sorted(read_in_windows(sheet, labels, tables, self._detect), key=lambda table: table.box)

    def _tables(self, grid: Grid) -> Iterator[DetectedTable]:
        candidates = find_candidates(grid, self._borders)
        chances = chances_of(self._boxes, describe_boxes(grid, candidates))
        chosen = choose(grid, candidates.boxes, chances, self._min_table)
        chosen = part_neighbours(grid, grow_down(grid, join_halves(grid, chosen)))
        for box, confidence in join_pages(grid, cut_apart(grid, chosen)):
            yield DetectedTable(grid.on_sheet(box), confidence, is_transposed(grid, box))
