"""The records of an xlsb as sheets: values, number formats, fonts, fills, comments and layout, but no formulas.

python-calamine would give a dense grid, with errors as blanks and no merges, formats or hidden lines.
"""

import math
from collections.abc import Iterator
from enum import IntEnum

from xlrd.biffh import error_text_from_code

from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Kind, Sheet, Style
from xlindy_dagster.stages.cells.a1_formulas import MAX_COLS, MAX_ROWS
from xlindy_dagster.stages.cells.archive import Archive
from xlindy_dagster.stages.cells.binary_fields import Fields, packed_number
from xlindy_dagster.stages.cells.colors import PALETTE, text_color
from xlindy_dagster.stages.cells.draft import NAN, SheetDraft, Strings
from xlindy_dagster.stages.cells.limits import Budget
from xlindy_dagster.stages.cells.number_formats import BUILT_IN
from xlindy_dagster.stages.cells.ooxml_package import related_part, relationships, workbook_part
from xlindy_dagster.stages.cells.refusals import damaged
from xlindy_dagster.stages.cells.serial_dates import DAYS_1900_TO_1904
from xlindy_dagster.stages.cells.xls.styles import HORIZONTAL, PATTERNS


class _Record(IntEnum):
    ROW = 0
    BLANK = 1
    PACKED_NUMBER = 2
    ERROR = 3
    BOOLEAN = 4
    NUMBER = 5
    TEXT = 6
    SHARED_TEXT = 7
    STRING = 19
    FONT = 43
    FORMAT = 44
    FILL = 45
    STYLE = 47
    COLUMNS = 60
    RICH_TEXT = 62
    END_OF_CELLS = 146
    PROPERTIES = 153
    SHEET = 156
    MERGE = 176
    HYPERLINK = 494
    CELL_STYLES = 617
    AUTHOR = 632
    COMMENT = 635
    COMMENT_TEXT = 637


_FORMULA_RESULTS = {8: _Record.TEXT, 9: _Record.NUMBER, 10: _Record.BOOLEAN, 11: _Record.ERROR}
_SHORT_CELLS = range(12, 19)  # as 1 to 7, in the next column
_NO_TEXT = 0xFFFFFFFF
_INDEXED_COLOR = 1


def _text(fields: Fields) -> str:
    length = fields.integer(4)
    return "" if length == _NO_TEXT else fields.wide_text(length)


def _box(fields: Fields) -> Box:
    top, bottom, left, right = fields.unpack("<4I")
    return Box(top + 1, left + 1, bottom + 1, right + 1)


def _color(fields: Fields) -> str:
    """Beside a colour of the theme, Excel writes what it comes to."""
    kind, index, rgb = fields.unpack("<BB2x3sx")
    if kind >> 1 == _INDEXED_COLOR:
        return PALETTE[index] if index < len(PALETTE) else ""
    return str(rgb.hex().upper()) if kind >> 1 else ""


def _font(fields: Fields) -> Style:
    height, flags, weight = fields.unpack("<3H")
    rest = Fields(fields.rest()[6:].ljust(8, b"\0"))
    return Style(
        font_size=height / 20,
        font_color=text_color(_color(rest)),
        is_bold=weight >= 600,
        is_italic=bool(flags & 2),
        is_struck_out=bool(flags & 8),
    )


def _records(content: bytes) -> Iterator[tuple[int, Fields]]:
    at = 0

    def variable_integer() -> int:
        nonlocal at
        value = 0
        for shift in range(0, 28, 7):
            byte, at = content[at], at + 1
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                break
        return value

    while at < len(content):
        record, size = variable_integer(), variable_integer()
        yield record, Fields(content[at : at + size])
        at += size


