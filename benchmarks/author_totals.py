"""Ingests one form of `author-totals` out of fold, for the corpus's scorer.

Some of its sheets are model-labelled training sheets, so each workbook gets the model that has not seen its group:
`python benchmarks/author_totals.py FORM_FOLDER WAREHOUSE`, once `make accuracy` has filled build/folds.
"""

import argparse
import json
from pathlib import Path

from xlindy_dagster.corpus.folders import expand_folders, read_folder
from xlindy_dagster.corpus.labelled import FOLDS, fold_of
from xlindy_dagster.corpus.supplement import read_supplement
from xlindy_dagster.corrections import Corrections
from xlindy_dagster.ingestion.committer import Committer
from xlindy_dagster.ingestion.jobs import Job, Stamp
from xlindy_dagster.ingestion.tasks import task_from_file
from xlindy_dagster.ingestion.tuning import tune_process
from xlindy_dagster.ingestion.work import Context, process
from xlindy_dagster.models.model import Model
from xlindy_dagster.settings import Settings
from xlindy_dagster.util.ids import workbook_id

ROOT = Path(__file__).parent.parent


def folds_by_stem(corpus: Path) -> dict[str, int]:
    """A workbook's own training sheets decide, then those of its group. They may have joined a near copy's."""
    lines = (corpus / "author-totals" / "totals.jsonl").read_text(encoding="utf-8").splitlines()
    groups = {line["file"]: line["group"] for line in map(json.loads, lines)}
    read = {folder: read_folder(folder) for folder in expand_folders([corpus])}
    supplement = read_supplement(read, [sheet for found in read.values() for sheet in found])
    of_files = {sheet.file: sheet.fold for sheet in supplement if sheet.file in groups}
    of_groups = {groups[file]: fold for file, fold in of_files.items()}
    return {Path(file).stem: of_files.get(file, of_groups.get(group, fold_of(group))) for file, group in groups.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("form", type=Path)
    parser.add_argument("warehouse", type=Path)
    parser.add_argument("--corpus", type=Path, default=ROOT.parent / "shared" / "corpus")
    parser.add_argument("--fold-models", type=Path, default=ROOT / "build" / "folds")
    options = parser.parse_args()
    tune_process()
    settings, folds = Settings(db=options.warehouse), folds_by_stem(options.corpus)
    corrections, committer = Corrections(settings.corrections_folder), Committer(settings)
    contexts = [Context(settings, Model.load(options.fold_models / str(fold)), corrections) for fold in range(FOLDS)]
    for path in sorted(options.form.iterdir()):
        stem = Path(path.stem).stem if path.suffix == ".csv" else path.stem  # a CSV's name ends in its sheet's number
        job = Job(workbook_id("form", path.name), "form", path.name, str(path.parent), str(path), Stamp.of(path.stat()))
        committer.add(process(contexts[folds[stem]], task_from_file(job, settings, "", False, {})))
    committer.finish(0)


if __name__ == "__main__":
    main()
