"""The records of an Excel 5 to 2003 workbook: its sheets, names, links, formulas and tables."""

import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Final, TypeAlias

from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import TableObject
from xlindy_dagster.stages.cells.binary_fields import Fields
from xlindy_dagster.stages.cells.refusals import ENCRYPTED, TRUNCATED, damaged
from xlindy_dagster.stages.cells.xls.formulas import FormulaContext, LinkedBook, decompile

WORKSHEET, MACRO_SHEET = 0, 1
IS_NO_NUMBER = b"\xff\xff"  # ends the result of a formula
EMPTY_TEXT = 3
Records: TypeAlias = Sequence[tuple[int, list[bytes]]]  # each with its continuations


class Record:
    """Plain integers, since an enum is slow to look up for each cell."""

    OLD_INTEGER: Final = 0x02
    OLD_NUMBER: Final = 0x03
    OLD_TEXT: Final = 0x04
    FORMULA: Final = 0x06
    END: Final = 0x0A
    LINKS: Final = 0x17
    NAME: Final = 0x18
    NOTE: Final = 0x1C
    LINKED_NAME: Final = 0x23
    PASSWORD: Final = 0x2F
    CONTINUATION: Final = 0x3C
    PANES: Final = 0x41
    OBJECT: Final = 0x5D
    COLUMNS: Final = 0x7D
    SHEET: Final = 0x85
    AUTOFILTER: Final = 0x9D
    PACKED_NUMBERS: Final = 0xBD
    BLANKS: Final = 0xBE
    RICH_TEXT: Final = 0xD6
    MERGES: Final = 0xE5
    STRINGS: Final = 0xFC
    SHARED_TEXT: Final = 0xFD
    LINKED_BOOK: Final = 0x1AE
    OBJECT_TEXT: Final = 0x1B6
    HYPERLINK: Final = 0x1B8
    BLANK: Final = 0x201
    NUMBER: Final = 0x203
    TEXT: Final = 0x204
    BOOLEAN_OR_ERROR: Final = 0x205
    FORMULA_TEXT: Final = 0x207
    ROW: Final = 0x208
    ARRAY_FORMULA: Final = 0x221
    WINDOW: Final = 0x23E
    PACKED_NUMBER: Final = 0x27E
    SHARED_FORMULA: Final = 0x4BC
    BEGINNING: Final = 0x809
    TABLE: Final = 0x872


# The date system, fonts, code page, palette, styles, named styles and number formats. xlrd gets no other record,
# since it gives up on a whole workbook over one odd one.
_FOR_XLRD = frozenset([0x22, 0x31, 0x42, 0x92, 0xE0, 0x231, 0x293, 0x41E])
_FORMULA_ALIASES = 0x206, 0x406
_BEGINNING = b"\x09\x08"
_CALCULATE_ON_LOAD = 0x02
_HEADER = struct.Struct("<HH")
_BUILT_IN_NAMES = [
    "Consolidate_Area",
    "Auto_Open",
    "Auto_Close",
    "Extract",
    "Database",
    "Criteria",
    "Print_Area",
    "Print_Titles",
    "Recorder",
    "Data_Form",
    "Auto_Activate",
    "Auto_Deactivate",
    "Sheet_Title",
    "_FilterDatabase",
]


@dataclass
class SheetRecords:
    offset: int
    is_hidden: bool
    kind: int
    name: bytes
    filter_range: Box | None = None


