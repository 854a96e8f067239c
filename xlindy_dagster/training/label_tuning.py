"""The thesis's search for a classifier (4.3.3 to 4.3.5): a sample size, then features, then parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import f1_score
from sklearn.model_selection import GroupKFold

from xlindy_dagster.corpus.labelled import FOLDS
from xlindy_dagster.errors import UsageError
from xlindy_dagster.stage_results import Label
from xlindy_dagster.training.label_methods import Fitted, Method
from xlindy_dagster.util.arrays import Floats, Ints


@dataclass(frozen=True)
class Search:
    size_shares: tuple[float, ...] = (1.0, 0.75, 0.5, 0.25, 0.125, 0.0625)  # of the data cells
    sampling_rounds: int = 3
    min_sheets: int = 10  # a Boolean feature that is true on fewer is dropped
    min_cell_share: float = 1e-4  # and so is one that is true for a smaller share of the cells
    features_a_step: int = 10


@dataclass(frozen=True, eq=False)
class Cells:
    """Labelled cells, a row each."""

    matrix: Floats
    roles: Ints
    weights: Floats
    sheets: Ints
    groups: Ints

    def take(self, rows: Ints) -> "Cells":
        return Cells(self.matrix[rows], self.roles[rows], self.weights[rows], self.sheets[rows], self.groups[rows])


@dataclass(frozen=True)
class Recipe:
    method: Method
    columns: tuple[int, ...]
    data_cells: int | None = None  # None keeps them all
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def fit(self, cells: Cells, seed: int = 0) -> Fitted:
        sample = under_sample(cells.roles, self.data_cells, seed)
        if len(np.unique(cells.roles[sample])) < 2:
            raise UsageError("Training needs cells of at least two roles, in every fold. Label more sheets.")
        matrix = cells.matrix[sample][:, self.columns]
        return self.method.fit(matrix, cells.roles[sample], cells.weights[sample], **self.parameters)


def under_sample(roles: Ints, data_cells: int | None, seed: int) -> Ints:
    """Every cell that is not data, and so many that are, drawn with replacement."""
    data = np.flatnonzero(roles == Label.DATA)
    if data_cells is None or data_cells >= len(data):
        return np.arange(len(roles))
    drawn = np.random.default_rng(seed).choice(data, data_cells)
    return np.sort(np.concatenate((np.flatnonzero(roles != Label.DATA), drawn)))


def folds_by_group(groups: Ints) -> list[tuple[Ints, Ints]]:
    """The rows to train on and to test on, for each fold."""
    count = min(FOLDS, len(np.unique(groups)))
    if count < 2:
        raise UsageError("A search needs labelled sheets from at least two groups, to hold one out.")
    return list(GroupKFold(count).split(groups, groups=groups))


def cross_validate(recipe: Recipe, cells: Cells, seed: int = 0) -> tuple[float, float, Floats]:
    """Macro F1, weighted F1, and the inputs' importances. Only the training folds are sampled and scaled."""
    predicted, importances = np.empty_like(cells.roles), np.zeros(len(recipe.columns))
    for train, test in folds_by_group(cells.groups):
        fitted = recipe.fit(cells.take(train), seed)
        predicted[test] = fitted.predict(cells.matrix[test][:, recipe.columns])
        importances += fitted.importances
    macro, weighted = (f1_score(cells.roles, predicted, average=kind) for kind in ("macro", "weighted"))
    return macro, weighted, importances


def best_by_rank(scores: Sequence[Sequence[float]]) -> int:
    """Of pairs of macro and weighted F1, the one with the best sum of ranks. Macro F1 settles a tie."""
    ranks = rankdata(-np.array(scores), "min", axis=0)
    return int(np.lexsort((ranks[:, 0], ranks.sum(axis=1)))[0])


def with_best_sample_size(recipe: Recipe, cells: Cells, search: Search) -> Recipe:
    """Algorithm 4.1."""
    available = int((cells.roles == Label.DATA).sum())
    recipes = [replace(recipe, data_cells=max(1, round(share * available))) for share in search.size_shares]
    rounds = range(search.sampling_rounds)
    scores = [np.mean([cross_validate(each, cells, seed)[:2] for seed in rounds], axis=0) for each in recipes]
    return recipes[best_by_rank(scores)]


def with_best_features(recipe: Recipe, cells: Cells, search: Search) -> Recipe:
    """Rare Boolean features go first, and then the least important, a few at a time. The best set by macro F1 wins."""
    columns = np.array([column for column in recipe.columns if not is_rare(cells, column, search)])
    best, best_score = recipe, -1.0
    while len(columns):
        candidate = replace(recipe, columns=tuple(columns.tolist()))
        score, _, importances = cross_validate(candidate, cells)
        if score >= best_score:
            best, best_score = candidate, score
        columns = np.sort(columns[importances.argsort(kind="stable")[search.features_a_step :]])
    return best


def is_rare(cells: Cells, column: int, search: Search) -> bool:
    values = cells.matrix[:, column]
    is_true = values == 1
    if not (is_true | (values == 0)).all():
        return False
    # On a small corpus, ten sheets would be most of them.
    min_sheets = min(search.min_sheets, len(np.unique(cells.sheets)) / FOLDS)
    return bool(len(np.unique(cells.sheets[is_true])) < min_sheets or is_true.mean() < search.min_cell_share)


def with_best_parameters(recipe: Recipe, cells: Cells) -> Recipe:
    grid = recipe.method.grid
    recipes = [replace(recipe, parameters=dict(zip(grid, values, strict=True))) for values in product(*grid.values())]
    return recipes[best_by_rank([cross_validate(each, cells)[:2] for each in recipes])]
