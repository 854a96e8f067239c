"""A workbook's analysed sheets become the rows of a landing."""

from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa

from xlindy_dagster.families import describe_sheet
from xlindy_dagster.pipeline import SheetAnalysis
from xlindy_dagster.problems import Problem
from xlindy_dagster.sheet import BLOCK_CELLS, Sheet
from xlindy_dagster.stages.tuples.results import Role, Table
from xlindy_dagster.util import ids
from xlindy_dagster.util.arrays import Floats
from xlindy_dagster.util.memory import joined_texts, release_freed_memory
from xlindy_dagster.warehouse.features import SCORED_CELLS, pack
from xlindy_dagster.warehouse.landing import Landing, Row
from xlindy_dagster.warehouse.looks import looks_to_json, used_styles

_CHECKS = {
    "row_no": np.int32,
    "col_no": np.int32,
    "stated": float,
    "recomputed": float,
    "method": object,
    "outcome": object,
}


class RowWriter:
    def __init__(self, landing: Landing) -> None:
        self._landing = landing
        self._rows: dict[str, list[Row]] = defaultdict(list)
        self._pieces: dict[tuple[str, str], dict[str, Row]] = defaultdict(dict)
        self._matrices: list[Floats] = []

    def finish(self) -> None:
        landing = self._landing
        landing.rows = dict(self._rows)
        landing.tables = {name: _joined(owner, pieces) for (name, owner), pieces in self._pieces.items()}
        if (cells := landing.tables.get(SCORED_CELLS)) is not None:
            landing.tables |= pack(landing.workbook_id, landing.feature_names, cells, self._matrices)

    def add_sheet(self, sheet_id: str, analysis: SheetAnalysis) -> None:
        sheet, edits = analysis.sheet, analysis.edits
        self._row(
            "sheets",
            sheet_id=sheet_id,
            workbook_id=self._landing.workbook_id,
            name=sheet.name,
            sheet_no=len(self._rows["sheets"]) + 1,
            is_hidden=bool(sheet.is_hidden),
            cell_count=len(sheet),
            no_table_reason=edits.no_table_reason,
        )
        if layout := describe_sheet(analysis):
            self._row("_sheet_layouts", sheet_id=sheet_id, layout=layout)
        release_freed_memory(len(sheet))
        if self._landing.file:
            self._add_cells(sheet_id, sheet)
        for correction_id in edits.applied:
            self._row("_applied_corrections", sheet_id=sheet_id, correction_id=correction_id)
        self._add_problems(sheet.problems, "cells", sheet_id)
        self._add_problems(edits.problems, "corrections", sheet_id)
        release_freed_memory(len(sheet))
        self._add_labels(sheet_id, analysis)
        self._add_graph(sheet_id, analysis)
        self._add_extraction(sheet_id, analysis)

    def _row(self, relation: str, /, **row: Any) -> None:
        self._rows[relation].append({k: v.item() if isinstance(v, np.generic) else v for k, v in row.items()})

    def _piece(self, relation: str, owner_column: str, owner: str, /, **columns: Any) -> None:
        if len(next(iter(columns.values()), ())):
            self._pieces[relation, owner_column][owner] = columns

    def _add_problems(
        self, problems: Iterable[Problem], stage: str, sheet_id: str, table_id: str | None = None
    ) -> None:
        owners = {"workbook_id": self._landing.workbook_id, "sheet_id": sheet_id, "table_id": table_id}
        for problem in problems:
            self._row("_problems", **owners, stage=stage, **vars(problem))

    def _add_cells(self, sheet_id: str, sheet: Sheet) -> None:
        styles, style_ids = used_styles(sheet)
        self._row("_sheet_looks", sheet_id=sheet_id, looks=looks_to_json(sheet, styles))
        self._piece(
            "_cells",
            "sheet_id",
            sheet_id,
            row_no=_int32(sheet.rows),
            col_no=_int32(sheet.cols),
            text=_stored_texts(sheet),
            formula=_formulas(sheet),
            is_hidden=sheet.cell_is_hidden,
            is_calculated=sheet.cell_is_calculated,
            kind=_bytes(sheet.kinds),
            number=np.asarray(sheet.numbers, np.float64),
            is_spelled=sheet.text_ids >= 0,
            style_id=_int32(style_ids),
        )

    def _add_labels(self, sheet_id: str, analysis: SheetAnalysis) -> None:
        sheet, features = analysis.sheet, analysis.features
        if features is not None:
            self._landing.feature_names = list(features.names)
            self._matrices.append(features.matrix)
            self._piece(
                SCORED_CELLS,
                "sheet_id",
                sheet_id,
                row_no=_int32(sheet.rows[features.scored]),
                col_no=_int32(sheet.cols[features.scored]),
            )
        self._piece(
            "_cell_labels",
            "sheet_id",
            sheet_id,
            row_no=_int32(sheet.rows),
            col_no=_int32(sheet.cols),
            predicted=_bytes(analysis.predicted.labels),
            confidence=np.asarray(analysis.predicted.confidences, np.float32),
            corrected=pa.array(_bytes(analysis.layout.labels.labels), mask=~analysis.layout.labels.is_corrected),
        )

    def _add_graph(self, sheet_id: str, analysis: SheetAnalysis) -> None:
        regions, edges = analysis.layout.regions, analysis.layout.edges
        corners = map(_int32, regions.boxes.reshape(-1, 4).T)
        self._piece(
            "_regions",
            "sheet_id",
            sheet_id,
            region_no=np.arange(len(regions), dtype=np.int32),
            label=_bytes(regions.labels),
            **dict(zip(("first_row", "first_col", "last_row", "last_col"), corners, strict=True)),
        )
        self._piece(
            "_region_edges",
            "sheet_id",
            sheet_id,
            source_no=_int32(edges.sources),
            target_no=_int32(edges.targets),
            direction=_bytes(edges.directions),
            distance=_int32(edges.distances),
        )

    def _add_extraction(self, sheet_id: str, analysis: SheetAnalysis) -> None:
        extraction = analysis.extraction
        table_ids: dict[int | None, str | None] = {None: None}
        for index, table in enumerate(extraction.tables):
            table_ids[index] = table_id = ids.table_id(sheet_id, index + 1)
            self._add_table(sheet_id, table_id, index + 1, table)
            self._add_values(table_id, table, analysis.sheet)
            self._add_problems(table.problems, "tuples", sheet_id, table_id)
        self._add_problems(extraction.problems, "tuples", sheet_id)
        for relation, items in ("context", extraction.context), ("footnotes", extraction.footnote_marks):
            for item in items:
                row = dict(vars(item))
                self._row(relation, sheet_id=sheet_id, table_id=table_ids[row.pop("table")], **row)

    def _add_table(self, sheet_id: str, table_id: str, table_no: int, table: Table) -> None:
        plain = "title", "confidence", "is_transposed", "reconciliation", "unit", "scale", "is_approved"
        self._row(
            "extracted_tables",
            table_id=table_id,
            sheet_id=sheet_id,
            table_no=table_no,
            row_count=len(table.record_lines) - np.count_nonzero(table.record_is_derived),
            **table.box._asdict(),
            **{name: getattr(table, name) for name in plain},
        )
        for position, column in enumerate(table.columns, 1):
            row = dict(vars(column))
            line = row.pop("line")
            lines = {"col_no": None, "row_no": line} if table.is_transposed else {"col_no": line, "row_no": None}
            self._row("table_columns", table_id=table_id, position=position, **lines, **row)
        checks = table.total_checks
        self._piece(
            "total_checks",
            "table_id",
            table_id,
            **{name: np.array(list(map(attrgetter(name), checks)), kind) for name, kind in _CHECKS.items() if checks},
        )

    def _add_values(self, table_id: str, table: Table, sheet: Sheet) -> None:
        lines, cells = _int32(table.record_lines), table.value_cells
        has_cell_number = (cells.numbers == sheet.numbers[cells.cells]) & (cells.numbers != 0)
        self._piece("_records", "table_id", table_id, **table_records(table))
        self._piece(
            "_value_cells",
            "table_id",
            table_id,
            row_no=_int32(sheet.rows[cells.cells]),
            col_no=_int32(sheet.cols[cells.cells]),
            line=lines[cells.records],
            position=_int32(cells.columns) + 1,
            number=pa.array(np.asarray(cells.numbers, np.float64), mask=has_cell_number | np.isnan(cells.numbers)),
            has_cell_number=has_cell_number,
            is_derived=cells.is_derived,
        )


