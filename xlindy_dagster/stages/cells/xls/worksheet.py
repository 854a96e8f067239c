"""The records of a worksheet of Excel 5 to 2003, as cells and layout."""

import re
import struct
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from xlrd.biffh import error_text_from_code

from xlindy_dagster.geometry import Box, address
from xlindy_dagster.sheet import Kind
from xlindy_dagster.stages.cells.binary_fields import packed_number
from xlindy_dagster.stages.cells.draft import NAN, SheetDraft
from xlindy_dagster.stages.cells.refusals import damaged
from xlindy_dagster.stages.cells.xls.formulas import FormulaContext
from xlindy_dagster.stages.cells.xls.notes import NOTE_RECORDS, Notes
from xlindy_dagster.stages.cells.xls.records import (
    EMPTY_TEXT,
    IS_NO_NUMBER,
    Record,
    SheetRecords,
    WorkbookRecords,
    formulas,
    table_objects,
)
from xlindy_dagster.stages.cells.xls.strings import ContinuedFields, raised_tail
from xlindy_dagster.stages.cells.xls.styles import HORIZONTAL, double_byte_encodings, font_encoding

_PLACE = struct.Struct("<3H")  # row, column, style
_TEXT, _BOOLEAN, _ERROR = range(3)
_IS_FROZEN, _IS_RIGHT_TO_LEFT = 0x08, 0x40
_NUMERIC_FUNCTION = r"(?:SUM|SUMIF|SUMPRODUCT|SUBTOTAL|PRODUCT|AVERAGE|MEDIAN|MIN|MAX|COUNT|COUNTA|COUNTIF|ROUND|ABS)"
_CANNOT_BE_TEXT = re.compile(rf"=(?:{_NUMERIC_FUNCTION}\(.*|[\w$.:(][\w$.:()]*(?:[-+*/^][\w$.:()]+)+)")


@dataclass
class Globals:
    """What the sheets of a workbook share."""

    book: Any  # xlrd's, for fonts and styles
    records: WorkbookRecords
    context: FormulaContext
    shared_count: int
    raised_fonts: frozenset[int]


