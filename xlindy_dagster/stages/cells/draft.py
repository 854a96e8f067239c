"""A sheet while it is being read, and the rules that make a `Sheet` of it whatever the format."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.problems import Problem
from xlindy_dagster.sheet import Comment, Kind, Sheet, Style, TableObject, Workings
from xlindy_dagster.stages.cells.a1_formulas import MAX_COLS
from xlindy_dagster.stages.cells.limits import Budget, check_cell_count
from xlindy_dagster.stages.cells.merges import centred_spans, drop_covered_cells
from xlindy_dagster.stages.cells.serial_dates import type_dates
from xlindy_dagster.util.arrays import Floats, Ints, places_of, ranks
from xlindy_dagster.util.memory import release_freed_memory

NAN = float("nan")
FARTHEST = 1 << 30  # no row or column lies this far out, and sums of two still fit 32 bits
_BATCH = 1 << 15
_LINK_FORMULA = re.compile(r'=HYPERLINK\("([^"]+)"\s*[,)]', re.IGNORECASE)


class Cells(NamedTuple):
    """Parallel arrays, in any order. Ids point into the draft's strings, styles and formulas."""

    rows: Ints
    cols: Ints
    kinds: Ints
    numbers: Floats
    text_ids: Ints
    style_ids: Ints
    formula_ids: Ints

    def take(self, which: Ints) -> "Cells":
        return Cells._make(column[which] for column in self)


_TYPES = np.int32, np.int32, np.uint8, np.float64, np.int32, np.int32, np.int32


@dataclass
class Strings:
    """The strings of a workbook, in which one text may stand more than once."""

    texts: list[str] = field(default_factory=list)
    superscript_tails: dict[int, int] = field(default_factory=dict)
    _known: dict[tuple[str, int], int] = field(default_factory=dict)

    def add(self, text: str, superscript_tail: int = 0) -> int:
        text_id = self._known.setdefault((text, superscript_tail), len(self.texts))
        if text_id == len(self.texts):
            self.append(text, superscript_tail)
        return text_id

    def append(self, text: str, superscript_tail: int = 0) -> None:
        if superscript_tail:
            self.superscript_tails[len(self.texts)] = superscript_tail
        self.texts.append(text)

    def extend(self, texts: Iterable[str]) -> int:
        """Returns the id of the first."""
        first = len(self.texts)
        self.texts.extend(texts)
        return first


def superscript_tail(runs: Sequence[tuple[str, bool]]) -> int:
    """How many characters at the end of some runs (text, is superscript) are raised above what precedes them."""
    length = 0
    has_mark = False
    for text, is_raised in reversed(runs):
        if text.strip() and not is_raised:
            return length if has_mark else 0
        has_mark = has_mark or bool(text.strip())
        length += len(text)
    return 0


