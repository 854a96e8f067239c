"""Fitting the cell classifier."""

import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from xlindy_dagster.arrays import Floats
from xlindy_dagster.cell_labels.trained import Pass, pass_inputs, passes_to_part
from xlindy_dagster.evaluation.corpus import LabelledSheet
from xlindy_dagster.learning.model import ModelPart
from xlindy_dagster.learning.trees import BoostedTrees
from xlindy_dagster.training.label_examples import Example, augmented_examples

_BINS = 40


@dataclass(frozen=True)
class LabellerOptions:
    generated: int = 800
    rounds: int = 50
    first_rounds: int = 25


def fit_labeller(sheets: Sequence[LabelledSheet], options: LabellerOptions = LabellerOptions()) -> ModelPart:
    examples = augmented_examples(sheets, options.generated)
    names = examples[0].features.names
    inputs = tuple(
        n
        for n in names
        if n not in ("cell_height", "cell_width")
        and not n.startswith(("top_left", "top_right", "bottom_left", "bottom_right"))
        or n.endswith("content_type")
    )
    halves = [[e for e in examples if zlib.crc32(e.group.encode()) % 2 == half] for half in (0, 1)]
    firsts = [_fit(inputs, half, [None] * len(half), options.first_rounds, 0.25) for half in halves]
    befores = [firsts[1 - h].probabilities(e.sheet, e.features, None) for h in (0, 1) for e in halves[h]]
    second = _fit(inputs, halves[0] + halves[1], befores, options.rounds, 0.15)
    return passes_to_part(
        [firsts[0], second], {"options": asdict(options), "cells": sum(len(e.cells) for e in examples)}
    )


def _fit(
    inputs: tuple[str, ...], examples: Sequence[Example], befores: Sequence[Floats | None], rounds: int, rate: float
) -> Pass:
    matrix = np.vstack(
        [pass_inputs(inputs, e.sheet, e.features, b)[e.cells] for e, b in zip(examples, befores, strict=True)]
    )
    model = HistGradientBoostingClassifier(
        learning_rate=rate,
        max_iter=rounds,
        max_leaf_nodes=16,
        l2_regularization=5,
        max_features=0.25,
        max_bins=_BINS,
        early_stopping=False,
        random_state=0,
    )
    model.fit(
        _snapped(matrix), np.concatenate([e.roles for e in examples]), np.concatenate([e.weights for e in examples])
    )
    return Pass(BoostedTrees.from_sklearn(model), inputs, tuple(model.classes_.tolist()))


def _snapped(matrix: Floats) -> Floats:
    """Each column rounded to fewer values than there are bins, which spares scikit-learn its slow weighted quantiles."""
    snapped = np.empty(matrix.shape, order="F")
    for index, values in enumerate(matrix.T):
        ordered = np.sort(values)
        levels = np.unique(ordered)
        if len(levels) > _BINS:
            quantiles = (np.linspace(0, 1, _BINS // 2) * (len(among) - 1) for among in (ordered, levels))
            levels = np.union1d(ordered[next(quantiles).astype(int)], levels[next(quantiles).astype(int)])
            values = levels[((levels[1:] + levels[:-1]) / 2).searchsorted(values)]
        snapped[:, index] = values
    return snapped
