"""A web page as one sheet, as Excel opens it: tables one under another, and each paragraph between them a row."""

import re

from selectolax.lexbor import LexborHTMLParser

from xlindy_dagster.geometry import Box, address
from xlindy_dagster.problems import Problem
from xlindy_dagster.sheet import Kind, Sheet, Style
from xlindy_dagster.stages.cells.draft import NAN, SheetDraft, superscript_tail
from xlindy_dagster.stages.cells.html import tables
from xlindy_dagster.stages.cells.html.content import Contents, Line, Table
from xlindy_dagster.stages.cells.html.size import check_size
from xlindy_dagster.stages.cells.html.styles import Attributes, StyleSheet
from xlindy_dagster.stages.cells.limits import Budget, check_cell_count
from xlindy_dagster.stages.cells.number_formats import analyse_format
from xlindy_dagster.stages.cells.plain_numbers import plain_number
from xlindy_dagster.stages.cells.serial_dates import DAYS_1900_TO_1904
from xlindy_dagster.stages.cells.values import is_long_integer, parse_number
from xlindy_dagster.text.readings import Form, read_text

_SPACES = re.compile("  +")
_SPACE_AT_A_LINE_END = re.compile(r" ?\n[ \n]*")
_DATES_FROM_1904 = re.compile(r"<x:Date1904\s*/?>", re.IGNORECASE)
_TABLE_TAG = re.compile(r"<(/?)table[\s>]|</(?:body|html)", re.IGNORECASE)


def counts_from_1904(page: str) -> bool:
    return bool(_DATES_FROM_1904.search(page))


def read_page(page: str, budget: Budget, is_1904: bool = False) -> Sheet | None:
    """None if the page has no table."""
    check_size(page, budget.limits)
    tree = LexborHTMLParser(page.lstrip("\ufeff"))
    if tree.body is None or tree.css_first("tr") is None:
        return None
    layout = _Layout(tree, budget, DAYS_1900_TO_1904 * is_1904)
    for part in layout.contents.parts(tree.body):
        pending = [part]
        while pending:
            pending += layout.add(pending.pop())[::-1]
    draft = layout.draft
    if _ends_inside_a_table(page):
        message = "The page ends inside a table, so the file may be truncated and rows may be missing."
        draft.problems.append(Problem("unclosed_table", message))
    if rows := layout.rows_with_hidden_cells:
        message = (
            f"The row of {address(rows[0], 1)} has cells that the page hides and that take no place in its table "
            f"({len(rows):,} such rows in all). They are left out, as in a browser."
        )
        draft.problems.append(Problem("hidden_cells", message, rows[0], 1, severity="info"))
    return draft.finish()


def _ends_inside_a_table(page: str) -> bool:
    depth = 0
    for tag in _TABLE_TAG.finditer(page):
        depth = 0 if tag[1] is None else max(depth + (-1 if tag[1] else 1), 0)
    return depth > 0


