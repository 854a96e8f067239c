"""What xlrd leaves out of an Excel 5 to 2003 workbook: formulas, filters, tables, and sheets that hold no cells."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum

from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import TableObject
from xlindy_dagster.stages.cells.binary_fields import Fields
from xlindy_dagster.stages.cells.refusals import ENCRYPTED, TRUNCATED
from xlindy_dagster.stages.cells.xls.formulas import FormulaContext, LinkedBook, decompile

WORKSHEET, MACRO_SHEET = 0, 1


class _Record(IntEnum):
    FORMULA = 0x06
    END = 0x0A
    LINKS = 0x17
    NAME = 0x18
    LINKED_NAME = 0x23
    PASSWORD = 0x2F
    CONTINUATION = 0x3C
    SHEET = 0x85
    AUTOFILTER = 0x9D
    LINKED_BOOK = 0x1AE
    ARRAY_FORMULA = 0x221
    SHARED_FORMULA = 0x4BC
    BEGINNING = 0x809
    TABLE = 0x872


_WANTED = frozenset(map(int, _Record))
# Names, links, notes, protection, the author, drawings, hyperlinks and conditional formats: xlrd gives up on a whole
# workbook over one odd record of these, and nothing that it makes of them is used.
_KEPT_FROM_XLRD = frozenset([0x17, 0x18, 0x1C, 0x23, 0x2F, 0x5C, 0x5D, 0xEC, 0x1AE, 0x1B0, 0x1B1, 0x1B6, 0x1B8, 0x800])
_UNASSIGNED_RECORD = b"\xfe\x7f"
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
    records: list[tuple[int, bytes]] = field(default_factory=list)
    filter_range: Box | None = None


class WorkbookRecords:
    def __init__(self, stream: bytes) -> None:
        self.for_xlrd = bytearray(stream)
        self._stream = stream
        self._globals = list(self._substream(0))
        if any(record == _Record.PASSWORD for record, _ in self._globals):
            raise UnreadableFileError(ENCRYPTED)
        self.sheets = [
            SheetRecords(int.from_bytes(content[:4], "little"), bool(content[4] & 3), content[5], content[6:])
            for record, content in self._globals
            if record == _Record.SHEET
        ]
        for sheet in self.sheets:
            if sheet.kind == WORKSHEET:
                sheet.records = list(self._substream(sheet.offset))

    def _substream(self, at: int) -> Iterator[tuple[int, bytes]]:
        """The wanted records from a beginning to its end, without those of the charts nested in it."""
        stream, depth, last_header = self._stream, 0, len(self._stream) - _HEADER.size
        while at <= last_header:
            record, size = _HEADER.unpack_from(stream, at)
            if record in _KEPT_FROM_XLRD:
                self.for_xlrd[at : at + 2] = _UNASSIGNED_RECORD
            at += _HEADER.size + size
            if record not in _WANTED:
                continue
            depth += (record == _Record.BEGINNING) - (record == _Record.END)
            if depth <= 0:
                return
            if depth == 1 and record != _Record.CONTINUATION:
                yield record, stream[at - size : at] + self._continuation(at)
        raise UnreadableFileError(TRUNCATED)

    def _continuation(self, at: int) -> bytes:
        pieces = []
        while self._stream.startswith(b"\x3c\x00", at):
            size = int.from_bytes(self._stream[at + 2 : at + 4], "little")
            at += _HEADER.size + size
            pieces.append(self._stream[at - size : at])
        return b"".join(pieces)

    def formula_context(self, is_biff8: bool, encoding: str) -> FormulaContext:
        context = FormulaContext(is_biff8, encoding)
        text_encoding = None if is_biff8 else encoding
        for sheet in self.sheets:
            name = Fields(sheet.name, text_encoding)
            context.own.sheets.append(name.text(name.integer(1)))
        # Names and links go by position, so none can be trusted after one that is unreadable.
        with suppress(struct.error, IndexError):
            for record, content in self._globals:
                self._learn(record, Fields(content, text_encoding), context)
        return context

    def _learn(self, record: int, fields: Fields, context: FormulaContext) -> None:
        if record == _Record.NAME:
            flags, length, scope = fields.unpack("<HxB4xH4x")
            name = fields.text(length)
            if flags & 0x20 and ord(name[0]) < len(_BUILT_IN_NAMES):
                name = _BUILT_IN_NAMES[ord(name[0])]
            context.own.names.append(name)
            context.name_scopes.append(scope)
            if name == "_FilterDatabase" and context.is_biff8 and scope and fields and fields.integer(1) == 0x3B:
                self.sheets[scope - 1].filter_range = _box(*fields.unpack("<2x4H"))
        elif record == _Record.LINKED_BOOK:
            context.books.append(_linked_book(fields, context.own))
        elif record == _Record.LINKED_NAME and context.is_biff8 and context.books[-1] is not context.own:
            context.books[-1].names.append(fields.text(*fields.unpack("<6xB")))
        elif record == _Record.LINKS and context.is_biff8:
            context.links += [fields.unpack("<Hhh") for _ in range(fields.integer(2))]


def _box(top: int, bottom: int, left: int, right: int) -> Box:
    return Box(top + 1, (left & 0xFF) + 1, bottom + 1, (right & 0xFF) + 1)


def _linked_book(fields: Fields, own: LinkedBook) -> LinkedBook:
    sheet_count, length = fields.unpack("<HH")
    if length in (0x0401, 0x3A01):
        return own if length == 0x0401 else LinkedBook()
    file = re.split(r"[\x00-\x1f/\\]", fields.text(length))[-1]
    return LinkedBook(file or "unknown", [fields.text(fields.integer(2)) for _ in range(sheet_count)])


def formulas(sheet: SheetRecords, context: FormulaContext) -> dict[tuple[int, int], str]:
    """By row and column from 0."""
    cells, groups = {}, {}
    place = (0, 0)
    for record, content in sheet.records:
        if record == _Record.FORMULA:
            place = _HEADER.unpack_from(content)
            cells[place] = content[20:]
        elif record in (_Record.SHARED_FORMULA, _Record.ARRAY_FORMULA):
            # It follows the formula of the cell to which the rest of its range points.
            is_shared = record == _Record.SHARED_FORMULA
            groups[struct.pack("<HBHH", 5, 1, *place)] = content[8 if is_shared else 12 :], is_shared
    written = {}
    for place, content in cells.items():
        tokens, is_shared = groups.get(content[:7], (content, False))
        if formula := decompile(tokens, context, *place, is_shared):
            written[place] = formula
    return written


def table_objects(sheet: SheetRecords) -> list[TableObject]:
    tables = []
    for record, content in sheet.records:
        if record == _Record.TABLE and len(content) >= 51:
            *edges, header_rows, total_rows = struct.unpack_from("<4H8xII", content, 27)
            tables.append(TableObject(_box(*edges), min(header_rows, 1), min(total_rows, 1)))
        elif record == _Record.AUTOFILTER and sheet.filter_range:
            tables.append(TableObject(sheet.filter_range, is_autofilter=True))
    return tables