def table_records(table: Table) -> Row:
    """The records and the headings among them, in sheet order."""
    lines, roles, is_hidden = table.record_lines, table.record_roles, table.record_is_hidden
    paths, values = table.row_paths.cast(pa.list_(pa.string())), table.values.cast(pa.string())
    if headings := table.headings:
        lines, is_hidden = np.append(lines, headings.lines), np.append(is_hidden, headings.is_hidden)
        roles = np.append(roles, np.full(len(headings.lines), Role.HEADING))
        paths, values = pa.concat_arrays([paths, headings.row_paths]), pa.concat_arrays([values, headings.values])
    columns = {
        "line": _int32(lines),
        "is_derived": roles != int(Role.DATA),
        "role": _bytes(roles),
        "is_hidden": is_hidden,
        "row_path": paths,
        "fields": pa.ListArray.from_arrays(np.arange(len(lines) + 1, dtype=np.int32) * len(table.columns), values),
    }
    order = np.argsort(lines, kind="stable")
    return {name: column.take(order) for name, column in columns.items()} if headings else columns


def _int32(values: Any) -> Any:
    return np.ascontiguousarray(values, np.int32)


def _bytes(values: Any) -> Any:
    return np.asarray(values, np.uint8)


def _stored_texts(sheet: Sheet) -> pa.Array:
    """Null where the view `cells` writes the same. DuckDB has no negative zero among its whole numbers."""
    is_left_out = sheet.is_plain_number & ((sheet.numbers != 0) | ~np.signbit(sheet.numbers))

    def block(start: int) -> pa.Array:
        cells = np.arange(start, min(start + BLOCK_CELLS, len(sheet)))
        return sheet.texts_at(np.where(is_left_out[cells], -1, cells))

    return joined_texts(map(block, range(0, len(sheet), BLOCK_CELLS))) if len(sheet) > BLOCK_CELLS else block(0)


