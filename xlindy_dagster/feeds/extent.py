"""How far the table under a header reaches, whatever the detector made of it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.stage_results import CellLabels, Label
from xlindy_dagster.text.calendar import are_years
from xlindy_dagster.text.readings import Form, read_any, read_text
from xlindy_dagster.text.words import TOTAL, TOTAL_TRIMMINGS
from xlindy_dagster.util.arrays import Bools, Ints

WORDS, MARK, VALUE = range(3)
SAMPLE_ROWS = 50
_SUBTOTAL = re.compile(r"sub|sous|sotto|zwischen|小")
_ASIDES = [int(Label.TITLE), int(Label.NOTE), int(Label.OTHER)]


def cell_forms(sheet: Sheet, cells: Ints) -> Ints:
    """WORDS, MARK or VALUE for each."""
    forms = np.full(len(cells), VALUE, np.uint8)
    is_text = sheet.kinds[cells] == int(Kind.TEXT)
    text_ids, which = np.unique(sheet.text_ids[cells[is_text]], return_inverse=True)
    forms[is_text] = np.array([_text_form(sheet.strings[i]) for i in text_ids.tolist()], np.uint8)[which]
    return forms


def _text_form(text: str) -> int:
    form = read_any(text).form
    return WORDS if form == Form.TEXT else MARK if form in (Form.PLACEHOLDER, Form.ERROR) else VALUE


def _are_dates(sheet: Sheet, cells: Ints) -> Bools:
    text_ids = np.unique(sheet.text_ids[cells[sheet.kinds[cells] == int(Kind.TEXT)]]).tolist()
    written = [text_id for text_id in text_ids if read_text(sheet.strings[text_id]).form == Form.DATE]
    are_dates: Bools = (sheet.kinds[cells] == int(Kind.DATE)) | np.isin(sheet.text_ids[cells], written)
    return are_dates


def value_columns(sheet: Sheet, box: Box) -> set[int]:
    """Those in which the box has more values than words."""
    cells = sheet.cells_in(box)
    forms, cols = cell_forms(sheet, cells), sheet.cols[cells]
    surplus = np.bincount(cols, (forms == VALUE).astype(int) - (forms == WORDS))
    return set(np.flatnonzero(surplus > 0).tolist())


@dataclass
class Extent:
    last_row: int
    repeats: list[int] = field(default_factory=list)  # the rows that repeat the header
    asides: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # cells within it that are no part of it
    records: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # cells of rows that are plainly records
    left_out: int | None = None  # a cell that looks like the feed's data, and is not taken


class Rows:
    """The occupied rows under a header, to the end of the sheet, by what each holds."""

    def __init__(
        self, sheet: Sheet, labels: CellLabels, head: Box, leaves: Ints, typed: Mapping[int, bool], detected_end: int
    ) -> None:
        """`leaves` are the last header cells of the feed's columns, and `typed` says of each that holds values
        whether they are numbers.
        """
        numeric = [col for col, is_number in typed.items() if is_number]
        self.detected_end = detected_end
        self.sheet, self.head = sheet, head
        below = Box(head.last_row + 1, head.first_col, int(sheet.rows[-1]), head.last_col)
        self.cells = cells = sheet.cells_in(below) if below.height > 0 else np.empty(0, np.int64)
        self.lines, self.starts, self.of_cell = np.unique(sheet.rows[cells], return_index=True, return_inverse=True)
        if not len(cells):
            return
        self.filled = self._count(np.ones(len(cells), bool))
        self.follows_gap = np.diff(self.lines, prepend=head.last_row) > 1
        # Only the first run of rows is surely this table's.
        firsts = np.flatnonzero(self.follows_gap[:SAMPLE_ROWS] & (np.cumsum(self.filled[:SAMPLE_ROWS] > 1) > 2))
        sample = slice(0, int(firsts[0]) if len(firsts) else SAMPLE_ROWS)
        valued = value_columns(sheet, below._replace(last_row=int(self.lines[sample][-1]))) | set(typed)
        self.valued_count = len(valued)
        in_valued, in_typed = np.isin(sheet.cols[cells], list(valued)), np.isin(sheet.cols[cells], list(typed))
        forms = np.full(len(cells), WORDS, np.uint8)
        forms[in_valued] = cell_forms(sheet, cells[in_valued])
        is_beyond = np.isin(sheet.cols[cells], list(numeric)) & (sheet.rows[cells] > detected_end) & (forms == VALUE)
        forms[is_beyond] = np.where(_are_dates(sheet, cells[is_beyond]), WORDS, VALUE)  # in a footer, or a header
        self.is_amount = in_typed & (forms == VALUE)
        self.values, self.words = self._count(forms == VALUE), self._count(in_valued & (forms == WORDS))
        self.years = self._count(in_valued & are_years(sheet.numbers[cells]) & (sheet.kinds[cells] == Kind.NUMBER))
        self.is_header = 2 * self._count(labels.labels[cells] == int(Label.HEADER)) > self.filled
        is_aside = 2 * self._count(np.isin(labels.labels[cells], _ASIDES)) > self.filled
        self.is_aside = is_aside & (is_aside[sample].mean() < 0.5)
        is_bold = np.array([style.is_bold for style in sheet.styles])[sheet.style_ids[cells]]
        is_bold = 2 * self._count(is_bold) > self.filled
        self.stands_out = is_bold & (is_bold[sample].mean() < 0.5)
        is_full = self.filled >= min(2, head.width)
        is_dense = is_full & (2 * self.filled >= np.median(self.filled[sample]))
        self.is_repeat = self._repeats(leaves, detected_end)
        is_record = (is_dense & (self._count(forms > WORDS) > 0)) | (self._count(self.is_amount) > 0)
        self.is_record = (is_record if valued else is_dense) & ~self.is_repeat
        self.is_slip = is_dense & ~self.is_aside & (self._count(in_typed & (forms == WORDS)) > 0) & ~self.is_repeat

    def _count(self, where: Bools) -> Ints:
        return np.bincount(self.of_cell[where], minlength=len(self.lines))

    def _repeats(self, leaves: Ints, detected_end: int) -> Bools:
        """Within the detector's box, a section's name may take the corner of its copy of the header."""
        sheet = self.sheet
        is_repeat = np.full(len(self.lines), len(leaves) > 0)
        last_row = sheet.rows[leaves].max(initial=0)
        for leaf in leaves.tolist():
            keys = sheet.text_ids if sheet.text_ids[leaf] >= 0 else sheet.numbers
            theirs = sheet.find(self.lines - (last_row - sheet.rows[leaf]), np.full(len(self.lines), sheet.cols[leaf]))
            is_corner = len(leaves) > 1 and sheet.cols[leaf] == self.head.first_col
            is_repeat &= ((theirs >= 0) & (keys[theirs] == keys[leaf])) | (is_corner & (self.lines <= detected_end))
        return is_repeat

    def cells_of(self, rows: Sequence[int] | Ints) -> Ints:
        return self.cells[np.isin(self.of_cell, rows)]

    def _texts(self, row: int) -> list[str]:
        stop = self.starts[row + 1] if row + 1 < len(self.lines) else len(self.cells)
        cells = self.cells[self.starts[row] : stop][:4]
        return [self.sheet.strings[i].strip().lower() for i in self.sheet.text_ids[cells].tolist() if i >= 0]

    def is_total(self, row: int) -> bool:
        """Whether it says "Total" and names nothing, which closes a table."""
        texts = (text for text in self._texts(row) if TOTAL.search(text) and not _SUBTOTAL.search(text))
        return any(not TOTAL_TRIMMINGS.sub("", TOTAL.sub(" ", text)) for text in texts)

    def is_foreign(self, row: int) -> bool:
        """A line of a form, or a stray number, rather than a record."""
        is_lone = self.filled[row] == 1 < self.head.width
        return bool(self.is_aside[row] or is_lone or self.is_key_and_value(row))

    def is_key_and_value(self, row: int) -> bool:
        return bool(self.filled[row] == 2 and any(text.endswith(":") for text in self._texts(row)[:1]))

    def next_header(self, box_tops: Collection[int], own_headers: Collection[int]) -> int:
        """The index of the first row that heads another table."""
        starts_box = np.isin(self.lines, list(box_tops))
        follows_title = np.r_[False, self.filled[:-1] == 1] & (self.head.width > 1)
        starts_box |= np.r_[False, starts_box[:-1]] & follows_title
        if self.valued_count:
            is_named = (self.words > 0) & (self.values == self.years * (self.years + self.words > 1))
            is_named |= (self.years > 1) & (self.values == self.years) & self.is_header
            names_most = 2 * (self.words + self.years) > self.valued_count  # not just a section's heading
            is_named &= starts_box | (names_most & (self.stands_out | (self.is_header & (self.words + self.years > 1))))
        else:
            is_named = starts_box & (self.stands_out | follows_title)
        is_named &= self.filled > 1
        is_own = np.isin(self.lines, list(own_headers))
        repeats = np.flatnonzero(self.is_repeat)
        for row in np.flatnonzero((is_named | is_own) & ~self.is_repeat).tolist():
            near = repeats[np.abs(repeats - row) <= self.head.height + 2].tolist()
            if any(not self.is_record[min(row, at) + 1 : max(row, at)].any() for at in near):
                continue  # another row of a repeated header, or the heading of its page
            is_apart = self.follows_gap[row] or follows_title[row] or self.stands_out[row] or self.is_total(row - 1)
            is_apart |= starts_box[row] and self.is_header[row] and self.words[row] > 2
            is_apart = is_apart and not self.is_key_and_value(row)
            if row and (is_own[row] or (is_apart and not (self.is_total(row) and self.values[row]))):
                return int(row)
        return len(self.lines)

    def page_furniture(self, repeat: int) -> list[int]:
        """The rows around a repeated header that hold no record: titles, page numbers, the header's other rows."""
        first, last = repeat, repeat + 1
        while first and (not self.is_record[first - 1] or self.filled[first - 1] == 1):
            if self.is_slip[first - 1] and not (self.follows_gap[first - 1] or self.is_header[first - 1]):
                break
            first -= 1
        while last < min(repeat + self.head.height, len(self.lines)) and not self.is_record[last]:
            last += 1
        leads = self.sheet.cols[self.cells[self.starts[first:last]]]
        is_heading = (self.filled[first:last] == 1) & (leads == self.head.first_col)
        return [row for row, heads in zip(range(first, last), is_heading.tolist(), strict=True) if not heads]


