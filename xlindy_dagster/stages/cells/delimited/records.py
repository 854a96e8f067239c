"""The records of a text file as a sheet, typed with Arrow a batch at a time."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import chain, compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.problems import Problem
from xlindy_dagster.settings import MIB
from xlindy_dagster.sheet import Kind, Sheet, Style
from xlindy_dagster.stages.cells.arrow_text import distinct, from_strings, take, to_bools, to_floats, to_numpy
from xlindy_dagster.stages.cells.delimited import COMMENT_STYLE
from xlindy_dagster.stages.cells.delimited.dialect import Dialect, choose_dialect, declared_delimiter
from xlindy_dagster.stages.cells.delimited.quoting import with_usual_quoting
from xlindy_dagster.stages.cells.delimited.splitting import Splitter
from xlindy_dagster.stages.cells.delimited.widths import width_problems
from xlindy_dagster.stages.cells.draft import NAN, Cells, SheetDraft
from xlindy_dagster.stages.cells.limits import Budget, check_cell_count
from xlindy_dagster.stages.cells.plain_numbers import PLAIN_NUMBER, says_more_than_its_double
from xlindy_dagster.stages.cells.refusals import not_a_spreadsheet
from xlindy_dagster.stages.cells.values import EXACT_DIGITS
from xlindy_dagster.util.arrays import Bools, Ints

_BATCH_FIELDS = 1 << 17
# Fields separated by commas suggest that the point in 1.234 is a decimal one. The style passes that hint on.
_STYLES = Style(), Style(number_format="0.000"), COMMENT_STYLE
_THREE_DECIMALS = r"^ *-?[1-9][0-9]{0,2}\.[0-9]{3} *$"


def read_records(content: bytes, budget: Budget) -> Sheet:
    content = content.rstrip(b"\0\x1a")
    draft = SheetDraft("Sheet1", budget, _STYLES.__getitem__)
    dialect, widths, unclosed_quotes = _fill(draft, content)
    sheet = draft.finish()
    sheet.delimiter = dialect.delimiter if dialect.width > 1 else ""
    if len(sheet) == 1 and sheet.kinds[0] == Kind.TEXT and not _is_a_lone_header(content, sheet):
        raise UnreadableFileError(not_a_spreadsheet("a line of plain text, with no rows or columns"))
    sheet.problems += _doubts(sheet, dialect, unclosed_quotes) + width_problems(sheet, widths)
    return sheet


def _fill(draft: SheetDraft, content: bytes) -> tuple[Dialect, Ints, list[tuple[int, int]]]:
    """Gives the dialect, each record's width, and the quotes that do not close."""
    declared, text = declared_delimiter(content.decode(errors="replace"))
    text = with_usual_quoting(text)
    dialect, limits = choose_dialect(text, declared), draft.budget.limits
    if len(content) > 2 * limits.max_cells and dialect.delimiter.isascii():
        check_cell_count(_count_fields(content, dialect.delimiter), limits)
    splitter = Splitter(text, dialect)
    first_row_no, widths = 1, []
    for records in _batches(splitter):
        widths.append(np.fromiter(map(len, records), np.int64, len(records)))
        cells = _cells(records, widths[-1], first_row_no, draft, dialect)
        comments = splitter.comment_rows[bisect_left(splitter.comment_rows, first_row_no) :]
        cells.style_ids[np.isin(cells.rows, comments)] = _STYLES.index(COMMENT_STYLE)
        draft.add_cells(cells)
        first_row_no += len(records)
    return dialect, np.concatenate(widths), splitter.unclosed_quotes


def _is_a_lone_header(content: bytes, sheet: Sheet) -> bool:
    return b"\n" in content and (len(sheet.strings[0].split()) < 3 or bool(re.search(rb'[,;\t"]', content)))


