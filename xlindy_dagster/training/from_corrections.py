"""Learning from a user's corrections on top of a fitted classifier, with no corpus at hand.

The classifier stays as it is. A small forest is added that either keeps a cell's label or changes it. It learns to
change the corrected cells, and to keep the other cells of their sheets and the anchors that came with the classifier.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xlindy_dagster.corpus.labelled import FOLDS, LabelledSheet
from xlindy_dagster.models.model import ModelPart
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellFeatures
from xlindy_dagster.stages.cell_features import sheet_to_features
from xlindy_dagster.stages.cell_labels import trained
from xlindy_dagster.stages.cell_labels.trained import KEEP, Pass
from xlindy_dagster.training.generated.sheets import generated_sheets
from xlindy_dagster.training.label_anchors import Anchors
from xlindy_dagster.training.label_methods import fit_forest
from xlindy_dagster.util.arrays import Floats, Ints

_FOREST = {"n_estimators": 50, "bootstrap": False, "max_features": 0.1}
_CELLS_A_SHEET = 400  # of those to change, and of those to keep
_CHECK_SHEETS, _CHECK_SEED = 150, 99  # generated sheets that no training sees


@dataclass(frozen=True)
class CorrectionReport:
    """Counts of cells whose label differs from the user's."""

    sheets: int
    cells: int
    wrong_before: int
    wrong_after: int  # on the very sheets learned from, so not a measure of accuracy
    wrong_held_out: int | None  # each sheet labelled by a model that had not seen it; None for a lone sheet
    check_cells: int  # of unrelated, generated sheets
    check_changed: int


@dataclass(frozen=True, eq=False)
class _Case:
    sheet: Sheet
    features: CellFeatures
    before: Floats
    roles: Ints

    def labels(self, correction: Pass | None) -> Ints:
        after = correction.probabilities(self.sheet, self.features, self.before) if correction else self.before
        labels: Ints = after.argmax(axis=0)[self.features.stand_ins]
        return labels

    def wrong(self, correction: Pass | None) -> int:
        return int((self.labels(correction) != self.roles).sum())


def learn_corrections(sheets: Sequence[LabelledSheet], base: ModelPart) -> tuple[ModelPart, CorrectionReport]:
    """Replaces what `base` learned from earlier corrections, since `sheets` holds all that are still in force."""
    passes = [each for each in trained.part_to_passes(base) if not each.is_correction]
    anchors, cases = Anchors.of(base), _cases(sheets, passes)
    correction = _fit(cases, anchors)
    checks = _cases(generated_sheets(_CHECK_SHEETS, _CHECK_SEED), passes)
    report = CorrectionReport(
        sheets=len(cases),
        cells=sum(len(case.sheet) for case in cases),
        wrong_before=sum(case.wrong(None) for case in cases),
        wrong_after=sum(case.wrong(correction) for case in cases),
        wrong_held_out=_wrong_held_out(cases, anchors) if len(cases) > 1 else None,
        check_cells=sum(len(case.sheet) for case in checks),
        check_changed=sum(int((case.labels(correction) != case.labels(None)).sum()) for case in checks),
    )
    part = trained.passes_to_part([*passes, correction] if correction else passes, dict(base.header))
    return anchors.added_to(part), report


def _cases(sheets: Sequence[LabelledSheet], passes: Sequence[Pass]) -> list[_Case]:
    cases = []
    for labelled in sheets:
        if labelled.roles is not None:
            features = sheet_to_features(labelled.sheet)
            before = trained.run_passes(passes, labelled.sheet, features)
            cases.append(_Case(labelled.sheet, features, before, labelled.roles))
    return cases


def _wrong_held_out(cases: Sequence[_Case], anchors: Anchors) -> int:
    wrong = 0
    for fold in range(min(FOLDS, len(cases))):
        correction = _fit([case for index, case in enumerate(cases) if index % FOLDS != fold], anchors)
        wrong += sum(case.wrong(correction) for case in cases[fold::FOLDS])
    return wrong


def _fit(cases: Sequence[_Case], anchors: Anchors) -> Pass | None:
    """None if there is nothing to change."""
    rng = np.random.default_rng(0)
    matrices, targets = [trained.with_labels(anchors.matrix, anchors.roles)], [np.full(len(anchors.roles), KEEP)]
    for case in cases:
        labels, roles = case.before.argmax(axis=0), case.roles[case.features.scored]
        # In a long sheet the few cells that are not data must not be lost among those that are.
        for chosen in labels != roles, (labels == roles) & (roles > 0), (labels == roles) & (roles == 0):
            cells = rng.permutation(np.flatnonzero(chosen))[:_CELLS_A_SHEET]
            matrix = trained.select_inputs(anchors.names, case.features.names, case.features.matrix[cells])
            # Rounded as the anchors are, or the forest would tell the two apart by their decimals.
            matrices.append(trained.with_labels(matrix.round(1), labels[cells]))
            targets.append(np.where(labels == roles, KEEP, roles)[cells])
    target = np.concatenate(targets)
    if (target == KEEP).all():
        return None
    fitted = fit_forest(np.vstack(matrices), target, np.ones(len(target)), **_FOREST)
    return Pass(fitted.scorer, anchors.names, fitted.classes, is_correction=True)
