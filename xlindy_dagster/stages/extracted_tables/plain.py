"""A sheet that is nothing but a header and its records is one table by construction. No model is asked for its box."""

from dataclasses import dataclass
from itertools import filterfalse, pairwise
from string import ascii_letters

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Kind, Sheet, TableObject
from xlindy_dagster.stage_results import CellLabels, Label
from xlindy_dagster.stages.cell_features.grid import changes
from xlindy_dagster.stages.cells.arrow_text import from_strings, to_bools
from xlindy_dagster.stages.cells.delimited import COMMENT_STYLE
from xlindy_dagster.stages.extracted_tables.sections import typed_sections
from xlindy_dagster.text.units import UNITS_WORD
from xlindy_dagster.text.words import NOTE, PLACEHOLDERS, TOTAL_SIGNS, TOTAL_WORDS
from xlindy_dagster.util.arrays import Bools, Ints, index_type

_VALUE = r"^\PL*(?:[A-Z]{3} ?\PL*)?\d(?:\PL|\pL{1,3}(?:\PL|$))*$"  # 1,5 and USD 12, and 3 Mar 2024 but not 3 months
_WORD = r"\pL\pL|\pL.*\d|\d.*\pL"
_TOTAL = rf"(?i)(?:^|\PL)(?:{TOTAL_WORDS})(?:\PL|$)|{TOTAL_SIGNS}"
_MOST_LINES_AROUND = 30
_MOST_PAIRS_ABOVE = 12
_MOST_HEADER_ROWS = 4
_MOST_WORDS_IN_A_NAME = 4
# An author who formats a sheet also draws forms and panels, so there only a list of some size speaks for itself.
_FEWEST_FORMATTED_ROWS, _FEWEST_FORMATTED_COLS = 10, 3


@dataclass(frozen=True, eq=False)
class PlainTable:
    box: Box
    has_one_header_row: bool  # if not, its first rows are still to be told apart
    odd_records: Ints  # the first cell of each record that could pass for a heading, or for the header again

    def label(self, sheet: Sheet, labels: CellLabels) -> CellLabels:
        """The labels without those that the table's shape rules out."""
        result = labels.labels.copy()
        inside = (sheet.rows >= self.box.first_row) & (sheet.rows <= self.box.last_row)
        is_ruled_out = inside & (result >= Label.TITLE)
        if self.has_one_header_row:
            is_ruled_out |= inside & (result == Label.HEADER)
        result[is_ruled_out], result[self.odd_records] = Label.DATA, Label.DATA
        if self.has_one_header_row:
            result[sheet.rows == self.box.first_row] = Label.HEADER
        is_astray = ~inside & (result < Label.TITLE)
        result[is_astray] = np.where(sheet.rows[is_astray] < self.box.first_row, Label.TITLE, Label.NOTE)
        result[comment_cells(sheet)] = Label.NOTE
        confidences = np.where(result == labels.labels, labels.confidences, 1).astype(labels.confidences.dtype)
        return CellLabels(result, confidences, labels.is_corrected)

    def allowed_by(self, sheet: Sheet, labels: CellLabels) -> Box | None:
        """The box, less the last rows if a user set them aside. None if a user's labels draw another table."""
        if not labels.is_corrected.any():
            return self.box
        top, rows = self.box.first_row, sheet.rows
        is_aside = labels.labels >= Label.TITLE
        inside = (rows >= top) & (rows <= self.box.last_row)
        is_kept_row = np.isin(rows, rows[~(labels.is_corrected & is_aside)])
        is_header = labels.labels == Label.HEADER
        fits_body = np.where(is_aside, ~is_kept_row, ~is_header | (rows == top + 1))
        fits = np.where(inside, np.where(rows == top, is_header, fits_body), is_aside)
        if (labels.is_corrected & ~fits).any():
            return None
        return self.box._replace(last_row=int(rows[inside & is_kept_row].max()))

    def declared_on(self, sheet: Sheet) -> Sheet:
        return sheet.declaring([TableObject(self.box)]) if self.has_one_header_row else sheet


def comment_cells(sheet: Sheet) -> Ints:
    if COMMENT_STYLE not in sheet.styles:
        return np.empty(0, np.int64)
    return np.flatnonzero(sheet.style_ids == sheet.styles.index(COMMENT_STYLE))


