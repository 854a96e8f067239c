"""A type for each column, from all of its values."""

import re
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from xlindy_dagster.sheet import Kind
from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.stages.tuples.rules import RULES
from xlindy_dagster.stages.tuples.values.conventions import INEXACT, Spellings
from xlindy_dagster.text.readings import Form
from xlindy_dagster.text.units import AMOUNT
from xlindy_dagster.text.words import IDENTIFIER
from xlindy_dagster.util.arrays import Bools, Ints

_FORMS = Form.BOOLEAN + 1
_CODE_LIKE = re.compile(r"(?=.*\d)(?=.*[^\W\d])[\w\-/]+")
_DIGIT = re.compile(r"\d")
_ALIASES = {"TEXT": "VARCHAR", "INTEGER": "BIGINT", "INT": "BIGINT", "FLOAT": "DOUBLE", "DATETIME": "TIMESTAMP"}


@dataclass(frozen=True)
class ColumnType:
    name: str
    form: int = Form.TEXT
    limit: float = np.inf  # that a number's size must stay under
    decimals: int = INEXACT  # the most that a number may have
    is_chosen: bool = False  # by a user

    def loses(self, text: str) -> bool:
        """Whether casting a field to this type drops digits, or a time of day."""
        if self.name == "DATE":
            return bool(text[10:].strip(" 0:."))
        if self.name == "DOUBLE":
            return Decimal(text) != Decimal(repr(float(text)))
        if not self.name.startswith("DECIMAL"):
            return False
        _, digits, exponent = Decimal(text).as_tuple()
        dropped = -int(exponent) - int(self.name[:-1].partition(",")[2])
        return dropped > 0 and any(digits[-dropped:])


VARCHAR = ColumnType("VARCHAR")
_BIGINT = ColumnType("BIGINT", Form.NUMBER, 9.2e18, 0)
_DOUBLE = ColumnType("DOUBLE", Form.NUMBER)
_NAMED = {
    named.name: named
    for named in (
        *(VARCHAR, _BIGINT, _DOUBLE, ColumnType("DATE", Form.DATE), ColumnType("TIMESTAMP", Form.DATE)),
        *(ColumnType("TIME", Form.TIME), ColumnType("INTERVAL", Form.DURATION), ColumnType("BOOLEAN", Form.BOOLEAN)),
    )
}


def named_type(name: str) -> ColumnType | None:
    """The type that a user asked for. A DECIMAL then rounds, as it does in SQL."""
    name = name.upper().replace(" ", "")
    if match := re.fullmatch(r"(?:DECIMAL|NUMERIC)(?:\((\d{1,2})(?:,(\d{1,2}))?\))?", name):
        precision, scale = (int(match[1]), int(match[2] or 0)) if match[1] else (18, 3)
        limit = (10.0 ** (precision - scale) - 0.5 * 10.0**-scale) * (1 - 1e-15)
        is_valid = max(scale, 1) <= precision <= 38
        return ColumnType(f"DECIMAL({precision},{scale})", Form.NUMBER, limit) if is_valid else None
    return _NAMED.get(_ALIASES.get(name, name))


