"""The fixed text of a sheet, found without the classifier so that a new model regroups nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.text.calendar import are_years
from xlindy_dagster.text.periods import names_a_period, timeless_words

PERIOD = "<period>"  # stands for any heading that is only a month, year or date


@dataclass(frozen=True)
class WordingRules:
    cells: int = 1500  # only the top of a sheet is read
    rows: int = 20  # the heading row is among the first of these that have text
    heading_share: float = 0.7  # and is the first with this share of the most headings in a row
    phrase_words: int = 8
    headings: int = 60
    titles: int = 12
    phrases: int = 30  # of all kinds


RULES = WordingRules()


class Wording(NamedTuple):
    titles: list[str]  # above the heading row
    headings: list[str]
    phrases: list[str]  # the first of the sheet, whatever they are


@lru_cache(maxsize=4096)
def phrase(text: str) -> str:
    """A cell's text as it stays from month to month."""
    words = timeless_words(text[:120])[: RULES.phrase_words]
    if sum(map(len, words)) <= 2 and names_a_period(text[:120]):
        return PERIOD
    return " ".join(words)


def read_wording(sheet: Sheet) -> Wording:
    lines = list(islice(_lines(sheet), RULES.rows))
    if not lines:
        return Wording([], [], [])
    widest = max(width for _, width in lines)
    heading_line = next(index for index, (_, width) in enumerate(lines) if width >= RULES.heading_share * widest)
    headings = list(dict.fromkeys(lines[heading_line][0]))[: RULES.headings]
    above = (text for texts, _ in lines[:heading_line] for text in texts if text not in headings)
    everywhere = (text for texts, _ in lines for text in texts)
    titles, phrases = ([text for text in dict.fromkeys(found) if text != PERIOD] for found in (above, everywhere))
    return Wording(titles[: RULES.titles], headings, phrases[: RULES.phrases])


def _lines(sheet: Sheet) -> Iterator[tuple[list[str], int]]:
    """For each row with text, its phrases and how many of its cells could be headings."""
    rows, kinds, numbers = (values[: RULES.cells] for values in (sheet.rows, sheet.kinds, sheet.numbers))
    is_year = are_years(numbers)
    # Under a figure, 1987 is one too.
    cols, is_figure = sheet.cols[: RULES.cells], (kinds == Kind.NUMBER) & ~is_year
    first_figures = dict(zip(cols[is_figure].tolist()[::-1], rows[is_figure].tolist()[::-1], strict=True))
    for index in np.flatnonzero(is_year).tolist():
        is_alone = np.count_nonzero(is_year[rows == rows[index]]) == 1
        is_year[index] = not is_alone or first_figures.get(int(cols[index]), rows[index]) >= rows[index]
    is_dated = (kinds == Kind.DATE) | is_year
    cells = np.flatnonzero((kinds == Kind.TEXT) | is_dated)
    rows_with_figures = set(rows[(kinds == Kind.NUMBER) & ~is_year].tolist())
    found = zip(rows[cells].tolist(), sheet.text_ids[cells].tolist(), is_dated[cells].tolist(), strict=True)
    for row_no, group in groupby(found, key=lambda cell: cell[0]):
        texts = [PERIOD if dated else sheet.strings[text_id] for _, text_id, dated in group]
        phrases = [fixed for text in texts if (fixed := PERIOD if text == PERIOD else phrase(text))]
        if not phrases:
            continue
        width = len(set(phrases) - {PERIOD})
        if row_no not in rows_with_figures:
            width += min(phrases.count(PERIOD), 3)
        # "Prepared by: | Ann" opens a form, not a table.
        is_form = texts[0].rstrip().endswith(":") and not texts[-1].rstrip().endswith(":")
        yield phrases, min(width, 1) if is_form else width
