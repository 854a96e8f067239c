"""Gradient-boosted trees as plain arrays.

Prediction follows QuickScorer (Lucchese et al., 2015): a tree's leaves are bits, each test that sends a row to the
right clears the leaves on its left, and the lowest bit left is the row's leaf. What a feature's value clears in all
trees at once is one row of a table, so NumPy does the work in a few wide operations.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlindy_dagster.arrays import Bools, Floats, Ints

MAX_LEAVES = 32
_ROWS_A_TABLE = 64  # features with few thresholds share a table of their combinations
_BYTES_A_CHUNK = 1 << 18  # keeps the bits being worked on in cache


@dataclass(frozen=True, eq=False)
class BoostedTrees:
    baseline: Floats  # one an output
    leaf_values: Floats  # trees x leaves; the trees of one output are adjacent
    # One entry a test:
    trees: Ints
    features: Ints
    thresholds: Floats
    left_leaves: Ints  # as bits
    missing_goes_left: Bools

    @classmethod
    def from_sklearn(cls, model: Any) -> "BoostedTrees":
        """From a fitted HistGradientBoostingClassifier or Regressor."""
        predictors = [tree for output in zip(*model._predictors, strict=True) for tree in output]
        width = max(int(tree.nodes["is_leaf"].sum()) for tree in predictors)
        if width > MAX_LEAVES or any(tree.nodes["is_categorical"].any() for tree in predictors):
            raise ValueError(f"Trees may have at most {MAX_LEAVES} leaves, and no categorical splits.")
        leaf_values = np.zeros((len(predictors), width), np.float32)
        splits, trees = [], []
        left_leaves: list[int] = []
        for index, tree in enumerate(predictors):
            leaves: list[int] = []
            tests: dict[int, int] = {}
            _walk(tree.nodes[["is_leaf", "left", "right"]].tolist(), 0, leaves, tests)
            leaf_values[index, : len(leaves)] = tree.nodes["value"][leaves]
            splits.append(tree.nodes[list(tests)])
            trees += [index] * len(tests)
            left_leaves += tests.values()
        nodes = np.concatenate(splits)
        # Rounded down, a float32 threshold orders float32 values exactly as the double does.
        thresholds = nodes["num_threshold"].astype(np.float32)
        thresholds = np.where(thresholds > nodes["num_threshold"], np.nextafter(thresholds, -np.inf), thresholds)
        return cls(
            np.ravel(model._baseline_prediction).astype(np.float32),
            leaf_values,
            np.array(trees, np.int32),
            nodes["feature_idx"].astype(np.int32),
            thresholds,
            np.array(left_leaves, np.uint32),
            nodes["missing_go_to_left"].astype(bool),
        )

    def to_arrays(self, prefix: str) -> dict[str, NDArray[Any]]:
        return {f"{prefix}.{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], prefix: str) -> "BoostedTrees":
        return cls(*(arrays[f"{prefix}.{field.name}"] for field in fields(cls)))

    def predict_proba(self, matrix: Floats) -> Floats:
        """A column a class, in the order of the model's `classes_`."""
        scores = self.raw_scores(matrix)
        if scores.shape[1] == 1:
            scores = np.column_stack([np.zeros(len(scores), np.float32), scores])
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        probabilities: Floats = odds / odds.sum(axis=1, keepdims=True)
        return probabilities

    def raw_scores(self, matrix: Floats) -> Floats:
        """Log-odds, or a regressor's prediction: a row a sample, a column an output."""
        scores = np.tile(self.baseline, (len(matrix), 1))
        if not len(self.trees):
            scores += self.leaf_values[:, 0].reshape(len(self.baseline), -1).sum(axis=1)
            return scores
        lookup = self._lookup
        values = np.ascontiguousarray(np.asarray(matrix, np.float32).T[lookup.features])
        is_missing = np.isnan(values)
        codes = lookup.codes(values, is_missing)
        with_missing = np.flatnonzero(is_missing.any(axis=1)).tolist()
        first_leaves = np.arange(len(self.leaf_values)) * self.leaf_values.shape[1]
        step = max(_BYTES_A_CHUNK // lookup.tables[0][0].nbytes, 16)
        for start in range(0, len(matrix), step):
            chunk = slice(start, start + step)
            bits = lookup.tables[0].take(codes[0][chunk], axis=0)
            for table, code in zip(lookup.tables[1:], codes[1:], strict=True):
                bits &= table.take(code[chunk], axis=0)
            for feature in with_missing:
                bits[is_missing[feature, chunk]] &= lookup.if_missing[feature]
            leaves = first_leaves + np.bitwise_count(~bits & (bits - 1))
            scores[chunk] += self.leaf_values.take(leaves).reshape(len(bits), len(self.baseline), -1).sum(axis=2)
        return scores

    @cached_property
    def _lookup(self) -> "_Lookup":
        return _Lookup(self)


def _walk(nodes: list[tuple[int, int, int]], node: int, leaves: list[int], tests: dict[int, int]) -> None:
    is_leaf, left, right = nodes[node]
    if is_leaf:
        leaves.append(node)
        return
    before = len(leaves)
    _walk(nodes, left, leaves, tests)
    tests[node] = (1 << len(leaves)) - (1 << before)
    _walk(nodes, right, leaves, tests)


class _Lookup:
    """For each group of features, the leaves that survive each combination of their bins."""

    def __init__(self, model: BoostedTrees) -> None:
        word = np.uint16 if model.leaf_values.shape[1] <= 16 else np.uint32
        survivors = (~model.left_leaves).astype(word)
        tests = {int(feature): np.flatnonzero(model.features == feature) for feature in np.unique(model.features)}
        cuts = {feature: np.unique(model.thresholds[own]) for feature, own in tests.items()}
        self.features = sorted(tests, key=lambda feature: len(cuts[feature]))
        self.cuts = [cuts[feature] for feature in self.features]
        self.if_missing = np.full((len(tests), len(model.leaf_values)), np.iinfo(word).max, word)
        self.tables: list[NDArray[Any]] = []
        self.group_starts: list[int] = []
        strides = []
        for index, feature in enumerate(self.features):
            own = tests[feature]
            table = np.full((len(cuts[feature]) + 1, len(model.leaf_values)), np.iinfo(word).max, word)
            bins = cuts[feature].searchsorted(model.thresholds[own]) + 1
            np.bitwise_and.at(table, (bins, model.trees[own]), survivors[own])
            for row in range(2, len(table)):
                table[row] &= table[row - 1]
            rightwards = own[~model.missing_goes_left[own]]
            np.bitwise_and.at(self.if_missing[index], model.trees[rightwards], survivors[rightwards])
            if self.tables and len(self.tables[-1]) * len(table) <= _ROWS_A_TABLE:
                strides.append(len(self.tables[-1]))
                self.tables[-1] = (table[:, None] & self.tables[-1]).reshape(-1, table.shape[1])
            else:
                strides.append(1)
                self.tables.append(table)
                self.group_starts.append(index)
        self.strides = np.array(strides)[:, None]
        self.single_cuts = np.array([cut[0] for cut in self.cuts if len(cut) == 1], np.float32)[:, None]

    def codes(self, values: Floats, is_missing: Bools) -> list[Ints]:
        """For each group, each sample's row of its table."""
        bins = np.empty(values.shape, np.intp)
        singles = len(self.single_cuts)
        bins[:singles] = values[:singles] > self.single_cuts
        for index in range(singles, len(values)):
            bins[index] = self.cuts[index].searchsorted(values[index])
        bins[is_missing] = 0
        bins *= self.strides
        return list(np.add.reduceat(bins, self.group_starts, axis=0))
