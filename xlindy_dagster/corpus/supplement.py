"""Model-labelled sheets from the corpus's folders that have no table labels. They are trained on, and never scored."""

import json
from collections.abc import Iterable, Sequence
from importlib.resources import files
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from xlindy_dagster.corpus.labelled import LabelledSheet, labelled_sheet
from xlindy_dagster.corpus.near_copies import grouped_with
from xlindy_dagster.errors import UnreadableFileError, UsageError
from xlindy_dagster.settings import Limits
from xlindy_dagster.stages.cells import read_workbook

MODEL_LABELLED = "model-labelled"


def read_supplement(folders: Iterable[Path], labelled: Sequence[LabelledSheet]) -> list[LabelledSheet]:
    """Those whose files lie in a folder beside one of these. Each is in the group of its `labelled` near copies."""
    roots = list(dict.fromkeys(folder.resolve().parent for folder in folders))
    lines = files(__package__).joinpath("model_labelled.jsonl").read_text(encoding="utf-8").splitlines()
    found = []
    for (folder, file), records in groupby(map(json.loads, lines), itemgetter("folder", "file")):
        for path in [path for root in roots if (path := root / folder / "files" / file).is_file()][:1]:
            try:
                sheets = read_workbook(path.read_bytes(), Limits()).sheets
                found += [labelled_sheet(MODEL_LABELLED, record, sheets) for record in records]
            except UnreadableFileError as error:
                raise UsageError(f"{path} {error}") from error
            except OSError as error:
                raise UsageError(f"{path} cannot be read: {error.strerror}.") from error
    scored = [sheet for sheet in labelled if sheet.tables is not None or sheet.roles is not None]
    return grouped_with(scored, found) if found else []