def find_plain_table(sheet: Sheet) -> PlainTable | None:
    cells: Ints = np.delete(np.arange(len(sheet), dtype=index_type(len(sheet))), comment_cells(sheet))
    cells = _without_lines_around(sheet, cells) if len(cells) else cells
    if not len(cells):
        return None
    box = sheet.box_around(cells)
    header = sheet.cols[cells[sheet.rows[cells] == box.first_row]]
    # The corner is blank over row labels, and over the index that data frames write.
    if box.height < 2 or np.count_nonzero(header > box.first_col) < box.width - 1 or _is_drawn_otherwise(sheet, box):
        return None
    if typed_sections(sheet):
        return None
    block = _Block(sheet, cells, box)
    header_rows = block.header_rows()
    if header_rows is None or (_is_formatted(sheet) and (header_rows != 1 or block.may_have_neighbours())):
        return None
    if block.is_divided() or block.is_form_or_prose() or block.starts_anew_sideways():
        return None
    # With no clear header, two columns whose second is words are a form's fields or numbered sentences.
    if header_rows != 1 and box.width == 2 and 2 * np.count_nonzero(block.is_word & (block.cols == 1)) > box.height:
        return None
    return PlainTable(box, header_rows == 1, np.union1d(block.bare_records(), block.echoing_records()))


def _without_lines_around(sheet: Sheet, cells: Ints) -> Ints:
    """Less the titles above and the notes below, each of which is a row of one cell."""
    rows, cols = sheet.rows[cells], sheet.cols[cells]
    starts = np.flatnonzero(changes(rows))
    is_line = np.diff(starts, append=len(cells)) == 1
    if is_line.all():
        return cells
    first, last = np.flatnonzero(~is_line)[[0, -1]].tolist()
    bounds = pairwise(starts[first:][: _MOST_PAIRS_ABOVE + 2].tolist())
    first += 0 if _is_formatted(sheet) else _count_introducing_rows(sheet, [cells[a:b] for a, b in bounds])
    stop = last + 1
    steps = _steps(sheet, rows[starts])
    spacing = steps[first:last].min(initial=2) if last > first else 1
    while stop < len(starts) and steps[stop - 1] <= spacing:
        if _is_a_note(sheet, int(cells[starts[stop]]), cells[starts[first + 1 : last + 1][-100:]]):
            break
        stop += 1
    # A lone cell just above the header, but not at its left, names the columns under it.
    has_parent = first and cols[starts[first - 1]] > cols.min() and rows[starts[first - 1]] == rows[starts[first]] - 1
    if has_parent or max(first, len(starts) - stop) > _MOST_LINES_AROUND:
        return cells[:0]
    return cells[starts[first] : starts[stop] if stop < len(starts) else None]


def _count_introducing_rows(sheet: Sheet, rows: list[Ints]) -> int:
    """Titles that their own commas have split, or pairs such as `Account,1234` with a blank line after them."""

    def is_split_title(row: Ints) -> bool:
        return all(sheet.text_at(cell).startswith(" ") for cell in row[1:].tolist())

    count = next((at for at, row in enumerate(rows) if len(row) > 2 and not is_split_title(row)), 0)
    if not count:
        return 0
    pairs = [row for row in rows[:count] if not is_split_title(row)]
    is_number = [sheet.text_at(int(row[1])).strip()[:1].isdigit() for row in pairs]
    is_a_table = len(pairs) > 2 and all(is_number[1:])
    is_set_off = sheet.rows[rows[count][0]] > sheet.rows[rows[count - 1][0]] + 1
    are_keys = all(sheet.cols[row].tolist() == [1, 2] for row in pairs)
    return count if not pairs or (are_keys and is_set_off and not is_a_table) else 0


def _steps(sheet: Sheet, row_nos: Ints) -> Ints:
    """From each row to the next. A comment is no gap."""
    return np.diff(row_nos - sheet.rows[comment_cells(sheet)].searchsorted(row_nos))


