"""The learning algorithms that can label cells: the three of the thesis (4.3.2), and gradient boosting."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.cell_labels.scorers import Forest, Linear, Network, Scorer, squashed
from xlindy_dagster.training.box_boosting import Boosting, Samples, fit_trees
from xlindy_dagster.util.arrays import Floats, Ints

_BOOSTING = Boosting(50, 0.15, min_leaf=20, l2=5.0, feature_share=0.25, bins=40)
_UNITS, _EPOCHS = 80, 11


@dataclass(frozen=True, eq=False)
class Fitted:
    scorer: Scorer
    classes: tuple[int, ...]
    importances: Floats  # one an input

    def predict(self, matrix: Floats) -> Ints:
        roles: Ints = np.array(self.classes)[self.scorer.predict_proba(matrix).argmax(axis=1)]
        return roles


@dataclass(frozen=True)
class Method:
    fit: Callable[..., Fitted]  # from a matrix, its roles, their weights, and parameters as keywords
    grid: Mapping[str, Sequence[Any]]  # the values that a grid search tries


def fit_boosted(matrix: Floats, roles: Ints, weights: Floats, **parameters: Any) -> Fitted:
    classes = np.unique(roles)
    samples = Samples(matrix, roles[:, None] == classes, weights)
    trees = fit_trees([samples], replace(_BOOSTING, **parameters), are_classes=True)
    splits = np.bincount(trees.features, minlength=matrix.shape[1])
    return Fitted(trees, tuple(classes.tolist()), splits.astype(float))


def fit_network(matrix: Floats, roles: Ints, weights: Floats, seed: int) -> Network:
    """Its classes are all the labels, seen or not."""
    matrix = squashed(matrix)
    # A rare flag divided by its own tiny deviation would outshout every other input.
    means, scales = matrix.mean(axis=0), np.maximum(matrix.std(axis=0), 0.25)
    matrix, weights = (matrix - means) / scales, weights.astype(np.float32)
    model = MLPClassifier(
        (_UNITS,),
        alpha=0.05,
        batch_size=min(256, len(matrix)),
        learning_rate_init=0.002,
        random_state=np.random.RandomState(seed),
    )
    for _ in range(_EPOCHS):
        model.partial_fit(matrix, roles, weights, classes=np.arange(len(Label)))
    hidden = model.coefs_[0] / scales[:, None]
    return Network(hidden, model.intercepts_[0] - means @ hidden, model.coefs_[1], model.intercepts_[1])


def fit_forest(matrix: Floats, roles: Ints, weights: Floats, **parameters: Any) -> Fitted:
    model = RandomForestClassifier(random_state=0, **parameters).fit(matrix, roles, weights)
    return Fitted(Forest.from_sklearn(model), tuple(model.classes_.tolist()), model.feature_importances_)


def fit_logistic(matrix: Floats, roles: Ints, weights: Floats, **parameters: Any) -> Fitted:
    return _fit_linear(LogisticRegression(**parameters), matrix, roles, weights)


def fit_sgd(matrix: Floats, roles: Ints, weights: Floats, **parameters: Any) -> Fitted:
    return _fit_linear(SGDClassifier(loss="hinge", random_state=0, **parameters), matrix, roles, weights)


def _fit_linear(model: Any, matrix: Floats, roles: Ints, weights: Floats) -> Fitted:
    scaler = StandardScaler()
    with warnings.catch_warnings():
        # The thesis keeps scikit-learn's limit on iterations, at which these have not quite converged.
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(scaler.fit_transform(matrix), roles, sample_weight=weights)
    linear = Linear.from_sklearn(make_pipeline(scaler, model))
    return Fitted(linear, tuple(model.classes_.tolist()), (model.coef_**2).sum(axis=0))


METHODS = {
    "boosted": Method(fit_boosted, {"learning_rate": (0.15, 0.08, 0.25), "leaves": (16, 8, 32)}),
    "random-forest": Method(
        fit_forest,
        {
            "n_estimators": (100, 50, 200),
            "criterion": ("gini", "entropy"),
            "max_features": ("sqrt", "log2"),
            "bootstrap": (True, False),
        },
    ),
    "logistic": Method(fit_logistic, {"C": (1.0, 0.001, 0.01, 0.1, 10.0)}),
    "sgd": Method(fit_sgd, {"alpha": (0.0001, 0.00001, 0.0005, 0.001, 0.01)}),
}
