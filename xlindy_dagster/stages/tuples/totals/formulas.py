"""Formulas that add up or summarise cells of their own table."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.util.arrays import Bools, Floats, Ints

_CELL = r"[A-Z]{1,3}\d{1,7}"
_RANGES = rf"{_CELL}(?::{_CELL})?(?:[,+]{_CELL}(?::{_CELL})?)*"
_TERM = re.compile(rf"([-+]?)(?:({_CELL})|(SUM\(|SUBTOTAL\((?:9|109),)\+?({_RANGES}),?\))")
_SUMMARY = re.compile(rf"(AVERAGE|MIN|MAX|MEDIAN)\(({_RANGES})\)")
_ROUNDED = re.compile(r"ROUND\((.*),(-?\d)\)")
_SUMMARIES: dict[str, Callable[[Floats], Any]] = {"AVERAGE": np.mean, "MIN": np.min, "MAX": np.max, "MEDIAN": np.median}
# Two references in a row to one column of the sheet, or to one row: all that is worth parsing.
ALONG_COLUMN = re.compile(r"(?<![A-Z!])([A-Z]{1,3})\$?\d+\)?\s?[-+:,]\s?(?:SUM\()?\$?\1\$?\d").search
ALONG_ROW = re.compile(r"[A-Z]\$?(\d+)\)?\s?[-+:,]\s?(?:SUM\()?\$?[A-Z]{1,3}\$?\1(?!\d)").search


@dataclass(frozen=True)
class Term:
    sign: int
    rows: slice
    cols: slice


@dataclass(frozen=True)
class TotalFormula:
    function: str  # SUM, SUBTOTAL, or a key of _SUMMARIES
    terms: list[Term]
    digits: int | None  # that it rounds to
    skips_hidden: bool


class Formulas:
    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.ids: Ints = np.broadcast_to(np.int32(-1), grid.cells.shape)
        if grid.sheet.formulas:
            self.ids = np.where(grid.filled, grid.sheet.formula_ids[grid.cells], -1)
        self.is_formula: Bools = self.ids >= 0
        self._rows: list[int] = []
        self._cols: list[int] = []
        if self.is_formula.any():
            self._rows, self._cols = grid.row_lines.tolist(), grid.col_lines.tolist()

    def parse(self, row: int, col: int) -> TotalFormula | None:
        """None for any other formula, and for one that reads cells which lie wholly outside the table."""
        if not self.is_formula[row, col]:
            return None
        text = re.sub(r"[$\s]", "", self.grid.sheet.formulas[self.ids[row, col]].upper()).lstrip("=+")
        digits = None
        if rounded := _ROUNDED.fullmatch(text):
            text, digits = rounded[1], int(rounded[2])
        if text.startswith("(") and text.endswith(")"):
            text = text[1:-1]
        if summary := _SUMMARY.fullmatch(text):
            function, signed = summary[1], [(1, summary[2])]
        elif text and not _TERM.sub("", text):
            function = "SUBTOTAL" if "SUBTOTAL" in text else "SUM"
            signed = [(-1 if sign == "-" else 1, cell or ranges) for sign, cell, _, ranges in _TERM.findall(text)]
        else:
            return None
        terms = [self._term(sign, part) for sign, ranges in signed for part in re.split("[,+]", ranges)]
        if None in terms:
            return None
        return TotalFormula(function, [term for term in terms if term], digits, "(109," in text)

    def _term(self, sign: int, reference: str) -> Term | None:
        written = Box.from_a1(reference)
        box = written.transposed() if self.grid.is_transposed else written
        rows = slice(bisect_left(self._rows, box.first_row), bisect_right(self._rows, box.last_row))
        cols = slice(bisect_left(self._cols, box.first_col), bisect_right(self._cols, box.last_col))
        is_outside = rows.start == rows.stop or cols.start == cols.stop
        return None if is_outside and len(self.grid.sheet.cells_in(written)) else Term(sign, rows, cols)

    def recompute(self, formula: TotalFormula, numbers: Floats) -> float | None:
        parts = []
        for term in formula.terms:
            values = numbers[term.rows, term.cols]
            counts = ~np.isnan(values)
            if formula.function == "SUBTOTAL":
                counts &= ~self._are_subtotals(term)
            if formula.skips_hidden:
                counts &= ~np.isin(
                    self.grid.sheet.rows[self.grid.cells[term.rows, term.cols]], self.grid.sheet.hidden_rows
                )
            parts.append(term.sign * values[counts])
        values = np.concatenate(parts)
        if formula.function in _SUMMARIES:
            return float(_SUMMARIES[formula.function](values)) if len(values) else None
        return float(values.sum())

    def _are_subtotals(self, term: Term) -> Bools:
        ids = self.ids[term.rows, term.cols]
        nested = np.zeros(ids.shape, bool)
        nested[ids >= 0] = ["SUBTOTAL" in self.grid.sheet.formulas[index].upper() for index in ids[ids >= 0].tolist()]
        return nested