def _is_a_note(sheet: Sheet, cell: int, above: Ints) -> bool:
    """Whether a lone cell under the records is unlike the cells that start them."""
    if sheet.kinds[cell] != Kind.TEXT:
        return False
    text = sheet.text_at(cell).strip()
    is_marked = bool(NOTE.match(text)) or text.startswith(("*", "(", "©", "†", "```", "---", "==="))
    if is_marked or (len(above) and sheet.cols[cell] > sheet.cols[above].max()):
        return is_marked
    most_words = max((len(sheet.text_at(other).split()) for other in above.tolist()), default=0)
    is_among_numbers = len(above) > 1 and not any(sheet.text_at(other).strip()[:1].isalpha() for other in above)
    return len(text.split()) > most_words + 2 or (is_among_numbers and text[0].isalpha())


def _is_formatted(sheet: Sheet) -> bool:
    looks = (style._replace(number_format="", named_style="") for style in sheet.styles)
    return bool(sheet.col_widths or sheet.formulas) or len(set(looks)) > 1


def _is_drawn_otherwise(sheet: Sheet, box: Box) -> bool:
    return (
        (_is_formatted(sheet) and (box.height < _FEWEST_FORMATTED_ROWS or box.width < _FEWEST_FORMATTED_COLS))
        # Set into a workbook's page, one or two columns are as often a form or a cover.
        or (box.width <= 2 and not sheet.delimiter and box[:2] != (1, 1))
        or any(box.overlaps(merge) for merge in sheet.merges)
        or any(not table.is_autofilter or table.box.first_row != box.first_row for table in sheet.table_objects)
    )


