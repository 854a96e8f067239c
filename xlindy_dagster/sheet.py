"""The sparse columnar sheet that every reader makes and every stage reads."""

import re
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xlindy_dagster.geometry import Box
from xlindy_dagster.problems import Problem
from xlindy_dagster.text.readings import Reading, form_alone, read_all
from xlindy_dagster.text.spelling import clock, iso_date, plain_digits
from xlindy_dagster.util.arrays import MANY_CELLS, Bools, Floats, Ints, places_of
from xlindy_dagster.util.memory import joined_texts

DEFAULT_ROW_HEIGHT = 15.0  # points
DEFAULT_COL_WIDTH = 8.43  # characters
_LAST_LINE = (1 << 31) - 1
_FEW_CELLS = 2000
BLOCK_CELLS = 1 << 18  # keeps the temporaries of a long sheet small
_ZERO_PADDED = re.compile(r"0{2,}")


class Kind(IntEnum):
    TEXT = 0
    NUMBER = 1
    DATE = 2  # with or without a time of day
    TIME = 3
    DURATION = 4
    BOOLEAN = 5
    ERROR = 6
    UNCALCULATED = 7  # a formula with no cached value, which could not be calculated


class Style(NamedTuple):
    """How a cell looks. Colours are `RRGGBB`, and empty for black text or no fill. Words are those of OOXML."""

    number_format: str = "General"
    named_style: str = "Normal"
    font_size: float = 11.0
    font_color: str = ""
    is_bold: bool = False
    is_italic: bool = False
    is_underlined: bool = False
    font_offset: str = ""  # superscript, subscript
    fill_color: str = ""
    fill_pattern: str = ""  # solid, gray125, ...
    horizontal: str = ""  # left, center, right, centerContinuous, ...
    vertical: str = ""  # top, center, ...; empty for bottom
    indent: int = 0
    is_wrapped: bool = False
    border_top: str = ""  # thin, medium, double, ...
    border_bottom: str = ""
    border_left: str = ""
    border_right: str = ""
    is_struck_out: bool = False


class TableObject(NamedTuple):
    """A range that the author declared to be a table: an Excel table or an autofilter."""

    box: Box
    header_rows: int = 1
    total_rows: int = 0
    is_autofilter: bool = False
    name: str = ""  # by which formulas refer to it


class Comment(NamedTuple):
    """A note on a cell, which may be an empty one. Each reply in a thread is a comment of its own."""

    row_no: int
    col_no: int
    text: str
    author: str = ""


@dataclass
class Workings:
    """What it takes to calculate a sheet's formulas, beside their text. It is not stored."""

    names: Mapping[str, str] = field(default_factory=dict)  # what each stands for, by its lower case
    arrays: dict[int, Box] = field(default_factory=dict)  # the range of each array formula, by its id
    is_rounded_as_shown: bool = False


def _no_lines() -> Ints:
    return np.empty(0, np.int32)


