"""Formulas that add up or summarise cells of their own table."""

import re
from bisect import bisect_left, bisect_right

import numpy as np

from xlindy_dagster.geometry import Box, column_letters
from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.stages.tuples.totals.lines import Derivation, Kind
from xlindy_dagster.stages.tuples.totals.scorer import Trait
from xlindy_dagster.text.formulas import STATISTICS, TotalFormula, read_total
from xlindy_dagster.util.arrays import Bools, Floats

# A reference that is summed, or two in a row to one column of the sheet, or to one row: all that is worth parsing.
_ALONG_COLUMN = re.compile(
    r"(?<![A-Z!])([A-Z]{1,3})\$?\d+\)?\s?[-+:,]\s?(?:SUM\()?\$?\1\$?\d|SUM\(\$?([A-Z]+)\$?\d+\)|\]\)"
).search
_ALONG_ROW = re.compile(r"[A-Z]\$?(\d+)\)?\s?[-+:,]\s?(?:SUM\()?\$?[A-Z]{1,3}\$?\1(?!\d)").search


class Formulas:
    def __init__(self, grid: Grid) -> None:
        self.grid, self.is_formula = grid, np.zeros(grid.cells.shape, bool)
        if grid.sheet.formulas:
            self._ids = grid.sheet.formula_ids[grid.cells]
            self.is_formula = grid.filled & (self._ids >= 0)
            self._rows, self._cols = grid.row_lines.tolist(), grid.col_lines.tolist()

    def parse(self, row: int, col: int) -> TotalFormula | None:
        """None for any other formula, and for one that reads cells which lie outside the table."""
        sheet = self.grid.sheet
        formula = read_total(sheet.formulas[self._ids[row, col]], self._column) if self.is_formula[row, col] else None
        outside = (box for _, box in formula.terms if not self._ids[self._slots(box)].size) if formula else ()
        return None if any(len(sheet.cells_in(box)) for box in outside) else formula

    def _column(self, name: str) -> str:
        sheet = self.grid.sheet
        for box, header_rows, total_rows, *_ in sheet.table_objects:
            is_here = box.first_row <= self._rows[-1] and box.last_row >= self._rows[0]
            for cell in sheet.cells_in(box._replace(last_row=box.first_row)).tolist() if is_here else ():
                col = int(sheet.cols[cell])
                if sheet.text_at(cell).lower() == name.lower() and self._cols[0] <= col <= self._cols[-1]:
                    return Box(box.first_row + header_rows, col, box.last_row - total_rows, col).a1
        return "?"

    def _slots(self, box: Box) -> tuple[slice, slice]:
        top, left, bottom, right = box.transposed() if self.grid.is_transposed else box
        rows = slice(bisect_left(self._rows, top), bisect_right(self._rows, bottom))
        return rows, slice(bisect_left(self._cols, left), bisect_right(self._cols, right))

    def _counted(self, formula: TotalFormula, slots: tuple[slice, slice]) -> Bools:
        counts, is_formula = np.ones_like(self.is_formula[slots]), self.is_formula[slots]
        if formula.is_subtotal:
            texts = self.grid.sheet.formulas
            counts[is_formula] = ["SUBTOTAL" not in texts[i].upper() for i in self._ids[slots][is_formula].tolist()]
        return counts

    def recompute(self, formula: TotalFormula, numbers: Floats, skips_hidden: bool) -> float | None:
        sheet, parts = self.grid.sheet, []
        for sign, box in formula.terms:
            values, cells = numbers[slots := self._slots(box)], self.grid.cells[slots]
            counts = self._counted(formula, slots) & (cells >= 0 if formula.function == "counta" else ~np.isnan(values))
            if skips_hidden:
                counts &= ~np.isin(sheet.rows[cells], sheet.hidden_rows)
            parts.append(sign * values[counts])
        values = np.concatenate(parts)
        is_defined = len(values) > 1 or formula.function in ("sum", "count", "counta")
        return float(STATISTICS[formula.function](values)) if is_defined else None

    def summing_cells(self, where: Bools, by_rows: bool) -> dict[int, list[int]]:
        """For each row, the columns in which its formula reads other rows of that column; or the other way round."""
        grid, found = self.grid, dict[int, list[int]]()
        is_upright = by_rows != grid.is_transposed
        for row, col in np.argwhere(self.is_formula & where).tolist() if grid.sheet.formulas else ():
            match = (_ALONG_COLUMN if is_upright else _ALONG_ROW)(grid.sheet.formulas[self._ids[row, col]])
            line, place, across = (row, col, self._cols[col]) if by_rows else (col, row, self._rows[row])
            if match and (match[1] or match.groups()[-1]) in (
                None,
                column_letters(across) if is_upright else str(across),
            ):
                found.setdefault(line, []).append(place)
        return found

    def derivation(self, line: int, place: int, is_entry: Bools, by_rows: bool) -> Derivation | None:
        if not (formula := self.parse(*((line, place) if by_rows else (place, line)))):
            return None
        signs: dict[int, int] = {}
        for sign, box in formula.terms:
            slots = self._slots(box)
            along, across = slots if by_rows else slots[::-1]
            if along.start < along.stop and across != slice(place, place + 1):
                return None
            is_read = is_entry[along] & self._counted(formula, slots).any(axis=int(by_rows))
            signs |= dict.fromkeys((along.start + is_read.nonzero()[0]).tolist(), sign)
        parts, is_signed = sorted(signs.keys() - {line}), -1 in signs.values()
        # "Other" as the total below it less the rest is data.
        if not (parts or formula.is_call) or (is_signed and (max(signs) > line or not by_rows)):
            return None
        is_sum, is_range = formula.function == "sum", formula.is_call or len(parts) > 2
        traits = [Trait.FORMULA, *Trait.SIGNED.when(is_signed), *Trait.RANGE.when(is_range and is_sum)]
        kind, ordered = (
            Kind.CLOSING if is_sum and parts and parts[-1] < line else Kind.INERT,
            [signs[part] for part in parts],
        )
        found = Derivation(line, kind, traits, parts, 0, ordered if is_signed else None, formula.function)
        return found if by_rows or is_sum else None