def find_extent(rows: Rows, box_tops: Collection[int], own_headers: Collection[int]) -> Extent:
    """The detector's rows stand, up to another table's header. After them, each run of rows must go on the table."""
    if not len(rows.cells):
        return Extent(rows.head.last_row)
    stop = rows.next_header(box_tops, own_headers)
    end = int(rows.lines.searchsorted(rows.detected_end, "right"))
    cut_off = (stop + np.flatnonzero(rows.is_record[stop:end])).tolist()
    if end > stop:
        end = int(np.flatnonzero(rows.is_record[:stop]).max(initial=-1)) + 1
    starts = sorted({end, stop, *(end + np.flatnonzero((rows.follows_gap | rows.is_repeat)[end:stop])).tolist()})
    held = np.flatnonzero(rows.is_record[:end])
    is_closed = len(held) > 1 and rows.is_total(int(held[-1]))
    foreign: list[int] = []
    after_total: list[int] = []
    for start, until in pairwise(starts):
        is_closed = is_closed and not rows.is_repeat[start]
        records = (start + np.flatnonzero(rows.is_record[start:until])).tolist()
        goes_on = start == end and not rows.follows_gap[start] and not is_closed
        if not records and not goes_on:
            continue
        last = records[-1] if records else start - 1
        ends_in_total = bool(records) and rows.is_total(last)
        is_form = np.count_nonzero(rows.is_slip[start:until]) >= len(records) and not rows.is_repeat[start]
        if not goes_on and not ends_in_total and end and (is_form or all(map(rows.is_foreign, records))):
            foreign += records
        elif is_closed and not ends_in_total:
            after_total += records
        else:
            while not ends_in_total and last + 1 < until and rows.is_slip[last + 1]:
                last += 1
            is_closed = ends_in_total and bool(end or len(records) > 1)
            end = last + 1
    repeats = np.flatnonzero(rows.is_repeat[:end]).tolist()
    furniture = [row for repeat in repeats for row in rows.page_furniture(repeat)]
    doubtful = [row for row in foreign if row not in set(furniture)] + [row for row in after_total if row >= end]
    if cut_off and end and not rows.is_total(end - 1) and rows.lines[stop] not in own_headers:
        doubtful += cut_off  # the detector saw one table, and no total says otherwise
    lost = rows.cells[np.isin(rows.of_cell, doubtful) & rows.is_amount]
    asides = furniture + [row for row in foreign if row < end]
    return Extent(
        last_row=int(rows.lines[end - 1]) if end else rows.head.last_row,
        repeats=rows.lines[repeats].tolist(),
        asides=rows.cells_of(asides),
        records=rows.cells_of(np.setdiff1d(np.flatnonzero((rows.is_record | rows.is_slip)[:end]), asides)),
        left_out=int(lost[0]) if len(lost) else None,
    )
