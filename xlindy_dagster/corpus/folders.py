"""Labelled sheets from folders of either format."""

from collections.abc import Iterable
from pathlib import Path

from xlindy_dagster.corpus.annotated import read_annotated_folder
from xlindy_dagster.corpus.labelled import LabelledSheet, labelled_folders, read_labelled_folder
from xlindy_dagster.errors import UsageError


def expand_folders(paths: Iterable[Path]) -> list[Path]:
    """Each folder once. One that holds labelled folders stands for those."""
    return list(dict.fromkeys(folder.resolve() for path in paths for folder in labelled_folders(path) or [path]))


def read_folder(folder: Path) -> list[LabelledSheet]:
    read = read_labelled_folder if (folder / "labels.jsonl").is_file() else read_annotated_folder
    sheets = list(read(folder))
    if not sheets:
        raise UsageError(
            f"{folder} holds no labelled sheet. It needs labels.jsonl and files/, or workbooks with annotation sheets."
        )
    return sheets
