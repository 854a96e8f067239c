"""The fitted classifiers as plain arrays. Each turns a row of inputs into a probability for each of its classes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from xlindy_dagster.models.trees import BoostedTrees
from xlindy_dagster.util.arrays import Floats, Ints

_CELLS_A_CHUNK = 512


def softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    probabilities: Floats = odds / odds.sum(axis=1, keepdims=True)
    return probabilities


def _in_chunks(predict: Callable[[Floats], Floats], matrix: Floats) -> Floats:
    starts = range(0, len(matrix), _CELLS_A_CHUNK)
    return np.concatenate([predict(matrix[start : start + _CELLS_A_CHUNK]) for start in starts])


@dataclass(frozen=True, eq=False)
class _Stored:
    def to_arrays(self, prefix: str) -> dict[str, NDArray[Any]]:
        return {f"{prefix}.{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], prefix: str) -> Self:
        return cls(*(arrays[f"{prefix}.{field.name}"] for field in fields(cls)))


@dataclass(frozen=True, eq=False)
class Linear(_Stored):
    """Logistic regression or a linear SVM, with the standardisation folded into its weights."""

    weights: Floats  # inputs x classes
    intercepts: Floats

    @classmethod
    def from_sklearn(cls, pipeline: Any) -> Self:
        scaler, model = pipeline[0], pipeline[-1]
        weights = (model.coef_ / scaler.scale_).T
        intercepts = model.intercept_ - scaler.mean_ @ weights
        if len(intercepts) == 1:  # two classes are stored as the score of the second
            weights, intercepts = weights * [0, 1], intercepts * [0, 1]
        return cls(weights, intercepts)

    def predict_proba(self, matrix: Floats) -> Floats:
        return softmax(matrix @ self.weights + self.intercepts)


def squashed(matrix: Floats) -> Floats:
    """Counts and lengths on a logarithmic scale, so that a huge one cannot swamp a network."""
    result: Floats = np.copysign(np.log(np.abs(matrix) + np.float32(1)), matrix)
    return result


@dataclass(frozen=True, eq=False)
class Network(_Stored):
    """A perceptron with one hidden layer, over `squashed` inputs."""

    hidden_weights: Floats  # inputs x units
    hidden_biases: Floats
    weights: Floats  # units x classes
    intercepts: Floats

    @classmethod
    def mean_of(cls, members: Sequence["Network"]) -> Self:
        """One wide network whose scores are the mean of its members'."""
        return cls(
            np.hstack([member.hidden_weights for member in members]),
            np.concatenate([member.hidden_biases for member in members]),
            np.vstack([member.weights for member in members]) / len(members),
            np.mean([member.intercepts for member in members], axis=0),
        )

    def predict_proba(self, matrix: Floats) -> Floats:
        return _in_chunks(self._forward, matrix)

    def _forward(self, matrix: Floats) -> Floats:
        hidden = squashed(matrix) @ self.hidden_weights
        hidden += self.hidden_biases
        return softmax(np.maximum(hidden, 0, out=hidden) @ self.weights + self.intercepts)


@dataclass(frozen=True, eq=False)
class Forest(_Stored):
    """A random forest. Its trees are too deep for `BoostedTrees`, so all cells walk down them a level at a time."""

    roots: Ints
    # One entry a node. A leaf has the feature -1, and its row of `shares` as its left child.
    features: Ints
    thresholds: Floats
    children: Ints  # nodes x 2
    shares: Floats  # distinct leaves x classes

    @classmethod
    def from_sklearn(cls, model: Any) -> Self:
        trees = [estimator.tree_ for estimator in model.estimators_]
        roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
        pairs = [np.column_stack((t.children_left, t.children_right)) + at for t, at in zip(trees, roots, strict=True)]
        features, children = np.concatenate([tree.feature for tree in trees]), np.concatenate(pairs)
        is_leaf = features < 0
        values = np.concatenate([tree.value[:, 0] for tree in trees])[is_leaf]
        shares, share_ids = np.unique(values / values.sum(axis=1, keepdims=True), axis=0, return_inverse=True)
        children[is_leaf] = share_ids.reshape(-1, 1)
        thresholds = np.concatenate([tree.threshold for tree in trees])
        features = np.maximum(features, -1).astype(np.int16)
        return cls(roots, features, thresholds, children.astype(np.int32), shares.astype(np.float32))

    def predict_proba(self, matrix: Floats) -> Floats:
        return _in_chunks(self._vote, matrix)

    def _vote(self, matrix: Floats) -> Floats:
        nodes = np.tile(self.roots, len(matrix))
        walking = np.arange(len(nodes))
        while len(walking := walking[self.features[nodes[walking]] >= 0]):
            at = nodes[walking]
            goes_right = matrix[walking // len(self.roots), self.features[at]] > self.thresholds[at]
            nodes[walking] = self.children[at, goes_right.astype(np.intp)]
        votes: Floats = self.shares[self.children[nodes, 0]].reshape(len(matrix), len(self.roots), -1).mean(axis=1)
        return votes


Scorer = BoostedTrees | Forest | Linear | Network
SCORERS: Mapping[str, type[Scorer]] = {"boosted": BoostedTrees, "forest": Forest, "linear": Linear, "network": Network}
