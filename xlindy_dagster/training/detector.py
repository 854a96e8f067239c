"""Fitting the learned table detector."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from random import Random
from weakref import WeakKeyDictionary

from xlindy_dagster.corpus.labelled import LabelledSheet
from xlindy_dagster.models.model import Model, ModelPart
from xlindy_dagster.plugins import create
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellFeatures, CellLabels
from xlindy_dagster.stages.cell_features import sheet_to_features
from xlindy_dagster.training.box_examples import Example, examples_of
from xlindy_dagster.training.box_fitting import fit_part, half_of
from xlindy_dagster.training.generated.sheets import generated_sheets
from xlindy_dagster.training.generated.variants import Specimen, combined, mislabelled, reshaped, stripped

GENERATED_SHEETS = 5600
_GENERATOR_SEED = 7001
_MADE_UP_WEIGHT = 0.5  # of a generated or altered sheet, against a real one
_MAX_COMBINED_CELLS = 1500
_VARIANTS_A_DATASET = 240  # so that a small dataset is not drowned by a large one
_MAX_VARIANTS = 3

Labeller = Callable[[Sheet, CellFeatures], CellLabels]


def fit_detector(sheets: Sequence[LabelledSheet], labeller: Model, generated: int = GENERATED_SHEETS) -> ModelPart:
    """Learn from the sheets whose tables are known, from variants of those alone, and from generated sheets."""
    return fit_part(_maker(labeller.own_parts.get("cell_labels"), generated).examples(sheets))


@lru_cache(maxsize=1)
def _maker(labeller: bytes | None, generated: int) -> "ExampleMaker":
    classifier = create("classifiers", "trained", Model({"cell_labels": labeller} if labeller else {}))
    return ExampleMaker(classifier.classify, generated)


@lru_cache(maxsize=1)
def _generated(count: int) -> list[tuple[LabelledSheet, CellFeatures]]:
    return [(source, sheet_to_features(source.sheet)) for source in generated_sheets(count, _GENERATOR_SEED)]


class ExampleMaker:
    """Keeps what it made of each sheet, for when several detectors are fitted on one labeller."""

    def __init__(self, label: Labeller, generated: int) -> None:
        self._label = label
        self._known: WeakKeyDictionary[LabelledSheet, tuple[Specimen, list[Example], list[Example]]] = (
            WeakKeyDictionary()
        )
        self._generated: list[Example] = []
        for source, features in _generated(generated):
            specimen = Specimen(source.sheet, label(source.sheet, features), source.tables or [])
            self._generated += examples_of(specimen, source.group, _MADE_UP_WEIGHT)
        for example in self._generated[::3]:
            example.teaches_boxes = not len(example.boxes)

    def examples(self, sheets: Sequence[LabelledSheet]) -> list[Example]:
        sheets = [source for source in sheets if source.tables is not None and len(source.sheet)]
        sizes = Counter(source.dataset for source in sheets)
        examples, rng = list(self._generated), Random(0)
        small: dict[int, list[tuple[Specimen, str]]] = {}
        for source in sheets:
            specimen, own, variants = self._made_of(source)
            examples += own + variants[: max(_VARIANTS_A_DATASET // sizes[source.dataset], 1)]
            if len(source.sheet) <= _MAX_COMBINED_CELLS and source.tables:
                small.setdefault(half_of(source.group), []).append((specimen, source.group))
        for pool in small.values():
            for (first, group), (second, _) in pairwise(rng.sample(pool, len(pool) // 4)):
                examples += examples_of(combined(first, second, rng), group, _MADE_UP_WEIGHT)
        return examples

    def _made_of(self, source: LabelledSheet) -> tuple[Specimen, list[Example], list[Example]]:
        if source not in self._known:
            labels = self._label(source.sheet, sheet_to_features(source.sheet))
            specimen, rng = (
                Specimen(source.sheet, labels, source.tables or []),
                Random(f"{source.file} {source.sheet_name}"),
            )
            variants = [_variant(specimen, rng) for _ in range(_MAX_VARIANTS)]
            made = [example for variant in variants for example in examples_of(variant, source.group, _MADE_UP_WEIGHT)]
            self._known[source] = specimen, examples_of(specimen, source.group), made
        return self._known[source]


def _variant(specimen: Specimen, rng: Random) -> Specimen:
    variant = reshaped(specimen, rng)
    if rng.random() < 0.5:
        variant = stripped(variant)
    return mislabelled(variant, rng) if rng.random() < 0.6 else variant
