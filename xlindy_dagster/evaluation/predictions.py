"""What the pipeline makes of labelled sheets, and its form as lines of `labels.jsonl`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from xlindy_dagster.corpus.labelled import UNLABELLED, LabelledSheet
from xlindy_dagster.evaluation.scores import Tuples
from xlindy_dagster.geometry import Box, address
from xlindy_dagster.models.model import Model
from xlindy_dagster.pipeline import Pipeline
from xlindy_dagster.settings import Settings
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import DOUBTFUL_BELOW, CellLabels, DetectedTable, Label
from xlindy_dagster.stages.cell_features import sheet_to_features
from xlindy_dagster.stages.cell_labels.groups import strict_regions
from xlindy_dagster.stages.extracted_tables.learned import LearnedDetector
from xlindy_dagster.stages.tuples.results import Extraction, Table
from xlindy_dagster.util.arrays import Ints

PREDICTED_MEASURES = ("roles", "tables", "gold-tables", "candidates", "review", "tuples")


@dataclass(eq=False)
class Prediction:
    """Holds only what the sheet has labels for. The dictionaries are by detector."""

    labelled: LabelledSheet
    labels: Ints | None = None
    tables: dict[str, list[DetectedTable]] = field(default_factory=dict)
    tables_from_gold: dict[str, list[DetectedTable]] = field(default_factory=dict)
    candidates: list[Box] | None = None  # all that the detector `learned` chose from
    needs_review: dict[str, list[tuple[Box, bool]]] = field(default_factory=dict)
    tuples: dict[str, Tuples] = field(default_factory=dict)

    def as_record(self, detector: str) -> dict[str, Any]:
        labelled = self.labelled
        record: dict[str, Any] = {"file": labelled.file, "sheet": labelled.sheet_name}
        if detector in self.tables:
            record["tables"] = [table.box.a1 for table in self.tables[detector]]
            record["confidences"] = [float(table.confidence) for table in self.tables[detector]]
        if self.labels is not None:
            regions = strict_regions(labelled.sheet, self.labels)
            record["roles"] = {}
            for box, label in zip(regions.boxes.tolist(), regions.labels.tolist(), strict=True):
                record["roles"].setdefault(Label(label).name.lower(), []).append(Box(*box).a1)
        if detector in self.tuples:
            record["tuples"] = self.tuples[detector]
        return record


def measures_of(labelled: LabelledSheet, wanted: Collection[str]) -> set[str]:
    """Those of the wanted measures that this sheet has the labels for."""
    has_roles, has_tables = labelled.roles is not None, labelled.tables is not None
    possible = has_roles, has_tables, has_roles and has_tables, has_tables, has_tables, "tuples" in labelled.record
    return {name for name, is_possible in zip(PREDICTED_MEASURES, possible, strict=True) if is_possible} & set(wanted)


def gold_labels(roles: Ints) -> CellLabels:
    labels = np.where(roles == UNLABELLED, Label.OTHER, roles).astype(np.uint8)
    return CellLabels(labels, np.ones(len(labels), np.float32))


def predict_labels(pipeline: Pipeline, sheet: Sheet) -> CellLabels:
    return pipeline.label(sheet, sheet_to_features(sheet)) if len(sheet) else gold_labels(np.empty(0, np.int8))


class Predictor:
    """One labeller and any number of detectors, so that a sheet is labelled once for all of them."""

    def __init__(self, settings: Settings, model: Model, detectors: Sequence[str], measures: Collection[str]) -> None:
        self.measures = measures
        if set(measures) == {"gold-tables"}:
            settings = replace(settings, classifier="rules", revisers=())  # never run, and needs no model
        # Roles alone need no detector, and this one needs no model.
        names = detectors if set(measures) - {"roles"} else ["rac"]
        self.pipelines = {name: Pipeline(replace(settings, detector=name), model) for name in names}

    def predict(self, labelled: LabelledSheet) -> Prediction:
        sheet, measures, prediction = labelled.sheet, measures_of(labelled, self.measures), Prediction(labelled)
        first = next(iter(self.pipelines.values()))
        if "gold-tables" in measures and labelled.roles is not None:
            layout = first.lay_out(sheet, gold_labels(labelled.roles))
            prediction.tables_from_gold = {name: pipeline.detect(layout) for name, pipeline in self.pipelines.items()}
        if not measures - {"gold-tables"}:
            return prediction
        labels = predict_labels(first, sheet)
        if "roles" in measures:
            prediction.labels = labels.labels
        if measures & {"tables", "candidates", "review", "tuples"}:
            layout = first.lay_out(sheet, labels)
            for name, pipeline in self.pipelines.items():
                tables = pipeline.detect(layout)
                if "candidates" in measures and isinstance(pipeline.detector, LearnedDetector):
                    prediction.candidates = [*pipeline.detector.candidates(layout), *(table.box for table in tables)]
                if "tables" in measures:
                    prediction.tables[name] = tables
                extraction = pipeline.extract(layout, tables) if measures & {"review", "tuples"} else Extraction()
                if "review" in measures:
                    prediction.needs_review[name] = _needs_review(sheet, extraction)
                if "tuples" in measures:
                    prediction.tuples[name] = _tuples(sheet, extraction)
        return prediction


def _needs_review(sheet: Sheet, extraction: Extraction) -> list[tuple[Box, bool]]:
    """As the warehouse has it for a sheet that is in no family."""
    of_sheet = [problem for problem in sheet.problems + extraction.problems if problem.severity != "info"]

    def is_flagged(table: Table) -> bool:
        box = table.box
        return (
            table.confidence < DOUBTFUL_BELOW
            or any(problem.severity != "info" for problem in table.problems)
            or any(p.row_no is None or box.holds(p.row_no, p.col_no or box.first_col) for p in of_sheet)
        )

    return [(table.box, is_flagged(table)) for table in extraction.tables]


def _tuples(sheet: Sheet, extraction: Extraction) -> Tuples:
    found = {}
    for table in extraction.tables:
        row_paths, values = table.row_paths.to_pylist(), table.value_cells
        for cell, record, column in zip(values.cells, values.records, values.columns, strict=True):
            labels = [*(row_paths[record] or ()), *table.columns[column].header_path]
            found[address(int(sheet.rows[cell]), int(sheet.cols[cell]))] = [label for label in labels if label]
    return found
