"""The record stream of an xls as sheets: values, styles and layout from xlrd, the rest from `records`."""

import io
import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import xlrd

from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.geometry import Box
from xlindy_dagster.problems import Problem
from xlindy_dagster.sheet import Kind, Sheet, Style
from xlindy_dagster.stages.cells.draft import NAN, SheetDraft, superscript_tail
from xlindy_dagster.stages.cells.limits import Budget
from xlindy_dagster.stages.cells.refusals import ENCRYPTED, damaged
from xlindy_dagster.stages.cells.serial_dates import DAYS_1900_TO_1904
from xlindy_dagster.stages.cells.values import valid_unicode
from xlindy_dagster.stages.cells.xls import records as xls_records
from xlindy_dagster.stages.cells.xls.styles import HORIZONTAL, xls_style

_BIFF5_OR_LATER = b"\x09\x08"
_SUPERSCRIPT = 1
_NUMERIC_FUNCTION = r"(?:SUM|SUMIF|SUMPRODUCT|SUBTOTAL|PRODUCT|AVERAGE|MEDIAN|MIN|MAX|COUNT|COUNTA|COUNTIF|ROUND|ABS)"
_CANNOT_BE_TEXT = re.compile(rf"=(?:{_NUMERIC_FUNCTION}\(.*|[\w$.:(][\w$.:()]*(?:[-+*/^][\w$.:()]+)+)")


def read_stream(stream: bytes, budget: Budget) -> list[Sheet]:
    if not stream.startswith(_BIFF5_OR_LATER):
        book = _open(stream)
        new_draft = _drafter(book, budget)
        return [_fill(new_draft(source.name), source, {}).finish() for source in book.sheets()]
    records = xls_records.WorkbookRecords(stream)
    book = _open(bytes(records.for_xlrd))
    if not book.nsheets:
        raise (
            damaged("it lists no worksheet")
            if not records.sheets
            else UnreadableFileError("holds only charts or macros.")
        )
    new_draft = _drafter(book, budget)
    context = records.formula_context(book.biff_version >= 80, book.encoding)
    sheets, loaded = [], 0
    for name, entry in zip(context.own.sheets, records.sheets, strict=True):
        draft = new_draft(name)
        if entry.kind == xls_records.WORKSHEET:
            _fill(draft, book.sheet_by_index(loaded), xls_records.formulas(entry, context))
            draft.table_objects = xls_records.table_objects(entry)
            book.unload_sheet(loaded)
            loaded += 1
        elif entry.kind == xls_records.MACRO_SHEET:
            draft.problems.append(Problem("macro_sheet", "This is an Excel 4 macro sheet, whose cells are not read."))
        draft.is_hidden = entry.is_hidden
        sheets.append(draft.finish())
    return sheets


def _open(stream: bytes) -> Any:
    options = {"formatting_info": True, "ragged_rows": True, "on_demand": True}
    try:
        return xlrd.book.open_workbook_xls(file_contents=stream, logfile=io.StringIO(), **options)
    except xlrd.XLRDError as error:
        raise (UnreadableFileError(ENCRYPTED) if "encrypted" in str(error) else damaged(error)) from error


def _drafter(book: Any, budget: Budget) -> Callable[[str], SheetDraft]:
    style_of: Callable[[int], Style] = cache(partial(xls_style, book))
    return partial(SheetDraft, budget=budget, style_of=style_of, date_offset=DAYS_1900_TO_1904 * book.datemode)


def _fill(draft: SheetDraft, source: Any, formulas: Mapping[tuple[int, int], str]) -> SheetDraft:
    alignments = (xf.alignment.hor_align for xf in source.book.xf_list)
    centred = {index for index, alignment in enumerate(alignments) if alignment == HORIZONTAL.index("centerContinuous")}
    for row in range(source.nrows):
        for col, (cell_type, value) in enumerate(zip(source.row_types(row), source.row_values(row), strict=True)):
            if cell_type == xlrd.XL_CELL_BLANK:
                if centred and source.cell_xf_index(row, col) in centred:
                    draft.add_centred_blank(row + 1, col + 1)
            elif cell_type != xlrd.XL_CELL_EMPTY:
                _add_cell(draft, source, row, col, cell_type, value, formulas.get((row, col)))
    _describe_layout(draft, source)
    return draft


def _add_cell(
    draft: SheetDraft, source: Any, row: int, col: int, cell_type: int, value: Any, formula: str | None
) -> None:
    kind, number, text_id = Kind.NUMBER, NAN, -1
    if cell_type == xlrd.XL_CELL_TEXT:
        # Libraries that cannot calculate, xlwt among them, store an empty string as the result of every formula.
        if not value and formula and _CANNOT_BE_TEXT.fullmatch(formula):
            kind = Kind.UNCALCULATED
        else:
            kind, text_id = Kind.TEXT, draft.strings.add(valid_unicode(value), _tail(source, row, col, value))
    elif cell_type == xlrd.XL_CELL_ERROR:
        kind, text_id = Kind.ERROR, draft.strings.add(xlrd.error_text_from_code.get(value, "#N/A"))
    elif value - value != 0:  # infinite, or not a number
        kind, text_id = Kind.ERROR, draft.strings.add("#NUM!")
    elif cell_type == xlrd.XL_CELL_BOOLEAN:
        kind, number = Kind.BOOLEAN, bool(value)
    else:
        number = value
    formula_id = draft.add_formula(formula) if formula else -1
    draft.add(row + 1, col + 1, kind, number, text_id, source.cell_xf_index(row, col), formula_id)


def _tail(source: Any, row: int, col: int, text: str) -> int:
    changes = source.rich_text_runlist_map.get((row, col))
    if not changes:
        return 0
    fonts = source.book.font_list
    starts = [0, *(start for start, _ in changes)]
    raised = [False, *(font < len(fonts) and fonts[font].escapement == _SUPERSCRIPT for _, font in changes)]
    pieces = [text[start:stop] for start, stop in zip(starts, [*starts[1:], len(text)], strict=True)]
    return superscript_tail(list(zip(pieces, raised, strict=True)))


def _describe_layout(draft: SheetDraft, source: Any) -> None:
    draft.merges = [Box(top + 1, left + 1, bottom, right) for top, bottom, left, right in source.merged_cells]
    for row, line in source.rowinfo_map.items():
        draft.describe_rows([row + 1], line.height / 20 or None, bool(line.hidden), line.outline_level)
    for col, line in source.colinfo_map.items():
        draft.describe_columns(range(col + 1, col + 2), line.width / 256, bool(line.hidden))
    if source.panes_are_frozen:
        draft.frozen_rows, draft.frozen_cols = source.horz_split_pos, source.vert_split_pos
    draft.is_right_to_left = bool(source.columns_from_right_to_left)
