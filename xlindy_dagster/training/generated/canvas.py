"""A sheet under construction, with the true label of each cell and the true box of each table."""

import re
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple, TypeAlias

import numpy as np

from xlindy_dagster.corpus.labelled import LabelledSheet
from xlindy_dagster.geometry import Box, address
from xlindy_dagster.sheet import Kind, Sheet, Style, TableObject
from xlindy_dagster.stage_results import Label
from xlindy_dagster.text.spelling import EPOCH

Value: TypeAlias = str | float | date | None

PLAIN = Style()
BOLD = Style(is_bold=True)


class Cell(NamedTuple):
    value: str | float | date
    label: Label
    style: Style
    summed_rows: int  # it holds the sum of this many cells above it


@dataclass
class Canvas:
    """Rows and columns count from 0."""

    cells: dict[tuple[int, int], Cell] = field(default_factory=dict)
    merges: list[Box] = field(default_factory=list)
    tables: list[Box] = field(default_factory=list)
    declared: list[Box] = field(default_factory=list)
    height: int = 0
    width: int = 0

    def put(self, row: int, col: int, value: Value, label: Label, style: Style = PLAIN, summed_rows: int = 0) -> None:
        if value is not None:
            self.cells[row, col] = Cell(value, label, style, summed_rows)
            self.height, self.width = max(self.height, row + 1), max(self.width, col + 1)

    def merge(self, box: Box) -> None:
        if box.area > 1:
            self.merges.append(box)
            self.height, self.width = max(self.height, box.last_row + 1), max(self.width, box.last_col + 1)

    def sum_of_data(self, rows: range, col: int) -> float:
        cells = (self.cells.get((row, col)) for row in rows)
        parts = [cell.value for cell in cells if cell and cell.label == Label.DATA]
        return sum(part for part in parts if isinstance(part, int | float))

    def paste(self, other: "Canvas", row: int, col: int) -> None:
        for (own_row, own_col), cell in other.cells.items():
            self.put(row + own_row, col + own_col, *cell)
        for box in other.merges:
            self.merge(shifted(box, row, col))
        self.tables += [shifted(box, row, col) for box in other.tables]
        self.declared += [shifted(box, row, col) for box in other.declared]

    def to_sheet(self, name: str, keeps_styles: bool, keeps_structure: bool) -> LabelledSheet:
        """With neither styles nor structure (merges, formulas, declared tables), it is what a CSV file holds."""
        places = sorted(self.cells)
        cells = [self.cells[place] for place in places]
        strings: dict[str, int] = {}
        styles = {PLAIN: 0}
        formulas: list[str] = []
        formula_ids = np.full(len(cells), -1, np.int32)
        for index, ((row, col), cell) in enumerate(zip(places, cells, strict=True)):
            if cell.summed_rows and keeps_structure:
                formula_ids[index] = len(formulas)
                formulas.append(f"=SUM({address(row + 1 - cell.summed_rows, col + 1)}:{address(row, col + 1)})")
        text_ids = [strings.setdefault(c.value, len(strings)) if isinstance(c.value, str) else -1 for c in cells]
        style_ids = [styles.setdefault(cell.style, len(styles)) if keeps_styles else 0 for cell in cells]
        kinds, numbers = zip(*(_stored(cell.value) for cell in cells), strict=True)
        rows, cols = np.array(places, np.int32).T + 1
        sheet = Sheet(
            name=name,
            rows=rows,
            cols=cols,
            kinds=np.array(kinds, np.uint8),
            numbers=np.array(numbers, float),
            text_ids=np.array(text_ids, np.int32),
            strings=list(strings),
            style_ids=np.array(style_ids, np.int32),
            styles=list(styles),
            formula_ids=formula_ids,
            formulas=formulas,
            merges=[shifted(box, 1, 1) for box in self.merges if keeps_structure],
            table_objects=[TableObject(shifted(box, 1, 1)) for box in self.declared if keeps_structure],
        )
        roles = np.array([cell.label for cell in cells], np.int8)
        return LabelledSheet("generated", name, name, name, sheet, [shifted(box, 1, 1) for box in self.tables], roles)


def shifted(box: Box, rows: int, cols: int) -> Box:
    return Box(box.first_row + rows, box.first_col + cols, box.last_row + rows, box.last_col + cols)


def _stored(value: str | float | date) -> tuple[Kind, float]:
    if isinstance(value, str):
        return Kind.TEXT, np.nan
    if isinstance(value, date):
        return Kind.DATE, (value - EPOCH.date()).days
    return Kind.BOOLEAN if isinstance(value, bool) else Kind.NUMBER, value


def listed(text: str) -> tuple[str, ...]:
    """The entries of a list written with semicolons."""
    return tuple(re.split(r"\s*;\s*", text.strip()))
