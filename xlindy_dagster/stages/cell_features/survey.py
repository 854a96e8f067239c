"""The little that is worked out for every cell, before most of a long sheet is left unscored."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.stages.cell_features import words
from xlindy_dagster.text import looks
from xlindy_dagster.text.readings import Form
from xlindy_dagster.util.arrays import Bools, Floats, Ints, places_of

_MAX_PARSED_STRINGS = 50_000  # their values only serve as evidence of sums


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
_CONTENT_OF_FORM = np.full(Form.BOOLEAN + 1, Content.NUMBER, np.int8)
_CONTENT_OF_FORM[[Form.TEXT, Form.PLACEHOLDER, Form.ERROR]] = Content.TEXT, Content.PLACEHOLDER, Content.ERROR
_CONTENT_OF_FORM[[Form.DATE, Form.TIME, Form.BOOLEAN]] = Content.DATE, Content.DATE, Content.BOOLEAN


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
    text_cells = places_of(sheet.kinds == Kind.TEXT.value)
    text_ids, forms = sheet.text_ids[text_cells], sheet.string_forms
    contents[text_cells] = _CONTENT_OF_FORM[forms][text_ids]
    written = np.flatnonzero(forms == Form.NUMBER)[:_MAX_PARSED_STRINGS]
    if len(written):
        # Only evidence: extraction settles the decimal mark, a column at a time.
        readings = [sheet.string_readings[index] for index in written.tolist()]
        string_values = np.full(len(forms), np.nan)
        string_values[written] = np.array([reading.first or reading.second for reading in readings], float)
        values[text_cells] = string_values[text_ids]

    wordy = np.flatnonzero(forms == Form.TEXT)
    of_strings, flags = np.zeros((2, len(forms)), bool), np.zeros((2, len(sheet)), bool)
    texts = [sheet.strings[index] for index in wordy.tolist()]
    of_strings[0, wordy] = words.matching(texts, looks.TOTAL, looks.says_total)
    of_strings[1, wordy] = words.matching(texts, looks.INDENTED, looks.INDENTED.match)
    flags[:, text_cells] = of_strings[:, text_ids]
    return Survey(contents, values, flags[0], flags[1])
