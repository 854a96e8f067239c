"""An Excel 2003 XML workbook, element by element."""

import re
from collections import ChainMap
from contextlib import suppress

from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Kind, Sheet, Style, TableObject
from xlindy_dagster.stages.cells.a1_formulas import r1c1_to_a1
from xlindy_dagster.stages.cells.colors import hex_color, text_color
from xlindy_dagster.stages.cells.draft import FARTHEST, NAN, SheetDraft, superscript_tail
from xlindy_dagster.stages.cells.limits import Budget
from xlindy_dagster.stages.cells.number_formats import NAMED, analyse_format
from xlindy_dagster.stages.cells.refusals import damaged
from xlindy_dagster.stages.cells.safe_xml import is_true, local_attributes, local_name, new_parser, to_float
from xlindy_dagster.stages.cells.serial_dates import LONGEST_CLOCK_DURATION
from xlindy_dagster.stages.cells.values import POINTS_A_CHARACTER, is_long_integer, parse_iso, parse_number

_ALIGNMENTS = {"Automatic": "", "Bottom": "", "CenterAcrossSelection": "centerContinuous"}
_LINES = {"None": "", "Double": "double", "Dash": "dashed", "Dot": "dotted"}
_WEIGHTS = {0: "hair", 2: "medium", 3: "thick"}
_FIRST_REAL_DAY_AFTER_1900_02_29 = 61
_LONGEST_DESCRIBED_RUN = 1000
_OVERFULL_DAY = re.compile(r"1899-12-31T(\d{2,7}):(\d\d):(\d\d(?:\.\d+)?)")  # as LibreOffice writes 36 hours
_CONTROL_CHARACTER = re.compile(r"&#0*([12]?[0-9]|3[01]);|&#x0*(1?[0-9A-Fa-f]);|[\x01-\x08\x0b\x0c\x0e-\x1f]")
_STAND_INS = 0xFDD0  # the 32 code points that Unicode keeps for a program's inner use
_CONTROL_CHARACTERS = {_STAND_INS + code: code for code in range(32)}


def hide_control_characters(text: str) -> str:
    """Excel writes them, as in `&#7;`, although XML forbids it."""

    def stand_in(found: re.Match[str]) -> str:
        code = int(found[1]) if found[1] else int(found[2], 16) if found[2] else ord(found[0])
        return found[0] if chr(code) in "\t\n\r" else chr(_STAND_INS + code)

    return _CONTROL_CHARACTER.sub(stand_in, text)


def _restored(text: str) -> str:
    return text if text.isascii() else text.translate(_CONTROL_CHARACTERS)


def _integer(attributes: dict[str, str], name: str, default: int = 0) -> int:
    return max(int(to_float(attributes.get(name), default)), 0)


def _restyled(style: Style, tag: str, attributes: dict[str, str]) -> Style:
    get = attributes.get
    if tag == "NumberFormat":
        code = get("Format", "General")
        return style._replace(number_format=NAMED.get(code, code))
    if tag == "Font":
        return style._replace(
            font_size=to_float(get("Size"), 10.0),
            font_color=text_color(hex_color(get("Color"))),
            is_bold=is_true(get("Bold")),
            is_italic=is_true(get("Italic")),
            is_underlined=get("Underline", "None") != "None",
            is_struck_out=is_true(get("StrikeThrough")),
            font_offset=get("VerticalAlign", "").replace("None", "").lower(),
        )
    if tag == "Alignment":
        horizontal, vertical = (
            _ALIGNMENTS.get(word, word.lower()) for word in (get("Horizontal", ""), get("Vertical", ""))
        )
        indent, is_wrapped = _integer(attributes, "Indent"), is_true(get("WrapText"))
        return style._replace(horizontal=horizontal, vertical=vertical, indent=indent, is_wrapped=is_wrapped)
    if tag == "Interior":
        pattern = get("Pattern", "").replace("None", "").lower()
        return style._replace(fill_pattern=pattern, fill_color=hex_color(get("Color")) if pattern else "")
    if tag == "Border" and (side := f"border_{get('Position', '').lower()}") in Style._fields:
        line = _LINES.get(get("LineStyle", "None"), _WEIGHTS.get(_integer(attributes, "Weight"), "thin"))
        return Style._make((style._asdict() | {side: line}).values())
    return style


