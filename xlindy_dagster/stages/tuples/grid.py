"""A table's cells as a grid of its occupied rows and columns, turned so that its headers are on top."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from xlindy_dagster.geometry import address
from xlindy_dagster.problems import Problem, Severity
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellLabels, DetectedTable, Label
from xlindy_dagster.stages.cells.number_formats import NumberFormat, analyse_format
from xlindy_dagster.stages.extracted_tables.blocks import Block, keyed_blocks
from xlindy_dagster.stages.tuples.footnotes import without_mark
from xlindy_dagster.stages.tuples.rules import RULES
from xlindy_dagster.text.calendar import are_years
from xlindy_dagster.text.readings import MAY_BE_VALUE, WORDS, Form, Reading, read_text
from xlindy_dagster.text.words import tidy
from xlindy_dagster.util.arrays import Bools, Floats, Ints, id_type, places_of, ranks

NO_LABEL = 255
_FORM_OF_KIND = np.array(
    [Form.TEXT, Form.NUMBER, Form.DATE, Form.TIME, Form.DURATION, Form.BOOLEAN, Form.ERROR, Form.UNCALCULATED], np.uint8
)
_LAST_DAY = 2_958_466  # the day after 9999-12-31

# Exports write ="00417" and '-45.00 so that Excel leaves a field alone. '90 is a year, and '000 a scale.
_GUARDED = re.compile(r"""\s*(?:="((?:[^"]|"")*)"|'((?:[-+=@]|(?!000\b)\d[\d.,:/ -]{2})[^']*))\s*""")

_RULE = re.compile(r"[-=_+~:|─═ ]+")
_TAGS = (
    re.compile(r"#[a-z][\w ]*(?:\+[\w ]+)*", re.IGNORECASE),  # HXL
    re.compile(r"\{.*:.*\}"),  # a survey's import ids
    re.compile(r"\d+[sdn]"),  # RDB
    re.compile(
        r"(?:string|str|text|n?(?:var)?char|(?:big|small)?int(?:eger)?\d*|long|float\d*|double|real|decimal|numeric|number"
        r"|date|time|datetime|timestamp|bool(?:ean)?)(?:\([\d, ]+\))?"
    ),
)
_TAG_REACH = 6


def _without_guards(sheet: Sheet) -> tuple[Sheet, Ints]:
    """The sheet as Excel would show it, and the ids of the strings that had a guard."""
    starts = ('="', "'", ' ="')
    guarded = {
        i: m for i, text in enumerate(sheet.strings) if text.startswith(starts) and (m := _GUARDED.fullmatch(text))
    }
    if guarded:
        sheet = replace(sheet, strings=sheet.strings.copy())
        for index, match in guarded.items():
            sheet.strings[index] = match[2] or match[1].replace('""', '"')
    return sheet, np.array(list(guarded), np.int64)


class SheetFacts:
    """What the tables of one sheet share."""

    def __init__(self, sheet: Sheet, labels: CellLabels) -> None:
        self.sheet, self.forced_texts = _without_guards(sheet)
        self.labels = labels
        self._texts: dict[int, str] = {}
        self.admits_rounding = False  # a note says that the figures may not add up
        self.footnote_marks: frozenset[str] = frozenset()  # those that a footnote on the sheet explains

    def of_styles(self, name: str) -> Any:
        return np.array([getattr(style, name) for style in self.sheet.styles])

    @cached_property
    def is_bold(self) -> Bools:
        return np.asarray(self.of_styles("is_bold"), bool)

    @cached_property
    def indents(self) -> Ints:
        return np.asarray(self.of_styles("indent"), np.int32)

    @cached_property
    def formats(self) -> list[NumberFormat]:
        return [analyse_format(style.number_format) for style in self.sheet.styles]

    @cached_property
    def format_units(self) -> list[str]:
        """For each style: "%", a currency, or nothing."""
        return ["%" if shown.is_percent else shown.currency for shown in self.formats]

    @cached_property
    def may_mix_units(self) -> bool:
        return "%" in self.format_units or len(set(self.format_units) - {""}) > 1

    @cached_property
    def is_padded(self) -> Bools:
        return np.array([len(s.number_format) > 1 and not s.number_format.strip("0") for s in self.sheet.styles], bool)

    @cached_property
    def blocks(self) -> list[Block]:
        return keyed_blocks(self.sheet, self.labels)

    def text(self, cell: int) -> str:
        if (text := self._texts.get(cell)) is None:
            text = self._texts[cell] = tidy(self.sheet.text_at(cell))
        return text

    def unmarked(self, cell: int) -> str:
        """A header's text without its footnote mark."""
        text_id = int(self.sheet.text_ids[cell])
        return tidy(without_mark(self.sheet, text_id, self.footnote_marks)) if text_id >= 0 else self.text(cell)

    def read(self, text_id: int) -> Reading:
        text = self.sheet.strings[text_id]
        if (tail := self.sheet.superscript_tails.get(text_id)) and MAY_BE_VALUE(text):
            return read_text(text[:-tail])._replace(is_marked=True) if text[:-tail].strip() else read_text("*")
        return self.sheet.string_readings[text_id]


