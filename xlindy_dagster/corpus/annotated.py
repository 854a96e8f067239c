"""Labelled sheets, read from workbooks that carry the hidden sheets of Koci's annotation tool (section 3.2.2)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from xlindy_dagster.corpus.labelled import UNLABELLED, LabelledSheet
from xlindy_dagster.errors import UnreadableFileError, UsageError
from xlindy_dagster.geometry import Box
from xlindy_dagster.settings import Limits
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.cells import read_workbook

RANGES_SHEET = "Range_Annotations_Data"
STATUS_SHEET = "Annotation_Status_Data"
TABLE = "Table"
LABEL_NAMES = {
    Label.DATA: "Data",
    Label.HEADER: "Header",
    Label.DERIVED: "Derived",
    Label.GROUP_HEADER: "GroupHead",
    Label.TITLE: "MetaTitle",
    Label.NOTE: "Notes",
    Label.OTHER: "Other",
}
_LABELS = {name: label for label, name in LABEL_NAMES.items()}
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


@dataclass
class SheetAnnotations:
    tables: list[Box] = field(default_factory=list)
    labels: list[tuple[Box, Label]] = field(default_factory=list)
    no_table_reason: str | None = None  # the heading of the status column that is ticked, such as "Form/Template"


def read_annotations(sheets: Sequence[Sheet]) -> dict[str, SheetAnnotations]:
    """The annotations among a workbook's sheets, by the name of the sheet that they describe."""
    by_name = {sheet.name: sheet for sheet in sheets}
    found: dict[str, SheetAnnotations] = defaultdict(SheetAnnotations)
    for row_no, record in _records(by_name.get(RANGES_SHEET)):
        try:
            name, label, box = record["Sheet.Name"], record["Annotation.Label"], Box.from_a1(record["Annotation.Range"])
            if name not in by_name:
                raise ValueError(f"there is no sheet {name!r}")
            if label == TABLE:
                found[name].tables.append(box)
            elif label in _LABELS:
                found[name].labels.append((box, _LABELS[label]))
            else:
                raise ValueError(f"{label!r} is none of {', '.join([TABLE, *_LABELS])}")
        except (KeyError, ValueError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise UnreadableFileError(f"has a faulty annotation in row {row_no} of {RANGES_SHEET}: {cause}.") from error
    for row_no, record in _records(by_name.get(STATUS_SHEET)):
        name = record.pop("Name", "")
        ticked = [key for key, value in record.items() if value.lower() == "true" and key != "Completed"]
        is_workbook_row = row_no == 2 and name == "Workbook"
        if ticked and name in by_name and not is_workbook_row and name not in found:
            found[name].no_table_reason = next((key for key in ticked if key != "NotApplicable"), "Other")
    return dict(found)


def _records(sheet: Sheet | None) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row below the first, by the headings in the first."""
    if sheet is None:
        return
    rows: dict[int, dict[int, str]] = defaultdict(dict)
    for index, (row_no, col_no) in enumerate(zip(sheet.rows.tolist(), sheet.cols.tolist(), strict=True)):
        rows[row_no][col_no] = sheet.text_at(index)
    headings = rows.pop(1, {})
    for row_no, texts in rows.items():
        yield row_no, {headings[col_no]: text for col_no, text in texts.items() if col_no in headings}


def read_annotated_folder(folder: Path) -> Iterator[LabelledSheet]:
    """The annotated sheets of the workbooks in a folder, or in its `files/`. Each workbook is a group."""
    files = folder / "files" if (folder / "files").is_dir() else folder
    for path in sorted(files.iterdir()):
        if path.suffix.lower() not in _WORKBOOK_SUFFIXES or path.name.startswith((".", "~$")):
            continue
        try:
            sheets = read_workbook(path.read_bytes(), Limits()).sheets
            annotations = read_annotations(sheets)
        except UnreadableFileError as error:
            raise UsageError(f"{path} {error}") from error
        except OSError as error:
            raise UsageError(f"{path} cannot be read: {error.strerror}.") from error
        for sheet in sheets:
            if found := annotations.get(sheet.name):
                roles = np.full(len(sheet), UNLABELLED, np.int8)
                for box, label in found.labels:
                    roles[sheet.cells_in(box)] = label
                dataset = folder.resolve().name
                yield LabelledSheet(
                    dataset, path.name, sheet.name, path.name, sheet, found.tables, roles if found.labels else None
                )