class Xml2003Events:
    def __init__(self, budget: Budget) -> None:
        self.parser = new_parser()
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._characters
        self.sheets: list[Sheet] = []
        self._budget = budget
        self._styles = [Style(font_size=10.0)]
        self._style_ids: dict[str, int] = {}
        self._open: list[str] = []
        self._runs: list[tuple[str, bool]] = []
        self._names: dict[str, str] = {}
        self._start_sheet("")

    def _start_sheet(self, name: str) -> None:
        self._draft = SheetDraft(name, self._budget, self._styles.__getitem__, date_offset=0)
        self._draft.workings.names = self._own_names = ChainMap({}, self._names)
        self._row_no = self._col_no = 0
        self._row: dict[str, str] = {}
        self._cell: dict[str, str] = {}
        self._data_type: str | None = None
        self._comment: list[str] = []
        self._author = ""
        self._column_styles: list[tuple[range, str]] = []
        self._options: dict[str, str] = {}

    def _characters(self, text: str) -> None:
        if "Comment" in self._open:
            self._comment.append(text)
        elif "Data" in self._open or "WorksheetOptions" in self._open:
            self._runs.append((_restored(text), "Sup" in self._open))

    def _start(self, name: str, qualified: dict[str, str]) -> None:
        tag, attributes = local_name(name), local_attributes(qualified)
        parent = self._open[-1] if self._open else ""
        self._open.append(tag)
        if tag == "Cell":
            self._col_no = _integer(attributes, "Index") or self._col_no + 1
            self._cell, self._data_type, self._runs = attributes, None, []
        elif tag == "Data" and parent == "Cell":
            self._data_type = attributes.get("Type", "String")
        elif tag == "Comment":
            self._comment, self._author = [], attributes.get("Author", "")
        elif tag == "Row" and parent == "Table":
            self._start_row(attributes)
        elif tag == "Column" and parent == "Table":
            self._add_columns(attributes)
        elif tag == "Worksheet":
            self._start_sheet(attributes.get("Name", f"Sheet{len(self.sheets) + 1}"))
            self._draft.is_right_to_left = is_true(attributes.get("RightToLeft"))
        elif tag == "NamedRange":
            names = self._own_names if "Worksheet" in self._open else self._names
            names[attributes.get("Name", "").lower()] = _a1_formula(attributes.get("RefersTo", ""), 1, 1)
        elif tag == "AutoFilter":
            with suppress(ValueError):
                box = Box.from_a1(r1c1_to_a1(attributes.get("Range", ""), 1, 1))
                self._draft.table_objects.append(TableObject(box, is_autofilter=True))
        elif "Styles" in self._open:
            self._describe_style(tag, attributes)
        elif parent == "WorksheetOptions":
            self._runs = []

    def _describe_style(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "Style":
            parent = self._styles[self._style_id(attributes.get("Parent"))]
            self._style_ids[attributes.get("ID", "")] = len(self._styles)
            self._styles.append(parent._replace(named_style=attributes.get("Name", parent.named_style)))
        else:
            self._styles[-1] = _restyled(self._styles[-1], tag, attributes)

    def _style_id(self, name: str | None) -> int:
        return self._style_ids.get(name or "Default", 0)

    def _start_row(self, attributes: dict[str, str]) -> None:
        first = _integer(attributes, "Index") or self._row_no + 1
        self._row, self._row_no, self._col_no = attributes, first + _integer(attributes, "Span"), 0
        row_nos = range(first, min(self._row_no + 1, FARTHEST))[:_LONGEST_DESCRIBED_RUN]
        self._draft.describe_rows(
            row_nos, to_float(attributes.get("Height")) or None, is_true(attributes.get("Hidden"))
        )

    def _add_columns(self, attributes: dict[str, str]) -> None:
        first = _integer(attributes, "Index") or self._col_no + 1
        self._col_no = first + _integer(attributes, "Span")
        col_nos, width = range(first, self._col_no + 1), to_float(attributes.get("Width")) / POINTS_A_CHARACTER
        self._draft.describe_columns(col_nos, round(width, 2) or None, is_true(attributes.get("Hidden")))
        if "StyleID" in attributes:
            self._column_styles.append((col_nos, attributes["StyleID"]))

    def _end(self, _: str) -> None:
        tag = self._open.pop()
        if tag == "Cell":
            self._end_cell()
        elif tag == "Comment":
            self._draft.add_comment(self._row_no, self._col_no, _restored("".join(self._comment)), self._author)
        elif tag == "Worksheet":
            self._end_sheet()
        elif self._open[-1:] == ["WorksheetOptions"]:
            self._options[tag] = "".join(text for text, _ in self._runs).strip()

    def _end_sheet(self) -> None:
        draft, options = self._draft, self._options
        draft.is_hidden = "Hidden" in options.get("Visible", "")
        draft.is_right_to_left |= "DisplayRightToLeft" in options
        if "FreezePanes" in options:
            draft.frozen_rows, draft.frozen_cols = (
                _integer(options, "SplitHorizontal"),
                _integer(options, "SplitVertical"),
            )
        self.sheets.append(draft.finish())

    def _end_cell(self) -> None:
        draft, cell, row_no, col_no = self._draft, self._cell, self._row_no, self._col_no
        self._col_no += _integer(cell, "MergeAcross")
        if not 0 < row_no < FARTHEST or self._col_no >= FARTHEST:
            raise damaged(f"sheet {draft.name!r} has a cell outside any row or column")
        if "MergeAcross" in cell or "MergeDown" in cell:
            draft.merges.append(Box(row_no, col_no, row_no + _integer(cell, "MergeDown"), self._col_no))
        of_column = (name for col_nos, name in self._column_styles if col_no in col_nos)
        style_id = self._style_id(cell.get("StyleID") or self._row.get("StyleID") or next(of_column, None))
        value = self._value(self._styles[style_id])
        if value:
            formula = cell.get("Formula")
            formula_id = draft.add_formula(_a1_formula(formula, row_no, col_no)) if formula else -1
            draft.add(row_no, col_no, *value, style_id, formula_id)
            if "HRef" in cell:
                draft.add_hyperlink(Box(row_no, col_no, row_no, col_no), cell["HRef"])
        elif self._styles[style_id].horizontal == "centerContinuous":
            draft.add_centred_blank(row_no, col_no)

    def _value(self, style: Style) -> tuple[Kind, float, int] | None:
        strings, text = self._draft.strings, "".join([text for text, _ in self._runs])
        stripped = text.strip()
        if not stripped:
            return (Kind.UNCALCULATED, NAN, -1) if self._cell.get("Formula") and self._data_type != "String" else None
        if self._data_type == "Number" and (number := parse_number(stripped)) is not None:
            return Kind.NUMBER, number, strings.add(stripped) if is_long_integer(stripped) else -1
        if self._data_type == "Boolean":
            return Kind.BOOLEAN, stripped.lower() in ("1", "true"), -1
        if self._data_type == "DateTime" and (moment := parse_iso(stripped)):
            return *_as_shown(*moment, analyse_format(style.number_format).kind), -1
        if self._data_type == "DateTime" and (clock := _OVERFULL_DAY.match(stripped)):
            days = (int(clock[1]) + int(clock[2]) / 60 + float(clock[3]) / 3600) / 24
            is_length = days <= LONGEST_CLOCK_DURATION or analyse_format(style.number_format).kind == Kind.DURATION
            return Kind.DURATION if is_length else Kind.DATE, days, -1
        kind = Kind.ERROR if self._data_type == "Error" else Kind.TEXT
        return kind, NAN, strings.add(text, superscript_tail(self._runs))


def _a1_formula(formula: str, row_no: int, col_no: int) -> str:
    return "=" + r1c1_to_a1(re.sub(r"^(\w+:)?=", "", _restored(formula)), row_no, col_no)


def _as_shown(kind: Kind, days: float, shown: Kind) -> tuple[Kind, float]:
    """Times and durations are written as moments, counted from 1899-12-31."""
    if kind == shown == Kind.DATE and days == 1:
        return Kind.NUMBER, 0  # Excel's "0 January 1900"
    if kind == Kind.DATE and 1 <= days < 2 and shown != Kind.DURATION:
        return Kind.TIME, days - 1
    if kind == Kind.DATE and (shown == Kind.DURATION or (shown == Kind.TIME and 2 <= days <= LONGEST_CLOCK_DURATION)):
        return Kind.DURATION, days - (days < _FIRST_REAL_DAY_AFTER_1900_02_29)
    return kind, days
