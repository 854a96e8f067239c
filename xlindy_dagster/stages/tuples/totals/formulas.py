"""Formulas that add up or summarise cells of their own table."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import NamedTuple, SupportsFloat

import numpy as np

from xlindy_dagster.geometry import Box, column_letters
from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.stages.tuples.totals.lines import Derivation, Kind
from xlindy_dagster.stages.tuples.totals.scorer import Trait
from xlindy_dagster.util.arrays import Bools, Floats, Ints

# In the order of SUBTOTAL's numbers, from 1.
STATISTICS: dict[str, Callable[[Floats], SupportsFloat]] = {
    "average": np.mean,
    "count": len,
    "counta": len,
    "max": np.max,
    "min": np.min,
    "product": np.prod,
    "stdev": lambda values: np.std(values, ddof=1),
    "stdevp": np.std,
    "sum": np.sum,
    "var": lambda values: np.var(values, ddof=1),
    "varp": np.var,
    "median": np.median,
}
_CELL = r"[A-Z]{1,3}\d{1,7}"
_RANGES = rf"{_CELL}(?::{_CELL})?(?:[,+]{_CELL}(?::{_CELL})?)*"
_CALL = rf"(?:({'|'.join(STATISTICS).upper()})\(|SUBTOTAL\((0?[1-9]|1[01]|10[1-9]|11[01]),)\+?({_RANGES}),?\)"
_TERM = re.compile(rf"([-+]*)(?:({_CELL})|{_CALL})")
_ROUNDED = re.compile(r"ROUND\((.*),(-?\d)\)")
_STRUCTURED = re.compile(r"[\w.]*\[\[?([^\[\]#@]+)\]?\]")
# Two references in a row to one column of the sheet, or to one row: all that is worth parsing.
_ALONG_COLUMN = re.compile(r"(?<![A-Z!])([A-Z]{1,3})\$?\d+\)?\s?[-+:,]\s?(?:SUM\()?\$?\1\$?\d|\]\)").search
_ALONG_ROW = re.compile(r"[A-Z]\$?(\d+)\)?\s?[-+:,]\s?(?:SUM\()?\$?[A-Z]{1,3}\$?\1(?!\d)").search


class Term(NamedTuple):
    sign: int
    rows: slice
    cols: slice


class TotalFormula(NamedTuple):
    function: str  # a key of STATISTICS
    terms: list[Term]
    digits: int | None  # that it rounds to
    is_subtotal: bool  # it passes over other subtotals, and over rows that a filter hides


class Formulas:
    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.ids: Ints = np.broadcast_to(np.int32(-1), grid.cells.shape)
        if grid.sheet.formulas:
            self.ids = np.where(grid.filled, grid.sheet.formula_ids[grid.cells], -1)
        self.is_formula: Bools = self.ids >= 0
        self._rows: list[int]
        self._cols: list[int]
        self._rows, self._cols = (
            (grid.row_lines.tolist(), grid.col_lines.tolist()) if self.is_formula.any() else ([], [])
        )

    def parse(self, row: int, col: int) -> TotalFormula | None:
        """None for any other formula, and for one that reads cells which lie wholly outside the table."""
        if not self.is_formula[row, col]:
            return None
        text = _STRUCTURED.sub(lambda match: self._column(match[1]), self.grid.sheet.formulas[self.ids[row, col]])
        text, digits = re.sub(r"[$\s]", "", text.upper()).lstrip("=+"), None
        if rounded := _ROUNDED.fullmatch(text):
            text, digits = rounded[1], int(rounded[2])
        text = text[1:-1] if text.startswith("(") and text.endswith(")") else text
        found = _TERM.findall(text)
        functions = {list(STATISTICS)[int(no) % 100 - 1] if no else name.lower() or "sum" for *_, name, no, _ in found}
        if not found or _TERM.sub("", text) or (functions != {"sum"} and len(found) > 1):
            return None
        signed = [((-1) ** sign.count("-"), cell or ranges) for sign, cell, _, _, ranges in found]
        terms = [self._term(sign, part) for sign, ranges in signed for part in re.split("[,+]", ranges)]
        return None if None in terms else TotalFormula(functions.pop(), [t for t in terms if t], digits, "SUBT" in text)

    def _column(self, name: str) -> str:
        """The range that a structured reference such as `Sales[Amount]` means, if it is of this table."""
        sheet = self.grid.sheet
        for box, header_rows, total_rows, *_ in sheet.table_objects:
            is_here = box.first_row <= self._rows[-1] and box.last_row >= self._rows[0]
            for cell in sheet.cells_in(box._replace(last_row=box.first_row)).tolist() if is_here else ():
                col = int(sheet.cols[cell])
                if sheet.text_at(cell).lower() == name.lower() and self._cols[0] <= col <= self._cols[-1]:
                    return Box(box.first_row + header_rows, col, box.last_row - total_rows, col).a1
        return "?"

    def _term(self, sign: int, reference: str) -> Term | None:
        written = Box.from_a1(reference)
        box = written.transposed() if self.grid.is_transposed else written
        rows = slice(bisect_left(self._rows, box.first_row), bisect_right(self._rows, box.last_row))
        cols = slice(bisect_left(self._cols, box.first_col), bisect_right(self._cols, box.last_col))
        is_outside = rows.start == rows.stop or cols.start == cols.stop
        return None if is_outside and len(self.grid.sheet.cells_in(written)) else Term(sign, rows, cols)

    def counted(self, formula: TotalFormula, term: Term) -> Bools:
        ids = self.ids[term.rows, term.cols]
        counts = np.ones(ids.shape, bool)
        if formula.is_subtotal:
            counts[ids >= 0] = ["SUBTOTAL" not in self.grid.sheet.formulas[i].upper() for i in ids[ids >= 0].tolist()]
        return counts

    def recompute(self, formula: TotalFormula, numbers: Floats, skips_hidden: bool) -> float | None:
        sheet, parts = self.grid.sheet, []
        for term in formula.terms:
            values, cells = numbers[term.rows, term.cols], self.grid.cells[term.rows, term.cols]
            counts = self.counted(formula, term) & (cells >= 0 if formula.function == "counta" else ~np.isnan(values))
            if skips_hidden:
                counts &= ~np.isin(sheet.rows[cells], sheet.hidden_rows)
            parts.append(term.sign * values[counts])
        values = np.concatenate(parts)
        is_defined = len(values) > 1 or formula.function in ("sum", "count", "counta")
        return float(STATISTICS[formula.function](values)) if is_defined else None

    def summing_cells(self, where: Bools, by_rows: bool) -> dict[int, list[int]]:
        """For each row, the columns in which its formula reads other rows of that column; or the other way round."""
        grid, found = self.grid, dict[int, list[int]]()
        lines, places = np.nonzero((self.is_formula & where) if by_rows else (self.is_formula & where).T)
        is_upright, across = by_rows != grid.is_transposed, self._cols if by_rows else self._rows
        ids = self.ids[lines, places] if by_rows else self.ids[places, lines]
        texts = map(grid.sheet.formulas.__getitem__, ids.tolist())
        for index, match in enumerate(map(_ALONG_COLUMN if is_upright else _ALONG_ROW, texts)):
            if match and match[1] in (None, (column_letters if is_upright else str)(across[places[index]])):
                found.setdefault(int(lines[index]), []).append(int(places[index]))
        return found

    def derivation(self, line: int, place: int, is_entry: Bools, by_rows: bool) -> Derivation | None:
        formula = self.parse(*((line, place) if by_rows else (place, line)))
        if not formula:
            return None
        signs: dict[int, int] = {}
        for term in formula.terms:
            along, across = (term.rows, term.cols) if by_rows else (term.cols, term.rows)
            if along.start < along.stop and across != slice(place, place + 1):
                return None
            read = along.start + np.flatnonzero(is_entry[along] & self.counted(formula, term).any(axis=int(by_rows)))
            signs |= dict.fromkeys(read.tolist(), term.sign)
        parts = sorted(signs.keys() - {line})
        is_signed, is_sum = -1 in signs.values(), formula.function == "sum"
        # "Other" as the total below it less the rest is data.
        if not parts or (is_signed and (parts[-1] > line or not by_rows)) or not (by_rows or is_sum):
            return None
        kind = Kind.CLOSING if is_sum and parts[-1] < line else Kind.INERT
        found = Derivation(line, kind, [Trait.FORMULA, *Trait.SIGNED.when(is_signed)], parts, function=formula.function)
        found.signs = [signs[part] for part in parts] if is_signed else None
        return found
