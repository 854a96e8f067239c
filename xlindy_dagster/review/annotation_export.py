"""A coloured copy of a workbook, with the annotation tool's two hidden sheets (thesis section 3.2.2).

It is built from the stored cells, so it works for every format and the original is never opened.
"""

import io
import math
import re
import zipfile
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.worksheet.worksheet import Worksheet

from xlindy_dagster.corpus.annotated import LABEL_NAMES, RANGES_SHEET, STATUS_SHEET, TABLE
from xlindy_dagster.corrections.markup import UNMARKED, in_boxes, label_marks
from xlindy_dagster.corrections.model import NoTableReason
from xlindy_dagster.errors import UsageError
from xlindy_dagster.geometry import Box, column_letters
from xlindy_dagster.review import workbook_lookup
from xlindy_dagster.settings import Settings
from xlindy_dagster.sheet import Kind, Sheet, Style
from xlindy_dagster.util.arrays import Ints
from xlindy_dagster.util.files import replacing
from xlindy_dagster.warehouse.connection import reading
from xlindy_dagster.warehouse.correction_rows import final_result
from xlindy_dagster.warehouse.stored import load_sheet

REASON_HEADINGS: dict[NoTableReason, str] = {
    "form_template": "Form/Template",
    "report_balance": "Report/Balance",
    "chart_diagram": "Chart/Graph",
    "list": "List",
    "no_header": "No-Header",
    "other": "Other",
}
_RANGE_HEADINGS = (
    "Sheet.Name Sheet.Index Annotation.Label Annotation.Name Annotation.Range Annotation.Parent "
    "TotalCells EmptyCells ConstantCells FormulaCells HasMergedCells Rows Columns"
)
_FILLS = ("CFEEDB", "C5DBFB", "FBDDB0", "E0D2F7", "F9CFE3", "F7F0B5", "E0E3E7")  # by `Label`, as in the page
_TABLE_SIDE = Side("medium", "1D4ED8")
_FALLBACK_FORMATS = {Kind.DATE: "yyyy-mm-dd", Kind.TIME: "hh:mm:ss", Kind.DURATION: "[h]:mm:ss"}
_LARGEST = Box(1, 1, 1_048_576, 16_384)
_MARK = "xlindy annotated copy of "


@dataclass(eq=False)
class _Result:
    sheet: Sheet
    labels: Ints
    boxes: list[Box]
    no_table_reason: NoTableReason | None


def export_annotations(settings: Settings, name: str, output: Path | None) -> Path:
    with reading(settings.db, settings.wait) as con:
        workbook = workbook_lookup.require(con, name)
        output = output or Path(f"{PurePath(workbook.path).stem}.annotated.xlsx")
        query = "SELECT 1 FROM _workbooks WHERE location = ?"
        is_ingested = bool(con.execute(query, [str(output.resolve())]).fetchall())
        if is_ingested or (output.exists() and original_of(output) is None):
            raise UsageError(f"{output} is there already, and is not written over. Choose another --output.")
        query = "SELECT sheet_id, no_table_reason FROM sheets WHERE workbook_id = ? ORDER BY sheet_no"
        results = [
            _Result(load_sheet(con, sheet_id), *final_result(con, sheet_id), reason)
            for sheet_id, reason in con.execute(query, [workbook.workbook_id]).fetchall()
        ]
    if output.suffix.lower() != ".xlsx":
        raise UsageError(f"The copy is an xlsx file, so {output} must end in .xlsx.")
    results = [result for result in results if result.sheet.name not in (RANGES_SHEET, STATUS_SHEET)]
    try:
        with replacing(output) as unfinished:
            unfinished.write_bytes(_annotated_copy(results, workbook.path))
    except OSError as error:
        raise UsageError(f"{output} cannot be written: {error.strerror}.") from error
    return output


def original_of(file: Path) -> str | None:
    """The `path` of the workbook that this file is a copy of, if `export_annotations` wrote it."""
    try:
        workbook = openpyxl.load_workbook(io.BytesIO(file.read_bytes()), read_only=True)
    except (KeyError, OSError, SyntaxError, TypeError, ValueError, zipfile.BadZipFile):
        return None
    description = workbook.properties.description or ""
    return description.removeprefix(_MARK) if description.startswith(_MARK) else None


def titles_in_copy(names: Iterable[str]) -> dict[str, str]:
    """Other formats allow sheet names that xlsx does not."""
    titles: dict[str, str] = {}
    for no, name in enumerate((name for name in names if name not in (RANGES_SHEET, STATUS_SHEET)), 1):
        title = re.sub(r"[\\*?:/\[\]\x00-\x1f]", "_", name)[:31].strip("'") or "Sheet"
        titles[name] = f"{title[:24]} ({no})" if title.lower() in map(str.lower, titles.values()) else title
    return titles


def _annotated_copy(results: list[_Result], path: str) -> bytes:
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.worksheets[0])
    workbook.properties.description = _MARK + ILLEGAL_CHARACTERS_RE.sub("", path)
    titles = titles_in_copy(result.sheet.name for result in results)
    ranges: list[list[Any]] = [_RANGE_HEADINGS.split()]
    status: list[list[Any]] = [["Name", "Completed", "NotApplicable", *REASON_HEADINGS.values()], ["Workbook", "true"]]
    for index, result in enumerate(results, 1):
        title, reason = titles[result.sheet.name], result.no_table_reason
        _draw(workbook.create_sheet(title), result)
        ranges += _range_rows(result, title, index)
        ticks = [bool(result.boxes), reason is not None, *(reason == known for known in REASON_HEADINGS)]
        status.append([title, *(str(tick).lower() for tick in ticks)])
    if not results:
        workbook.create_sheet("Sheet")
    for title, rows in (RANGES_SHEET, ranges), (STATUS_SHEET, status):
        hidden = workbook.create_sheet(title)
        hidden.sheet_state, hidden.protection.sheet = "hidden", True
        for row_no, row in enumerate(rows, 1):
            for col_no, value in enumerate(row, 1):
                _put(hidden, row_no, col_no, str(value))
    content = io.BytesIO()
    workbook.save(content)
    return content.getvalue()


