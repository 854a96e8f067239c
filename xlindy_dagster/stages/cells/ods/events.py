"""The content of an OpenDocument spreadsheet, element by element."""

import re
from bisect import bisect_right
from collections import ChainMap
from contextlib import suppress
from xml.etree.ElementTree import TreeBuilder

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Kind, Sheet, TableObject
from xlindy_dagster.stages.cells.css import points
from xlindy_dagster.stages.cells.draft import FARTHEST, NAN, Cells, SheetDraft, superscript_tail
from xlindy_dagster.stages.cells.limits import Budget, check_cell_count
from xlindy_dagster.stages.cells.number_formats import analyse_format
from xlindy_dagster.stages.cells.ods.formulas import split_range, to_a1
from xlindy_dagster.stages.cells.ods.styles import OdsStyles
from xlindy_dagster.stages.cells.refusals import damaged
from xlindy_dagster.stages.cells.safe_xml import is_true, local_attributes, local_name, new_parser
from xlindy_dagster.stages.cells.serial_dates import LONGEST_CLOCK_DURATION
from xlindy_dagster.stages.cells.values import POINTS_A_CHARACTER, is_long_integer, parse_iso, parse_number

_LONGEST_DESCRIBED_GAP = 1000  # empty rows; a longer run is the filler down to the sheet's edge
_MOST_SPACES = 1000
_CELLS = "table-cell", "covered-table-cell"
_NOT_CELL_TEXT = {"shapes", "tracked-changes", "dde-links", "ruby-text"}
_ERROR = re.compile(r"#[^\W\d][\w/.]*[!?]|#N/?[ADV]|Err:\d+")
_DRAWINGS = "draw:", "dr3d:"  # shapes of many kinds, anchored in a cell and with text of their own


def _count(attributes: dict[str, str], name: str) -> int:
    return max(int(attributes[name]), 1) if name in attributes else 1