class XlsbWorkbook:
    def __init__(self, content: bytes, budget: Budget) -> None:
        self._budget = budget
        self._archive = Archive(content, budget.limits)
        self._part = workbook_part(self._archive.members, ".bin") or ""
        self._related = relationships(self._archive, self._part)
        self._strings = Strings()
        for record, fields in self._related_records("sharedStrings"):
            if record == _Record.STRING:
                fields.skip(1)
                self._strings.append(_text(fields))
        self._shared_count = len(self._strings.texts)
        self._styles = dict(enumerate(self._read_styles()))

    def _related_records(self, kind: str) -> Iterator[tuple[int, Fields]]:
        part = related_part(self._archive, self._related, kind, ".bin")
        return _records(self._archive.read(part) if part else b"")

    def _read_styles(self) -> Iterator[Style]:
        formats, fonts, fills, are_for_cells = dict(BUILT_IN), [], [], False
        for record, fields in self._related_records("styles"):
            if record == _Record.FORMAT:
                format_id = fields.integer(2)
                formats[format_id] = _text(fields)
            elif record == _Record.FONT:
                fonts.append(_font(fields))
            elif record == _Record.FILL:
                pattern = fields.integer(4)
                fills.append((PATTERNS[pattern], _color(fields)) if 0 < pattern < len(PATTERNS) else ("", ""))
            elif record == _Record.CELL_STYLES:
                are_for_cells = True
            elif record == _Record.STYLE and are_for_cells:
                format_id, font, fill, indent, flags = fields.unpack("<2xHHH3xBB")
                fill_pattern, fill_color = fills[fill] if fill < len(fills) else ("", "")
                yield (fonts[font] if font < len(fonts) else Style())._replace(
                    number_format=formats.get(format_id, "General"),
                    fill_color=fill_color,
                    fill_pattern=fill_pattern,
                    horizontal=HORIZONTAL[flags & 7],
                    indent=indent,
                    is_wrapped=bool(flags & 0x40),
                )

    def sheets(self) -> list[Sheet]:
        sheets, date_offset = [], 0
        for record, fields in _records(self._archive.read(self._part)):
            if record == _Record.PROPERTIES:
                date_offset = DAYS_1900_TO_1904 * (fields.integer(1) & 1)
            elif record == _Record.SHEET:
                (state,) = fields.unpack("<I4x")
                related_id, name = _text(fields), _text(fields)
                draft = SheetDraft(name, self._budget, self._style, self._strings, date_offset, is_hidden=state != 0)
                if related_id and self._related[related_id].has_cells:
                    self._fill(draft, self._related[related_id].part)
                sheets.append(draft.finish())
        if not sheets:
            raise damaged("its workbook part lists no sheet")
        return sheets

    def _style(self, style_id: int) -> Style:
        return self._styles.get(style_id, Style())

    def _fill(self, draft: SheetDraft, part: str) -> None:
        row_no, col_no, is_whole = 1, 0, False
        attached = relationships(self._archive, part)
        for record, fields in _records(self._archive.read(part)):
            if record == _Record.ROW:
                row, height, flags = fields.unpack("<I4xHxB")
                row_no, col_no = row + 1, 0
                draft.describe_rows([row_no], height / 20 or None, bool(flags & 0x10), flags & 7)
            elif record < _SHORT_CELLS.stop or record == _Record.RICH_TEXT:
                is_short = record in _SHORT_CELLS
                col_no = (col_no if is_short else fields.integer(4)) + 1
                if row_no > MAX_ROWS or col_no > MAX_COLS:
                    raise damaged(f"sheet {draft.name!r} has a cell beyond the edge of the sheet")
                style_id = fields.integer(4) & 0xFFFFFF
                if value := self._value(record - 11 if is_short else _FORMULA_RESULTS.get(record, record), fields):
                    draft.add(row_no, col_no, *value, style_id)
            elif record == _Record.COLUMNS:
                first, last, width, flags = fields.unpack("<3I4xB")
                draft.describe_columns(range(first + 1, last + 2), width / 256, bool(flags & 1))
            elif record == _Record.MERGE:
                draft.merges.append(_box(fields))
            elif record == _Record.HYPERLINK:
                box, related_id, place = _box(fields), _text(fields), _text(fields)
                draft.add_hyperlink(box, attached[related_id].target if related_id in attached else "", place)
            is_whole = is_whole or record == _Record.END_OF_CELLS
        if not is_whole:
            raise damaged(f"sheet {draft.name!r} is cut short")
        for related in attached.values():
            if related.kind == "comments" and related.part in self._archive:
                self._add_comments(draft, related.part)

    def _add_comments(self, draft: SheetDraft, part: str) -> None:
        authors: dict[int, str] = {}
        for record, fields in _records(self._archive.read(part)):
            if record == _Record.AUTHOR:
                authors[len(authors)] = _text(fields)
            elif record == _Record.COMMENT:
                author, box = authors.get(fields.integer(4), ""), _box(fields)
            elif record == _Record.COMMENT_TEXT:
                fields.skip(1)
                draft.add_comment(box.first_row, box.first_col, _text(fields), author)

    def _value(self, record: int, fields: Fields) -> tuple[Kind, float, int] | None:
        if record in (_Record.NUMBER, _Record.PACKED_NUMBER):
            number = fields.unpack("<d")[0] if record == _Record.NUMBER else packed_number(*fields.unpack("<i"))
            return (Kind.NUMBER, number, -1) if math.isfinite(number) else (Kind.ERROR, NAN, self._strings.add("#NUM!"))
        if record == _Record.SHARED_TEXT:
            if (text_id := fields.integer(4)) >= self._shared_count:
                raise damaged("a cell points to a string that is missing")
            return Kind.TEXT, NAN, text_id
        if record in (_Record.TEXT, _Record.RICH_TEXT):
            fields.skip(record == _Record.RICH_TEXT)
            return Kind.TEXT, NAN, self._strings.add(_text(fields))
        if record == _Record.ERROR:
            return Kind.ERROR, NAN, self._strings.add(error_text_from_code.get(fields.integer(1), "#N/A"))
        return (Kind.BOOLEAN, bool(fields.integer(1)), -1) if record == _Record.BOOLEAN else None
