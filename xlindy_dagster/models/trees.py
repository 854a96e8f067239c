"""Gradient-boosted trees as plain arrays.

Prediction follows QuickScorer (Lucchese et al., 2015): a tree's leaves are bits, each test that sends a row to the
right clears the leaves on its left, and the lowest bit left is the row's leaf. No tree is walked, so NumPy does
all trees in a few wide operations.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xlindy_dagster.util.arrays import Bools, Floats, Ints

MAX_LEAVES = 32
_BLOCK = 32  # samples worked on at once: their bits for every node still fit in cache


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
        tests, count = self._tests, len(matrix)
        values = tests.blocks(matrix)
        scores = np.empty((len(values), len(self.baseline), _BLOCK), np.float32)
        for block, block_scores in zip(values, scores, strict=True):
            goes_right = block.take(tests.features, axis=0) > tests.thresholds
            bits = goes_right.astype(tests.left_leaves.dtype).take(tests.of_nodes, axis=0)
            bits *= tests.left_leaves
            cleared = np.bitwise_or.reduce(bits, axis=0)
            leaves = tests.first_leaves + np.bitwise_count(cleared & ~(cleared + 1))
            self.leaf_values.take(leaves).reshape(len(self.baseline), -1, _BLOCK).sum(axis=1, out=block_scores)
        raw: Floats = scores.transpose(0, 2, 1).reshape(-1, len(self.baseline))[:count] + self.baseline
        return raw

    @cached_property
    def _tests(self) -> "_Tests":
        return _Tests(self)


def _walk(nodes: list[tuple[int, int, int]], node: int, leaves: list[int], tests: dict[int, int]) -> None:
    is_leaf, left, right = nodes[node]
    if is_leaf:
        leaves.append(node)
        return
    before = len(leaves)
    _walk(nodes, left, leaves, tests)
    tests[node] = (1 << len(leaves)) - (1 << before)
    _walk(nodes, right, leaves, tests)


class _Tests:
    """The distinct tests, and each tree's use of them. Constants are repeated across a block, since NumPy is several
    times quicker on two flat arrays than when it broadcasts along short rows."""

    def __init__(self, model: BoostedTrees) -> None:
        tree_count, width = model.leaf_values.shape
        # A feature appears twice: with missing values lowest, then with them highest.
        self.used, features = np.unique(model.features * 2 + ~model.missing_goes_left, return_inverse=True)
        thresholds = np.minimum(model.thresholds, np.finfo(np.float32).max)
        distinct, of_tests = np.unique(features + 1j * thresholds.astype(np.float64), return_inverse=True)
        self.features = distinct.real.astype(np.intp)
        self.thresholds = _across_block(distinct.imag.astype(np.float32))

        by_tree = np.argsort(model.trees, kind="stable")
        trees = model.trees[by_tree]
        nodes = np.arange(len(trees)) - trees.searchsorted(trees), trees
        self.of_nodes = np.zeros((width - 1, tree_count), np.intp)
        self.of_nodes[nodes] = of_tests[by_tree]
        left_leaves = np.zeros(self.of_nodes.shape, np.uint16 if width <= 16 else np.uint32)
        left_leaves[nodes] = model.left_leaves[by_tree]
        self.left_leaves = _across_block(left_leaves)
        self.first_leaves = _across_block(np.arange(tree_count) * width)

    def blocks(self, matrix: Floats) -> Floats:
        """Blocks x used features x samples, the last block padded."""
        padded = np.zeros((-(-len(matrix) // _BLOCK) * _BLOCK, len(self.used)), np.float32)
        padded[: len(matrix)] = matrix.take(self.used // 2, axis=1)
        np.copyto(padded, np.where(self.used % 2, np.inf, -np.inf).astype(np.float32), where=np.isnan(padded))
        return np.ascontiguousarray(padded.reshape(len(padded) // _BLOCK, _BLOCK, len(self.used)).transpose(0, 2, 1))


def _across_block(values: NDArray[Any]) -> NDArray[Any]:
    return np.repeat(values[..., None], _BLOCK, axis=-1)
