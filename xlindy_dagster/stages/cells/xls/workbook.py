"""The record stream of an xls as sheets. xlrd reads its styles, and the whole of a file from before Excel 5."""

import io
from collections import ChainMap, defaultdict
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import xlrd

from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.problems import Problem
from xlindy_dagster.sheet import Sheet, Style
from xlindy_dagster.stages.cells.draft import SheetDraft
from xlindy_dagster.stages.cells.limits import Budget
from xlindy_dagster.stages.cells.refusals import ENCRYPTED, damaged
from xlindy_dagster.stages.cells.serial_dates import DAYS_1900_TO_1904
from xlindy_dagster.stages.cells.xls import early_versions
from xlindy_dagster.stages.cells.xls.formulas import decompile
from xlindy_dagster.stages.cells.xls.records import MACRO_SHEET, WORKSHEET, WorkbookRecords
from xlindy_dagster.stages.cells.xls.strings import shared_strings
from xlindy_dagster.stages.cells.xls.styles import xls_style
from xlindy_dagster.stages.cells.xls.worksheet import Globals, Worksheet

_SUPERSCRIPT = 1
_MACRO_SHEET = Problem("macro_sheet", "This is an Excel 4 macro sheet, whose cells are not read.", severity="info")


def read_stream(stream: bytes, budget: Budget) -> list[Sheet]:
    is_excel_5_or_later = stream.startswith(b"\x09\x08") and stream[5:6] in (b"\x05", b"\x06")
    if not is_excel_5_or_later:
        book = _open(stream)
        new_draft = _drafter(book, budget)
        return [early_versions.fill(new_draft(source.name), source).finish() for source in book.sheets()]
    records = WorkbookRecords(stream)
    if not any(entry.kind == WORKSHEET for entry in records.sheets):
        raise (
            UnreadableFileError("holds only charts or macros.") if records.sheets else damaged("it lists no worksheet")
        )
    book = _open(records.for_xlrd())
    new_draft = _drafter(book, budget)
    context = records.formula_context(book.biff_version >= 80, book.encoding)
    raised_fonts = frozenset(no for no, font in enumerate(book.font_list) if font.escapement == _SUPERSCRIPT)
    strings = shared_strings(records.strings(), raised_fonts)
    shared = Globals(book, records, context, len(strings.texts), raised_fonts)
    names: dict[int, dict[str, str]] = defaultdict(dict)
    for scope, name, tokens in records.definitions:
        if definition := decompile(tokens, context, 0, 0):
            names[scope][name.lower()] = definition
    sheets = []
    for number, (name, entry) in enumerate(zip(context.own.sheets, records.sheets, strict=True), 1):
        draft = new_draft(name)
        draft.strings, draft.is_hidden = strings, entry.is_hidden
        draft.workings.names = ChainMap(names[number], names[0])
        if entry.kind == WORKSHEET:
            Worksheet(draft, shared).read(entry)
        elif entry.kind == MACRO_SHEET:
            draft.problems.append(_MACRO_SHEET)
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