@dataclass(eq=False)
class SheetDraft:
    name: str
    budget: Budget
    style_of: Callable[[int], Style] = lambda _: Style()
    strings: Strings = field(default_factory=Strings)
    # Where dates are numbers under a date format: the days to add to them. None where the file types its dates.
    date_offset: int | None = None
    formulas: list[str] = field(default_factory=list)
    awaits_calculation: bool = False  # the file asks to be calculated when it is opened
    centred_blanks: set[tuple[int, int]] = field(default_factory=set)  # styled "centre across selection"
    merges: list[Box] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)
    row_heights: dict[int, float] = field(default_factory=dict)
    row_outline_levels: dict[int, int] = field(default_factory=dict)
    table_objects: list[TableObject] = field(default_factory=list)
    frozen_rows: int = 0
    frozen_cols: int = 0
    is_hidden: bool = False
    is_right_to_left: bool = False
    problems: list[Problem] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    hyperlinks: list[tuple[Box, str]] = field(default_factory=list)
    workings: Workings = field(default_factory=Workings)
    _columns: list[tuple[range, float | None, bool]] = field(default_factory=list)
    _last_row: int = 0
    _batches: list[Cells] = field(default_factory=list)
    _pending: list[tuple[int, int, int, float, int, int, int]] = field(default_factory=list)

    def add(
        self, row: int, col: int, kind: int, number: float = NAN, text_id: int = -1, style: int = 0, formula: int = -1
    ) -> None:
        self._last_row = row
        self._pending.append((row, col, kind, number, text_id, style, formula))
        if len(self._pending) >= _BATCH:
            self._flush()

    def add_centred_blank(self, row: int, col: int) -> None:
        if row == self._last_row:
            self.centred_blanks.add((row, col))

    def add_formula(self, formula: str) -> int:
        self.formulas.append(formula)
        return len(self.formulas) - 1

    def add_comment(self, row: int, col: int, text: str, author: str = "") -> None:
        if text.strip() and 0 < row < FARTHEST and 0 < col < FARTHEST:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
            self.comments.append(Comment(row, col, text.strip(), author.strip()))

    def add_hyperlink(self, box: Box, target: str, place: str = "") -> None:
        """`place` lies within the target or, if there is none, within this workbook."""
        if (target or place) and min(box) > 0 and max(box) < FARTHEST:
            self.hyperlinks.append((box, f"{target}#{place}" if place else target))

    def describe_rows(self, row_nos: Sequence[int], height: float | None, is_hidden: bool, level: int = 0) -> None:
        if is_hidden or height == 0:
            self.hidden_rows.extend(row_nos)
        if height is not None:
            self.row_heights.update(dict.fromkeys(row_nos, height))
        if level > 0:
            self.row_outline_levels.update(dict.fromkeys(row_nos, level))

    def describe_columns(self, col_nos: range, width: float | None, is_hidden: bool) -> None:
        self._columns.append((col_nos, width, is_hidden or width == 0))

    def add_cells(self, cells: Cells) -> None:
        self._flush()
        self.budget.spend_cells(len(cells.rows))
        self._batches.append(Cells._make(np.asarray(column, kind) for column, kind in zip(cells, _TYPES, strict=True)))

    def _flush(self) -> None:
        pending, self._pending = self._pending, []
        if pending:
            self.add_cells(Cells._make(zip(*pending, strict=True)))

    def finish(self) -> Sheet:
        sheet = self._sheet(_in_reading_order(self._with_whole_arrays(self._gathered())))
        for formula_id, box in self.workings.arrays.items():
            if box.area > 1:
                sheet.formula_ids[sheet.cells_in(box)] = formula_id
        if self.awaits_calculation:
            _doubt_zeros(sheet)
        if self.date_offset is not None:
            type_dates(sheet, self.date_offset)
        visible = drop_covered_cells(sheet)
        if len(visible) < len(sheet):
            visible = _with_cells(visible, _cells_of(visible), sheet.strings)
        merges = sorted(visible.merges + centred_spans(visible, self.centred_blanks))
        last_col = max([int(visible.cols.max(initial=0)), *(merge.last_col for merge in merges)])
        widths, hidden_cols = self._columns_up_to(min(last_col, MAX_COLS))
        visible.comments = sorted(self.comments, key=lambda comment: comment[:2])
        visible.hyperlinks = _links_by_cell(visible, self.hyperlinks)
        return replace(visible, merges=merges, hidden_cols=hidden_cols, col_widths=widths)

    def _with_whole_arrays(self, cells: Cells) -> Cells:
        """Of an array formula that has no value, a file may hold only the first cell."""
        if not self.workings.arrays:
            return cells
        lacking = cells.take(np.flatnonzero(cells.kinds == Kind.UNCALCULATED))
        styles = dict(zip(lacking.formula_ids.tolist(), lacking.style_ids.tolist(), strict=True))
        arrays = [(box, styles[at]) for at, box in self.workings.arrays.items() if at in styles and _is_a_merge(box)]
        for box, style in arrays:
            check_cell_count(self.budget.cells + box.area, self.budget.limits)
            rows, cols = np.divmod(np.arange(box.area), box.width)
            rest = (np.broadcast_to(value, box.area) for value in (Kind.UNCALCULATED, NAN, -1, style, -1))
            self.add_cells(Cells._make([rows + box.first_row, cols + box.first_col, *rest]))
        self._batches.append(cells)
        return self._gathered()

    def _columns_up_to(self, last_col: int) -> tuple[dict[int, float], Ints]:
        """Widths and hidden columns often run on to the edge of the sheet."""
        widths: dict[int, float] = {}
        hidden: set[int] = set()
        for described, width, is_hidden in self._columns:
            col_nos = range(described.start, min(described.stop, last_col + 1))
            if width is not None:
                widths.update(dict.fromkeys(col_nos, width))
            if is_hidden:
                hidden.update(col_nos)
        return widths, np.array(sorted(hidden), np.int32)

    def _sheet(self, cells: Cells) -> Sheet:
        cells, strings, tails = _own_strings(cells, self.strings)
        style_ids, styles = _own_styles(cells.style_ids, self.style_of)
        formula_ids = cells.formula_ids if self.formulas else np.broadcast_to(np.int32(-1), len(cells.rows))
        return Sheet(
            name=self.name,
            **cells._replace(style_ids=style_ids, formula_ids=formula_ids)._asdict(),
            strings=strings,
            styles=styles,
            formulas=self.formulas,
            merges=sorted({merge for merge in self.merges if _is_a_merge(merge)}),
            hidden_rows=np.array(sorted(set(self.hidden_rows)), np.int32),
            row_heights=self.row_heights,
            row_outline_levels=self.row_outline_levels,
            table_objects=self.table_objects,
            superscript_tails=tails,
            frozen_rows=self.frozen_rows,
            frozen_cols=self.frozen_cols,
            is_hidden=self.is_hidden,
            is_right_to_left=self.is_right_to_left,
            problems=self.problems,
            workings=self.workings,
        )

    def _gathered(self) -> Cells:
        self._flush()
        if not self._batches:
            return Cells._make(np.empty(0, kind) for kind in _TYPES)
        pieces, self._batches, columns = [*zip(*self._batches, strict=True)], [], []
        while pieces:  # a column at a time, so that no sheet is in memory twice
            columns.append(np.concatenate(pieces.pop(0)))
            release_freed_memory(len(columns[0]))
        return Cells._make(columns)


