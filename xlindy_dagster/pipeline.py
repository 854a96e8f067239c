"""The stages in order, for one sheet. Knows neither Dagster nor DuckDB."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from xlindy_dagster import plugins
from xlindy_dagster.errors import UnreadableFileError, XlindyError
from xlindy_dagster.geometry import Box
from xlindy_dagster.models.model import Model
from xlindy_dagster.problems import Problem
from xlindy_dagster.settings import Settings
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellFeatures, CellLabels, DetectedTable, Label, Layout
from xlindy_dagster.stages.cell_features import sheet_to_features
from xlindy_dagster.stages.extracted_tables.blocks import without_key_lines
from xlindy_dagster.stages.extracted_tables.plain import PlainTable, comment_cells, find_plain_table
from xlindy_dagster.stages.extracted_tables.proposals import overlapping_pairs
from xlindy_dagster.stages.region_edges import regions_to_edges
from xlindy_dagster.stages.regions import labels_to_regions
from xlindy_dagster.stages.tuples import extract
from xlindy_dagster.stages.tuples.results import Extraction, TableEdits
from xlindy_dagster.stages.tuples.side_by_side import part_statements
from xlindy_dagster.util.memory import release_freed_memory


@dataclass(frozen=True)
class SheetEdits:
    """Corrections as they fall on one sheet."""

    labels: Sequence[tuple[Box, Label]] = ()  # later ones win
    tables: Sequence[DetectedTable] | None = None  # every table of the sheet; None leaves them to the detector
    table_edits: Mapping[Box, TableEdits] = field(default_factory=dict)
    applied: Sequence[str] = ()  # ids of the corrections that fitted
    problems: Sequence[Problem] = ()  # those that did not
    no_table_reason: str | None = None


@dataclass(eq=False)
class SheetAnalysis:
    sheet: Sheet
    features: CellFeatures | None  # None when the labels were given
    predicted: CellLabels  # before corrections
    layout: Layout  # after corrections
    extraction: Extraction
    edits: SheetEdits = field(default_factory=SheetEdits)


# Given a sheet as the models alone see it, the corrections that fall on it, or None.
Corrector = Callable[[SheetAnalysis], SheetEdits | None]


class Pipeline:
    """The plug-ins that the settings name, ready to run."""

    def __init__(self, settings: Settings, model: Model | None = None) -> None:
        self.settings = settings
        self.model = model or Model.load(settings.model)

        def create(kind: plugins.PluginKind, name: str) -> Any:
            return plugins.create(kind, name, self.model, settings.options.get(name))

        self.classifier: plugins.CellClassifier = create("classifiers", settings.classifier)
        self.revisers: list[plugins.LabelReviser] = [create("revisers", name) for name in settings.revisers]
        self.detector: plugins.TableDetector = create("detectors", settings.detector)
        self._plain_tables: WeakKeyDictionary[Sheet, PlainTable | None] = WeakKeyDictionary()

    def plain_table(self, sheet: Sheet) -> PlainTable | None:
        """The table that a sheet is by construction. A detector that the user picked decides every box itself."""
        if self.settings.detector != Settings.detector:
            return None
        if sheet not in self._plain_tables:
            self._plain_tables[sheet] = find_plain_table(sheet)
        return self._plain_tables[sheet]

    def label(self, sheet: Sheet, features: CellFeatures) -> CellLabels:
        labels = self.classifier.classify(sheet, features)
        # A classifier or a model of the user's own has the last word on labels.
        is_shipped = self.settings.classifier == Settings.classifier and not self.settings.model
        if is_shipped and (plain := self.plain_table(sheet)):
            labels = plain.label(sheet, labels)
        for reviser in self.revisers:
            labels = reviser.revise(sheet, labels)
        if len(labels.labels) != len(sheet) or len(labels.confidences) != len(sheet):
            raise XlindyError(f"The classifier or a reviser did not label each cell of sheet {sheet.name!r}.")
        return labels

    def lay_out(self, sheet: Sheet, labels: CellLabels, suggested: Sequence[Box] = ()) -> Layout:
        regions = labels_to_regions(sheet, labels)
        if len(regions) > (limit := self.settings.limits.max_regions):
            raise UnreadableFileError(
                f"has {len(regions):,} regions on sheet {sheet.name!r}, more than the limit of {limit:,}. "
                "Raise the setting limits.max_regions to read it."
            )
        return Layout(sheet, labels, regions, regions_to_edges(regions), suggested)

    def detect(self, layout: Layout) -> list[DetectedTable]:
        plain = self.plain_table(layout.sheet)
        if plain and (box := plain.allowed_by(layout.sheet, layout.labels)):
            return part_statements(layout.sheet, layout.labels, [DetectedTable(box, 1.0)], self.settings)
        tables = sorted(self.detector.detect(layout), key=lambda table: table.box) if len(layout.sheet) else []
        for _, lower in overlapping_pairs([table.box for table in tables]):
            raise XlindyError(f"The detector gave tables that overlap at {layout.sheet.name}!{tables[lower].box.a1}.")
        if self.settings.detector != Settings.detector:
            return tables
        tables = without_key_lines(layout.sheet, layout.labels, tables)
        return part_statements(layout.sheet, layout.labels, tables, self.settings)

    def extract(
        self, layout: Layout, tables: Sequence[DetectedTable], edits: Mapping[Box, TableEdits] = {}
    ) -> Extraction:
        """What the file itself settles binds extraction as a user's label does, and gives way to one."""
        sheet, labels = layout.sheet, layout.labels
        settled = [(comment_cells(sheet), Label.NOTE)]
        plain = self.plain_table(sheet)
        if plain and any(table.box[:2] == plain.box[:2] and not table.is_transposed for table in tables):
            settled.append((plain.odd_records, Label.DATA))
            sheet = plain.declared_on(sheet)
        bound = labels
        for cells, label in (pair for pair in settled if len(pair[0])):
            bound = CellLabels(bound.labels.copy(), labels.confidences, bound.is_corrected.copy())
            free = cells[~labels.is_corrected[cells]]
            bound.labels[free], bound.is_corrected[free] = label, True
        return extract(sheet, bound, tables, self.settings, edits)

    def analyse(
        self,
        sheet: Sheet,
        labels: CellLabels | None = None,
        corrector: Corrector | None = None,
        suggested: Sequence[Box] = (),
    ) -> SheetAnalysis:
        """Run every stage, or only those after `cell_labels` when `labels` are given."""
        features = None
        if not len(sheet):
            labels = CellLabels(np.empty(0, np.uint8), np.empty(0, np.float32))
        elif labels is None:
            release_freed_memory(len(sheet))
            features = sheet_to_features(sheet)
            release_freed_memory(len(sheet))
            labels = self.label(sheet, features)
        layout = self.lay_out(sheet, labels, suggested)
        release_freed_memory(len(sheet))
        extraction = self.extract(layout, self.detect(layout))
        analysis = SheetAnalysis(sheet, features, labels, layout, extraction)
        edits = corrector(analysis) if corrector else None
        return self.correct(analysis, edits) if edits else analysis

    def correct(self, analysis: SheetAnalysis, edits: SheetEdits) -> SheetAnalysis:
        """Run an uncorrected analysis again from where the edits bear on it."""
        sheet, layout = analysis.sheet, analysis.layout
        if edits.labels:
            layout = self.lay_out(sheet, analysis.predicted.corrected(sheet, edits.labels), layout.suggested)
        tables = self.detect(layout) if edits.tables is None else sorted(edits.tables, key=lambda table: table.box)
        extraction = self.extract(layout, tables, edits.table_edits)
        return SheetAnalysis(sheet, analysis.features, analysis.predicted, layout, extraction, edits)