class _Layout:
    def __init__(self, tree: LexborHTMLParser, budget: Budget, date_offset: int) -> None:
        self._style_sheet = StyleSheet()
        for element in tree.css('style:not([media="print"])'):
            self._style_sheet.learn(element.text())
        self.contents = Contents(tree, self._style_sheet)
        self._style_ids: dict[Style, int] = {}
        self._styles: list[Style] = []
        self.draft = SheetDraft("Sheet1", budget, self._styles.__getitem__, date_offset=date_offset)
        self.rows_with_hidden_cells: list[int] = []
        self._has_one_table = len(tree.tags("table")) == 1  # a sheet can hide a column only for all its tables
        self._row_no = self._spanned_slots = 0
        self._is_after_table = False

    def add(self, part: Line | Table) -> list[Line | Table]:
        """Returns the tables nested in it, which are to follow."""
        if isinstance(part, Table):
            return self._add_table(part)
        if part.emphases is not None:
            self._start_block(is_table=False)
            self._row_no += 1
            self._add_cell(part, "p", {}, {}, 1)
        return []

    def _start_block(self, is_table: bool) -> None:
        self._row_no += self._is_after_table  # a blank row, or two tables would touch
        self._is_after_table = is_table

    def _add_table(self, table: Table) -> list[Line | Table]:
        nested: list[Line | Table] = []
        for caption in tables.children(table.node, "caption"):
            line, inner = self.contents.of_cell(caption)
            self.add(line)
            nested += inner
        self._start_block(is_table=True)
        keeps_hidden = tables.hides_whole_columns(table.node, self._style_sheet)
        hidden_cols = set(tables.hidden_by_col_elements(table.node, self._style_sheet))
        spans: list[Box] = []
        for row in tables.rows_of(table.node, self._style_sheet):
            self._row_no += 1
            self.draft.describe_rows([self._row_no], None, row.is_hidden or table.is_hidden)
            row = row if keeps_hidden else self._as_shown(row)
            spans = [span for span in spans if span.last_row >= self._row_no]
            self._spanned_slots += len(spans)
            check_cell_count(self._spanned_slots, self.draft.budget.limits)
            for cell, box in zip(row.cells, list(tables.place(row, self._row_no, spans)), strict=True):
                # Excel also writes spans for runs of blanks, and for text that only flows over them.
                if box.area > 1 and "mso-ignore:colspan" not in cell.attributes.get("style", ""):
                    self.draft.merges.append(box)
                if box.height > 1:
                    spans.append(box)
                if cell.is_hidden:
                    hidden_cols.add(range(box.first_col, box.last_col + 1))
                line, inner = self.contents.of_cell(cell.node)
                self._add_cell(line, cell.node.tag or "", cell.attributes, row.attributes, box.first_col)
                nested += inner
        for cols in hidden_cols if self._has_one_table else ():
            self.draft.describe_columns(cols, None, True)
        return nested

    def _as_shown(self, row: tables.Row) -> tables.Row:
        hidden = [cell for cell in row.cells if cell.is_hidden]
        if not hidden or (row.is_hidden and len(hidden) == len(row.cells)):
            return row._replace(cells=[cell._replace(is_hidden=False) for cell in hidden]) if hidden else row
        if any(cell.node.text().strip() for cell in hidden):
            self.rows_with_hidden_cells.append(self._row_no)
        return row._replace(cells=[cell for cell in row.cells if not cell.is_hidden])

    def _add_cell(self, line: Line, tag: str, attributes: Attributes, row: Attributes, col_no: int) -> None:
        for comment in line.comments:
            self.draft.add_comment(self._row_no, col_no, comment)
        if line.emphases is None:
            return
        whole = "".join([text for text, _ in line.runs])
        text = _SPACE_AT_A_LINE_END.sub("\n", _SPACES.sub(" ", whole)).strip(" \n")
        style = self._style_sheet.style(tag, attributes, row, line.emphases)
        if "sdval" in attributes and _is_an_unknown_date_format(style.number_format, text):
            style = style._replace(number_format="yyyy-mm-dd")
        if style not in self._style_ids:
            self._style_ids[style] = len(self._styles)
            self._styles.append(style)
        tail = max(superscript_tail(line.runs) - len(whole) + len(whole.rstrip(" \n")), 0)
        formula = attributes.get("x:fmla", "")
        formula_id = self.draft.add_formula(formula) if formula.startswith("=") else -1
        value = self._value(text, tail if tail < len(text) else 0, attributes, style)
        self.draft.add(self._row_no, col_no, *value, self._style_ids[style], formula_id)
        if line.link:
            self.draft.add_hyperlink(Box(self._row_no, col_no, self._row_no, col_no), line.link)

    def _value(self, text: str, tail: int, attributes: Attributes, style: Style) -> tuple[Kind, float, int]:
        strings = self.draft.strings
        # Excel and LibreOffice put the exact number beside the rounded one that they show.
        exact = attributes.get("x:num") or attributes.get("sdval") or (text if "x:num" in attributes else "")
        if "x:bool" in attributes:
            return Kind.BOOLEAN, attributes["x:bool"].upper() == "TRUE", -1
        if exact and (number := parse_number(exact)) is not None:
            if text.isalpha() and read_text(text).form == Form.BOOLEAN:
                return Kind.BOOLEAN, bool(number), -1
            return Kind.NUMBER, number, strings.add(exact) if is_long_integer(exact) else -1
        if not tail and style.number_format != "@" and "x:str" not in attributes and (plain := plain_number(text)):
            return Kind.NUMBER, plain.number, strings.add(text) if plain.needs_spelling else -1
        return Kind.ERROR if "x:err" in attributes else Kind.TEXT, NAN, strings.add(text, tail)


def _is_an_unknown_date_format(code: str, shown: str) -> bool:
    """LibreOffice spells a format in its user's language: `PP.KK.VVVV` is a Finnish date."""
    is_wordy = code != "General" and "0" not in code and "#" not in code
    return is_wordy and analyse_format(code).kind != Kind.DATE and read_text(shown).form == Form.DATE
