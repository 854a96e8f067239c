"""Fitting the learned table detector."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from random import Random
from weakref import WeakKeyDictionary

from xlindy_dagster.cell_features import sheet_to_features
from xlindy_dagster.evaluation.corpus import LabelledSheet
from xlindy_dagster.learning.model import Model, ModelPart
from xlindy_dagster.plugins import create
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellLabels
from xlindy_dagster.training.box_examples import Example, examples_of
from xlindy_dagster.training.box_fitting import fit_part, half_of
from xlindy_dagster.training.box_generator import generated_sheets
from xlindy_dagster.training.box_variants import Specimen, combined, mislabelled, stripped

GENERATED_SHEETS = 2400
_GENERATOR_SEED = 7001
_MADE_UP_WEIGHT = 0.5  # of a generated or altered sheet, against a real one
_MAX_COMBINED_CELLS = 1500

Labeller = Callable[[Sheet], CellLabels]

_generated = lru_cache(maxsize=1)(generated_sheets)


def fit_detector(sheets: Sequence[LabelledSheet], labeller: Model, generated: int = GENERATED_SHEETS) -> ModelPart:
    """Learn from the sheets whose tables are known, from variants of those alone, and from generated sheets."""
    return fit_part(list(training_examples(sheets, _labeller(labeller.own_parts.get("cell_labels")), generated)))


@lru_cache(maxsize=1)
def _labeller(part: bytes | None) -> Labeller:
    """Remembers its labels, for when several detectors are fitted on one labeller."""
    classifier = create("classifiers", "trained", Model({"cell_labels": part} if part else {}))
    known: WeakKeyDictionary[Sheet, CellLabels] = WeakKeyDictionary()

    def label(sheet: Sheet) -> CellLabels:
        if sheet not in known:
            known[sheet] = classifier.classify(sheet, sheet_to_features(sheet))
        return known[sheet]

    return label


def training_examples(sheets: Sequence[LabelledSheet], label: Labeller, generated: int) -> Iterator[Example]:
    rng = Random(0)
    small: dict[tuple[int, int], list[tuple[Specimen, str]]] = {}
    for source in sheets:
        if source.tables is None or not len(source.sheet):
            continue
        specimen = Specimen(source.sheet, label(source.sheet), source.tables)
        yield from examples_of(specimen, source.group)
        variant = mislabelled(stripped(specimen) if rng.random() < 0.5 else specimen, rng)
        yield from examples_of(variant, source.group, _MADE_UP_WEIGHT)
        if len(source.sheet) <= _MAX_COMBINED_CELLS and source.tables:
            small.setdefault((half_of(source.group), source.fold), []).append((specimen, source.group))
    for pool in small.values():
        for (first, group), (second, _) in pairwise(rng.sample(pool, len(pool) // 3)):
            yield from examples_of(combined(first, second, rng), group, _MADE_UP_WEIGHT)
    for source in _generated(generated, _GENERATOR_SEED):
        specimen = Specimen(source.sheet, label(source.sheet), source.tables or [])
        yield from examples_of(specimen, source.group, _MADE_UP_WEIGHT)