class WorkbookRecords:
    def __init__(self, stream: bytes) -> None:
        self._stream = stream
        self.definitions: list[tuple[int, str, bytes]] = []  # of names: the sheet from 1 or else 0, name, tokens
        self._globals = list(self.substream(0))
        if any(record == Record.PASSWORD for record, _ in self._globals):
            raise UnreadableFileError(ENCRYPTED)
        listed = (pieces[0] for record, pieces in self._globals if record == Record.SHEET)
        self.sheets = [
            SheetRecords(int.from_bytes(content[:4], "little"), bool(content[4] & 3), content[5], content[6:])
            for content in listed
        ]
        if stream[6] == 0x10:  # a worksheet with no workbook around it
            self.sheets = [SheetRecords(0, False, WORKSHEET, b"")]
        with_cells = (sheet for sheet in self.sheets if sheet.kind == WORKSHEET)
        if not all(
            stream.startswith(_BEGINNING, sheet.offset) and (sheet.offset or not sheet.name) for sheet in with_cells
        ):
            self._find_sheets()

    def _find_sheets(self) -> None:
        """Some writers miscount where each begins. They lie in the order in which they are listed."""
        starts, at, depth = [], 0, 0
        while at + _HEADER.size <= len(self._stream):
            record, size = _HEADER.unpack_from(self._stream, at)
            if record == Record.BEGINNING and at and not depth:
                starts.append(at)
            depth += (record == Record.BEGINNING) - (record == Record.END)
            at += _HEADER.size + size
        if len(starts) != len(self.sheets):
            raise UnreadableFileError(TRUNCATED) if len(starts) < len(self.sheets) else damaged("a sheet is misplaced")
        for sheet, start in zip(self.sheets, starts, strict=True):
            sheet.offset = start

    def substream(self, at: int) -> Iterator[tuple[int, list[bytes]]]:
        """The records from a beginning to its end, without those of the charts nested in it."""
        stream, depth, last_header = self._stream, 0, len(self._stream) - _HEADER.size
        while at <= last_header:
            record, size = _HEADER.unpack_from(stream, at)
            at += _HEADER.size + size
            pieces = [stream[at - size : at]]
            while stream.startswith(b"\x3c\x00", at) and at <= last_header:
                _, size = _HEADER.unpack_from(stream, at)
                at += _HEADER.size + size
                pieces.append(stream[at - size : at])
            depth += (record == Record.BEGINNING) - (record == Record.END)
            if depth <= 0:
                return
            if depth == 1:
                yield Record.FORMULA if record in _FORMULA_ALIASES else record, pieces
        raise UnreadableFileError(TRUNCATED)

    def for_xlrd(self) -> bytes:
        """A workbook with these styles and no sheet."""
        beginning = self._globals[0][1][0]
        kept = [(record, pieces[0]) for record, pieces in self._globals if record in _FOR_XLRD]
        records = [(Record.BEGINNING, beginning[:2] + b"\x05\x00" + beginning[4:]), *kept, (Record.END, b"")]
        return b"".join(_HEADER.pack(record, len(content)) + content for record, content in records)

    def strings(self) -> list[bytes]:
        return next((pieces for record, pieces in self._globals if record == Record.STRINGS), [])

    @cached_property
    def was_never_calculated(self) -> bool:
        """Libraries that cannot calculate store empty text for every formula (xlwt), or 0 and a request (POI)."""
        records = (each for sheet in self.sheets if sheet.kind == WORKSHEET for each in self.substream(sheet.offset))
        return all(_is_placeholder(pieces[0]) for record, pieces in records if record == Record.FORMULA)

    def formula_context(self, is_biff8: bool, encoding: str) -> FormulaContext:
        context = FormulaContext(is_biff8, encoding)
        text_encoding = None if is_biff8 else encoding
        for sheet in self.sheets:
            name = Fields(sheet.name, text_encoding)
            context.own.sheets.append(name.text(name.integer(1)) if name else "Sheet1")
        # Names and links go by position, so none can be trusted after one that is unreadable.
        with suppress(struct.error, IndexError):
            for record, pieces in self._globals:
                self._learn(record, Fields(b"".join(pieces), text_encoding), context)
        return context

    def _learn(self, record: int, fields: Fields, context: FormulaContext) -> None:
        if record == Record.NAME:
            flags, length, size, scope = fields.unpack("<HxBH2xH4x")
            name = fields.text(length)
            if flags & 0x20 and ord(name[0]) < len(_BUILT_IN_NAMES):
                name = _BUILT_IN_NAMES[ord(name[0])]
            context.own.names.append(name)
            context.name_scopes.append(scope)
            tokens = fields.rest()
            self.definitions.append((scope, name, struct.pack("<H", size) + tokens))
            if name == "_FilterDatabase" and context.is_biff8 and scope and tokens.startswith(b"\x3b"):
                self.sheets[scope - 1].filter_range = _box(*struct.unpack_from("<3x4H", tokens))
        elif record == Record.LINKED_BOOK:
            context.books.append(_linked_book(fields, context.own))
        elif record == Record.LINKED_NAME and context.is_biff8 and context.books[-1] is not context.own:
            context.books[-1].names.append(fields.text(*fields.unpack("<6xB")))
        elif record == Record.LINKS and context.is_biff8:
            context.links += [fields.unpack("<Hhh") for _ in range(fields.integer(2))]


def _is_placeholder(formula: bytes) -> bool:
    result = formula[6:14]
    if result.endswith(IS_NO_NUMBER):
        return result[0] == EMPTY_TEXT
    return not any(result) and bool(formula[14] & _CALCULATE_ON_LOAD)


def _box(top: int, bottom: int, left: int, right: int) -> Box:
    return Box(top + 1, (left & 0xFF) + 1, bottom + 1, (right & 0xFF) + 1)


def _linked_book(fields: Fields, own: LinkedBook) -> LinkedBook:
    sheet_count, length = fields.unpack("<HH")
    if length in (0x0401, 0x3A01):
        return own if length == 0x0401 else LinkedBook()
    file = re.split(r"[\x00-\x1f/\\]", fields.text(length))[-1]
    return LinkedBook(file or "unknown", [fields.text(fields.integer(2)) for _ in range(sheet_count)])


def formulas(records: Records, context: FormulaContext) -> dict[tuple[int, int], str]:
    """By row and column from 0."""
    cells, groups = {}, {}
    place = (0, 0)
    for record, pieces in records:
        if record == Record.FORMULA:
            content = b"".join(pieces)
            place = _HEADER.unpack_from(content)
            cells[place] = content[20:]
        elif record in (Record.SHARED_FORMULA, Record.ARRAY_FORMULA):
            # It follows the formula of the cell to which the rest of its range points.
            is_shared = record == Record.SHARED_FORMULA
            groups[struct.pack("<HBHH", 5, 1, *place)] = b"".join(pieces)[8 if is_shared else 12 :], is_shared
    written = {}
    for place, content in cells.items():
        tokens, is_shared = groups.get(content[:7], (content, False))
        if formula := decompile(tokens, context, *place, is_shared):
            written[place] = formula
    return written


def table_objects(records: Records, sheet: SheetRecords) -> list[TableObject]:
    tables = []
    for record, pieces in records:
        if record == Record.TABLE and len(content := pieces[0]) >= 51:
            *edges, header_rows, total_rows = struct.unpack_from("<4H8xII", content, 27)
            tables.append(TableObject(_box(*edges), min(header_rows, 1), min(total_rows, 1)))
        elif record == Record.AUTOFILTER and sheet.filter_range:
            tables.append(TableObject(sheet.filter_range, is_autofilter=True))
    return tables