@dataclass(eq=False)
class Grid:
    facts: SheetFacts
    is_transposed: bool
    row_lines: Ints  # the sheet coordinate of each row
    col_lines: Ints
    cells: Ints  # index in the sheet, or -1
    forms: Ints
    numbers: Floats  # NaN unless a NUMBER; text is read with a decimal point until its column says otherwise
    reading_ids: Ints  # into `readings`; 0 for words, and for values that the file stores as such
    readings: list[Reading]
    problems: list[Problem]
    asides: list[int] = field(default_factory=list)  # cells of the box that are in no row: tags under the header
    units: dict[int, str] = field(default_factory=dict)  # by column, from a row of units
    joined: dict[tuple[int, int], str] = field(default_factory=dict)  # the whole of a text that runs over several rows

    @property
    def sheet(self) -> Sheet:
        return self.facts.sheet

    @cached_property
    def filled(self) -> Bools:
        return self.cells >= 0

    @cached_property
    def labels(self) -> Ints:
        return np.where(self.filled, self.facts.labels.labels[self.cells], NO_LABEL)

    @cached_property
    def is_corrected(self) -> Bools:
        """Where the label is a user's word rather than a prediction."""
        is_corrected = self.facts.labels.is_corrected
        return self.filled & is_corrected[self.cells] if is_corrected.any() else np.zeros(self.cells.shape, bool)

    @cached_property
    def is_bold(self) -> Bools:
        return self.filled & self.of_styles(self.facts.is_bold)

    @cached_property
    def is_year(self) -> Bools:
        return are_years(self.numbers, earliest=1800)  # a header of a long series

    @cached_property
    def follows_gap(self) -> Bools:
        """Rows with a blank one above them."""
        return np.concatenate([[False], self.row_lines[1:] - self.row_lines[:-1] > 1])

    @cached_property
    def spans(self) -> dict[tuple[int, int], tuple[int, int]]:
        """For the anchor of each merge, the row and column just past it."""
        if not self.sheet.merges:
            return {}
        far_rows, far_cols = self.sheet.far_corners
        rows, cols = np.nonzero(
            self.filled & ((far_rows != self.sheet.rows) | (far_cols != self.sheet.cols))[self.cells]
        )
        if self.is_transposed:
            far_rows, far_cols = far_cols, far_rows
        anchors = self.cells[rows, cols]
        row_stops = self.row_lines.searchsorted(far_rows[anchors], "right").tolist()
        col_stops = self.col_lines.searchsorted(far_cols[anchors], "right").tolist()
        return {
            (r, c): (rs, cs) for r, c, rs, cs in zip(rows.tolist(), cols.tolist(), row_stops, col_stops, strict=True)
        }

    def stops(self, row: int, col: int) -> tuple[int, int]:
        return self.spans.get((row, col), (row + 1, col + 1))

    def text(self, row: int, col: int) -> str:
        cell = self.cells.item(row, col)
        return self.facts.text(cell) if cell >= 0 else ""

    def heading(self, col: int, is_record: Bools) -> str:
        """The words nearest above a column's first record, in lower case."""
        first = int(is_record.argmax())
        texts = (self.text(row, col) for row in range(max(first - 3, 0), first))
        return " ".join(filter(None, texts)).lower().replace("_", " ")

    def of_styles(self, has: Bools) -> Bools:
        """For each slot, what is given for its style."""
        return has[self.sheet.style_ids[self.cells]] if has.any() else np.zeros(self.cells.shape, bool)

    def of_readings(self, test: Callable[[Reading], Any]) -> Any:
        """For each slot, what a function makes of its reading."""
        return np.array(list(map(test, self.readings)))[self.reading_ids]

    def reread(self, rows: Ints, col: int, readings: list[Reading], which: Ints) -> None:
        """Give slots of a column other readings: for each row, the one that `which` picks."""
        self.reading_ids = self.reading_ids.astype(id_type(len(self.readings) + len(readings)), copy=False)
        self.reading_ids[rows, col] = len(self.readings) + which.astype(np.int32)
        self.forms[rows, col] = np.array([reading.form for reading in readings], np.uint8)[which]
        self.numbers[rows, col] = _first_guesses(readings)[which]
        self.readings += readings

    @contextmanager
    def only_numbers(self, where: Bools) -> Iterator[Floats]:
        """`numbers` with NaN elsewhere for a while, which spares a long table a copy."""
        is_hidden = ~(where | np.isnan(self.numbers))
        hidden, self.numbers[is_hidden] = self.numbers[is_hidden], np.nan
        try:
            yield self.numbers
        finally:
            self.numbers[is_hidden] = hidden

    def read_as_words(self, rows: Ints | Bools, col: int) -> None:
        self.forms[rows, col], self.numbers[rows, col], self.reading_ids[rows, col] = Form.TEXT, np.nan, 0

    def copy_slots(self, rows: Ints, cols: Ints, to_rows: Ints) -> None:
        for array in self.cells, self.forms, self.numbers, self.reading_ids:
            array[to_rows, cols] = array[rows, cols]
        self.forget_masks()

    def clear(self, where: Bools) -> None:
        self.cells[where], self.forms[where], self.numbers[where], self.reading_ids[where] = -1, Form.EMPTY, np.nan, 0
        self.forget_masks()

    def forget_masks(self) -> None:
        for cached in "filled", "labels", "is_corrected", "is_bold", "is_year":
            vars(self).pop(cached, None)

    def without_rows(self, is_dropped: Bools) -> "Grid":
        per_row = "row_lines", "cells", "forms", "numbers", "reading_ids"
        return replace(self, **{name: getattr(self, name)[~is_dropped] for name in per_row})

    def position(self, row: int, col: int) -> tuple[int, int]:
        """The sheet's row and column of a slot."""
        row_line, col_line = int(self.row_lines[row]), int(self.col_lines[col])
        return (col_line, row_line) if self.is_transposed else (row_line, col_line)

    def address(self, row: int, col: int) -> str:
        return address(*self.position(row, col))

    def report(self, code: str, row: int, col: int, message: str, severity: Severity = "warning") -> None:
        """Add a problem that points at a slot. Past the limit for its code, one last problem says so."""
        self._reported[code] = count = self._reported.get(code, 0) + 1
        if count == RULES.max_problems:
            message += " Later problems of this kind in this table are not listed."
        if count <= RULES.max_problems:
            self.problems.append(Problem(code, message, *self.position(row, col), severity))

    def report_cells(
        self, code: str, slots: Sequence[tuple[int, int]], message: str, severity: Severity = "warning"
    ) -> None:
        """One problem for all the slots that share a cause. The first of them take the place of `{cells}`."""
        if slots:
            named = [f"{self.address(*slot)} ({self.text(*slot)[:60]!r})" for slot in slots[: RULES.max_named_cells]]
            more = f" and {len(slots) - len(named):,} more" if len(slots) > len(named) else ""
            self.report(code, *slots[0], message.replace("{cells}", ", ".join(named) + more), severity)

    @cached_property
    def _reported(self) -> dict[str, int]:
        return {}