def _count_fields(content: bytes, delimiter: str) -> int:
    """A quick count from below: the fields that start with a digit or a letter."""
    is_separator, is_visible = np.zeros((2, 256), bool)
    is_separator[list(f"{delimiter}\r\n".encode())] = True
    is_visible[[byte for byte in range(128) if chr(byte).isalnum()]] = True
    codes, count, starts_quoted = np.frombuffer(content, np.uint8), 0, False
    for piece in np.array_split(codes, len(codes) // MIB + 1):
        is_quote = piece == ord('"')
        is_quoted = np.logical_xor.accumulate(is_quote) ^ starts_quoted
        starts_quoted = is_quoted[-1]
        separates, shows = (is_separator.take(piece) & ~is_quoted)[~is_quote], is_visible.take(piece)[~is_quote]
        count += int(np.count_nonzero(separates[:-1] & shows[1:]))
    return count


def _batches(records: Iterable[list[str]]) -> Iterator[list[list[str]]]:
    batch: list[list[str]] = []
    size = 0
    for record in records:
        if size >= _BATCH_FIELDS:
            yield batch
            batch, size = [], 0
        batch.append(record)
        size += len(record) + 1
    yield batch


def _cells(records: list[list[str]], widths: Ints, first_row_no: int, draft: SheetDraft, dialect: Dialect) -> Cells:
    fields = from_strings(list(chain.from_iterable(records)))
    trimmed = pc.utf8_trim_whitespace(fields)
    filled = np.flatnonzero(_lengths(trimmed))
    fields, trimmed = take(fields, filled), take(trimmed, filled)
    rows = np.repeat(np.arange(len(records)), widths)[filled]
    cols = filled - (widths.cumsum() - widths)[rows] + 1
    is_number = _matches(trimmed, f"^(?:{PLAIN_NUMBER})$")
    numbers, text_ids, style_ids = np.full(len(rows), NAN), np.full(len(rows), -1), np.zeros(len(rows), np.int32)
    numeric, textual = np.flatnonzero(is_number), np.flatnonzero(~is_number)
    digits, words = take(trimmed, numeric), take(fields, textual)
    numbers[numeric] = to_floats(digits)
    texts, inverse = distinct(words)
    text_ids[textual] = draft.strings.extend(texts) + inverse
    if dialect.delimiter == ",":
        style_ids[textual] = _matches(words, _THREE_DECIMALS)
    notable = np.flatnonzero((_lengths(digits) > EXACT_DIGITS) | _matches(digits, r"\.[0-9]*0$"))
    spellings, inverse = distinct(take(digits, notable))
    says_more = np.fromiter(map(says_more_than_its_double, spellings), bool, len(spellings))
    first_id = draft.strings.extend(compress(spellings, says_more))
    text_ids[numeric[notable]] = np.where(says_more, first_id + says_more.cumsum() - 1, -1)[inverse]
    kinds = np.where(is_number, Kind.NUMBER, Kind.TEXT)
    return Cells(rows + first_row_no, cols, kinds, numbers, text_ids, style_ids, np.full(len(rows), -1))


def _lengths(texts: pa.Array) -> Ints:
    return to_numpy(pc.binary_length(texts), np.int32)


def _matches(texts: pa.Array, pattern: str) -> Bools:
    return to_bools(pc.match_substring_regex(texts, pattern))


def _doubts(sheet: Sheet, dialect: Dialect, quotes: list[tuple[int, int]]) -> list[Problem]:
    problems = []
    if quotes:
        message = (
            f"A quote opens in row {quotes[0][0]} and does not close ({len(quotes):,} such rows in all), so it is read "
            "as text and the row may be split wrongly. The file may be truncated; if not, close or double the quote."
        )
        problems.append(Problem("unclosed_quote", message, *quotes[0]))
    if dialect.is_one_column_of_numbers:
        message = (
            "Every comma in the file lies inside what looks like one number, so it is read as a single column. "
            "If the commas separate columns, start the file with the line sep=, and drop it again."
        )
        problems.append(Problem("ambiguous_delimiter", message))
    if any("\ufffd" in text for text in sheet.strings):
        message = "Some bytes are no character in the file's encoding and show as \ufffd. Check the setting encoding."
        problems.append(Problem("undecodable_text", message))
    return problems
