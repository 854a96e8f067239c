"""Labelled sheets, read from folders in the corpus format: `files/` and `labels.jsonl`."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from xlindy_dagster.errors import UnreadableFileError, UsageError
from xlindy_dagster.geometry import Box
from xlindy_dagster.settings import Limits
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.cells import read_workbook
from xlindy_dagster.util.arrays import Ints

FOLDS = 5
UNLABELLED = -1


@dataclass(eq=False)
class LabelledSheet:
    dataset: str
    file: str
    sheet_name: str | None  # None for delimited text
    group: str  # near-copies share one
    sheet: Sheet
    tables: list[Box] | None = None
    roles: Ints | None = None  # a `Label` a cell, or UNLABELLED
    family: str | None = None
    record: Mapping[str, Any] = field(default_factory=dict)  # its whole line of labels.jsonl

    @property
    def fold(self) -> int:
        return fold_of(self.group)


def fold_of(group: str) -> int:
    """From the group alone, so that a workbook in two datasets is in one fold."""
    return int.from_bytes(hashlib.sha256(group.encode()).digest()[:4]) % FOLDS


def labelled_folders(path: Path) -> list[Path]:
    """The folder itself if it is labelled, or else its labelled sub-folders."""
    if (path / "labels.jsonl").is_file():
        return [path]
    return sorted(labels.parent for labels in path.glob("*/labels.jsonl"))


def read_labelled_folder(folder: Path) -> Iterator[LabelledSheet]:
    labels = folder / "labels.jsonl"
    if not labels.is_file():
        raise UsageError(f"{folder} has no labels.jsonl.")
    file, sheets = None, []
    for line_no, line in enumerate(labels.read_text(encoding="utf-8").split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            if record["file"] != file:
                file = record["file"]
                sheets = read_workbook((folder / "files" / file).read_bytes(), Limits()).sheets
            labelled = labelled_sheet(folder.resolve().name, record, sheets)
        except UnreadableFileError as error:
            raise UsageError(f"{labels}, line {line_no}: {file} {error}") from error
        except (KeyError, OSError, ValueError) as error:
            raise UsageError(f"{labels}, line {line_no} cannot be used: {error!r}") from error
        yield labelled


def labelled_sheet(dataset: str, record: Mapping[str, Any], sheets: Sequence[Sheet]) -> LabelledSheet:
    """The sheet of a workbook that a line of labels describes."""
    sheet = next((sheet for sheet in sheets if record["sheet"] in (None, sheet.name)), None)
    if sheet is None:
        raise UnreadableFileError(f"has no sheet {record['sheet']!r}.")
    roles = None
    if "roles" in record:
        roles = np.full(len(sheet), UNLABELLED, np.int8)
        for role, ranges in record["roles"].items():
            for reference in ranges:
                roles[sheet.cells_in(Box.from_a1(reference))] = Label[role.upper()]
    tables = [Box.from_a1(reference) for reference in record["tables"]] if "tables" in record else None
    group = record.get("group") or record["file"]
    return LabelledSheet(
        dataset, record["file"], record["sheet"], group, sheet, tables, roles, record.get("family"), record
    )
