"""The typed rows of a found table, a section for each time that its header stands on the sheet."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from xlindy_dagster.feeds.delivery import Finding, RejectedError, SourceSheet
from xlindy_dagster.feeds.extent import MARK, cell_forms
from xlindy_dagster.feeds.locating import Found, Locator
from xlindy_dagster.feeds.model import INTEGER_BITS, FeedColumn
from xlindy_dagster.feeds.patterns import matches_text
from xlindy_dagster.feeds.periods import lines_between
from xlindy_dagster.feeds.values import LostValueError, fits_as_written, typed
from xlindy_dagster.geometry import Box
from xlindy_dagster.settings import Settings
from xlindy_dagster.sheet import Kind
from xlindy_dagster.stage_results import DetectedTable
from xlindy_dagster.stages.tuples import extract
from xlindy_dagster.stages.tuples.results import ColumnEdit, Role, Table, TableEdits
from xlindy_dagster.text.periods import Period
from xlindy_dagster.text.readings import Form, read_text
from xlindy_dagster.util import ids
from xlindy_dagster.util.arrays import Ints

_TITLE_ROWS = 6
_MOST_KEY_CELLS = 2000
_ERROR = re.compile(r"#(?!N/A)[A-Z]")
_KEY_AND_VALUE = re.compile(r"\s*([^:=：]+)[:=：]\s*(.*?)\s*", re.DOTALL)


class TypedTable:
    """A found table, extracted with the feed's types."""

    def __init__(self, locator: Locator, found: Found, siblings: Sequence[Found]) -> None:
        self.locator, self.found, self.source = locator, found, locator.source
        self.lines, self.box = found.glimpse.mapping.lines, locator.unturned(found.box)
        self._feed, self._siblings = locator.matcher.feed, siblings
        self._readings: dict[tuple[str, str | bool], Table] = {}

    @cached_property
    def table(self) -> Table:
        return self._extracted(self.locator.settings)

    def _extracted(self, settings: Settings) -> Table:
        types = {name: column.type for name, column in self._feed.columns.items()}
        edits = {
            line: ColumnEdit(data_type="BIGINT" if types[name] in INTEGER_BITS else types[name])
            for name, lines in self.lines.items()
            for line in lines.values()
        }
        labels, box = self.locator.labels_for([self.found]), DetectedTable(self.box, 1.0, self.locator.is_turned)
        return extract(self.source.settled[0], labels, [box], settings, {self.box: TableEdits(edits)}).tables[0]

    @cached_property
    def table_id(self) -> str:
        shared = [table.box.shared_area(self.box) for table in self.source.tables]
        if any(shared):
            return ids.table_id(self.source.sheet_id, int(np.argmax(shared)) + 1)
        return ids.digest(self.source.sheet_id, self.box.a1)

    def sections(self) -> Iterator["Section"]:
        head, records = self.found.head, np.flatnonzero(~self.table.record_is_derived)
        all_lines = self.table.record_lines
        valued = all_lines[self.table.record_roles != int(Role.HEADING)]
        tops = [head.last_row, *self.found.extent.repeats]
        parts = np.split(records, all_lines[records].searchsorted(tops[1:]))
        before = [other.box.last_row for other in self._siblings if other.box.last_row < head.first_row]
        before += [box.last_row for box in self.locator.boxes if box.last_row < head.first_row]
        for index, (top, part) in enumerate(zip(tops, parts, strict=True)):
            after = valued[valued < top].max(initial=0) if index else max(before, default=0)
            yield Section(self, top, int(after) + 1, part)

    @property
    def units(self) -> dict[str, list[str]]:
        """For each column of numbers its unit and its scale, as the sheet states them."""
        by_line = {column.line: column for column in self.table.columns}
        return {
            name: [column.unit or "", f"{column.scale or 1:,.0f}"]
            for name, lines in self.lines.items()
            if self._feed.columns[name].is_number and (column := by_line.get(min(lines.values())))
        }

    def cells(self, records: Ints, line: int) -> Ints:
        along, across = self.table.record_lines[records], np.full(len(records), line)
        return self.source.sheet.find(*((across, along) if self.locator.is_turned else (along, across)))

    def finding(self, code: str, record: int, line: int, message: str, column: str | None = None) -> Finding:
        """`message` goes on from the cell's address."""
        row_no, col_no = self.locator.position(self.table.record_lines[record], line)
        text = f"{self.source.place(row_no, col_no)} {message}"
        return Finding(code, text, self.source.sheet_id, row_no, col_no, column=column)

    def values(self, name: str, line: int, records: Ints, period: Period | None, notes: list[Finding]) -> pa.Array:
        column, sheet = self._feed.columns[name], self.source.sheet
        texts, cells = self._texts(self.table, line, records), self.cells(records, line)
        if len(lost := self._lost(texts, cells)) and _reads_two_ways(sheet.text_at(cells[lost[0]]), column):
            texts = self._settled(name, line, records, period, int(lost[0]))
        try:
            if len(lost := self._lost(texts, cells)):
                raise LostValueError(int(lost[0]))
            is_error = texts.is_null().to_numpy(zero_copy_only=False) & (cells >= 0)
            is_error[is_error] = [_ERROR.match(sheet.text_at(cell)) is not None for cell in cells[is_error].tolist()]
            if len(errors := np.flatnonzero(is_error)):
                text = sheet.text_at(cells[errors[0]])
                message = f"holds {text}, so {name} is NULL there. Mend the formula and send the file again."
                notes.append(
                    replace(self.finding("error_value", records[errors[0]], line, message), severity="warning")
                )
            return typed(texts, column)
        except LostValueError as error:
            cell = int(cells[error.index])
            if cell >= 0 and sheet.kinds[cell] == Kind.UNCALCULATED:
                message = "has a formula with no value. Open the file in a spreadsheet program and save it again."
            else:
                text = sheet.text_at(cell) if cell >= 0 else texts[error.index].as_py()
                message = (
                    f"holds {text.strip()[:60]!r}, which the {column.type} column {name} cannot take without loss. "
                    "Mend the cell and send the file again, or give the column a wider type."
                )
            raise RejectedError(self.finding("value_lost", records[error.index], line, message, name)) from None

    def _texts(self, table: Table, line: int, records: Ints) -> pa.Array:
        position = next((index for index, own in enumerate(table.columns) if own.line == line), None)
        if position is None:
            return pa.nulls(len(records), pa.string())
        return table.values.take(records * len(table.columns) + position).cast(pa.string())

    def _lost(self, texts: pa.Array, cells: Ints) -> Ints:
        """Where a cell holds something, and not a mark for "no value", but its field is NULL."""
        sheet = self.source.sheet
        nulls = np.flatnonzero(texts.is_null().to_numpy(zero_copy_only=False) & (cells >= 0))
        lost: Ints = nulls[(cell_forms(sheet, cells[nulls]) != MARK) & (sheet.kinds[cells[nulls]] != int(Kind.ERROR))]
        return lost

    def _settled(self, name: str, line: int, records: Ints, period: Period | None, index: int) -> pa.Array:
        """The one reading that the type, or for dates the delivery's period, leaves."""
        column, cells = self._feed.columns[name], self.cells(records, line)
        setting, choices = ("day_first", (True, False)) if column.is_date else ("decimal_mark", (".", ","))
        readings = []
        for choice in choices:
            if (setting, choice) not in self._readings:
                told = replace(self.locator.settings, **{setting: choice})  # type: ignore[arg-type]
                self._readings[setting, choice] = self._extracted(told)
            table = self._readings[setting, choice]
            if np.array_equal(table.record_lines, self.table.record_lines):
                readings.append(self._texts(table, line, records))
        readings = [texts for texts in readings if texts[index].is_valid]
        fitting = [t for t in readings if (_lie_in(t, period) if column.is_date else fits_as_written(t, column))]
        if len(fitting) == 1:
            return fitting[0]
        if not readings:
            return self._texts(self.table, line, records)
        ways = "day_first = true or false" if column.is_date else 'decimal_mark = "." or ","'
        text = self.source.sheet.text_at(cells[index])
        message = f"holds {text!r}, which reads two ways. Add {ways} at the top of {self._feed.name}.toml."
        raise RejectedError(self.finding("ambiguous_value", records[index], line, message, name))


