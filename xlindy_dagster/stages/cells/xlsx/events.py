"""Worksheets and shared strings read element by element: slower than `xlsx_scan`, but right for any XML."""

from contextlib import suppress

from xlindy_dagster.geometry import Box, address, position
from xlindy_dagster.sheet import Kind, TableObject
from xlindy_dagster.stages.cells.a1_formulas import SharedFormula
from xlindy_dagster.stages.cells.draft import FARTHEST, NAN, SheetDraft, Strings, superscript_tail
from xlindy_dagster.stages.cells.refusals import damaged
from xlindy_dagster.stages.cells.safe_xml import is_true, local_attributes, local_name, new_parser, to_float
from xlindy_dagster.stages.cells.values import is_long_integer, parse_iso, parse_number, unescape_ooxml


class _RichTextEvents:
    """Gathers the runs of a string, without its phonetic guide."""

    def __init__(self) -> None:
        self.parser = new_parser()
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self._characters: list[str] = []
        self.parser.CharacterDataHandler = self._characters.append
        self._runs: list[tuple[str, bool]] = []
        self._is_raised = False
        self._is_phonetic = False

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = local_name(name)
        if tag == "vertAlign":
            self._is_raised = attributes.get("val") == "superscript"
        elif tag == "rPh":
            self._is_phonetic = True
        self._characters.clear()

    def _end(self, name: str) -> None:
        tag = local_name(name)
        if tag == "t" and not self._is_phonetic:
            self._runs.append((unescape_ooxml("".join(self._characters)), self._is_raised))
        elif tag == "r":
            self._is_raised = False
        elif tag == "rPh":
            self._is_phonetic = False

    def _take_string(self) -> tuple[str, int]:
        runs, self._runs = self._runs, []
        return "".join([text for text, _ in runs]), superscript_tail(runs)


class SharedStringEvents(_RichTextEvents):
    def __init__(self, strings: Strings) -> None:
        super().__init__()
        self.strings = strings

    def _end(self, name: str) -> None:
        if local_name(name) == "si":
            self.strings.append(*self._take_string())
        else:
            super()._end(name)


