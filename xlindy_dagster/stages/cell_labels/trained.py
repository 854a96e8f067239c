"""The default classifier: what `xlindy train` fitted, run on NumPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from xlindy_dagster.errors import UsageError
from xlindy_dagster.models.model import Model, ModelPart
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellFeatures, CellLabels, Label
from xlindy_dagster.stages.cell_labels.body_rows import settle_totals
from xlindy_dagster.stages.cell_labels.scorers import SCORERS, Scorer
from xlindy_dagster.stages.cell_labels.second_pass import label_context
from xlindy_dagster.util.arrays import Floats, Ints

PART = "cell_labels"
_MAX_CONFIDENCE = 0.999  # a prediction is never shown as certain
_WEIGHT_OF_KEEPING = 0.2  # a few corrected cells face thousands to keep, so a minority of trees may change one
KEEP = len(Label)  # a class of its own: whatever the pass before said


@dataclass(frozen=True, eq=False)
class Pass:
    """One classifier of a chain. Each after the first also sees what the one before made of the sheet."""

    scorer: Scorer
    inputs: tuple[str, ...]  # names of features; `name=code` is 1 where a category has that code
    classes: tuple[int, ...]  # the labels that it has seen, and KEEP
    is_correction: bool = False  # it sees only each cell's own earlier label, and mostly keeps it
    say: float = 1.0  # its weight in a vote with the pass before
    settles_totals: bool = False
    sure_from: float | None = None  # it passes over the cells of which the pass before is as sure as this

    def probabilities(self, sheet: Sheet, features: CellFeatures, before: Floats | None) -> Floats:
        """A row a `Label`, a column a scored cell."""
        if before is None:
            return self._scores(pass_inputs(self.inputs, sheet, features, None))[:KEEP]
        cells = slice(None) if self.sure_from is None else np.flatnonzero(before.max(axis=0) < self.sure_from)
        if self.is_correction:
            chosen = select_inputs(self.inputs, features.names, features.matrix[cells])
            scores = self._scores(with_labels(chosen, before[:, cells].argmax(axis=0)))
            scores[KEEP] *= _WEIGHT_OF_KEEPING
            scores /= scores.sum(axis=0)
        else:
            scores = self._scores(pass_inputs(self.inputs, sheet, features, before, cells))
        blended = before.copy()
        blended[:, cells] = self.say * scores[:KEEP] + (self.say * scores[KEEP] + 1 - self.say) * before[:, cells]
        return settle_totals(features, blended) if self.settles_totals else blended

    def _scores(self, matrix: Floats) -> Floats:
        scores = np.zeros((KEEP + 1, len(matrix)), np.float32)
        if len(matrix):
            scores[list(self.classes)] = self.scorer.predict_proba(matrix).T
        return scores


def with_labels(matrix: Floats, labels: Ints) -> Floats:
    return np.hstack((matrix, np.eye(len(Label), dtype=np.float32)[labels]))


def pass_inputs(
    inputs: tuple[str, ...],
    sheet: Sheet,
    features: CellFeatures,
    before: Floats | None,
    cells: Ints | slice = slice(None),
) -> Floats:
    """A row for each of these scored cells."""
    chosen = select_inputs(inputs, features.names, features.matrix[cells])
    return chosen if before is None else np.vstack((chosen.T, label_context(sheet, features, before)[:, cells])).T


def select_inputs(inputs: tuple[str, ...], names: tuple[str, ...], matrix: Floats) -> Floats:
    places, coded, codes = _places(inputs, names)
    chosen = matrix.T[places]
    chosen[coded] = chosen[coded] == codes[:, None]
    return chosen.T


@lru_cache(maxsize=16)
def _places(inputs: tuple[str, ...], names: tuple[str, ...]) -> tuple[Ints, Ints, Ints]:
    parts = [name.partition("=") for name in inputs]
    if missing := [name for name, _, _ in parts if name not in names]:
        raise UsageError(f"The model needs the cell feature {missing[0]}, which this release lacks. Upgrade xlindy.")
    codes = {index: int(code) for index, (_, _, code) in enumerate(parts) if code}
    places = [names.index(name) for name, _, _ in parts]
    return np.array(places, np.intp), np.array(list(codes), np.intp), np.array(list(codes.values()), np.intp)


def passes_to_part(passes: Sequence[Pass], about: dict[str, Any]) -> ModelPart:
    kinds = {scorer: name for name, scorer in SCORERS.items()}
    settings = ("inputs", "classes", "is_correction", "say", "settles_totals", "sure_from")
    described = [{"kind": kinds[type(p.scorer)]} | {name: getattr(p, name) for name in settings} for p in passes]
    arrays = {name: array for i, p in enumerate(passes) for name, array in p.scorer.to_arrays(f"pass{i}").items()}
    return ModelPart({**about, "passes": described}, arrays)


def part_to_passes(part: ModelPart) -> list[Pass]:
    try:
        return [
            Pass(
                SCORERS[entry["kind"]].from_arrays(part.arrays, f"pass{index}"),
                tuple(entry["inputs"]),
                tuple(entry["classes"]),
                entry["is_correction"],
                entry["say"],
                entry["settles_totals"],
                entry.get("sure_from"),
            )
            for index, entry in enumerate(part.header["passes"])
        ]
    except KeyError as error:
        raise UsageError(f"{PART}.npz holds no cell classifier. Make one with `xlindy train`.") from error


def run_passes(passes: Sequence[Pass], sheet: Sheet, features: CellFeatures) -> Floats:
    probabilities = passes[0].probabilities(sheet, features, None)
    for later in passes[1:]:
        probabilities = later.probabilities(sheet, features, probabilities)
    return probabilities


class TrainedClassifier:
    def __init__(self, model: Model) -> None:
        self.passes = part_to_passes(model.part(PART))

    def classify(self, sheet: Sheet, features: CellFeatures) -> CellLabels:
        if not len(sheet):
            return CellLabels(np.empty(0, np.uint8), np.empty(0, np.float32))
        probabilities = run_passes(self.passes, sheet, features)
        labels = probabilities.argmax(axis=0).astype(np.uint8)
        confidences = np.minimum(probabilities.max(axis=0), np.float32(_MAX_CONFIDENCE))
        return CellLabels(labels[features.stand_ins], confidences[features.stand_ins])