def _is_a_merge(box: Box) -> bool:
    return box.height > 0 and box.area > 1 and min(box) > 0 and max(box) < FARTHEST


def with_values(sheet: Sheet, values: Mapping[int, tuple[Kind, float | str]]) -> Sheet:
    """A copy in which some cells, by index, hold something else. One that then holds only white space is gone."""
    cells, texts = Cells._make(column.copy() for column in _cells_of(sheet)), list(sheet.strings)
    for cell, (kind, value) in values.items():
        cells.kinds[cell] = kind
        if isinstance(value, str):
            cells.numbers[cell], cells.text_ids[cell] = NAN, len(texts)
            texts.append(value)
        else:
            cells.numbers[cell], cells.text_ids[cell] = value, -1
    return _with_cells(sheet, cells, texts)


def _with_cells(sheet: Sheet, cells: Cells, texts: list[str]) -> Sheet:
    cells, strings, tails = _own_strings(cells, Strings(texts, sheet.superscript_tails))
    return replace(sheet, **cells._asdict(), strings=strings, superscript_tails=tails)


def _links_by_cell(sheet: Sheet, ranges: list[tuple[Box, str]]) -> dict[tuple[int, int], str]:
    if not ranges and not sheet.formulas:
        return {}
    written = {at: found[1] for at, formula in enumerate(sheet.formulas) if (found := _LINK_FORMULA.match(formula))}
    linked = np.flatnonzero(np.isin(sheet.formula_ids, list(written))).tolist() if written else []
    links = {cell: written[sheet.formula_ids[cell]] for cell in linked}
    corners = np.array([box[:2] for box, _ in ranges], np.int64).reshape(-1, 2)
    for (box, target), cell in zip(ranges, sheet.find(*corners.T).tolist(), strict=True):
        cells = sheet.cells_in(box).tolist() if box.area > 1 else [cell] * (cell >= 0)
        links.update(dict.fromkeys(cells, target))
    return {(int(sheet.rows[cell]), int(sheet.cols[cell])): target for cell, target in links.items()}


def _cells_of(sheet: Sheet) -> Cells:
    return Cells._make(getattr(sheet, name) for name in Cells._fields)


def _in_reading_order(cells: Cells) -> Cells:
    rows, cols = cells.rows, cells.cols
    if ((rows[1:] > rows[:-1]) | ((rows[1:] == rows[:-1]) & (cols[1:] > cols[:-1]))).all():
        return cells
    keys = (rows.astype(np.int64) << 32) | cols
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    # Of a cell that is written twice, Excel keeps the later.
    return cells.take(order[np.append(keys[1:] != keys[:-1], True)])


def _distinct(ids: Ints) -> tuple[list[int], Ints]:
    """Like `np.unique` with its inverse, but without sorting where the ids lie close together."""
    is_sparse = len(ids) and int(ids.max()) - int(ids.min()) + 1 > 8 * len(ids) + 4096
    distinct, inverse = np.unique(ids, return_inverse=True) if is_sparse else ranks(ids)
    return distinct.tolist(), inverse


def _own_strings(cells: Cells, strings: Strings) -> tuple[Cells, list[str], dict[int, int]]:
    """Keeps each string that these cells use once, and drops the cells that hold only white space."""
    spelled = places_of(cells.text_ids >= 0)
    used, inverse = _distinct(cells.text_ids[spelled])
    new_ids: dict[str, int] = {}
    texts = map(strings.texts.__getitem__, used)
    mapping = [new_ids.setdefault(text, len(new_ids)) if text and not text.isspace() else -1 for text in texts]
    tails = {}
    if marked := strings.superscript_tails:
        tails = {new: marked[old] for old, new in zip(used, mapping, strict=True) if old in marked and new >= 0}
    cells.text_ids[spelled] = np.array(mapping, np.int32)[inverse]
    if -1 in mapping:
        cells = cells.take(np.flatnonzero((cells.text_ids >= 0) | (cells.kinds != Kind.TEXT)))
    return cells, list(new_ids), tails


def _own_styles(style_ids: Ints, style_of: Callable[[int], Style]) -> tuple[Ints, list[Style]]:
    used, inverse = _distinct(style_ids)
    new_ids: dict[Style, int] = {}
    mapping = [new_ids.setdefault(style_of(style_id), len(new_ids)) for style_id in used]
    # Zeros that are never written take no memory.
    ids = np.array(mapping, np.int32)[inverse] if len(new_ids) > 1 else np.zeros(len(style_ids), np.int32)
    return ids, list(new_ids) or [Style()]


def _doubt_zeros(sheet: Sheet) -> None:
    """Libraries that cannot calculate, XlsxWriter among them, store 0 as the result of a formula.

    Where other formulas have a result, a 0 may be one too, so it stays in `numbers` for `calculate` to fall back on.
    """
    has_result = (sheet.formula_ids >= 0) & (sheet.kinds != Kind.UNCALCULATED)
    is_zero = has_result & (sheet.numbers == 0) & (sheet.kinds == Kind.NUMBER)
    sheet.kinds[is_zero] = Kind.UNCALCULATED
    if (is_zero == has_result).all():
        sheet.numbers[is_zero] = NAN
