"""Fitting the cell classifier."""

import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Literal

import numpy as np

from xlindy_dagster.corpus.labelled import LabelledSheet
from xlindy_dagster.errors import UsageError
from xlindy_dagster.models.model import ModelPart
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.cell_features import is_categorical
from xlindy_dagster.stages.cell_labels.scorers import Network
from xlindy_dagster.stages.cell_labels.trained import Pass, pass_inputs, passes_to_part
from xlindy_dagster.training import label_tuning
from xlindy_dagster.training.label_anchors import draw_anchors
from xlindy_dagster.training.label_examples import Example, augmented_examples, gold_examples
from xlindy_dagster.training.label_methods import METHODS, fit_network
from xlindy_dagster.training.label_tuning import Cells, Recipe, Search
from xlindy_dagster.util.arrays import Floats

# Sizes change when a line is hidden, and of a diagonal neighbour only the content has proved to matter.
_SIZES = ("cell_height", "cell_width")
_DIAGONALS = ("top_left_", "top_right_", "bottom_left_", "bottom_right_")
_NETWORKS = 3
_SAY_OF_TREES = 0.6
_SURE = 0.98  # the trees change about one in 4,000 of such labels, and most cells have one
_TOO_SURE_TO_TEACH = 0.995
_ALL_LABELS = tuple(range(len(Label)))


@dataclass(frozen=True)
class LabellerOptions:
    method: str = "boosted"  # a key of METHODS
    under_sample: int | Literal["auto"] | None = None  # the data cells to keep; "auto" searches for the number
    select_features: bool = False
    grid_search: bool = False
    generated: int = 2800  # sheets that `boosted` adds
    search: Search = field(default_factory=Search)


DEFAULT_OPTIONS = LabellerOptions()


def fit_labeller(sheets: Sequence[LabelledSheet], options: LabellerOptions = DEFAULT_OPTIONS) -> ModelPart:
    """The part "cell_labels". The thesis's methods learn from the given roles alone, in one pass."""
    is_boosted = options.method == "boosted"
    examples = augmented_examples(sheets, options.generated) if is_boosted else gold_examples(sheets)
    if not examples:
        raise UsageError('No sheet has cell roles to learn from. Add "roles" to the lines of labels.jsonl.')
    inputs = _plain_inputs(examples) if is_boosted else _binarised_inputs(examples)
    cells = _cells(examples, inputs, [None] * len(examples))
    recipe = _tuned(Recipe(METHODS[options.method], tuple(range(len(inputs)))), cells, options)
    inputs = tuple(inputs[column] for column in recipe.columns)
    cells = replace(cells, matrix=cells.matrix[:, recipe.columns])
    passes = _two_passes(recipe, inputs, examples, cells) if is_boosted else [_fit_pass(recipe, inputs, cells)]
    about = {"options": asdict(options), "data_cells": recipe.data_cells, "parameters": recipe.parameters}
    part = passes_to_part(passes, about | {"cells": len(cells.roles)})
    return draw_anchors(examples).added_to(part)


def _plain_inputs(examples: Sequence[Example]) -> tuple[str, ...]:
    names = (name for name in examples[0].features.names if name not in _SIZES)
    return tuple(name for name in names if not name.startswith(_DIAGONALS) or name.endswith("content_type"))


def _binarised_inputs(examples: Sequence[Example]) -> tuple[str, ...]:
    """A Boolean input for each value that a category takes (4.3.4)."""
    inputs = []
    for column, name in enumerate(examples[0].features.names):
        if is_categorical(name):
            codes = np.unique(np.concatenate([example.features.matrix[:, column] for example in examples]))
            inputs += [f"{name}={code:.0f}" for code in codes.tolist()]
        else:
            inputs.append(name)
    return tuple(inputs)


def _cells(examples: Sequence[Example], inputs: tuple[str, ...], befores: Sequence[Floats | None]) -> Cells:
    pairs = zip(examples, befores, strict=True)
    matrix = np.vstack([pass_inputs(inputs, e.sheet, e.features, before, e.cells) for e, before in pairs])
    sheets = np.arange(len(examples)).repeat([len(e.cells) for e in examples])
    groups = np.unique([e.group for e in examples], return_inverse=True)[1]
    roles, weights = np.concatenate([e.roles for e in examples]), np.concatenate([e.weights for e in examples])
    return Cells(matrix, roles, weights, sheets, groups[sheets])


def _tuned(recipe: Recipe, cells: Cells, options: LabellerOptions) -> Recipe:
    if options.under_sample == "auto":
        recipe = label_tuning.with_best_sample_size(recipe, cells, options.search)
    else:
        recipe = replace(recipe, data_cells=options.under_sample)
    if options.select_features:
        recipe = label_tuning.with_best_features(recipe, cells, options.search)
    return label_tuning.with_best_parameters(recipe, cells) if options.grid_search else recipe


def _fit_pass(recipe: Recipe, inputs: tuple[str, ...], cells: Cells) -> Pass:
    fitted = replace(recipe, columns=tuple(range(cells.matrix.shape[1]))).fit(cells)
    return Pass(fitted.scorer, inputs, fitted.classes)


def _two_passes(recipe: Recipe, inputs: tuple[str, ...], examples: Sequence[Example], cells: Cells) -> list[Pass]:
    """The trees learn from the labels of networks that had not seen the sheet, mistakes and all."""
    inner_folds = np.array([zlib.crc32(example.group.encode()) % _NETWORKS for example in examples])
    networks = []
    for fold in range(_NETWORKS):
        seen = cells.take(np.flatnonzero(inner_folds[cells.sheets] != fold))
        networks.append(fit_network(seen.matrix, seen.roles, seen.weights, fold))
    firsts = [Pass(network, inputs, _ALL_LABELS) for network in networks]
    pairs = zip(inner_folds.tolist(), examples, strict=True)
    befores = [firsts[fold].probabilities(example.sheet, example.features, None) for fold, example in pairs]
    certainty = np.concatenate([before[:, e.cells].max(axis=0) for before, e in zip(befores, examples, strict=True)])
    doubtful = _cells(examples, inputs, befores).take(np.flatnonzero(certainty < _TOO_SURE_TO_TEACH))
    second = _fit_pass(recipe, inputs, doubtful)
    return [
        Pass(Network.mean_of(networks), inputs, _ALL_LABELS),
        replace(second, say=_SAY_OF_TREES, settles_totals=True, sure_from=_SURE),
    ]