class _Block:
    """The cells of a box, with `rows` counting only the rows that have any. Row 0 is the first record of the file."""

    def __init__(self, sheet: Sheet, cells: Ints, box: Box) -> None:
        self.sheet, self.cells, self.width = sheet, cells, box.width
        is_start = changes(sheet.rows[cells])
        self.starts, self.rows = np.flatnonzero(is_start), is_start.cumsum(dtype=np.int32) - 1
        self.cols = sheet.cols[cells] - box.first_col
        self.counts = np.diff(self.starts, append=len(cells))
        self.header = slice(0, int(self.counts[0]))
        self.is_text = sheet.kinds[cells] == Kind.TEXT
        foreign = set("".join(filterfalse(str.isascii, sheet.strings))) - set(ascii_letters)
        self.letters = "A-Za-z" + "".join(sorted(filter(str.isalpha, foreign)))
        self.strings = pc.utf8_trim_whitespace(from_strings(sheet.strings))
        is_mark = self._of_cells(pc.is_in(pc.utf8_lower(self.strings), from_strings(sorted(PLACEHOLDERS))))
        self.is_value = self._matches(_VALUE) | (~self.is_text & (sheet.kinds[cells] < Kind.ERROR))
        self.is_word = self._matches(_WORD) & ~self.is_value & ~is_mark
        in_body = self.rows > 0
        values, words = self._per_col(self.is_value & in_body), self._per_col(self.is_word & in_body)
        self.is_over_values = (values >= np.maximum(words, 1))[self.cols]
        self.has_values = self._per_row(self.is_value & self.is_over_values) > 0
        self.echoes = self._count_echoes()
        self.is_like_header = (self.echoes > 1) & (2 * self.echoes > self.counts[0])
        # In a survey, the answer under `Yes` is `Yes`.
        is_answer = (self.echoes > 0) & (self.echoes < self.counts[0] - 1)
        self.has_names_for_values = bool(is_answer.any() and not (self.is_like_header & self.has_values).any())

    def _of_cells(self, of_strings: pa.Array) -> Bools:
        found: Bools = np.append(to_bools(of_strings), False)[self.sheet.text_ids[self.cells]] & self.is_text
        return found

    def _matches(self, pattern: str) -> Bools:
        # RE2 takes longer to compile the class of all letters than to search a sheet, so it gets those that occur.
        narrow = pattern.replace(r"\pL", f"[{self.letters}]").replace(r"\PL", f"[^{self.letters}]")
        return self._of_cells(pc.match_substring_regex(self.strings, narrow))

    def _per_row(self, chosen: Bools) -> Ints:
        return np.bincount(self.rows[chosen], minlength=len(self.starts))

    def _per_col(self, chosen: Bools) -> Ints:
        return np.bincount(self.cols[chosen], minlength=self.width)

    def _row(self, row: int) -> slice:
        return slice(self.starts[row], self.starts[row] + self.counts[row])

    def _names_in(self, row: int) -> int:
        """How many different words a row has in columns of values."""
        at = self._row(row)
        return len(set(self.sheet.text_ids[self.cells[at][self.is_word[at] & self.is_over_values[at]]].tolist()))

    def header_rows(self) -> int | None:
        """0 if the first record may be data, more than 1 if units or names may follow it; None for a second table."""
        names = self.sheet.text_ids[self.cells[self.header]][self.is_word[self.header]]
        if len(self.starts) < 2 or (len(names) > 1 and 2 * len(np.unique(names)) <= len(names)):
            return None  # a title or a parent, copied into each column that it was merged over
        has_no_value = ~self.has_values & (self._per_row(self.is_over_values) > 0)
        has_no_value[0] = False
        depth = 1
        while depth < min(len(self.starts) - 1, _MOST_HEADER_ROWS) and has_no_value[depth]:
            depth += 1
        is_repeat = self._repeats_of_the_header()
        if is_repeat is None:
            return None
        last_cols = self.cols[self.starts + self.counts - 1]
        # One name over values is enough where the rows get narrower for good, and values follow.
        narrows = (last_cols < np.roll(last_cols, 1)) & (self.counts > 1) & np.roll(self.has_values, -1)
        fewest = 2 - narrows
        is_wordy = has_no_value & ~is_repeat & (self._per_row(self.is_word & self.is_over_values) >= fewest)
        # A header names every column that is filled under it.
        is_wordy &= last_cols == np.maximum.accumulate(last_cols[::-1])[::-1]
        if any(self._names_in(row) >= fewest[row] for row in (np.flatnonzero(is_wordy[depth:-1]) + depth).tolist()):
            return None
        if self.is_value[self.header].any() or self.cols[0]:
            ends_in_notes = has_no_value[-1] and self._names_in(len(self.starts) - 1)
            return 0 if depth == 1 and not ends_in_notes else None
        return depth

    def _count_echoes(self) -> Ints:
        """For each row, how many of its cells are the same as their header."""
        heads, cols, is_echo = self.cells[self.header], self.cols[self.header], np.zeros(len(self.cells), bool)
        for keys, counts, none in (self.sheet.text_ids, self.is_text, -2), (self.sheet.numbers, ~self.is_text, np.nan):
            if (is_own := counts[self.header]).any():
                names = np.full(self.width, none, keys.dtype)
                names[cols[is_own]] = keys[heads[is_own]]
                is_echo |= (keys[self.cells] == names[self.cols]) & counts
        return self._per_row(is_echo & (self.rows > 0))

    def _repeats_of_the_header(self) -> Bools | None:
        """A page break repeats all of it. None if a row repeats only most, or has a title of its own above it."""
        is_repeat: Bools = self.echoes == self.counts[0]
        is_partial = self.is_like_header & ~is_repeat & (not self.has_names_for_values)
        return (
            None
            if is_partial.any() or (self.counts[np.flatnonzero(is_repeat & self.is_like_header) - 1] == 1).any()
            else is_repeat
        )

    def is_divided(self) -> bool:
        """Whether what follows a blank line is anything but more records."""
        steps = _steps(self.sheet, self.sheet.rows[self.cells[self.starts]])
        after_gaps = np.flatnonzero(steps[1:] > 1) + 2
        if not len(after_gaps) or (steps == 2).all():
            return False
        is_required = self._per_col((self.rows > 0) & (self.rows < after_gaps[0])) == after_gaps[0] - 1
        is_whole = self._per_row(is_required[self.cols]) == np.count_nonzero(is_required)
        is_record = is_whole & self.has_values & (self._per_row(self.is_word & self.is_over_values) == 0)
        return bool(self.is_value[self.header].any() or not (is_record[after_gaps].all() and is_whole[1:].all()))

    def may_have_neighbours(self) -> bool:
        """Whether the header repeats a name, as tables side by side do, or ends in a remark with nothing under it."""
        names = [self.sheet.text_at(cell) for cell in self.cells[self.header].tolist()]
        is_remark = len(names[-1].split()) > _MOST_WORDS_IN_A_NAME or bool(NOTE.match(names[-1]))
        return len(set(names)) < len(names) or (is_remark and np.count_nonzero(self.cols == self.width - 1) == 1)

    def starts_anew_sideways(self) -> bool:
        """Whether names follow values, under another colour or the first header again, or are of another length."""
        heads, is_over_values = self.cells[self.header], self.is_over_values[self.header]
        styles = [self.sheet.styles[index] for index in self.sheet.style_ids[heads].tolist()]
        colours, names = [(style.fill_color, style.font_color) for style in styles], self.sheet.text_ids[heads]
        stubs = np.flatnonzero(is_over_values[:-2] & ~is_over_values[1:-1] & is_over_values[2:]) + 1
        is_parted = any(colours[at] != colours[at - 1] or names[at] == names[0] for at in stubs.tolist())
        return is_parted or any(self._has_two_lengths(col) for col in self.cols[stubs].tolist())

    def _has_two_lengths(self, col: int) -> bool:
        """Whether every cell is filled, except that the columns on one side of this one end before the others."""
        rows = int(np.count_nonzero(self.counts == self.width))
        rest, is_left = self.counts[rows:], self.cols[self.rows >= rows] < col
        is_one_side = (rest == col).all() if is_left.all() else not is_left.any() and (rest == self.width - col).all()
        return bool(rows > 2 and len(rest) > 1 and is_one_side)

    def is_form_or_prose(self) -> bool:
        """Labels down the left side, with a kind of value to each row instead of each column; or lines of text."""
        is_first = self.cols == 0
        if 2 * np.count_nonzero(self._matches("[:：]$") & is_first) > len(self.starts):
            return True
        if self.width == 1:
            is_sentence = self._matches(rf"(?:\S+\s+){{{_MOST_WORDS_IN_A_NAME}}}")
            steps = _steps(self.sheet, self.sheet.rows[self.cells])
            is_under_a_title = steps[0] > steps.min()
            return bool(is_under_a_title or is_sentence[0] or is_sentence.mean() > 0.5 or self.is_value[0])
        values, words = self._per_row(self.is_value & ~is_first)[1:], self._per_row(self.is_word & ~is_first)[1:]
        has_kinds_by_row = not np.minimum(values, words).any() and (values > 1).any() and (words > 1).any()
        is_mixed = np.minimum(*(self._per_col(kind & (self.rows > 0)) for kind in (self.is_value, self.is_word))) > 0
        return bool(has_kinds_by_row and is_mixed[1:].all() and self.is_word[is_first].all())

    def echoing_records(self) -> Ints:
        cells: Ints = self.cells[self.starts[self.is_like_header & (self.echoes < self.counts[0])]]
        return cells

    def bare_records(self) -> Ints:
        """There are none where the table is a report, whose rows without values are its headings."""
        is_bare = (self.counts <= 2) & (self._per_row(self.is_value & (self.cols > 0)) == 0)
        is_bare &= self._per_row(self._matches(r"\pL|\d") | ~self.is_text) > 0  # not a rule of dashes
        is_bare[0] = False
        is_bare[1] &= not UNITS_WORD.fullmatch(self.sheet.text_at(int(self.cells[self.starts[1]])))
        is_first = self.cols == 0
        if not is_bare.any():
            return self.cells[:0]
        if self.is_over_values[~is_first].any():
            is_heading = is_bare & (self.counts == 1) & is_first[self.starts]
            opens_groups = is_heading[1] and not is_heading[-1] and np.count_nonzero(is_heading) > 1
            leads = self.cells[self.starts[1:]]
            is_indented = any(self.sheet.text_at(cell)[0].isspace() for cell in leads[:100].tolist())
            is_set_off = len(np.unique(self.sheet.style_ids[leads[self.is_word[self.starts[1:]]]])) > 1
            has_totals = (self._matches(_TOTAL) & is_first & (self.rows > 0) & (self.rows < self.rows[-1])).any()
            is_crosstab = self.is_value[self.header].any() or self.cols[0]
            if opens_groups or is_indented or is_set_off or has_totals or is_crosstab:
                return self.cells[:0]
            # Where the first field is missing too, the text may go on from the line above.
            is_bare &= is_first[self.starts]
        bare: Ints = self.cells[self.starts[is_bare]]
        return bare