def _range_rows(result: _Result, title: str, index: int) -> Iterator[list[Any]]:
    sheet = result.sheet

    def row(label: str, box: Box, parent: str) -> list[Any]:
        name = re.sub(r"\W", "_", f"{title}_annotation_{label}_{box.a1}").upper()
        absolute = re.sub(r"([A-Z]+)([0-9]+)", r"$\1$\2", box.a1)
        cells = sheet.cells_in(box)
        formulas = int((sheet.formula_ids[cells] >= 0).sum())
        has_merge = bool(
            (sheet.far_corners[0][cells] + sheet.far_corners[1][cells] > (sheet.rows[cells] + sheet.cols[cells])).any()
        )
        counts = box.area, box.area - len(cells), len(cells) - formulas, formulas
        return [title, index, label, name, absolute, parent, *counts, str(has_merge).lower(), box.height, box.width]

    for box in result.boxes:
        yield (table := row(TABLE, box, title))
        for mark in label_marks(sheet, result.labels, sheet.cells_in(box)):
            yield row(LABEL_NAMES[mark.label], mark.range, table[3])
    if result.no_table_reason is None:
        for mark in label_marks(sheet, np.where(in_boxes(sheet, result.boxes), UNMARKED, result.labels)):
            yield row(LABEL_NAMES[mark.label], mark.range, title)


def _put(target: Worksheet, row_no: int, col_no: int, value: str | float | bool | None) -> Any:
    cell = target.cell(row_no, col_no)
    cell.value = ILLEGAL_CHARACTERS_RE.sub("\N{REPLACEMENT CHARACTER}", value) if isinstance(value, str) else value
    if isinstance(value, str):
        cell.data_type = "s"  # or text that starts with = would become a formula
    return cell


def _value(sheet: Sheet, cell: int) -> str | float | bool | None:
    number = float(sheet.numbers[cell])
    if sheet.kinds[cell] == Kind.UNCALCULATED:
        return sheet.formulas[int(sheet.formula_ids[cell])] if sheet.formula_ids[cell] >= 0 else "="
    if not math.isfinite(number) or (sheet.text_ids[cell] >= 0 and abs(number) >= 1e15):
        return sheet.text_at(cell)
    return bool(number) if sheet.kinds[cell] == Kind.BOOLEAN else number


def _draw(target: Worksheet, result: _Result) -> None:
    sheet = result.sheet
    if sheet.rows.max(initial=0) > _LARGEST.last_row or sheet.cols.max(initial=0) > _LARGEST.last_col:
        raise UsageError(f"Sheet {sheet.name!r} has more rows or columns than an xlsx file can hold.")
    target.sheet_view.rightToLeft = sheet.is_right_to_left
    for col_no, width in sheet.col_widths.items():
        target.column_dimensions[column_letters(col_no)].width = width
    for row_no, height in sheet.row_heights.items():
        target.row_dimensions[row_no].height = height
    for merge in sheet.merges:
        target.merged_cells.add(merge.a1)
    looks: dict[tuple[int, ...], Any] = {}
    fields = np.column_stack([sheet.rows, sheet.cols, sheet.style_ids, sheet.kinds, result.labels]).tolist()
    for index, (row_no, col_no, style_id, kind, label) in enumerate(fields):
        cell = _put(target, row_no, col_no, _value(sheet, index))
        # Sharing a finished style is ten times quicker than having openpyxl look each part of it up.
        if (style_id, kind, label) in looks:
            cell._style = copy(looks[style_id, kind, label])
        else:
            _dress(cell, sheet.styles[style_id], Kind(kind), _FILLS[label])
            looks[style_id, kind, label] = copy(cell._style)
    for box in result.boxes:
        _outline(target, box)


def _dress(cell: Any, style: Style, kind: Kind, fill: str) -> None:
    number_format = ILLEGAL_CHARACTERS_RE.sub("", style.number_format)
    cell.number_format = _FALLBACK_FORMATS.get(kind, "General") if number_format == "General" else number_format
    cell.font = Font("Calibri", sz=style.font_size, b=style.is_bold, i=style.is_italic)
    cell.fill = PatternFill("solid", fgColor=fill)
    horizontal: Any = style.horizontal if style.horizontal in ("left", "center", "right", "centerContinuous") else None
    cell.alignment = Alignment(horizontal, wrap_text=style.is_wrapped, indent=min(style.indent, 250))


def _outline(target: Worksheet, box: Box) -> None:
    rows, cols = range(box.first_row, box.last_row + 1), range(box.first_col, box.last_col + 1)
    rim = {(row, col) for row in rows for col in (cols[0], cols[-1])}
    for row, col in sorted(rim | {(row, col) for row in (rows[0], rows[-1]) for col in cols}):
        edges = col == cols[0], col == cols[-1], row == rows[0], row == rows[-1]
        left, right, top, bottom = (_TABLE_SIDE if is_edge else Side() for is_edge in edges)
        target.cell(row, col).border = Border(left, right, top, bottom)
