"""Which formulas read a cell, so that one that fails takes the others with it, even through IFERROR or COUNT."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TypeAlias

import numpy as np

from xlindy_dagster.stages.cells.formula_terms import Prepared

Place: TypeAlias = tuple[int, int, int]  # index of the sheet, row, column
_SMALL_AREA = 16  # listed by cell; larger ranges are searched


class Dependents:
    def __init__(self, formulas: Mapping[Place, Prepared]) -> None:
        self._of_cell: dict[Place, list[Place]] = defaultdict(list)
        of_range: dict[tuple[int, ...], list[Place]] = defaultdict(list)
        for place, formula in formulas.items():
            for sheet_no, box in formula.reads:
                if box.area > _SMALL_AREA:
                    of_range[sheet_no, *box].append(place)
                    continue
                for row in range(box.first_row, box.last_row + 1):
                    for col in range(box.first_col, box.last_col + 1):
                        self._of_cell[sheet_no, row, col].append(place)
        self._ranges = np.array(list(of_range), np.int32).reshape(-1, 5).T.copy()
        self._of_range = list(of_range.values())
        self._is_waiting = np.ones(len(of_range), bool)
        self._of_anything = [place for place, formula in formulas.items() if formula.reads_anywhere]

    def take(self, place: Place) -> Iterator[Place]:
        """Those that read this cell. Each reference is given only once."""
        sheet_no, row, col = place
        yield from self._of_cell.pop(place, ())
        sheets, top, left, bottom, right = self._ranges
        holds = (sheets == sheet_no) & (top <= row) & (row <= bottom) & (left <= col) & (col <= right)
        for at in np.flatnonzero(holds & self._is_waiting).tolist():
            self._is_waiting[at] = False
            yield from self._of_range[at]
        while self._of_anything:
            yield self._of_anything.pop()
