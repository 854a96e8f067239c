"""What the detector learns from: real sheets, variants of them, their tables pasted together, and generated sheets."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from random import Random

from xlindy_dagster.corpus.labelled import FOLDS, LabelledSheet
from xlindy_dagster.geometry import Box
from xlindy_dagster.models.model import Model
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellLabels
from xlindy_dagster.stages.cell_features import sheet_to_features
from xlindy_dagster.stages.cell_labels.trained import TrainedClassifier
from xlindy_dagster.training.box_examples import Example, examples_of
from xlindy_dagster.training.generated.crowded import COLOURED, CROWDED
from xlindy_dagster.training.generated.pasted import cut_out, is_cuttable, pasted
from xlindy_dagster.training.generated.sheets import generated_sheets
from xlindy_dagster.training.generated.variants import Specimen, combined, mislabelled, reshaped, stripped

_GENERATOR_SEED = 7001
_MADE_UP_WEIGHT = 0.5  # of a generated or altered sheet, against a real one
_MAX_COMBINED_CELLS = 1500
_VARIANTS_A_DATASET = 48  # in a fold, so that a small dataset is not drowned by a large one
_MAX_VARIANTS = 3


class FoldExamples:
    """Made from one fold's sheets alone, and labelled by that fold's classifier."""

    def __init__(self, fold: int, labeller: Model) -> None:
        self._fold, self._rng, self._classifier = fold, Random(fold), TrainedClassifier(labeller)

    def made_of(self, sheets: Sequence[LabelledSheet], generated: int) -> list[Example]:
        real = [
            (source, self._specimen(source)) for source in sheets if source.tables is not None and len(source.sheet)
        ]
        examples = [example for source, specimen in real for example in examples_of(specimen, source.dataset)]
        for name, make in {"variant": self._variants, "combined": self._combined, "pasted": self._pasted}.items():
            examples += [example for made in make(real) for example in examples_of(made, name, _MADE_UP_WEIGHT)]
        return [*examples, *self._generated(generated // FOLDS)]

    def _labels(self, sheet: Sheet) -> CellLabels:
        return self._classifier.classify(sheet, sheet_to_features(sheet))

    def _specimen(self, source: LabelledSheet) -> Specimen:
        return Specimen(source.sheet, self._labels(source.sheet), source.tables or [])

    def _generated(self, count: int) -> Iterator[Example]:
        seed = _GENERATOR_SEED + self._fold
        for index, source in enumerate(generated_sheets(count, seed)):
            yield from examples_of(
                self._specimen(source), "generated", _MADE_UP_WEIGHT, index % 3 > 0 or not source.tables
            )
        crowded = generated_sheets(3 * count // 5, seed, CROWDED)
        for source in crowded + generated_sheets(count // 16, seed, COLOURED, is_styled=True):
            yield from examples_of(self._specimen(source), "crowded", _MADE_UP_WEIGHT)

    def _variants(self, real: list[tuple[LabelledSheet, Specimen]]) -> Iterator[Specimen]:
        sizes, rng = Counter(source.dataset for source, _ in real), self._rng
        for source, specimen in real:
            for _ in range(min(max(_VARIANTS_A_DATASET // sizes[source.dataset], 1), _MAX_VARIANTS)):
                variant = reshaped(specimen, rng)
                variant = stripped(variant) if rng.random() < 0.5 else variant
                yield mislabelled(variant, rng) if rng.random() < 0.4 else variant

    def _combined(self, real: list[tuple[LabelledSheet, Specimen]]) -> Iterator[Specimen]:
        small = [specimen for _, specimen in real if len(specimen.sheet) <= _MAX_COMBINED_CELLS and specimen.tables]
        for first, second in pairwise(self._rng.sample(small, len(small) // 5)):
            yield combined(first, second, self._rng)

    def _pasted(self, real: list[tuple[LabelledSheet, Specimen]]) -> Iterator[Specimen]:
        """The tables of a sheet come from one dataset, and each dataset is drawn equally often."""
        pools: dict[str, list[tuple[Specimen, Box]]] = {}
        for source, specimen in real:
            for box in filter(is_cuttable, specimen.tables):
                pools.setdefault(source.dataset, []).append((specimen, box))
        several, rng = [pool for pool in pools.values() if len(pool) > 1], self._rng
        for _ in range(2 * len(real) // 3 if several else 0):
            pool = rng.choice(several)
            parts = [cut_out(*table, rng) for table in rng.sample(pool, min(rng.choice([2, 2, 3, 4]), len(pool)))]
            if all(len(part.sheet) for part in parts):
                whole = pasted(parts, rng)
                yield replace(whole, labels=self._labels(whole.sheet))