@dataclass(eq=False)
class Sheet:
    """The non-empty cells of a sheet, as parallel arrays sorted by row and then column. Never changed once read.

    A merge is one cell, at its anchor. A cell that holds only white space is empty.
    """

    name: str
    rows: Ints
    cols: Ints
    kinds: Ints
    # NaN where there is none. DATE counts days from 1899-12-30 whatever the file's date system; TIME and DURATION
    # count days; BOOLEAN is 0 or 1.
    numbers: Floats
    # Into `strings`, or -1. Set for TEXT and ERROR, and for a NUMBER whose spelling in the file says more than its
    # double does (20 digits, "1.50" in a CSV).
    text_ids: Ints
    strings: list[str]  # distinct, unstripped, and only those that this sheet uses
    style_ids: Ints
    styles: list[Style]
    formula_ids: Ints  # into `formulas`, or -1
    formulas: list[str]  # A1 notation, starting with "="; shared formulas are spelled out for each cell
    merges: list[Box] = field(default_factory=list)
    hidden_rows: Ints = field(default_factory=_no_lines)
    hidden_cols: Ints = field(default_factory=_no_lines)
    row_heights: dict[int, float] = field(default_factory=dict)  # points, where the file gives one
    col_widths: dict[int, float] = field(default_factory=dict)  # characters, where the file gives one
    row_outline_levels: dict[int, int] = field(default_factory=dict)  # levels above 0
    table_objects: list[TableObject] = field(default_factory=list)
    # For a string that ends in a superscript run, such as a footnote mark: its index in `strings`, the length.
    superscript_tails: dict[int, int] = field(default_factory=dict)
    frozen_rows: int = 0
    frozen_cols: int = 0
    is_hidden: bool = False
    is_right_to_left: bool = False
    delimiter: str = ""  # of a delimited text file
    decimal_mark: str = ""  # that the amounts written as text in its workbook agree on
    problems: list[Problem] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    hyperlinks: dict[tuple[int, int], str] = field(default_factory=dict)  # by row and column
    calculated: Ints = field(default_factory=_no_lines)  # the `keys` of formulas whose value is not the file's
    workings: Workings = field(default_factory=Workings)

    _cells_spelled = 0

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def keys(self) -> Ints:
        """Each cell's row and column in one number, which rises in reading order."""
        return (self.rows.astype(np.int64) << 32) | self.cols

    def find(self, rows: Ints, cols: Ints) -> Ints:
        """The index of the cell at each position, or -1 where it is empty."""
        wanted = (np.asarray(rows, np.int64) << 32) + cols
        if not len(self):
            return np.full(wanted.shape, -1)
        found = np.minimum(np.searchsorted(self.keys, wanted), len(self) - 1)
        return np.where(self.keys[found] == wanted, found, -1)

    def cells_in(self, box: Box) -> Ints:
        """The indices of the cells anchored in a box, in reading order."""
        bounds = [min(box.first_row, _LAST_LINE), min(box.last_row + 1, _LAST_LINE)]
        start, stop = self.rows.searchsorted(np.array(bounds, self.rows.dtype)).tolist()
        cols = self.cols[start:stop]
        inside: Ints = places_of((cols >= box.first_col) & (cols <= box.last_col)) + start
        return inside

    def box_around(self, cells: Ints) -> Box:
        """Of at least one cell, in reading order."""
        cols = self.cols[cells]
        return Box(int(self.rows[cells[0]]), int(cols.min()), int(self.rows[cells[-1]]), int(cols.max()))

    @property
    def merge_array(self) -> Ints:
        """A row a merge."""
        return np.fromiter(chain.from_iterable(self.merges), np.int32, 4 * len(self.merges)).reshape(-1, 4)

    @cached_property
    def far_corners(self) -> tuple[Ints, Ints]:
        """The last row and column that each cell covers: its own, unless it is merged."""
        if not self.merges:
            return self.rows, self.cols
        merges = self.merge_array
        anchors = self.find(merges[:, 0], merges[:, 1])
        merges, anchors = merges[anchors >= 0], anchors[anchors >= 0]
        last_rows, last_cols = self.rows.copy(), self.cols.copy()
        last_rows[anchors], last_cols[anchors] = merges[:, 2], merges[:, 3]
        return last_rows, last_cols

    @cached_property
    def cell_is_hidden(self) -> Bools:
        hidden = np.full(len(self), self.is_hidden)
        for lines, hidden_lines in (self.rows, self.hidden_rows), (self.cols, self.hidden_cols):
            if len(hidden_lines):
                hidden |= np.isin(lines, hidden_lines)
        return hidden

    @cached_property
    def cell_is_calculated(self) -> Bools:
        return np.isin(self.keys, self.calculated) if len(self.calculated) else np.zeros(len(self), bool)

    @cached_property
    def string_readings(self) -> list[Reading]:
        return read_all(self.strings)

    @cached_property
    def string_forms(self) -> Ints:
        """The `Form` of each of `strings`."""
        return np.fromiter(map(form_alone, self.string_readings), np.uint8, len(self.strings))

    @property
    def is_plain_number(self) -> Bools:
        """Whose text is the fewest digits that tell its double, with no exponent and no padding."""
        numbers, is_plain = self.numbers, (self.kinds == Kind.NUMBER.value) & (self.text_ids < 0)
        is_plain &= (numbers < 1e10) & (numbers > -1e10) & ((numbers >= 1e-4) | (numbers <= -1e-4) | (numbers == 0))
        is_padded = _padded_widths(self) > 0
        return np.asarray(is_plain & ~is_padded[self.style_ids] if is_padded.any() else is_plain)

    @cached_property
    def texts(self) -> pa.Array:
        """Each cell as text, which is what `cells.text` holds: plain digits for numbers, ISO for dates."""
        if len(self) <= MANY_CELLS:
            return _cell_texts(self, self._string_array)
        blocks = (self.take(slice(start, start + BLOCK_CELLS)) for start in range(0, len(self), BLOCK_CELLS))
        return joined_texts(_cell_texts(block, self._string_array) for block in blocks)

    @cached_property
    def _string_array(self) -> pa.Array:
        return pa.array(self.strings, pa.string())

    def texts_at(self, cells: Ints) -> pa.Array:
        """Null for -1. A long sheet spells only these, which saves the memory of all its `texts`."""
        if len(self) <= MANY_CELLS:
            return self.texts.take(pa.array(cells, mask=cells < 0))
        return pc.if_else(cells >= 0, _cell_texts(self.take(cells), self._string_array), None)

    def text_at(self, index: int) -> str:
        text_id: int = self.text_ids.item(index)
        if text_id >= 0:
            return self.strings[text_id]
        # A few cells of a long sheet are not worth spelling them all, but many are.
        self._cells_spelled += 1
        is_few = len(self) > MANY_CELLS and self._cells_spelled < _FEW_CELLS
        return (self.texts_at(np.array([index]))[0] if is_few else self.texts[int(index)]).as_py() or ""

    def declaring(self, tables: list[TableObject]) -> "Sheet":
        """The same sheet with other table objects. What was worked out from its cells is kept."""
        declared = copy(self)
        declared.table_objects = tables
        return declared

    def take(self, indices: Ints | slice) -> "Sheet":
        """The same sheet with only these cells, which must be in reading order."""
        return replace(
            self,
            rows=self.rows[indices],
            cols=self.cols[indices],
            kinds=self.kinds[indices],
            numbers=self.numbers[indices],
            text_ids=self.text_ids[indices],
            style_ids=self.style_ids[indices],
            formula_ids=self.formula_ids[indices],
        )


