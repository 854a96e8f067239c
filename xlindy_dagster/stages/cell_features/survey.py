"""The little that is worked out for every cell, before most of a long sheet is left unscored."""

import re
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.stages.cell_features import words
from xlindy_dagster.text import looks
from xlindy_dagster.util.arrays import Bools, Floats, Ints

_MAX_PARSED_STRINGS = 50_000  # their values only serve as evidence of sums
_DECIMAL_COMMA = re.compile(r",(?:\d{1,2}|\d{4,})(?!\d|[.,]\d)|\.\d{3},")
_NOT_DIGITS = re.compile(r"\(\w\)$|[^0-9.]")


class Content(IntEnum):
    """What a cell holds for a reader: a number stored as text is a number."""

    OUTSIDE = -2  # of a neighbour beyond the used range
    EMPTY = -1
    TEXT = 0
    PLACEHOLDER = 1  # n/a, a dash, two dots
    ERROR = 2
    BOOLEAN = 3
    DATE = 4
    NUMBER = 5


_CONTENT_OF_KIND = np.full(len(Kind), Content.NUMBER, np.int8)
_CONTENT_OF_KIND[[Kind.TEXT, Kind.ERROR, Kind.BOOLEAN]] = Content.TEXT, Content.ERROR, Content.BOOLEAN
_CONTENT_OF_KIND[[Kind.DATE, Kind.TIME]] = Content.DATE


@dataclass(eq=False)
class Survey:
    """An entry for each cell of a sheet."""

    contents: Ints
    values: Floats  # NaN unless the content is a number
    says_total: Bools
    is_indented: Bools  # by leading white space

    def take(self, cells: Ints) -> "Survey":
        return Survey(self.contents[cells], self.values[cells], self.says_total[cells], self.is_indented[cells])


def survey(sheet: Sheet) -> Survey:
    contents = _CONTENT_OF_KIND[sheet.kinds]
    values = np.where(contents == Content.NUMBER.value, sheet.numbers, np.nan)
    text_cells = np.flatnonzero(sheet.kinds == Kind.TEXT.value)
    is_used = np.zeros(len(sheet.strings), bool)
    is_used[sheet.text_ids[text_cells]] = True
    strings = sheet.strings if is_used.all() else [sheet.strings[index] for index in np.flatnonzero(is_used).tolist()]
    string_of_cell = (is_used.cumsum() - 1)[sheet.text_ids[text_cells]]

    patterns = looks.NUMBER, looks.DATE, looks.PLACEHOLDER, looks.TOTAL, looks.INDENTED
    is_number, is_date, is_placeholder, says_total, is_indented = words.matching(strings, patterns)
    string_contents = np.zeros(len(strings), np.int8)
    string_contents[is_number] = Content.NUMBER.value
    string_contents[is_date] = Content.DATE.value
    string_contents[is_placeholder] = Content.PLACEHOLDER.value
    contents[text_cells] = string_contents[string_of_cell]
    if is_number.any():
        parsed = np.flatnonzero(is_number & ~is_date)[:_MAX_PARSED_STRINGS]
        string_values = np.full(len(strings), np.nan)
        string_values[parsed] = [_rough_value(strings[index]) for index in parsed.tolist()]
        values[text_cells] = string_values[string_of_cell]

    flags = np.zeros((2, len(sheet)), bool)
    flags[0, text_cells] = says_total[string_of_cell]
    flags[1, text_cells] = (is_indented & (string_contents == 0))[string_of_cell]
    return Survey(contents, values, flags[0], flags[1])


def _rough_value(text: str) -> float:
    """The size of a number stored as text. Only evidence: extraction parses values, a column at a time."""
    if _DECIMAL_COMMA.search(text) or text.count(".") > 1:
        text = text.replace(".", "").replace(",", ".")
    try:
        return float(_NOT_DIGITS.sub("", text))
    except ValueError:
        return np.nan
