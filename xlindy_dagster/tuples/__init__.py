"""Table boxes become typed relations, tuples and context (thesis, section 7.3)."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from xlindy_dagster.geometry import Box
from xlindy_dagster.settings import Settings
from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.stage_results import CellLabels, DetectedTable, Label
from xlindy_dagster.table import Column, Extraction, Table, TableEdits, ValueCells


def extract(
    sheet: Sheet,
    labels: CellLabels,
    tables: Sequence[DetectedTable],
    settings: Settings,
    edits: Mapping[Box, TableEdits] = {},
) -> Extraction:
    return Extraction([_table(sheet, labels, table, edits.get(table.box, TableEdits())) for table in tables])


def _table(sheet: Sheet, labels: CellLabels, found: DetectedTable, edits: TableEdits) -> Table:
    cells = sheet.cells_in(found.box)
    along, across = (sheet.cols, sheet.rows) if found.is_transposed else (sheet.rows, sheet.cols)
    lines, records = np.unique(along[cells], return_inverse=True)
    column_lines, places = np.unique(across[cells], return_inverse=True)
    grid = np.full((max(len(lines), 1), len(column_lines)), -1)
    grid[records, places] = cells
    body = grid[1:]
    columns: list[Column] = []
    for place, line in enumerate(column_lines.tolist()):
        path = [sheet.text_at(grid[0, place])] if grid[0, place] >= 0 else []
        edit = edits.columns.get(line)
        name = (edit and edit.name) or re.sub(r"\W+", "_", " ".join(path).lower()).strip("_") or "column"
        while name in [column.name for column in columns]:
            name += "_2"
        own = body[:, place][body[:, place] >= 0]
        is_numeric = bool(len(own) and (sheet.kinds[own] == Kind.NUMBER).all())
        columns.append(Column(line, name, path, "DOUBLE" if is_numeric else "VARCHAR", not place and not is_numeric))
    has_labels = bool(columns and columns[0].is_row_label)
    is_derived = ((labels.labels[body] == Label.DERIVED) | (body < 0))[:, 1:].all(axis=1) & (len(columns) > 1)
    record, column = np.nonzero((body >= 0) & (np.arange(len(columns)) >= has_labels))
    paths = [[sheet.text_at(row[0])] if has_labels and row[0] >= 0 else [] for row in body]
    return Table(
        found.box, found.confidence, found.is_transposed, None, columns, lines[1:], is_derived,
        np.zeros(len(body), bool), pa.array(paths, pa.list_(pa.string())),
        sheet.texts.take(pa.array(body.ravel(), mask=body.ravel() < 0)),
        ValueCells(body[record, column], record, column, sheet.numbers[body[record, column]], is_derived[record]),
        is_approved=edits.is_approved,
    )  # fmt: skip
