"""What the boxes of one approved sheet do for the others of its family, out of fold.

`python benchmarks/suggestions.py`, once `make accuracy` has filled build/folds.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from xlindy_dagster.corpus.folders import expand_folders, read_folder
from xlindy_dagster.corpus.labelled import FOLDS, LabelledSheet
from xlindy_dagster.corrections.precedents import suggested_boxes, to_precedent
from xlindy_dagster.geometry import Box
from xlindy_dagster.models.model import Model
from xlindy_dagster.pipeline import Pipeline, SheetAnalysis
from xlindy_dagster.settings import Settings
from xlindy_dagster.stage_results import DetectedTable
from xlindy_dagster.warehouse.suggestions import RULES

ROOT = Path(__file__).parent.parent


def labelled_families(corpus: Path) -> list[list[LabelledSheet]]:
    """Those with several sheets that have tables, all held out by one fold."""
    families = defaultdict(list)
    for folder in expand_folders([corpus]):
        for labelled in read_folder(folder):
            if labelled.family and labelled.tables:
                families[labelled.dataset, labelled.family].append(labelled)
    return [found for found in families.values() if len(found) > 1 and len({one.fold for one in found}) == 1]


def is_exact(labelled: LabelledSheet, analysis: SheetAnalysis) -> bool:
    def cells(boxes: Iterable[Box]) -> set[tuple[int, ...]]:
        return {tuple(labelled.sheet.cells_in(box)) for box in boxes}

    return cells(table.box for table in analysis.extraction.tables) == cells(labelled.tables or ())


def lowest_confidence(analysis: SheetAnalysis) -> float:
    return min((table.confidence for table in analysis.extraction.tables), default=0)


def measure(family: Sequence[LabelledSheet], pipeline: Pipeline) -> Counter[str]:
    first, *others = family
    approved = [DetectedTable(box, 1.0) for box in first.tables or ()]
    precedent = to_precedent(first.sheet, pipeline.analyse(first.sheet).predicted.labels, approved)
    counts: Counter[str] = Counter()
    for labelled in others:
        alone = helped = pipeline.analyse(labelled.sheet)
        if lowest_confidence(alone) < RULES["sure"] or len(alone.extraction.tables) < len(approved):
            offered = suggested_boxes(labelled.sheet, [precedent])
            helped = pipeline.analyse(labelled.sheet, alone.predicted, suggested=offered)
        before, after = is_exact(labelled, alone), is_exact(labelled, helped)
        outcomes = {
            "sheets": True,
            "exact alone": before,
            "exact with suggestions": after,
            "run again": helped is not alone,
            "mended": after > before,
            "spoilt": after < before,
            "still wrong, with a confidence under 0.5": not after and lowest_confidence(helped) < 0.5,
        }
        counts.update({name: int(holds) for name, holds in outcomes.items()})
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=ROOT.parent / "shared" / "corpus")
    parser.add_argument("--fold-models", type=Path, default=ROOT / "build" / "folds")
    options = parser.parse_args()
    pipelines = [Pipeline(Settings(), Model.load(options.fold_models / str(fold))) for fold in range(FOLDS)]
    counts: Counter[str] = Counter()
    for family in labelled_families(options.corpus):
        counts.update(measure(family, pipelines[family[0].fold]))
    for name, count in counts.items():
        print(f"{count:5}  {name}")


if __name__ == "__main__":
    main()