class Worksheet:
    def __init__(self, draft: SheetDraft, shared: Globals) -> None:
        self._draft, self._shared = draft, shared
        self._encoding: str | None = None if shared.context.is_biff8 else shared.context.encoding
        alignments = (xf.alignment.hor_align for xf in shared.book.xf_list)
        self._centred = {no for no, each in enumerate(alignments) if each == HORIZONTAL.index("centerContinuous")}
        self._formulas: dict[tuple[int, int], str] = {}
        self._awaiting_text: tuple[int, int, int] | None = None
        self._is_frozen = False

    def read(self, sheet: SheetRecords) -> None:
        records = list(self._shared.records.substream(sheet.offset))
        self._formulas = formulas(records, self._shared.context)
        self._draft.table_objects = table_objects(records, sheet)
        notes = Notes(self._draft, self._encoding)
        for record, pieces in records:
            if record in _CELL_RECORDS:
                self._add_cells(record, pieces)
            elif record == Record.FORMULA_TEXT and self._awaiting_text:
                place, self._awaiting_text = self._awaiting_text, None
                self._add_text(place, pieces)
            elif record in _LAYOUT_RECORDS or record in NOTE_RECORDS:
                with suppress(struct.error):  # an odd one of these is no reason to lose the values
                    notes.learn(record, pieces) if record in NOTE_RECORDS else self._lay_out(record, pieces[0])
        self._give_up_on_text()
        notes.finish()

    def _add(self, place: Sequence[int], kind: Kind, number: float = NAN, text_id: int = -1) -> None:
        row, col, style = place
        if kind == Kind.NUMBER and number - number != 0:  # infinite, or not a number
            kind, number, text_id = Kind.ERROR, NAN, self._draft.strings.add("#NUM!")
        formula = self._formulas.get((row, col))
        self._draft.add(
            row + 1, col + 1, kind, number, text_id, style, self._draft.add_formula(formula) if formula else -1
        )

    def _add_cells(self, record: int, pieces: list[bytes]) -> None:
        content = pieces[0]
        row, col, _ = place = _PLACE.unpack_from(content)
        if record == Record.SHARED_TEXT:
            if (text_id := struct.unpack_from("<I", content, 6)[0]) >= self._shared.shared_count:
                cell = f"cell {address(row + 1, col + 1)} of sheet {self._draft.name!r}"
                raise damaged(f"{cell} points to a string that is missing")
            self._add(place, Kind.TEXT, NAN, text_id)
        elif record == Record.NUMBER:
            self._add(place, Kind.NUMBER, struct.unpack_from("<d", content, 6)[0])
        elif record in (Record.PACKED_NUMBER, Record.PACKED_NUMBERS):
            run = content[4:10] if record == Record.PACKED_NUMBER else content[4:-2]
            for at, (style, packed) in enumerate(struct.iter_unpack("<Hi", run), col):
                self._add((row, at, style), Kind.NUMBER, packed_number(packed))
        elif record == Record.FORMULA:
            self._add_result(place, content)
        elif record in (Record.TEXT, Record.RICH_TEXT):
            self._add_text(place, [content[6:], *pieces[1:]], record == Record.RICH_TEXT)
        elif record == Record.BOOLEAN_OR_ERROR:
            self._add_flag(place, content[6], bool(content[7]))
        elif record in (Record.BLANK, Record.BLANKS):
            count = 1 if record == Record.BLANK else len(content) // 2 - 3
            for at, style in enumerate(struct.unpack_from(f"<{count}H", content, 4) if self._centred else (), col):
                if style in self._centred:
                    self._draft.add_centred_blank(row + 1, at + 1)
        else:
            self._add_old_cell(record, (row, col, content[4] & 0x3F), content[7:])

    def _add_old_cell(self, record: int, place: Sequence[int], value: bytes) -> None:
        """Some report writers put the cells of Excel 2 in a later file."""
        if record == Record.OLD_TEXT:
            text = value[1 : 1 + value[0]].decode(self._encoding or "cp1252", "replace")
            self._add(place, Kind.TEXT, NAN, self._draft.strings.add(text))
        else:
            self._add(place, Kind.NUMBER, struct.unpack_from("<H" if record == Record.OLD_INTEGER else "<d", value)[0])

    def _add_flag(self, place: Sequence[int], value: int, is_error: bool) -> None:
        if is_error:
            self._add(place, Kind.ERROR, NAN, self._draft.strings.add(error_text_from_code.get(value, "#N/A")))
        else:
            self._add(place, Kind.BOOLEAN, bool(value))

    def _add_result(self, place: tuple[int, int, int], content: bytes) -> None:
        self._give_up_on_text()
        result = content[6:14]
        if not result.endswith(IS_NO_NUMBER):
            (number,) = struct.unpack("<d", result)
            self._draft.awaits_calculation |= not number and self._shared.records.was_never_calculated
            self._add(place, Kind.NUMBER, number)
        elif result[0] == _TEXT:
            self._awaiting_text = place
        elif result[0] in (_BOOLEAN, _ERROR):
            self._add_flag(place, result[2], result[0] == _ERROR)
        elif (
            result[0] != EMPTY_TEXT
            or self._shared.records.was_never_calculated
            or _CANNOT_BE_TEXT.fullmatch(self._formulas.get(place[:2], ""))
        ):
            self._add(place, Kind.UNCALCULATED)

    def _give_up_on_text(self) -> None:
        """The record with a formula's text should follow it."""
        if self._awaiting_text:
            self._add(self._awaiting_text, Kind.UNCALCULATED)
            self._awaiting_text = None

    def _add_text(self, place: Sequence[int], pieces: list[bytes], has_runs: bool = False) -> None:
        raised = self._shared.raised_fonts
        if self._encoding:
            encoding = font_encoding(self._shared.book, place[2]) or self._encoding
            text, tail = self._old_text(b"".join(pieces), encoding, has_runs)
        elif pieces[0].startswith(b"\0\0"):
            return
        else:
            fields = ContinuedFields(pieces)
            text, tail = fields.rich_text(raised)
            if has_runs and fields:
                changes = fields.unpack(f"<{2 * fields.unpack('<H')[0]}H")
                tail = raised_tail(text.encode("utf-16-le"), "utf-16-le", changes, raised)
        self._add(place, Kind.TEXT, NAN, self._draft.strings.add(text, tail))

    def _old_text(self, content: bytes, encoding: str, has_runs: bool) -> tuple[str, int]:
        """A string of Excel 5, and how many of its last characters are superscript."""
        length, rest = int.from_bytes(content[:2], "little"), content[2:]
        ends_before_runs = (end for end in range(length, len(rest)) if len(rest) - end == 1 + 2 * rest[end])
        end = next(ends_before_runs, None) if has_runs else len(rest)
        if end and end > length:
            # Excel for Mac states the length of East Asian text in characters, and names its code page only in a font.
            for other in encoding, *double_byte_encodings(self._shared.book):
                if len(text := rest[:end].decode(other, "replace")) == length:
                    return text, 0
        runs = rest[end + 1 :] if end is not None else b""
        text = rest[:length].decode(encoding, "replace")
        return text, raised_tail(rest[:length], encoding, runs, self._shared.raised_fonts)

    def _lay_out(self, record: int, content: bytes) -> None:
        draft = self._draft
        if record == Record.ROW:
            row, height, flags = struct.unpack_from("<H4xH4xB", content)
            draft.describe_rows([row + 1], (height & 0x7FFF) / 20 or None, bool(flags & 0x20), flags & 7)
        elif record == Record.COLUMNS:
            first, last, width, flags = struct.unpack_from("<3H2xB", content)
            draft.describe_columns(range(first + 1, last + 2), width / 256, bool(flags & 1))
        elif record == Record.MERGES:
            edges = struct.iter_unpack("<4H", content[2 : 2 + 8 * int.from_bytes(content[:2], "little")])
            draft.merges += (Box(top + 1, left + 1, bottom + 1, right + 1) for top, bottom, left, right in edges)
        elif record == Record.WINDOW:
            (flags,) = struct.unpack_from("<H", content)
            self._is_frozen, draft.is_right_to_left = bool(flags & _IS_FROZEN), bool(flags & _IS_RIGHT_TO_LEFT)
        elif self._is_frozen:
            draft.frozen_cols, draft.frozen_rows = struct.unpack_from("<HH", content)


_CELL_RECORDS = frozenset(
    [
        *(Record.SHARED_TEXT, Record.NUMBER, Record.PACKED_NUMBER, Record.PACKED_NUMBERS, Record.FORMULA, Record.TEXT),
        *(Record.RICH_TEXT, Record.BOOLEAN_OR_ERROR, Record.BLANK, Record.BLANKS),
        *(Record.OLD_INTEGER, Record.OLD_NUMBER, Record.OLD_TEXT),
    ]
)
_LAYOUT_RECORDS = frozenset([Record.ROW, Record.COLUMNS, Record.MERGES, Record.WINDOW, Record.PANES])
