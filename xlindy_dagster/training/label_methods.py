"""The learning algorithms that can label cells: the three of the thesis (4.3.2), and gradient boosting."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from xlindy_dagster.models.trees import BoostedTrees
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.cell_labels.scorers import Forest, Linear, Network, Scorer, squashed
from xlindy_dagster.util.arrays import Floats, Ints

_BINS = 40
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
    defaults = {"learning_rate": 0.15, "max_iter": 44, "max_leaf_nodes": 16, "l2_regularization": 5.0}
    model = HistGradientBoostingClassifier(
        max_features=0.25, max_bins=_BINS, early_stopping=False, random_state=0, **defaults | parameters
    )
    trees = BoostedTrees.from_sklearn(model.fit(snapped(matrix), roles, weights))
    splits = np.bincount(trees.features, minlength=matrix.shape[1])
    return Fitted(trees, tuple(model.classes_.tolist()), splits.astype(float))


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


def snapped(matrix: Floats) -> Floats:
    """Each column rounded to no more values than there are bins. That spares scikit-learn its weighted quantiles."""
    result = np.empty(matrix.shape, order="F")
    steps = np.linspace(0, 1, _BINS // 2)
    for index, values in enumerate(matrix.T):
        ordered = np.sort(values)
        levels = np.unique(ordered)
        if len(levels) > _BINS:
            # Quantiles of the distinct values too, or a mostly constant column would lose its tail.
            levels = np.union1d(*(among[(steps * (len(among) - 1)).astype(int)] for among in (ordered, levels)))
            values = levels[((levels[1:] + levels[:-1]) / 2).searchsorted(values)]
        result[:, index] = values
    return result


METHODS = {
    "boosted": Method(fit_boosted, {"learning_rate": (0.15, 0.08, 0.25), "max_leaf_nodes": (16, 8, 32)}),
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