def box_to_grid(facts: SheetFacts, table: DetectedTable) -> Grid | None:
    """None for a box with no cell."""
    if not len(cells := facts.sheet.cells_in(table.box)):
        return None
    placed, row_lines, col_lines, problems = _placed(facts.sheet, cells, table.is_transposed)
    del cells
    forms, numbers, reading_ids, readings = _read_cells(facts, placed.ravel())
    arrays = forms.reshape(placed.shape), numbers.reshape(placed.shape), reading_ids.reshape(placed.shape)
    grid = Grid(facts, table.is_transposed, row_lines, col_lines, placed, *arrays, readings, problems)
    return _without_furniture(grid)


def _placed(sheet: Sheet, cells: Ints, is_transposed: bool) -> tuple[Ints, Ints, Ints, list[Problem]]:
    """The cell of each slot, and the sheet coordinates of the rows and columns."""
    along, across = (sheet.cols, sheet.rows) if is_transposed else (sheet.rows, sheet.cols)
    row_lines, rows = ranks(along[cells])
    col_lines, cols = ranks(across[cells])
    room = max(RULES.max_blank_slots, RULES.max_slots_per_cell * len(cells)) // len(row_lines)
    problems = []
    if len(col_lines) > room:
        is_kept = np.isin(cols, np.argsort(-np.bincount(cols), kind="stable")[:room])
        problems.append(_too_sparse(sheet, cells[~is_kept], len(col_lines) - room))
        cells = cells[is_kept]
        (row_lines, rows), (col_lines, cols) = ranks(along[cells]), ranks(across[cells])
    placed = np.full((len(row_lines), len(col_lines)), -1, np.int32)
    placed[rows, cols] = cells
    return placed, row_lines, col_lines, problems