class WorksheetEvents(_RichTextEvents):
    def __init__(self, draft: SheetDraft, shared_count: int, centred_styles: frozenset[int]) -> None:
        super().__init__()
        self.draft = draft
        self.shared_count = shared_count
        self.row_no = 0
        self.centred_styles = centred_styles
        self.hyperlinks: list[tuple[Box, dict[str, str]]] = []
        self._col_no = 0
        self._cell: dict[str, str] = {}
        self._value: str | None = None
        self._formula: dict[str, str] | None = None
        self._formula_id = -1
        self._shared_formulas: dict[str, SharedFormula] = {}
        self._views = 0
        self._is_in_saved_view = False

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = local_name(name)
        self._characters.clear()
        if tag == "c":
            self._start_cell(attributes)
        elif tag == "f":
            self._formula = attributes
        elif tag == "row":
            self.row_no, self._col_no = int(to_float(attributes.get("r"), self.row_no + 1)), 0
            self.describe_rows([self.row_no], attributes)
        elif tag in ("vertAlign", "rPh"):
            super()._start(name, attributes)
        elif tag != "v" and not self._is_in_saved_view:
            with suppress(ValueError):  # a range that cannot be read is no reason to lose the values
                self._start_layout(tag, attributes)

    def _end(self, name: str) -> None:
        tag = local_name(name)
        if tag == "v":
            self._value = "".join(self._characters)
        elif tag == "c":
            self._end_cell()
        elif tag == "f" and self._cell and self._formula is not None:
            self._formula_id = self.add_formula(self.row_no, self._col_no, self._formula, "".join(self._characters))
        elif tag == "customSheetViews":
            self._is_in_saved_view = False
        else:
            super()._end(name)

    def describe_rows(self, row_nos: list[int], attributes: dict[str, str]) -> None:
        height, level = to_float(attributes.get("ht"), -1), int(to_float(attributes.get("outlineLevel")))
        self.draft.describe_rows(row_nos, height if height >= 0 else None, is_true(attributes.get("hidden")), level)

    def _start_layout(self, tag: str, attributes: dict[str, str]) -> None:
        draft = self.draft
        if tag == "mergeCell":
            draft.merges.append(Box.from_a1(attributes.get("ref", "")))
        elif tag == "hyperlink":
            self.hyperlinks.append((Box.from_a1(attributes.get("ref", "")), local_attributes(attributes)))
        elif tag == "col":
            self._describe_columns(attributes)
        elif tag == "autoFilter":
            draft.table_objects.append(TableObject(Box.from_a1(attributes.get("ref", "")), is_autofilter=True))
        elif tag == "sheetView":
            self._views += 1
            draft.is_right_to_left |= is_true(attributes.get("rightToLeft"))
        elif tag == "pane" and self._views == 1 and attributes.get("state", "").startswith("frozen"):
            draft.frozen_rows = int(to_float(attributes.get("ySplit")))
            draft.frozen_cols = int(to_float(attributes.get("xSplit")))
        elif tag == "customSheetViews":
            self._is_in_saved_view = True  # these repeat panes and filters that are not the ones on show

    def _describe_columns(self, attributes: dict[str, str]) -> None:
        first = max(int(to_float(attributes.get("min"))), 1)
        col_nos = range(first, int(to_float(attributes.get("max"), first)) + 1)
        width = to_float(attributes.get("width"), -1)
        self.draft.describe_columns(col_nos, width if width >= 0 else None, is_true(attributes.get("hidden")))

    def add_formula(self, row_no: int, col_no: int, attributes: dict[str, str], text: str) -> int:
        """The id of a cell's formula, or -1 if the file does not spell it."""
        kind, formula = attributes.get("t"), "=" + text.removeprefix("=")
        if kind == "shared":
            # Excel stores the formula of a shared range only in its first cell.
            key = attributes.get("si", "")
            if text:
                self._shared_formulas[key] = SharedFormula(formula, row_no, col_no)
            elif key in self._shared_formulas:
                formula = self._shared_formulas[key].at(row_no, col_no)
        if formula == "=":
            return -1
        formula_id = self.draft.add_formula(formula)
        if kind == "array":
            with suppress(ValueError):
                self.draft.workings.arrays[formula_id] = Box.from_a1(attributes.get("ref", ""))
        return formula_id

    def _start_cell(self, attributes: dict[str, str]) -> None:
        if reference := attributes.get("r"):
            try:
                self.row_no, self._col_no = position(reference)
            except ValueError as error:
                raise damaged(f"sheet {self.draft.name!r}: {error}") from error
        else:
            self._col_no += 1
        if not 0 < self.row_no < FARTHEST:
            raise damaged(f"sheet {self.draft.name!r} has a cell in row {self.row_no}")
        self._cell = attributes or {"t": "n"}
        self._value, self._formula, self._formula_id = None, None, -1
        self._runs.clear()

    def _end_cell(self) -> None:
        cell, self._cell = self._cell, {}
        value, cell_type, style_id = self._value, cell.get("t", "n"), int(to_float(cell.get("s")))
        if self._runs:
            kind, number, text_id = Kind.TEXT, NAN, self.draft.strings.add(*self._take_string())
        elif value and not value.isspace():
            kind, number, text_id = self.typed(cell_type, value)
        elif self._formula is not None and (value is None or cell_type not in ("str", "inlineStr")):
            kind, number, text_id = Kind.UNCALCULATED, NAN, -1
        else:
            if style_id in self.centred_styles:
                self.draft.add_centred_blank(self.row_no, self._col_no)
            return
        self.draft.add(self.row_no, self._col_no, kind, number, text_id, style_id, self._formula_id)

    def typed(self, cell_type: str, value: str) -> tuple[Kind, float, int]:
        strings, stripped = self.draft.strings, value.strip()
        if cell_type == "s":
            if not stripped.isdecimal() or int(stripped) >= self.shared_count:
                place = address(self.row_no, self._col_no)
                raise damaged(f"cell {place} of sheet {self.draft.name!r} points to a string that is missing")
            return Kind.TEXT, NAN, int(stripped)
        if cell_type == "b":
            return Kind.BOOLEAN, float(stripped.lower() not in ("0", "false")), -1
        if cell_type == "e":
            return Kind.ERROR, NAN, strings.add(stripped)
        if cell_type == "d" and (moment := parse_iso(stripped)):
            return *moment, -1
        if cell_type in ("n", "", "d") and (number := parse_number(stripped)) is not None:
            return Kind.NUMBER, number, strings.add(stripped) if is_long_integer(stripped) else -1
        return Kind.TEXT, NAN, strings.add(unescape_ooxml(value))
