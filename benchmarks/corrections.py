"""How well a family correction carries from one sheet to the others of its family.

    python benchmarks/corrections.py CORPUS/fuste

The first sheet of each labelled family is corrected to its labelled boxes and roles, as a user would in the review
page. The correction is then applied to the family's other sheets, and to every sheet of the other families.
"""

import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from xlindy_dagster.corpus.labelled import UNLABELLED, LabelledSheet, read_labelled_folder
from xlindy_dagster.corrections import load_corrections
from xlindy_dagster.corrections.corrector import corrector_for
from xlindy_dagster.corrections.markup import differences
from xlindy_dagster.corrections.model import Markup, TableMark
from xlindy_dagster.corrections.saving import SheetDesk
from xlindy_dagster.errors import XlindyError
from xlindy_dagster.pipeline import Pipeline, SheetAnalysis, SheetEdits
from xlindy_dagster.settings import load_settings


def as_labelled(labelled: LabelledSheet, analysis: SheetAnalysis) -> Markup:
    predicted = analysis.predicted.labels
    roles = predicted if labelled.roles is None else np.where(labelled.roles == UNLABELLED, predicted, labelled.roles)
    tables = tuple(map(TableMark, labelled.tables or ()))
    return Markup(labels=differences(labelled.sheet, roles, predicted), tables=tables)


def outcome(labelled: LabelledSheet, edits: SheetEdits | None) -> str:
    if edits is None:
        return "not recognised"
    if not edits.applied:
        return "not applied, with a problem"
    sheet = labelled.sheet
    found = {tuple(sheet.cells_in(table.box)) for table in edits.tables or ()}
    is_right = found == {tuple(sheet.cells_in(box)) for box in labelled.tables or ()}
    return "applied, boxes as labelled" if is_right else "applied, other boxes"


def measure(folder: Path, scratch: Path) -> Counter[str]:
    pipeline = Pipeline(load_settings(corrections=scratch))
    analyses = {labelled: pipeline.analyse(labelled.sheet) for labelled in read_labelled_folder(folder)}
    families = defaultdict(list)
    for labelled in analyses:
        families[labelled.family].append(labelled)
    counts: Counter[str] = Counter()
    for first, *siblings in families.values():
        desk = SheetDesk(pipeline, "corpus", first.file, analyses[first])
        try:
            desk.save(as_labelled(first, analyses[first]), "family")
        except XlindyError:
            counts["corrections: refused for the family"] += 1
            continue
        counts["corrections: saved"] += 1
        corrector = corrector_for(load_corrections(scratch), "corpus", "")
        assert corrector is not None
        for labelled in analyses.keys() - {first}:
            whose = "own family" if labelled in siblings else "other families"
            counts[f"{whose}: {outcome(labelled, corrector(analyses[labelled]))}"] += 1
        desk.remove("family")
    return counts


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, count in sorted(measure(Path(sys.argv[1]), Path(scratch)).items()):
            print(f"{count:6,}  {name}")