class OdsEvents:
    def __init__(self, budget: Budget) -> None:
        self.parser = new_parser()
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._characters
        self.styles = OdsStyles()
        self.sheets: list[Sheet] = []
        self.is_spreadsheet = False
        self._budget = budget
        self._table: _Table | None = None
        self._style_tree: TreeBuilder | None = None
        self._skipped_depth = 0
        self._cell: dict[str, str] | None = None
        self._runs: list[tuple[str, bool]] = []
        self._paragraphs = 0
        self._raised: list[bool] = []  # for each open paragraph and span
        self._link = ""
        self._author: list[str] = []
        self._is_in_author = False
        self._beside_comment: tuple[list[tuple[str, bool]], int] | None = None  # the cell's own text so far
        self._date_offset = 0
        self._names: dict[str, str] = {}  # these follow the sheets

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = local_name(name)
        is_nested_table = tag == "table" and self._table
        if self._skipped_depth or tag in _NOT_CELL_TEXT or name.startswith(_DRAWINGS) or is_nested_table:
            self._skipped_depth += 1
        elif self._cell is not None:
            self._start_text(tag, attributes)
        elif tag in _CELLS:
            self._cell, self._runs, self._paragraphs, self._link = local_attributes(attributes), [], 0, ""
        elif tag in ("named-range", "named-expression"):
            self._add_name(local_attributes(attributes))
        elif self._table:
            self._table.start(tag, local_attributes(attributes))
        elif self._style_tree or tag in ("styles", "automatic-styles"):
            self._style_tree = self._style_tree or TreeBuilder()
            self._style_tree.start(tag, attributes)
        elif tag == "spreadsheet":
            self.is_spreadsheet = True
        elif tag == "table" and self.is_spreadsheet:
            self._table = _Table(local_attributes(attributes), self.styles, self._budget, self._date_offset)
            self._table.draft.workings.names = ChainMap(self._table.names, self._names)
        elif tag == "null-date" and (start := parse_iso(local_attributes(attributes).get("date-value", ""))):
            self._date_offset = round(start[1])
        elif tag == "database-range":
            self._add_database_range(local_attributes(attributes))

    def _start_text(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in ("p", "h"):
            if self._paragraphs:
                self._runs.append(("\n", False))
            self._paragraphs += 1
            self._raised.append(False)
        elif tag == "span":
            self._raised.append(self.styles.is_superscript(local_attributes(attributes).get("style-name", "")))
        elif tag == "annotation":
            self._beside_comment, self._runs, self._paragraphs = (self._runs, self._paragraphs), [], 0
            self._author = []
        elif tag == "creator":
            self._is_in_author = True
        elif tag == "a" and not self._beside_comment:
            self._link = self._link or local_attributes(attributes).get("href", "")
        elif tag == "s":
            self._characters(" " * min(_count(local_attributes(attributes), "c"), _MOST_SPACES))
        elif tag in ("tab", "line-break"):
            self._characters("\t" if tag == "tab" else "\n")

    def _characters(self, text: str) -> None:
        if self._is_in_author:
            self._author.append(text)
        elif self._raised and not self._skipped_depth:
            self._runs.append((text, self._raised[-1]))
        elif self._style_tree:
            self._style_tree.data(text)

    def _end(self, name: str) -> None:
        tag = local_name(name)
        if self._skipped_depth:
            self._skipped_depth -= 1
        elif self._cell is not None:
            if tag in ("p", "h", "span"):
                self._raised.pop()
            elif tag == "creator":
                self._is_in_author = False
            elif tag == "annotation" and self._beside_comment and self._table:
                self._table.add_comment("".join(text for text, _ in self._runs), "".join(self._author))
                (self._runs, self._paragraphs), self._beside_comment = self._beside_comment, None
            elif tag in _CELLS:
                if self._table:
                    self._table.add_cell(self._cell, self._runs, self._link)
                self._cell = None
        elif self._table and tag == "table":
            if not self._table.is_cache:
                self.sheets.append(self._table.draft.finish())
            self._table = None
        elif self._table:
            self._table.end(tag)
        elif self._style_tree:
            element = self._style_tree.end(tag)
            if tag in ("styles", "automatic-styles"):
                self.styles.learn(element)
                self._style_tree = None

    def _add_name(self, attributes: dict[str, str]) -> None:
        definition = attributes.get("expression") or f"=[{attributes.get('cell-range-address', '')}]"
        (self._table.names if self._table else self._names)[attributes.get("name", "").lower()] = to_a1(definition)

    def _add_database_range(self, attributes: dict[str, str]) -> None:
        names, reference = split_range(attributes.get("target-range-address", "")) or ([], "")
        is_anonymous = attributes.get("name", "__Anonymous").startswith("__Anonymous")
        # An unnamed range without filter buttons is only what was last sorted.
        if is_anonymous and not is_true(attributes.get("display-filter-buttons")):
            return
        header_rows = int(attributes.get("contains-header") != "false")
        for sheet in self.sheets:
            if [sheet.name] == names:
                with suppress(ValueError):
                    sheet.table_objects.append(TableObject(Box.from_a1(reference), header_rows, 0, is_anonymous))


class _Table:
    """Follows rows and columns, each of which may stand for many."""

    def __init__(self, attributes: dict[str, str], styles: OdsStyles, budget: Budget, date_offset: int) -> None:
        self.draft = SheetDraft(attributes.get("name", "Sheet1"), budget, styles, date_offset=date_offset)
        self.names: dict[str, str] = {}
        self.is_cache = False  # of the cells of another file that formulas here refer to
        properties = styles.properties("table", attributes.get("style-name", ""))
        self.draft.is_hidden = properties.get("display") == "false"
        self.draft.is_right_to_left = properties.get("writing-mode", "").startswith("rl")
        self._styles = styles
        self._column_starts = [1]
        self._column_styles: list[str] = []
        self._row: dict[str, str] = {}
        self._row_no, self._row_count, self._col_no = 1, 1, 1
        self._row_has_cells = False
        self._outline_level = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table-row":
            self._row, self._row_count = attributes, _count(attributes, "number-rows-repeated")
            self._col_no, self._row_has_cells = 1, False
        elif tag == "table-column":
            self._add_columns(attributes)
        elif tag == "table-row-group":
            self._outline_level += 1
        elif tag == "table-source":
            # A sheet that its author inserted as a link has a name of its own.
            self.is_cache = self.draft.name.startswith("'") and "'#" in self.draft.name

    def end(self, tag: str) -> None:
        if tag == "table-row":
            if self._row_has_cells or self._row_count <= _LONGEST_DESCRIBED_GAP:
                self._describe_rows(range(self._row_no, self._row_no + self._row_count))
            self._row_no += self._row_count
        elif tag == "table-row-group":
            self._outline_level -= 1

    def _add_columns(self, attributes: dict[str, str]) -> None:
        first = self._column_starts[-1]
        stop = first + _count(attributes, "number-columns-repeated")
        self._column_starts.append(stop)
        self._column_styles.append(attributes.get("default-cell-style-name", "Default"))
        width = points(self._styles.properties("table-column", attributes.get("style-name", "")).get("column-width"))
        characters = None if width is None else round(width / POINTS_A_CHARACTER, 2)
        is_hidden = attributes.get("visibility", "visible") != "visible"
        self.draft.describe_columns(range(first, stop), characters, is_hidden)

    def _describe_rows(self, row_nos: range) -> None:
        height = points(self._styles.properties("table-row", self._row.get("style-name", "")).get("row-height"))
        is_hidden = self._row.get("visibility", "visible") != "visible"
        self.draft.describe_rows(row_nos, height, is_hidden, self._outline_level)

    def add_comment(self, text: str, author: str) -> None:
        self.draft.add_comment(self._row_no, self._col_no, text, author)

    def add_cell(self, cell: dict[str, str], runs: list[tuple[str, bool]], link: str) -> None:
        row_no, col_no, count = self._row_no, self._col_no, _count(cell, "number-columns-repeated")
        self._col_no += count
        height, width = _count(cell, "number-rows-spanned"), _count(cell, "number-columns-spanned")
        has_content = bool(runs) or "value-type" in cell or "formula" in cell
        if not has_content and height * width == 1:
            return
        if max(row_no + self._row_count + height, self._col_no + width) > FARTHEST:
            raise damaged(f"sheet {self.draft.name!r} has a cell beyond any spreadsheet's edge")
        if height * width > 1:
            # A merge in a repeated row is repeated with it.
            for top in range(row_no, row_no + min(self._row_count, _LONGEST_DESCRIBED_GAP), height):
                self.draft.merges.append(Box(top, col_no, top + height - 1, col_no + width - 1))
        style_id = self._style_id(cell, col_no)
        if not has_content or not (value := self._value(cell, runs, style_id)):
            return
        self._row_has_cells = True
        if link:
            self.draft.add_hyperlink(Box(row_no, col_no, row_no + self._row_count - 1, col_no + count - 1), link)
        formula_id = self.draft.add_formula(to_a1(cell["formula"])) if cell.get("formula") else -1
        if count * self._row_count == 1:
            self.draft.add(row_no, col_no, *value, style_id, formula_id)
        else:
            self._add_repeats(col_no, count, cell, value, formula_id)

    def _add_repeats(
        self, col_no: int, count: int, cell: dict[str, str], value: tuple[Kind, float, int], formula_id: int
    ) -> None:
        size, budget = count * self._row_count, self.draft.budget
        check_cell_count(budget.cells + size, budget.limits)
        rows, cols = np.divmod(np.arange(size, dtype=np.int32), count)
        style_ids = np.array([self._style_id(cell, col) for col in range(col_no, col_no + count)], np.int32)[cols]
        kinds, numbers, text_ids, formula_ids = (np.broadcast_to(each, size) for each in (*value, formula_id))
        self.draft.add_cells(
            Cells(rows + self._row_no, cols + col_no, kinds, numbers, text_ids, style_ids, formula_ids)
        )

    def _style_id(self, cell: dict[str, str], col_no: int) -> int:
        name = cell.get("style-name") or self._row.get("default-cell-style-name")
        if name is None:
            column = bisect_right(self._column_starts, col_no) - 1
            name = self._column_styles[column] if column < len(self._column_styles) else "Default"
        return self._styles.style_id(name)

    def _value(
        self, cell: dict[str, str], runs: list[tuple[str, bool]], style_id: int
    ) -> tuple[Kind, float, int] | None:
        # LibreOffice's own value-type, which adds "error", follows the standard one and so replaces it here.
        value_type, strings = cell.get("value-type"), self.draft.strings
        # Excel and OpenOffice write an error as the number 0, with the error for its text.
        if cell.get("value") == "0" and _ERROR.fullmatch("".join([text for text, _ in runs])):
            value_type = "error"
        if value_type in ("float", "percentage", "currency"):
            spelled = cell.get("value", "")
            if (number := parse_number(spelled)) is not None:
                return Kind.NUMBER, number, strings.add(spelled) if is_long_integer(spelled) else -1
        elif value_type == "boolean":
            return Kind.BOOLEAN, float(cell.get("boolean-value", "").lower() in ("true", "1")), -1
        elif value_type in ("date", "time") and (moment := parse_iso(cell.get(f"{value_type}-value", ""))):
            kind, days = moment
            shown = analyse_format(self._styles(style_id).number_format).kind
            if kind == Kind.DURATION and shown != Kind.DURATION and days > LONGEST_CLOCK_DURATION:
                return Kind.DATE, days + (self.draft.date_offset or 0), -1  # a timestamp under a clock format
            return Kind.TIME if kind == Kind.DURATION and 0 <= days < 1 and shown != kind else kind, days, -1
        text = "".join([text for text, _ in runs]) or cell.get("string-value", "")
        if text.strip():
            is_error = value_type == "error" or "error" in cell
            return Kind.ERROR if is_error else Kind.TEXT, NAN, strings.add(text, superscript_tail(runs))
        return (Kind.UNCALCULATED, NAN, -1) if "formula" in cell and not value_type and not runs else None
