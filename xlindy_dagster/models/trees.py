"""Gradient-boosted trees as plain arrays.

Prediction works on 64 samples a machine word: each test gives a bit for each sample, and the samples that reach a
node are those that reach its parent and pass the parent's test. NumPy does a level of all trees in one operation.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import count
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from xlindy_dagster.util.arrays import Bools, Floats, Ints

Words: TypeAlias = NDArray[np.unsignedinteger[Any]]

MAX_LEAVES = 32
_WORD = 64
_WORD_TYPES = {8: np.uint8, 16: np.uint16, 32: np.uint32, _WORD: np.uint64}  # a few samples take a shorter word
_BLOCK = 512  # samples worked on at once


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
        scores = np.empty((len(self.baseline), len(matrix)), np.float32)
        for start in range(0, len(matrix), _BLOCK):
            leaves = self._circuit.leaves(matrix[start : start + _BLOCK])
            values = _rows(self.leaf_values.ravel(), leaves).reshape(len(self.baseline), -1, leaves.shape[1])
            scores[:, start : start + _BLOCK] = values.sum(axis=1)[:, : len(matrix) - start]
        raw: Floats = np.ascontiguousarray(scores.T) + self.baseline
        return raw

    @cached_property
    def _circuit(self) -> "_Circuit":
        return _Circuit(self)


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
    """The distinct tests. Thresholds are repeated across a word, since NumPy is several times quicker on two flat
    arrays than when it broadcasts along short rows."""

    def __init__(self, model: BoostedTrees) -> None:
        # A feature appears twice: with missing values lowest, then with them highest.
        used, inputs = np.unique(model.features * 2 + ~model.missing_goes_left, return_inverse=True)
        thresholds = np.minimum(model.thresholds, np.finfo(np.float32).max)
        distinct, self.of_nodes = np.unique(inputs + 1j * thresholds.astype(np.float64), return_inverse=True)
        self.features, self.inputs = used // 2, distinct.real.astype(np.intp)
        self.in_place_of_missing = np.where(used % 2, np.inf, -np.inf).astype(np.float32)[:, None]
        self.thresholds = {size: distinct.imag.astype(np.float32).repeat(size) for size in _WORD_TYPES}

    def go_right(self, matrix: Floats) -> Words:
        """A row a test, a bit a sample."""
        size = next((size for size in _WORD_TYPES if size >= len(matrix)), _WORD)
        values = np.zeros((len(self.features), -(-len(matrix) // size) * size), np.float32)
        values[:, : len(matrix)] = matrix.T[self.features]
        if np.isnan(values.min(initial=0)):
            np.copyto(values, self.in_place_of_missing, where=np.isnan(values))
        words = np.empty((len(self.inputs), values.shape[1] // size), _WORD_TYPES[size])
        for word in range(words.shape[1]):
            tested = _rows(values[:, word * size : (word + 1) * size], self.inputs)
            words[:, word] = np.packbits(tested.ravel() > self.thresholds[size]).view(words.dtype)
        return words


def _rows(array: NDArray[Any], indices: Ints) -> NDArray[Any]:
    return array.take(indices, axis=0, mode="wrap")  # twice as quick as the mode that checks them


_NOBODY, _EVERYBODY = range(2)  # the first two places


class _Circuit:
    """The nodes of all trees, by depth. A place is one side of a node, and holds the samples that get there."""

    def __init__(self, model: BoostedTrees) -> None:
        tree_count, width = model.leaf_values.shape
        self.tests = _Tests(model)
        # By tree and first leaf: the nodes down the left edge of the subtree that starts there, the topmost last.
        edges: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
        for bits, tree, node in sorted(zip(model.left_leaves.tolist(), model.trees.tolist(), count())):
            edges[tree, (bits & -bits).bit_length() - 1].append((node, bits.bit_length()))
        self.leaf_places = np.full((1 << max(width - 1, 1).bit_length(), tree_count), _NOBODY)
        self.levels: list[tuple[Ints, Ints]] = []
        self.size = 2
        subtrees = [(tree, 0, _EVERYBODY) for tree in range(tree_count)]
        while subtrees:
            splits = []
            for tree, first, place in subtrees:
                if edges[tree, first]:
                    splits.append((tree, first, place, *edges[tree, first].pop()))
                else:
                    self.leaf_places[first, tree] = place
            trees, firsts, places, nodes, middles = np.array(splits, np.intp).reshape(-1, 5).T
            self.levels.append((places, self.tests.of_nodes[nodes]))
            subtrees = list(zip(trees.tolist() * 2, firsts.tolist() + middles.tolist(), count(self.size)))
            self.size += len(subtrees)
        self.first_leaves = np.arange(tree_count)[:, None] * width

    def leaves(self, matrix: Floats) -> Ints:
        """A row a tree, a column a sample. At least two columns, or NumPy would add them up in another order."""
        goes_right = self.tests.go_right(matrix)
        reach = np.empty((self.size, goes_right.shape[1]), goes_right.dtype)
        reach[_NOBODY], reach[_EVERYBODY], start = 0, ~goes_right.dtype.type(0), 2
        for places, tests in self.levels:
            here, middle = _rows(reach, places), start + len(places)
            right = np.bitwise_and(here, _rows(goes_right, tests), out=reach[middle : middle + len(places)])
            np.bitwise_xor(here, right, out=reach[start:middle])
            start = middle + len(places)
        in_leaves, planes = _rows(reach, self.leaf_places), []
        while len(in_leaves) > 1:  # each round gives one bit of the leaf's number, the highest first
            lower, upper = in_leaves.reshape(2, -1, *in_leaves.shape[1:])
            planes.append(np.unpackbits(np.bitwise_or.reduce(upper).view(np.uint8).ravel()))
            in_leaves = lower | upper
        numbers = planes[0]
        for plane in planes[1:]:
            numbers += numbers
            numbers += plane
        leaves: Ints = numbers.reshape(len(self.first_leaves), -1)[:, : max(len(matrix), 2)] + self.first_leaves
        return leaves