class TypeFinder:
    """Counts the whole table at once, then answers for a column at a time."""

    def __init__(self, grid: Grid, spellings: Spellings, rows: Ints, label_count: int) -> None:
        self.grid, self.spellings, self.rows, self.label_count = grid, spellings, rows, label_count
        self.mixtures: list[tuple[int, int]] = []  # the first odd slot of each mostly typed column that is text
        width = grid.cells.shape[1]
        self.forms = np.where(spellings.is_unreadable[rows], Form.TEXT, grid.forms[rows])
        tally = [np.bincount(column, minlength=_FORMS) for column in self.forms.T]
        self.counts: list[list[int]] = np.array(tally).tolist()
        is_number = self.forms == Form.NUMBER
        self.decimals = (spellings.decimals[rows] * is_number).max(axis=0, initial=0).tolist()
        self.sizes = np.fmax.reduce(np.abs(grid.numbers[rows]), axis=0, initial=0).tolist()
        is_written = grid.reading_ids[rows] > 0
        self.written = (is_written & is_number).sum(axis=0).tolist()
        is_marked = np.array([r.is_marked and not r.side for r in grid.readings])[grid.reading_ids[rows]]
        self.marked = (is_marked & is_number).sum(axis=0).tolist()
        # The first number of each column speaks for the column's format.
        self.samples = grid.cells[rows[is_number.argmax(axis=0)], np.arange(width)].tolist() if len(rows) else []

    def infer(self, col: int, header: str, is_summed: bool = False) -> ColumnType:
        """A column that adds up to its author's total holds amounts, whatever words stand among them."""
        counts = self.counts[col]
        clocks = counts[Form.TIME] + counts[Form.DURATION]
        fits, form = max(
            (counts[Form.NUMBER], Form.NUMBER),
            (counts[Form.DATE], Form.DATE),
            (clocks, Form.DURATION if counts[Form.DURATION] else Form.TIME),
            (counts[Form.BOOLEAN], Form.BOOLEAN),
        )
        misfits = counts[Form.TEXT] + counts[Form.CODE] + sum(counts[Form.NUMBER :]) - fits
        if not fits or (form == Form.NUMBER and self._holds_codes(col, header)):
            return VARCHAR
        if is_summed and form == Form.NUMBER and fits >= misfits:
            return self._numeric(col)
        names_rows = col < self.label_count and form != Form.DATE
        if misfits and col == 0 and form == Form.NUMBER and not AMOUNT.search(header.lower()):
            names_rows |= len(self._odd_texts(col, form)) > RULES.max_stray_words
        if misfits and (names_rows or not self._are_strays(col, form, fits, misfits, header)):
            # One odd code may be a slip of the hand.
            is_coded = self._are_codes(col, form, header) and len(self._odd_texts(col, form)) > 1
            if is_summed or (not names_rows and fits >= misfits and not is_coded):
                self.mixtures.append((int(self.rows[self._misfits(col, form).argmax()]), col))
            return VARCHAR
        if form == Form.NUMBER:
            return self._numeric(col)
        if form == Form.DATE:
            return _NAMED["TIMESTAMP" if self._has_times(col) else "DATE"]
        return next(named for named in _NAMED.values() if named.form == form)

    def _holds_codes(self, col: int, header: str) -> bool:
        counts = self.counts[col]
        if col < self.label_count and self.marked[col]:
            return True
        if counts[Form.CODE] and not self.decimals[col]:
            return True
        if not IDENTIFIER.search(header.lower().replace("_", " ")):
            return False
        # As numbers, postcodes would lose the one that is written 25401-1134.
        has_other_codes = counts[Form.TEXT] and any(map(_DIGIT.search, self._odd_texts(col, Form.NUMBER)))
        return self.written[col] == counts[Form.NUMBER] or bool(has_other_codes and not self.decimals[col])

    def _misfits(self, col: int, form: int) -> Bools:
        forms = self.forms[:, col]
        is_misfit: Bools = (forms == Form.TEXT) | (forms == Form.CODE) | ((forms >= Form.NUMBER) & (forms != form))
        return is_misfit & (forms != Form.TIME) if form == Form.DURATION else is_misfit

    def _odd_texts(self, col: int, form: int) -> set[str]:
        return {self.grid.text(row, col) for row in self.rows[self._misfits(col, form)][:50].tolist()}

    def _holds_amounts(self, col: int, form: int, header: str) -> bool:
        return form == Form.NUMBER and bool(self.decimals[col] or AMOUNT.search(header.lower()))

    def _are_codes(self, col: int, form: int, header: str) -> bool:
        """Whole numbers among the likes of 16C."""
        texts = self._odd_texts(col, form)
        is_coded = 2 * sum(bool(_CODE_LIKE.fullmatch(text)) for text in texts) > len(texts)
        return form == Form.NUMBER and is_coded and not self._holds_amounts(col, form, header)

    def _are_strays(self, col: int, form: int, fits: int, misfits: int, header: str) -> bool:
        """Whether the values that do not fit are slips in a typed column, rather than signs of a text column."""
        places = np.flatnonzero(self._misfits(col, form))
        texts, is_amount = self._odd_texts(col, form), self._holds_amounts(col, form, header)
        if self._are_codes(col, form, header):
            return False
        if misfits <= RULES.max_stray_words and (
            fits >= misfits if is_amount else misfits < fits < RULES.min_long_column
        ):
            return True
        is_one_remark = len(texts) == 1 and misfits < fits
        if misfits > RULES.max_misfit_share * (fits + misfits) and not is_one_remark:
            return False
        turns_to_text = len(texts) > 1 and places[0] > np.flatnonzero(self.forms[:, col] >= Form.NUMBER)[fits - 1]
        return not turns_to_text

    def report_mixtures(self) -> None:
        message = (
            "Columns of numbers or dates are text, because of values such as {cells}. "
            "Give them a type on the review page to make those NULL."
        )
        self.grid.report_cells("mixed_types", self.mixtures, message)

    def _numeric(self, col: int) -> ColumnType:
        decimals, size, sheet = self.decimals[col], self.sizes[col], self.grid.sheet
        is_all_written = self.written[col] == self.counts[col][Form.NUMBER]
        if decimals > (12 if is_all_written else RULES.max_exact_decimals):
            return _DOUBLE
        # Money keeps its cents in a month when every amount is whole.
        shown = self.grid.facts.formats[sheet.style_ids[self.samples[col]]]
        if sheet.kinds[self.samples[col]] == Kind.NUMBER.value and shown.decimals and not shown.thousands_scale:
            decimals = max(decimals, min(shown.decimals + 2 * shown.is_percent, RULES.max_exact_decimals))
        elif not self.written[col] and sheet.text_ids[self.samples[col]] >= 0:
            spelled = sheet.text_at(self.samples[col]).partition(".")[2]
            decimals = max(decimals, min(len(spelled), RULES.max_exact_decimals))
        if not decimals and size < _BIGINT.limit:
            return _BIGINT
        for precision in 18, 38:
            if size < (limit := 0.99 * 10.0 ** (precision - decimals)) and (self.written[col] or size < 1e15):
                return ColumnType(f"DECIMAL({precision},{decimals})", Form.NUMBER, limit, decimals)
        return _DOUBLE

    def _has_times(self, col: int) -> bool:
        rows = self.rows[self.forms[:, col] == Form.DATE]
        days = self.grid.sheet.numbers[self.grid.cells[rows, col]]
        if (np.abs(days - np.rint(days)) > 0.5 / 86_400_000).any():
            return True
        return any(len(self.spellings.texts[index] or "") > 10 for index in np.unique(self.spellings.ids[rows, col]))