def _cell_texts(sheet: Sheet, strings: pa.Array) -> pa.Array:
    """A string for each cell; null only for a formula with no cached value."""
    pieces, ids = [], sheet.text_ids.astype(np.int64)
    if len(strings) > len(sheet):  # or each block of a long sheet would copy them all
        spelled = (ids >= 0).nonzero()[0]
        strings, ids[spelled] = strings.take(ids[spelled]), np.arange(len(spelled))
    pieces.append(strings)
    unspelled = ids < 0
    for kind in Kind.NUMBER, Kind.DATE, Kind.TIME, Kind.DURATION, Kind.BOOLEAN:
        cells = (unspelled & (sheet.kinds == kind.value)).nonzero()[0]
        if not len(cells):
            continue
        offset = sum(len(piece) for piece in pieces)
        if kind == Kind.NUMBER:
            pieces.append(pc.cast(pa.array(sheet.numbers[cells]), pa.string()))
            ids[cells] = offset + np.arange(len(cells))
        else:
            distinct, inverse = np.unique(sheet.numbers[cells], return_inverse=True)
            pieces.append(pa.array([spell(kind, number) for number in distinct.tolist()], pa.string()))
            ids[cells] = offset + inverse
    (cells,) = (~sheet.is_plain_number & unspelled & (sheet.kinds == Kind.NUMBER.value)).nonzero()
    if len(cells):
        ids[cells] = sum(len(piece) for piece in pieces) + np.arange(len(cells))
        careful = map(
            plain_digits, sheet.numbers[cells].tolist(), _padded_widths(sheet)[sheet.style_ids[cells]].tolist()
        )
        pieces.append(pa.array(list(careful), pa.string()))
    return pa.concat_arrays(pieces).take(pa.array(ids, mask=ids < 0))


def _padded_widths(sheet: Sheet) -> Ints:
    """By style: to how many digits its format fills a number up with zeros."""
    return np.array([len(s.number_format) if _ZERO_PADDED.fullmatch(s.number_format) else 0 for s in sheet.styles])


def spell(kind: Kind, number: float) -> str:
    """The text of a date, time, duration or boolean."""
    if kind == Kind.BOOLEAN:
        return "TRUE" if number else "FALSE"
    try:
        return iso_date(number) if kind == Kind.DATE else clock(number)
    except (OverflowError, ValueError):
        return repr(number)
