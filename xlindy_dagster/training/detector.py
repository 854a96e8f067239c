"""Fitting the learned table detector."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from xlindy_dagster.corpus.labelled import FOLDS, LabelledSheet
from xlindy_dagster.models.model import Model, ModelPart
from xlindy_dagster.models.trees import BoostedTrees
from xlindy_dagster.stages.extracted_tables.learned.candidates import BorderModels, chances_of
from xlindy_dagster.stages.extracted_tables.learned.choice import UNCALIBRATED, Calibration, choose, log_odds
from xlindy_dagster.stages.extracted_tables.learned.detector import FEATURES, FEATURES_VERSION
from xlindy_dagster.stages.extracted_tables.learned.thresholds import THRESHOLDS
from xlindy_dagster.training.box_boosting import Boosting, Samples, fit_trees
from xlindy_dagster.training.box_examples import Example, thinned
from xlindy_dagster.training.calibration import fit_calibration
from xlindy_dagster.training.detector_examples import FoldExamples
from xlindy_dagster.util.arrays import Floats, Ints

GENERATED_SHEETS = 2600
ROWS, COLS = Boosting(110, 0.16, feature_share=0.17), Boosting(64, 0.19, feature_share=0.17)
BOXES = Boosting(190, 0.07, min_leaf=30, l2=10, feature_share=0.12, bins=47)


def fit_detector(sheets: Sequence[LabelledSheet], labeller: Model, generated: int = GENERATED_SHEETS) -> ModelPart:
    """Learn from the sheets whose tables are known, from variants of those alone, and from generated sheets."""
    folds = [[sheet for sheet in sheets if sheet.fold == fold] for fold in range(FOLDS)]
    return CrossFitting.of(folds, [labeller] * FOLDS, generated).part()


@dataclass(eq=False)
class CrossFitting:
    """Each stage learns how far to trust the one before, so it sees each fold as the other folds' models do.

    The same examples serve the detector that learns from all folds and each one that leaves a fold out.
    """

    folds: Sequence[Sequence[Example]]
    _borders: dict[int | None, BorderModels] = field(default_factory=dict)
    _candidates: dict[int, list[tuple[Example, Ints, Samples]]] = field(default_factory=dict)
    _scorers: dict[tuple[int | None, int], BoostedTrees] = field(default_factory=dict)

    @classmethod
    def of(
        cls, folds: Sequence[Sequence[LabelledSheet]], labellers: Sequence[Model], generated: int = GENERATED_SHEETS
    ) -> "CrossFitting":
        """With a labeller for each fold that has not seen it, the detector learns from labels as wrong as in use."""
        return cls(
            [FoldExamples(fold, labellers[fold]).made_of(sheets, generated) for fold, sheets in enumerate(folds)]
        )

    def part(self, without: int | None = None, seed: int = 0) -> ModelPart:
        """`seed` draws the features that each of the scorer's trees may use."""
        borders, scorer = self.borders(without), self.scorer(without, seed)
        arrays = borders.rows.to_arrays("rows") | borders.cols.to_arrays("cols") | scorer.to_arrays("boxes")
        calibration = self._calibration(without, seed)
        return ModelPart(
            {"features_version": FEATURES_VERSION, "features": FEATURES, "calibration": calibration}, arrays
        )

    def borders(self, without: int | None) -> BorderModels:
        if without not in self._borders:
            seen = [example for fold in self._others(without) for example in self.folds[fold]]
            self._borders[without] = BorderModels(
                fit_trees([example.row_samples for example in seen], ROWS),
                fit_trees([example.col_samples for example in seen], COLS),
            )
        return self._borders[without]

    def candidates(self, fold: int) -> list[tuple[Example, Ints, Samples]]:
        if fold not in self._candidates:
            borders = self.borders(fold)
            self._candidates[fold] = [(e, *e.box_samples(borders, e.thesis)) for e in self.folds[fold] if e.thesis]
        return self._candidates[fold]

    def scorer(self, without: int | None, seed: int) -> BoostedTrees:
        if (without, seed) not in self._scorers:
            samples = [thinned(own) for fold in self._others(without) for *_, own in self.candidates(fold)]
            self._scorers[without, seed] = fit_trees(samples, replace(BOXES, seed=seed))
        return self._scorers[without, seed]

    def _calibration(self, without: int | None, seed: int) -> Calibration:
        chosen = [box for fold in self._others(without) for box in self._chosen(fold, seed)]
        return fit_calibration(*map(np.array, zip(*chosen, strict=True))) if chosen else UNCALIBRATED

    def _chosen(self, fold: int, seed: int) -> Iterator[tuple[Floats, bool]]:
        """For each box that a scorer chooses on a fold that it has not seen, its odds and whether it is exact."""
        for example, boxes, samples in self.candidates(fold):
            if example.calibrates:
                chances = chances_of(self.scorer(fold, seed), samples.features)
                chosen = [box for box, _ in choose(example.grid, boxes, chances, THRESHOLDS.min_table)]
                is_chosen = np.array([tuple(box) in chosen for box in boxes.tolist()])
                yield from zip(log_odds(chances)[is_chosen], samples.targets[is_chosen, 0], strict=True)

    def _others(self, without: int | None) -> list[int]:
        return [fold for fold in range(len(self.folds)) if fold != without]
