"""Boosted trees with several yes-or-no outputs: grown by LightGBM, kept as plain arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from xlindy_dagster.errors import UsageError
from xlindy_dagster.models.trees import BoostedTrees
from xlindy_dagster.util.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class Samples:
    features: Floats
    targets: Bools  # a column an output
    weights: Floats


@dataclass(frozen=True)
class Boosting:
    trees: int
    learning_rate: float
    leaves: int = 16
    min_leaf: int = 15
    l2: float = 3.0
    feature_share: float = 0.2
    bins: int = 31
    seed: int = 0


def fit_trees(parts: list[Samples], boosting: Boosting, are_classes: bool = False) -> BoostedTrees:
    """One model for all targets, since predicting costs mostly by the call. Of classes, exactly one is true."""
    try:
        import lightgbm
    except OSError as error:
        raise UsageError(f"Training needs OpenMP: install libgomp, or libomp on macOS. {error}") from error
    settings = {
        "objective": "binary",
        "num_leaves": boosting.leaves,
        "learning_rate": boosting.learning_rate,
        "min_data_in_leaf": boosting.min_leaf,
        "lambda_l2": boosting.l2,
        "feature_fraction": boosting.feature_share,
        "seed": boosting.seed,
        "max_bin": boosting.bins,
        "max_delta_step": 3.0,  # targets are rare, and the first steps would overshoot
        "use_missing": False,
        "bin_construct_sample_cnt": 20_000,
        "force_col_wise": True,
        "deterministic": True,
        "num_threads": 1,
        "verbose": -1,
    }
    features, weights = np.concatenate([p.features for p in parts]), np.concatenate([p.weights for p in parts])
    data = lightgbm.Dataset(features, weight=weights, params=settings)
    targets = np.concatenate([part.targets for part in parts])
    classes = targets.shape[1] if are_classes else 1
    if are_classes:
        settings |= {"objective": "multiclass", "num_class": classes}
    trees = []
    for target in [targets.argmax(axis=1)] if are_classes else targets.T:
        data.set_label(target.astype(np.float32))
        fitted = lightgbm.train(settings, data, boosting.trees).dump_model()["tree_info"]
        for output in range(classes):
            grown = [tree["tree_structure"] for tree in fitted[output::classes]]
            trees += grown + [{"leaf_value": 0.0}] * (boosting.trees - len(grown))
    return _as_arrays(trees, len(trees) // boosting.trees, boosting.leaves)


def _as_arrays(trees: list[dict[str, Any]], outputs: int, width: int) -> BoostedTrees:
    leaf_values = np.zeros((len(trees), width), np.float32)
    tests: list[tuple[int, int, float, int]] = []

    def walk(tree: int, node: dict[str, Any], first_leaf: int) -> int:
        """Number the leaves under a node from left to right, and give the next number."""
        if "leaf_value" in node:
            leaf_values[tree, first_leaf] = node["leaf_value"]
            return first_leaf + 1
        middle = walk(tree, node["left_child"], first_leaf)
        tests.append((tree, node["split_feature"], node["threshold"], (1 << middle) - (1 << first_leaf)))
        return walk(tree, node["right_child"], middle)

    for index, root in enumerate(trees):
        walk(index, root, 0)
    owners, features, exact, left_leaves = np.array(tests).reshape(-1, 4).T
    # Rounded down, a float32 threshold orders float32 values exactly as the double does.
    thresholds = exact.astype(np.float32)
    return BoostedTrees(
        baseline=np.zeros(outputs, np.float32),
        leaf_values=leaf_values,
        trees=owners.astype(np.int32),
        features=features.astype(np.int32),
        thresholds=np.where(thresholds > exact, np.nextafter(thresholds, -np.inf), thresholds),
        left_leaves=left_leaves.astype(np.uint32),
        missing_goes_left=np.ones(len(tests), bool),
    )
