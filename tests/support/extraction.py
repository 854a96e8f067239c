"""Tables as a user meets them: cast by real DuckDB, from a real file or from a sheet whose box is given."""

from dataclasses import dataclass
from functools import cache

import duckdb
import numpy as np
import openpyxl
import pyarrow as pa

from support.sheets import sheet_from, write_xlsx
from xlindy_dagster.geometry import Box, address
from xlindy_dagster.models.model import Model
from xlindy_dagster.pipeline import Pipeline
from xlindy_dagster.settings import Limits, Settings
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellLabels, DetectedTable, Label
from xlindy_dagster.stages.cells import read_workbook
from xlindy_dagster.stages.tuples import extract
from xlindy_dagster.stages.tuples.results import Extraction, TableEdits

shipped_model = cache(Model.load)
connection = cache(duckdb.connect)


@dataclass
class Landed:
    sheet: Sheet
    extraction: Extraction

    @property
    def table(self):
        (table,) = self.extraction.tables
        return table

    @property
    def names(self):
        return [column.name for column in self.table.columns]

    @property
    def types(self):
        return [column.data_type for column in self.table.columns]

    @property
    def header_paths(self):
        return [column.header_path for column in self.table.columns]

    @property
    def rows(self):
        pairs = zip(cast_records(self.table), self.table.record_is_derived, strict=True)
        return [row for row, is_total in pairs if not is_total]

    def column(self, name):
        return [row[self.names.index(name)] for row in self.rows]

    @property
    def row_paths(self):
        return self.table.row_paths.to_pylist()

    @property
    def total_lines(self):
        return self.table.record_lines[self.table.record_is_derived].tolist()

    @property
    def problems(self):
        return [(p.code, address(p.row_no, p.col_no)) for p in [*self.sheet.problems, *self.table.problems]]

    @property
    def tuples(self):
        """By address: row path, column path, number, and whether it is derived."""
        cells, paths = self.table.value_cells, self.row_paths
        return {
            address(self.sheet.rows[cell], self.sheet.cols[cell]): (
                paths[record],
                self.header_paths[col],
                number,
                derived,
            )
            for cell, record, col, number, derived in zip(
                cells.cells,
                cells.records,
                cells.columns,
                cells.numbers.tolist(),
                cells.is_derived.tolist(),
                strict=True,
            )
        }

    def context(self, kind):
        return [item for item in self.extraction.context if item.kind == kind]


def cast_records(table):
    """Every record, totals too, through DuckDB's strict CAST."""
    width = len(table.columns)
    places = np.arange(len(table.record_lines)) * width
    fields = pa.table({f"f{col}": table.values.take(places + col) for col in range(width)})
    casts = ", ".join(f"CAST(f{col} AS {column.data_type})" for col, column in enumerate(table.columns))
    return connection().from_arrow(fields).project(casts).fetchall()


def read_sheet(path):
    return read_workbook(path.read_bytes(), Limits()).sheets[0]


def land(path, **settings):
    """The first sheet of a file, through the default pipeline."""
    analysis = Pipeline(Settings(**settings), shipped_model(None)).analyse(read_sheet(path))
    return Landed(analysis.sheet, analysis.extraction)


def land_picture(folder, picture, merges=(), adjust=None, **settings):
    """A picture, through a real xlsx file and the default pipeline. `adjust` may restyle the openpyxl sheet."""
    path = write_xlsx(folder / "book.xlsx", picture, merges=merges)
    if adjust:
        workbook = openpyxl.load_workbook(path)
        adjust(workbook.active)
        workbook.save(path)
    return land(path, **settings)


def land_column(folder, values, number_format=None, header="Value", epoch=None, **settings):
    """Values beside a column of names, through a real xlsx file and the default pipeline."""
    workbook = openpyxl.Workbook()
    workbook.epoch = epoch or workbook.epoch
    workbook.active.append(["Item", header, "Stock"])
    for number, value in enumerate(values, 1):
        workbook.active.append([f"Item {number}", value, 7 * number % 5 + 11])
        if number_format:
            workbook.active.cell(number + 1, 2).number_format = number_format
    workbook.save(folder / "book.xlsx")
    return land(folder / "book.xlsx", **settings)


def given(sheet, boxes=None, labels=None, told=None, edits=None, is_transposed=False, merges=(), **settings):
    """Extraction alone. The first line of each box is predicted to be its header, unless `labels` predict otherwise
    for a range; `told` are a user's labels."""
    sheet = sheet_from(sheet, merges) if isinstance(sheet, str) else sheet
    whole = Box(int(sheet.rows.min()), int(sheet.cols.min()), int(sheet.rows.max()), int(sheet.cols.max()))
    boxes = [whole] if boxes is None else [Box.from_a1(box) for box in boxes]
    predicted = CellLabels(np.full(len(sheet), Label.OTHER, np.uint8), np.full(len(sheet), 0.8, np.float32))
    for box in boxes:
        cells = sheet.cells_in(box)
        is_first = sheet.cols[cells] == box.first_col if is_transposed else sheet.rows[cells] == box.first_row
        predicted.labels[cells] = np.where(is_first, Label.HEADER, Label.DATA)
    for reference, label in (labels or {}).items():
        predicted.labels[sheet.cells_in(Box.from_a1(reference))] = label
    predicted = predicted.corrected(sheet, [(Box.from_a1(a1), label) for a1, label in (told or {}).items()])
    tables = [DetectedTable(box, 0.9, is_transposed) for box in boxes]
    return Landed(
        sheet, extract(sheet, predicted, tables, Settings(**settings), dict.fromkeys(boxes, edits or TableEdits()))
    )