def _without_furniture(grid: Grid) -> Grid:
    """Less the rules drawn with dashes, and the line of tags or types that a header has under it for programs."""

    def texts(row: int) -> list[str]:
        return [grid.text(row, col) for col in np.flatnonzero(grid.filled[row]).tolist()]

    def is_all_tags(row: int) -> bool:
        cells = [cell for cell in grid.cells[row].tolist() if cell >= 0]
        return len(cells) > 1 and any(all(map(tag.fullmatch, map(grid.facts.text, cells))) for tag in _TAGS)

    is_dropped = np.zeros(len(grid.cells), bool)
    for row in np.flatnonzero(((grid.forms == Form.PLACEHOLDER) == grid.filled).all(axis=1)).tolist():
        drawn = texts(row)
        is_dropped[row] = all(map(_RULE.fullmatch, drawn)) and max(map(len, drawn)) > 2 - (row == 1)
    top = grid.cells[:_TAG_REACH]
    is_written = ((grid.sheet.text_ids[top] >= 0) | (top < 0)).all(axis=1)
    tagged = [row for row in np.flatnonzero(is_written).tolist() if is_all_tags(row)]
    for row in tagged if len(tagged) == 1 else []:
        is_dropped[row] = row > 0 and not (grid.forms[row - 1] >= Form.NUMBER).any()
    if not is_dropped.any() or is_dropped.all():
        return grid
    is_dropped &= ~(grid.is_corrected & (grid.labels <= int(Label.HEADER))).all(axis=1, where=grid.filled)
    grid.asides = [cell for row in tagged if is_dropped[row] for cell in grid.cells[row][grid.filled[row]].tolist()]
    return grid.without_rows(is_dropped)


def _too_sparse(sheet: Sheet, left_out: Ints, columns: int) -> Problem:
    row_no, col_no = int(sheet.rows[left_out[0]]), int(sheet.cols[left_out[0]])
    message = (
        f"The table is huge and almost empty, so its {columns:,} emptiest columns are left out of its relation. "
        f"Their {len(left_out):,} cells, from {address(row_no, col_no)} on, are in cells. Draw a smaller box."
    )
    return Problem("table_too_sparse", message, row_no, col_no, "error")


def _read_cells(facts: SheetFacts, cells: Ints) -> tuple[Ints, Floats, Ints, list[Reading]]:
    """`cells` has -1 for an empty slot."""
    sheet = facts.sheet
    forms, numbers, text_ids = _FORM_OF_KIND[sheet.kinds[cells]], sheet.numbers[cells], sheet.text_ids[cells]
    forms[cells < 0] = Form.EMPTY
    is_text = forms == Form.TEXT
    if facts.is_padded.any():
        is_code = facts.is_padded[sheet.style_ids[cells]] & (numbers >= 0) & (numbers == np.floor(numbers))
        forms[is_code & (forms == Form.NUMBER)] = Form.CODE
    forms[(forms == Form.TIME) & ((numbers < 0) | (numbers > 1 - 1e-8))] = Form.DURATION
    is_impossible = (forms == Form.DATE) & ~((numbers > -300_000) & (numbers < _LAST_DAY - 1e-8))
    is_impossible |= (forms == Form.DURATION) & ~((numbers > -1e5) & (numbers < 1e5))
    forms[is_impossible | ((forms == Form.NUMBER) & ~np.isfinite(numbers))] = Form.ERROR
    numbers[forms != Form.NUMBER] = np.nan

    # The spelling of a very large number may hold digits that its double has lost.
    written = places_of(is_text | ((text_ids >= 0) & ((numbers >= 1e9) | (numbers <= -1e9))))
    distinct, which = ranks(text_ids[written])
    found = list(map(facts.read if sheet.superscript_tails else sheet.string_readings.__getitem__, distinct.tolist()))
    is_value = np.array([reading.form != Form.TEXT for reading in found], bool)
    readings = [WORDS, *(reading for reading in found if reading.form != Form.TEXT)]
    reading_ids = np.zeros(len(cells), id_type(len(readings)))
    if len(readings) > 1:
        reading_ids[written] = ids = (is_value.cumsum(dtype=np.int32) * is_value)[which]
        forms[written] = np.array([reading.form for reading in readings], np.uint8)[ids]
        numbers[written] = _first_guesses(readings)[ids]
    if len(facts.forced_texts):
        forms[np.isin(text_ids, [i for i in facts.forced_texts.tolist() if not sheet.strings[i].strip()])] = Form.EMPTY
    return forms, numbers, reading_ids, readings


def _first_guesses(readings: list[Reading]) -> Floats:
    return np.array([r.first or r.second if r.form == Form.NUMBER else "nan" for r in readings], float)
