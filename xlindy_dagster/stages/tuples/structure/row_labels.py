"""The labels of a table's rows, with each distinct one analysed once."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xlindy_dagster.stages.tuples.footnotes import without_mark
from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.text.readings import Form
from xlindy_dagster.text.words import AVERAGE, EVERYTHING, OF_WHICH, SHARE_OF_TOTAL, TOTAL, TOTAL_TRIMMINGS, tidy
from xlindy_dagster.util.arrays import Bools, Ints, ranks

_LEADING = re.compile(r"\s*(?:[-–•·.…>]+\s*(?=[^\W\d]))?")
# A quick first look for the words that `_wording` then weighs.
WORDING_HINT = (
    r"tot|su[mb]|som|sam|ens|all|both|av|mea|moy|mit|dur|pro|gem|raz|cel|spo|uku|sku|kok|top|jum|alt|to[du]|tut"
)
_HINT = re.compile(WORDING_HINT)
_MANY_LABELS = 2000
_NO_TEXTS = pa.nulls(0, pa.string())


class Wording:
    """How clearly a label says that its row is computed from others."""

    NONE: Final = 0
    EVERYTHING: Final = 1  # "All regions"
    AVERAGE: Final = 2
    PHRASE: Final = 3  # "Total assets", but also "Total Gas & Power"
    TOTAL: Final = 4  # "Grand total (1)", "Total for the year"
    BARE: Final = 5  # "Total"


@dataclass(eq=False)
class RowLabels:
    ids: Ints  # a row a grid row, a column a label column; 0 where there is no label
    texts: list[str]  # by id, of the labels that are written as text
    stored: pa.Array  # the ids after those: numbers and dates, which say nothing and may be a million
    margins: Ints  # by id: leading spaces and dashes
    wordings: Ints  # by id

    def text(self, label: int) -> str:
        return self.texts[label] if label < len(self.texts) else str(self.stored[label - len(self.texts)].as_py())

    def for_each(self, of_texts: Ints | Bools) -> Any:
        """By id: a value for each of `texts`, and then zero."""
        return np.append(of_texts, np.zeros(len(self.stored), of_texts.dtype)) if len(self.stored) else of_texts


@lru_cache(maxsize=1 << 14)
def wording(text: str) -> int:
    text = text.lower()
    if text.isascii() and not _HINT.search(text):
        return Wording.NONE
    if TOTAL.fullmatch(text.rstrip(":")):
        return Wording.BARE
    if TOTAL.search(text) and not SHARE_OF_TOTAL.search(text):
        return Wording.PHRASE if TOTAL_TRIMMINGS.sub("", TOTAL.sub(" ", text)) else Wording.TOTAL
    if AVERAGE.search(text):
        return Wording.AVERAGE
    return Wording.EVERYTHING if EVERYTHING.match(text) else Wording.NONE


def read_row_labels(grid: Grid, label_count: int, banners: Ints) -> RowLabels:
    """A banner's text counts as its row's first label, and so does the word "total" in a table without labels."""
    sheet = grid.sheet
    cells = grid.cells[:, : max(label_count, 1)].copy()
    if not label_count:
        cells[grid.forms[:, :1] != Form.TEXT] = -1
    cells[banners] = -1
    cells[banners, 0] = grid.cells[banners, grid.filled[banners].argmax(axis=1)]
    ids = np.zeros(cells.shape, np.int32)
    is_written = (cells >= 0) & (sheet.text_ids[cells] >= 0)
    distinct, which = ranks(sheet.text_ids[cells[is_written]])
    ids[is_written] = 1 + which
    raw = ["", *map(sheet.strings.__getitem__, distinct.tolist())]
    if marks := grid.facts.footnote_marks:
        raw[1:] = [without_mark(sheet, text_id, marks) for text_id in distinct.tolist()]
    texts = raw.copy()
    margins, wordings = np.zeros(len(raw), np.int32), np.zeros(len(raw), np.uint8)
    for index in _worth_a_look(raw):
        texts[index] = tidy(raw[index])
        leading = _LEADING.match(raw[index])
        margins[index] = (len(leading[0].replace("…", "...")) if leading else 0) or bool(OF_WHICH.match(raw[index]))
        wordings[index] = wording(texts[index])
    is_stored = (cells >= 0) & ~is_written
    stored = _NO_TEXTS
    if is_stored.any():
        spelled = sheet.texts_at(cells[is_stored]).fill_null("").dictionary_encode()
        ids[is_stored], stored = len(texts) + spelled.indices.to_numpy(), spelled.dictionary
        margins = np.append(margins, np.zeros(len(stored), np.int32))
        wordings = np.append(wordings, np.zeros(len(stored), np.uint8))
    return RowLabels(ids, texts, stored, margins, wordings)


def _worth_a_look(texts: list[str]) -> list[int]:
    if len(texts) < _MANY_LABELS:
        return list(range(1, len(texts)))
    pattern = rf"^[^a-z0-9]|[^ -~]|  |[ .]$|^(?:of |in[ck]l|y c|ther|d[aoi]|waar)|{WORDING_HINT}"
    found: list[int] = pc.indices_nonzero(
        pc.match_substring_regex(pc.ascii_lower(pa.array(texts)), pattern)
    ).to_pylist()
    return found
