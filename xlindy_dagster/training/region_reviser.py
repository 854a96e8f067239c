"""The region reviser's two classifiers (Koci, sections 5.3.3 and 5.3.4)."""

from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from xlindy_dagster import plugins
from xlindy_dagster.corpus.labelled import UNLABELLED, LabelledSheet
from xlindy_dagster.errors import UsageError
from xlindy_dagster.models.model import Model, ModelPart
from xlindy_dagster.models.trees import BoostedTrees
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.cell_features import sheet_to_features
from xlindy_dagster.stages.cell_labels.small_regions import SmallRegions, small_regions
from xlindy_dagster.util.arrays import Bools, Floats, Ints

_REGIONS_A_SHEET = 100  # so that a few sparse sheets do not drown the rest


def fit_region_reviser(sheets: Sequence[LabelledSheet], labeller: Model) -> ModelPart:
    """Learns to spot the labeller's errors, and to relabel from the true roles alone."""
    classifier: plugins.CellClassifier = plugins.create("classifiers", "trained", labeller)
    identifying, relabelling = [], []
    for labelled in sheets:
        sheet, roles = labelled.sheet, labelled.roles
        if roles is None or not len(sheet):
            continue
        predicted = classifier.classify(sheet, sheet_to_features(sheet)).labels
        regions = small_regions(sheet, predicted)
        chosen, is_cell = _examples(regions, roles), regions.cells >= 0
        wrong_shares = ((roles[regions.cells] != regions.labels[:, None]) & is_cell).sum(axis=1) / is_cell.sum(axis=1)
        identifying.append((regions.identifying_features[chosen], wrong_shares[chosen] > 0.5))
        regions = small_regions(sheet, np.where(roles == UNLABELLED, Label.OTHER, roles))
        chosen = _examples(regions, roles)
        relabelling.append((regions.relabelling_features[chosen], regions.labels[chosen]))
    identifier = HistGradientBoostingClassifier(
        max_iter=80, max_leaf_nodes=16, l2_regularization=1.0, early_stopping=False, random_state=0
    ).fit(*_stacked(identifying, "that the labeller gets right and some that it gets wrong"))
    relabeller = LogisticRegression(max_iter=2000).fit(*_stacked(relabelling, "of at least two roles"))
    coefficients, intercepts = relabeller.coef_, relabeller.intercept_
    if len(relabeller.classes_) == 2:  # scikit-learn leaves out the first class's scores, which are 0
        coefficients, intercepts = np.pad(coefficients, ((1, 0), (0, 0))), np.pad(intercepts, (1, 0))
    arrays = {"classes": relabeller.classes_, "coefficients": coefficients, "intercepts": intercepts}
    return ModelPart(
        {"sheets": len(identifying)}, arrays | BoostedTrees.from_sklearn(identifier).to_arrays("identifier")
    )


def _examples(regions: SmallRegions, roles: Ints) -> Ints:
    """An even spread of the regions whose cells all have a known role."""
    known = np.flatnonzero(((roles[regions.cells] != UNLABELLED) | (regions.cells < 0)).all(axis=1))
    return known[:: len(known) // _REGIONS_A_SHEET + 1]


def _stacked(examples: Sequence[tuple[Floats, Bools | Ints]], wanted: str) -> tuple[Floats, Ints]:
    if len({answer for _, answers in examples for answer in answers.tolist()}) < 2:
        raise UsageError(f"The region reviser needs more sheets with roles, with some small regions {wanted}.")
    features, answers = map(np.concatenate, zip(*examples, strict=True))
    return features, answers