def _formulas(sheet: Sheet) -> pa.Array:
    if not sheet.formulas:
        zeros = pa.py_buffer(np.zeros(len(sheet) + 1, np.int32))  # `pa.nulls` writes them, which takes memory
        return pa.Array.from_buffers(pa.string(), len(sheet), [zeros, zeros, zeros])
    return pa.array(sheet.formulas, pa.string()).take(pa.array(sheet.formula_ids, mask=sheet.formula_ids < 0))


def _joined(owner_column: str, pieces: dict[str, Row]) -> pa.Table:
    """One chunk a workbook, since every Arrow array has a fixed cost at each hand-over. NaN becomes null."""
    columns = {}
    for name in next(iter(pieces.values())):
        parts = [piece[name] for piece in pieces.values()]
        if isinstance(parts[0], np.ndarray):
            columns[name] = pa.array(np.concatenate(parts) if len(parts) > 1 else parts[0], from_pandas=True)
        else:
            columns[name] = pa.concat_arrays(parts) if len(parts) > 1 else parts[0]
    sizes = [len(part) for part in parts]
    # Zeros that are never written take no memory.
    owners = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes) if len(sizes) > 1 else np.zeros(sizes, np.int32)
    return pa.table(
        {owner_column: pa.DictionaryArray.from_arrays(owners, pa.array(list(pieces)), safe=False), **columns}
    )
