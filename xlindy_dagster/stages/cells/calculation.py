"""Values for the formulas that a file holds none for, by IronCalc, which gets cells and never a file or a link."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

import ironcalc
import numpy as np

from xlindy_dagster.geometry import Box, address
from xlindy_dagster.problems import Problem
from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.stages.cells.a1_formulas import MAX_COLS, MAX_ROWS
from xlindy_dagster.stages.cells.draft import NAN, with_values
from xlindy_dagster.stages.cells.formula_dependents import Dependents, Place
from xlindy_dagster.stages.cells.formula_terms import IncalculableError, Prepared, Preparer
from xlindy_dagster.stages.cells.serial_dates import type_dates

# Other errors are as often a gap in the calculator as a result.
_TRUE_ERRORS = "#DIV/0!", "#N/A"
_SPILLS = "its result fills several cells"
_REASONS = {"#CIRC!": "it is part of a circular reference", "#SPILL!": _SPILLS}
_SUBTOTAL = re.compile(r"\bSUBTOTAL\(", re.IGNORECASE)
_WAY_OUT = "Open the file in a spreadsheet program, save it and drop it again."


def calculate(sheets: Sequence[Sheet]) -> list[Sheet]:
    """An UNCALCULATED cell whose number is 0 has a cached 0 that may be real, and falls back on it."""
    calculation = _Calculation(sheets)
    calculation.run()
    return [calculation.result(sheet_no) for sheet_no in range(len(sheets))]


@lru_cache(maxsize=4096)
def _is_known(function: str) -> bool:
    """IronCalc gives a function that it does not know back in lower case."""
    model = ironcalc.create("probe")
    model.update_cell_with_formula(0, 1, 1, f"={function}(A2)")
    return function.isascii() and str(model.get_cell_formula(0, 1, 1)).startswith(f"={function}(")


class _Calculation:
    def __init__(self, sheets: Sequence[Sheet]) -> None:
        self._sheets = sheets
        self._model = ironcalc.create("workbook")
        self._formulas: dict[Place, Prepared] = {}
        self._arrays: dict[Place, Box] = {}  # by their first cell
        self._values: dict[Place, tuple[Kind, float | str]] = {}
        self._failures: dict[Place, str] = {}
        self._followers: set[Place] = set()  # the failures that have their cause in another cell

    def run(self) -> None:
        preparer = Preparer(self._sheets, self._add_sheets(), _is_known)
        for sheet_no in range(len(self._sheets)):
            self._prepare(sheet_no, preparer)
        self._refuse_double_counting()
        read = {no for formula in self._formulas.values() for no, _ in formula.reads} | {
            no for no, _, _ in self._formulas
        }
        reads_anywhere = any(formula.reads_anywhere for formula in self._formulas.values())
        try:
            for sheet_no in range(len(self._sheets)) if reads_anywhere else read:
                self._enter_values(sheet_no)
            self._enter_formulas()
            self._model.evaluate()
            late = dict(self._read_results())
        except BaseException as error:
            # A panic in Rust is no `Exception`, and its class cannot be imported.
            if type(error).__name__ not in ("PanicException", "WorkbookError"):
                raise
            late = dict.fromkeys(self._formulas, f"the calculator failed ({str(error)[:100]})")
        if self._failures or late:
            dependents = Dependents(self._formulas)
            # First the causes that were known, since the calculator took their cells for empty.
            self._spread(list(self._failures), dependents)
            self._failures = late | self._failures
            self._spread(list(late), dependents)

    def _add_sheets(self) -> list[str]:
        """What stands before a reference to each. INDIRECT needs their own names, where Excel would allow those."""
        prefixes = []
        self._model.rename_sheet(0, "\x01")
        for no, sheet in enumerate(self._sheets):
            name = sheet.name
            try:
                self._model.add_sheet(name)
            except ironcalc.WorkbookError:
                self._model.add_sheet(name := f"\x01{no}")
            prefixes.append("'" + name.replace("'", "''") + "'!")
        self._model.delete_sheet(0)
        return prefixes

    def _pending(self, sheet_no: int) -> Iterator[tuple[int, Place]]:
        sheet = self._sheets[sheet_no]
        cells = np.flatnonzero(sheet.kinds == Kind.UNCALCULATED)
        for cell, row, col in zip(cells.tolist(), sheet.rows[cells].tolist(), sheet.cols[cells].tolist(), strict=True):
            yield cell, (sheet_no, row, col)

    def _prepare(self, sheet_no: int, preparer: Preparer) -> None:
        sheet = self._sheets[sheet_no]
        arrays: dict[int, Place] = {}
        for cell, place in self._pending(sheet_no):
            formula_id = int(sheet.formula_ids[cell])
            try:
                if formula_id < 0 or place[1] > MAX_ROWS or place[2] > MAX_COLS:
                    raise IncalculableError("it cannot be read")
                if formula_id in arrays:
                    _, row, col = arrays[formula_id]
                    self._formulas[place] = Prepared(reads=[(sheet_no, Box(row, col, row, col))])
                    continue
                if sheet.workings.is_rounded_as_shown:
                    raise IncalculableError("the workbook is set to calculate with its numbers rounded as displayed")
                self._formulas[place] = preparer.prepare(formula_id, *place)
            except IncalculableError as error:
                self._failures[place] = str(error)
                continue
            # An array formula of one cell is entered as a plain one, to see whether it spills.
            if (box := sheet.workings.arrays.get(formula_id)) and box.area > 1 and box[:2] == place[1:]:
                arrays[formula_id], self._arrays[place] = place, box

    def _refuse_double_counting(self) -> None:
        subtotals = {place: formula for place, formula in self._formulas.items() if "SUBTOTAL(" in formula.pieces}
        dependents = Dependents(subtotals)
        for inner in (place for place, formula in subtotals.items() if formula.hides_subtotal):
            for place in dependents.take(inner):
                self._failures[place] = "its SUBTOTAL would count another that is only a part of a formula"

    def _enter_values(self, sheet_no: int) -> None:
        sheet, model = self._sheets[sheet_no], self._model
        cells = np.flatnonzero((sheet.kinds != Kind.UNCALCULATED) & (sheet.rows <= MAX_ROWS) & (sheet.cols <= MAX_COLS))
        columns = sheet.rows, sheet.cols, sheet.kinds, sheet.numbers, sheet.text_ids, sheet.formula_ids
        for row, col, kind, number, text_id, formula_id in zip(
            *(each[cells].tolist() for each in columns), strict=True
        ):
            if kind == Kind.TEXT:
                model.update_cell_with_text(sheet_no, row, col, sheet.strings[text_id])
            elif kind == Kind.ERROR:
                error = sheet.strings[text_id]
                model.update_cell_with_formula(sheet_no, row, col, f"={error if error in _TRUE_ERRORS else '#VALUE!'}")
            elif kind == Kind.BOOLEAN:
                model.update_cell_with_bool(sheet_no, row, col, bool(number))
            elif formula_id >= 0 and _SUBTOTAL.search(sheet.formulas[formula_id]):
                # Another SUBTOTAL must still know to leave it out.
                model.update_cell_with_formula(sheet_no, row, col, f"=SUBTOTAL(9,{number!r})")
            else:
                model.update_cell_with_number(sheet_no, row, col, number)
        for row in sheet.hidden_rows[sheet.hidden_rows <= sheet.rows[cells].max(initial=0)].tolist():
            model.set_row_hidden(sheet_no, row, True)

    def _enter_formulas(self) -> None:
        for place, formula in self._formulas.items():
            if box := self._arrays.get(place):
                self._model.set_user_array_formula(place[0], *box[:2], box.width, box.height, formula.text)
            elif formula.pieces:
                self._model.update_cell_with_formula(*place, formula.text)

    def _read_results(self) -> Iterator[tuple[Place, str]]:
        """Keeps the values, and gives the places that have none with the reason."""
        for place in self._formulas:
            value = self._model.get_cell_value(*place)
            if isinstance(value, bool):
                self._values[place] = Kind.BOOLEAN, value
            elif isinstance(value, float) and math.isfinite(value):
                self._values[place] = Kind.NUMBER, value + 0.0  # no minus zero
            elif isinstance(value, str) and self._model.get_cell_type(*place) == ironcalc.CellType.Text:
                self._values[place] = Kind.TEXT, value
            elif value in _TRUE_ERRORS:
                self._values[place] = Kind.ERROR, value
            else:
                yield place, _REASONS.get(str(value), f"it gives {value}")
        for sheet_no in {no for no, _, _ in self._formulas}:
            yield from ((place, _SPILLS) for place in self._spills(sheet_no))

    def _spills(self, sheet_no: int) -> Iterator[Place]:
        """Formulas that have run over into empty cells, and those cells."""
        sheet, model = self._sheets[sheet_no], self._model
        cells = np.flatnonzero((sheet.kinds == Kind.UNCALCULATED) & (sheet.rows < MAX_ROWS) & (sheet.cols < MAX_COLS))
        rows, cols = sheet.rows[cells], sheet.cols[cells]
        found = False
        for down, across in (1, 0), (0, 1):
            is_open = sheet.find(rows + down, cols + across) < 0
            for row, col in zip(rows[is_open].tolist(), cols[is_open].tolist(), strict=True):
                if not model.is_empty_cell(sheet_no, row + down, col + across):
                    found = True
                    yield sheet_no, row, col
        if found:
            filled = np.array([place for place in model.get_all_cells() if place[0] == sheet_no])
            yield from map(tuple, filled[sheet.find(filled[:, 1], filled[:, 2]) < 0].tolist())

    def _spread(self, failed: list[Place], dependents: Dependents) -> None:
        while failed:
            cause = failed.pop()
            for place in dependents.take(cause):
                if place not in self._failures:
                    self._failures[place] = self._failures[cause]
                    self._followers.add(place)
                    failed.append(place)

    def result(self, sheet_no: int) -> Sheet:
        sheet = self._sheets[sheet_no]
        values: dict[int, tuple[Kind, float | str]] = {}
        calculated = []
        failed: dict[tuple[str, bool], list[Place]] = defaultdict(list)
        for cell, place in self._pending(sheet_no):
            has_zero = bool(sheet.numbers[cell] == 0)
            if place in self._failures:
                failed[self._failures[place], has_zero].append(place)
                values[cell] = (Kind.NUMBER, 0.0) if has_zero else (Kind.UNCALCULATED, NAN)
            else:
                values[cell] = self._values[place]
                if not has_zero or values[cell] != (Kind.NUMBER, 0.0):
                    calculated.append(cell)
        if not values:
            return sheet
        result = with_values(sheet, values)
        # Dates went in as days of the 1900 system, whatever the file's own.
        type_dates(result, 0, among=np.isin(result.keys, sheet.keys[list(values)]))
        result.calculated = sheet.keys[calculated]
        result.problems = sheet.problems + [self._problem(places, *cause) for cause, places in failed.items()]
        return result

    def _problem(self, places: list[Place], reason: str, has_zero: bool) -> Problem:
        first = next((place for place in places if place not in self._followers), places[0])
        _, row, col = first
        formulas = f"the formula in {address(row, col)}" + f" and {len(places) - 1:,} more" * (len(places) > 1)
        reason = f"it reads one that cannot be, because {reason}" if first in self._followers else reason
        if has_zero:
            message = f"The 0 of {formulas} may be a placeholder, and cannot be calculated: {reason}. {_WAY_OUT}"
            return Problem("unchecked_zero", message, row, col, "warning")
        message = (
            f"The file holds no value for {formulas}, which cannot be calculated and is NULL: {reason}. {_WAY_OUT}"
        )
        return Problem("uncalculated_formula", message, row, col, "error")
