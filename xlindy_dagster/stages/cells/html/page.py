"""A web page as one sheet, as Excel opens it: tables one under another, and each paragraph between them a row."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

from xlindy_dagster.geometry import Box
from xlindy_dagster.problems import Problem
from xlindy_dagster.sheet import Kind, Sheet, Style
from xlindy_dagster.stages.cells.a1_formulas import MAX_COLS
from xlindy_dagster.stages.cells.draft import NAN, SheetDraft, superscript_tail
from xlindy_dagster.stages.cells.html.styles import StyleSheet
from xlindy_dagster.stages.cells.limits import Budget, check_cell_count
from xlindy_dagster.stages.cells.plain_numbers import plain_number
from xlindy_dagster.stages.cells.safe_xml import to_float
from xlindy_dagster.stages.cells.values import is_long_integer, parse_number, valid_unicode

_BLOCKS = {"p", "div", "br", "li", "h1", "h2", "h3", "h4", "h5", "h6", "hr", "pre", "body"}
_NOT_SHOWN = {"script", "style", "title", "xml", "select", "template", "noframes", "rt"}
_EMPHASES = {"b", "strong", "i", "em", "u", "sup", "h1", "h2", "h3", "h4", "h5", "h6"}
_COLLAPSIBLE = re.compile(r"[ \t\r\n\f]+")
_SPACE_AT_A_LINE_END = re.compile(r" *\n[ \n]*")


@dataclass
class _Cell:
    tag: str = "p"
    attributes: dict[str, str] = field(default_factory=dict)
    runs: list[tuple[str, bool]] = field(default_factory=list)
    emphases: frozenset[str] | None = None  # those that all of its text has


@dataclass
class _Row:
    attributes: dict[str, str] = field(default_factory=dict)
    cells: list[_Cell] = field(default_factory=list)
    is_footer: bool = False


@dataclass
class _Block:
    """A table, or a paragraph as a table of one cell."""

    rows: list[_Row] = field(default_factory=list)
    is_table: bool = True
    open_cell: _Cell | None = None
    is_in_footer: bool = False


def read_page(page: str, budget: Budget) -> Sheet | None:
    """None if the page has no table."""
    check_cell_count(sum(map(page.count, ("<td", "<TD"))), budget.limits)
    parser = _PageParser()
    parser.feed(page)
    parser.close()
    if not any(block.is_table and block.rows for block in parser.blocks):
        return None
    layout = _Layout(budget, parser.styles)
    for block in parser.blocks:
        layout.add(block)
    if parser.open_tables and not re.search("</(body|html)", page[-4096:], re.IGNORECASE):
        message = "The page ends inside a table, so the file may be truncated and rows may be missing."
        layout.draft.problems.append(Problem("unclosed_table", message))
    return layout.draft.finish()


class _PageParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[_Block] = []
        self.styles = StyleSheet()
        self.open_tables: list[_Block] = []
        self._paragraph: _Cell | None = None
        self._unshown: str | None = None
        self._emphases: frozenset[str] = frozenset()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._unshown:
            return
        if tag in _NOT_SHOWN:
            self._unshown = tag
        elif tag == "table":
            self._paragraph = None
            self.open_tables.append(_Block())
            self.blocks.append(self.open_tables[-1])
        elif tag in ("tr", "td", "th", "tfoot", "tbody") and self.open_tables:
            self._start_table_part(self.open_tables[-1], tag, {name: value or "" for name, value in attrs})
        elif tag in _BLOCKS:
            self._break_line()
        if tag in _EMPHASES:
            self._emphases |= {tag}

    def _start_table_part(self, table: _Block, tag: str, attributes: dict[str, str]) -> None:
        table.open_cell, self._paragraph, self._emphases = None, None, frozenset()
        if tag in ("tfoot", "tbody"):
            table.is_in_footer = tag == "tfoot"
        elif tag == "tr":
            table.rows.append(_Row(attributes, [], table.is_in_footer))
        else:
            table.rows = table.rows or [_Row()]
            table.open_cell = _Cell(tag, attributes)
            table.rows[-1].cells.append(table.open_cell)

    def handle_endtag(self, tag: str) -> None:
        if self._unshown:
            self._unshown = None if tag == self._unshown else self._unshown
        elif tag == "table" and self.open_tables:
            self.open_tables.pop()
            self._paragraph = None
        elif tag in ("tr", "td", "th", "tfoot") and self.open_tables:
            self.open_tables[-1].open_cell = None
            self.open_tables[-1].is_in_footer &= tag != "tfoot"
        elif tag in _BLOCKS:
            self._break_line()
        self._emphases -= {tag}

    def _break_line(self) -> None:
        self._paragraph = None
        if self.open_tables and (cell := self.open_tables[-1].open_cell):
            cell.runs.append(("\n", False))

    def handle_data(self, data: str) -> None:
        if self._unshown == "style":
            self.styles.learn(data)
        if self._unshown:
            return
        cell = (self.open_tables[-1].open_cell if self.open_tables else None) or self._paragraph
        if data.strip():
            cell = cell or self._new_paragraph()
            cell.emphases = self._emphases if cell.emphases is None else cell.emphases & self._emphases
        if cell:
            cell.runs.append((_COLLAPSIBLE.sub(" ", data), "sup" in self._emphases))

    def _new_paragraph(self) -> _Cell:
        self._paragraph = _Cell()
        # A caption, like any text astray in a table, is shown above it.
        is_astray = bool(self.open_tables) and self.blocks[-1] is self.open_tables[-1]
        self.blocks.insert(len(self.blocks) - is_astray, _Block([_Row(cells=[self._paragraph])], is_table=False))
        return self._paragraph

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        # The standard library asserts on the `<![...]>` sections that it does not know; browsers skip them.
        return self.parse_bogus_comment(i)


class _Layout:
    def __init__(self, budget: Budget, style_sheet: StyleSheet) -> None:
        self._style_ids: dict[Style, int] = {}
        self._styles: list[Style] = []
        self.draft = SheetDraft("Sheet1", budget, self._styles.__getitem__, date_offset=0)
        self._style_sheet = style_sheet
        self._row_no = 0
        self._is_after_table = False

    def add(self, block: _Block) -> None:
        self._row_no += self._is_after_table  # a blank row, or two tables would touch
        self._is_after_table = block.is_table
        last_row_no = self._row_no + len(block.rows)
        spans: list[Box] = []
        for row in sorted(block.rows, key=lambda row: row.is_footer):
            self._row_no += 1
            spans = sorted((span for span in spans if span.last_row >= self._row_no), key=lambda span: span.first_col)
            spans += self._add_row(row, spans, last_row_no)

    def _add_row(self, row: _Row, spans_from_above: list[Box], last_row_no: int) -> list[Box]:
        row_no, col_no, spans, above = self._row_no, 1, [], spans_from_above[::-1]
        self.draft.describe_rows([row_no], None, self._style_sheet.is_hidden("tr", row.attributes))
        for cell in row.cells:
            while above and above[-1].first_col <= col_no:
                col_no = max(col_no, above.pop().last_col + 1)
            height, width = (max(int(to_float(cell.attributes.get(span))), 1) for span in ("rowspan", "colspan"))
            box = Box(row_no, col_no, min(row_no + height - 1, last_row_no), col_no + min(width, MAX_COLS) - 1)
            # Excel also writes spans for runs of blanks, and for text that only flows over them.
            if box.area > 1 and "mso-ignore:colspan" not in cell.attributes.get("style", ""):
                self.draft.merges.append(box)
            if box.height > 1:
                spans.append(box)
            self._add_cell(cell, row, col_no)
            col_no = box.last_col + 1
        return spans

    def _add_cell(self, cell: _Cell, row: _Row, col_no: int) -> None:
        whole = "".join([text for text, _ in cell.runs])
        text = valid_unicode(_SPACE_AT_A_LINE_END.sub("\n", re.sub("  +", " ", whole)).strip(" \n"))
        if not text.strip():
            return
        style = self._style_sheet.style(cell.tag, cell.attributes, row.attributes, cell.emphases or frozenset())
        if style not in self._style_ids:
            self._style_ids[style] = len(self._styles)
            self._styles.append(style)
        tail = max(superscript_tail(cell.runs) - len(whole) + len(whole.rstrip(" \n")), 0)
        formula = cell.attributes.get("x:fmla", "")
        formula_id = self.draft.add_formula(formula) if formula.startswith("=") else -1
        value = self._value(text, tail if tail < len(text) else 0, cell.attributes, style)
        self.draft.add(self._row_no, col_no, *value, self._style_ids[style], formula_id)

    def _value(self, text: str, tail: int, attributes: dict[str, str], style: Style) -> tuple[Kind, float, int]:
        strings = self.draft.strings
        # Excel and LibreOffice put the exact number beside the rounded one that they show.
        exact = attributes.get("x:num") or attributes.get("sdval") or (text if "x:num" in attributes else "")
        if "x:bool" in attributes:
            return Kind.BOOLEAN, attributes["x:bool"].upper() == "TRUE", -1
        if (number := parse_number(exact)) is not None:
            return Kind.NUMBER, number, strings.add(exact) if is_long_integer(exact) else -1
        if not tail and style.number_format != "@" and "x:str" not in attributes and (plain := plain_number(text)):
            return Kind.NUMBER, plain.number, strings.add(text) if plain.needs_spelling else -1
        return Kind.ERROR if "x:err" in attributes else Kind.TEXT, NAN, strings.add(text, tail)