def _reads_two_ways(text: str, column: FeedColumn) -> bool:
    reading = read_text(text)
    is_of_type = column.is_date if reading.form == Form.DATE else column.is_number and reading.form == Form.NUMBER
    return is_of_type and len({None, reading.first, reading.second}) > 2


def _lie_in(dates: pa.Array, period: Period | None) -> bool:
    days = dates.drop_null().to_pylist()
    return period is not None and all(str(period.first_day) <= day[:10] <= str(period.last_day) for day in days)


@dataclass(eq=False)
class Section:
    table: TypedTable
    header_row: int
    first_row: int  # of what stands above the header and after the table before
    records: Ints

    @property
    def source(self) -> SourceSheet:
        return self.table.source

    @property
    def corner(self) -> tuple[int, int]:
        return self.table.locator.position(self.header_row, self.table.found.head.first_col)

    @property
    def ends_in_total(self) -> bool:
        following = self.records[-1:] + 1
        roles = self.table.table.record_roles
        return int(Role.TOTAL) in roles[following[following < len(roles)]]

    @cached_property
    def titles(self) -> list[str]:
        """The cells above it, nearest first; those rows as a whole; and its corner, which may name a section."""
        sheet, head = self.table.locator.sheet, self.table.found.head
        top = max(self.first_row, self.header_row - head.height - _TITLE_ROWS)
        cells = sheet.cells_in(Box(top, head.first_col, self.header_row, head.last_col))
        is_above = sheet.rows[cells] < self.header_row
        corner = cells[~is_above & (sheet.cols[cells] == head.first_col)]
        above, own = ([sheet.text_at(c).strip() for c in part.tolist()] for part in (cells[is_above][::-1], corner))
        return above + lines_between(sheet, top, self.header_row - 1) + own

    @property
    def has_title(self) -> bool:
        """Whether anything but a copy of the first header stands over its records."""
        sheet, head = self.table.locator.sheet, self.table.found.head
        first = {sheet.text_at(cell).strip() for cell in sheet.cells_in(head).tolist()}
        return not first.union(lines_between(sheet, head.first_row, head.last_row)).issuperset(self.titles)

    def keyed_value(self, keys: Sequence[str]) -> str | None:
        """What follows the nearest of these keys above the table: in its cell after a colon, or in the next cell."""
        sheet, box = self.source.sheet, self.table.box
        top = box.first_row if self.table.locator.is_turned else self.header_row
        stop = int(sheet.rows.searchsorted(top))
        firsts = range(min(stop, _MOST_KEY_CELLS))
        cells = sorted({*firsts, *range(max(stop - _MOST_KEY_CELLS, 0), stop)}, reverse=True)
        cells.sort(key=lambda cell: not box.first_col <= sheet.cols[cell] <= box.last_col)
        for cell in cells:
            text = sheet.text_at(cell)
            match = _KEY_AND_VALUE.fullmatch(text[:500])
            if sheet.kinds[cell] == Kind.TEXT and any(matches_text(key, match[1] if match else text) for key in keys):
                if match and match[2]:
                    return match[2]
                is_followed = cell + 1 < len(sheet) and sheet.rows[cell + 1] == sheet.rows[cell]
                following = sheet.text_at(cell + 1).strip() if is_followed else ""
                return following if following and not following.endswith(":") else None
        return None


def typed_constant(text: str, column: FeedColumn, settings: Settings) -> pa.Array:
    """One value from a path, a sheet's name or a line above the table."""
    if column.type == "VARCHAR":
        return pa.array([text])
    reading = read_text(text)
    forms = {"TIME": Form.TIME, "INTERVAL": Form.DURATION, "BOOLEAN": Form.BOOLEAN}
    form = Form.NUMBER if column.is_number else Form.DATE if column.is_date else forms[column.type]
    if reading.form == Form.CODE and column.is_number and text.isascii() and text.isdigit():
        return typed(pa.array([text.lstrip("0") or "0"]), column)
    takes_first = {".": True, ",": False}.get(settings.decimal_mark or "") if column.is_number else settings.day_first
    ways = list(dict.fromkeys(way for way in (reading.first, reading.second) if way))
    if len(ways) > 1:
        ways = [way for way in ways if fits_as_written(pa.array([way]), column)]
    if reading.form != form or not ways or (len(ways) > 1 and takes_first is None):
        raise LostValueError(0)
    return typed(pa.array([ways[0 if takes_first else -1]]), column)
