"""One box becomes one table: its structure first, then its totals, then its types."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from xlindy_dagster.arrays import Bools, Ints
from xlindy_dagster.problems import Problem
from xlindy_dagster.settings import Settings
from xlindy_dagster.stage_results import DetectedTable
from xlindy_dagster.table import Column, ColumnEdit, Table, TableEdits, ValueCells
from xlindy_dagster.tuples.array_tools import any_in_column
from xlindy_dagster.tuples.body import Body, carry_labels_down, read_body
from xlindy_dagster.tuples.column_types import ColumnType, TypeFinder, named_type
from xlindy_dagster.tuples.column_units import add_units
from xlindy_dagster.tuples.conventions import settle_conventions
from xlindy_dagster.tuples.grid import Grid, SheetFacts, box_to_grid
from xlindy_dagster.tuples.header import Header, find_header, header_cells
from xlindy_dagster.tuples.hierarchy import find_parents, restore_childless, row_paths
from xlindy_dagster.tuples.names import column_names
from xlindy_dagster.tuples.reconciliation import Reconciler
from xlindy_dagster.tuples.row_labels import Wording, read_row_labels
from xlindy_dagster.tuples.sums import measure_precision
from xlindy_dagster.tuples.total_columns import find_total_columns
from xlindy_dagster.tuples.total_formulas import Formulas
from xlindy_dagster.tuples.total_rows import TotalFinder
from xlindy_dagster.tuples.values import table_values, unless_ambiguous


def box_to_table(
    facts: SheetFacts, found: DetectedTable, cells: Ints, settings: Settings, edits: TableEdits
) -> tuple[Table, list[int]]:
    """The table, and the cells of its box that are context instead."""
    if not len(cells):
        return _empty_table(found, edits), []
    grid = box_to_grid(facts, found, cells)
    header = find_header(grid)
    body = read_body(grid, header)
    labels = read_row_labels(grid, body.label_count, np.flatnonzero(body.is_banner))
    sources = carry_labels_down(grid, body, labels.wordings[labels.ids] >= Wording.PHRASE)
    ids = np.take_along_axis(labels.ids, sources[:, : labels.ids.shape[1]], axis=0)
    parents = find_parents(grid, body, labels, ids)
    restore_childless(grid, body, parents, sources)
    records = np.flatnonzero(body.is_record)

    heads = header_cells(grid, header, body.label_count, any_in_column(grid.filled[records]))
    paths = [list(map(facts.unmarked, head)) for head in heads]
    spellings = settle_conventions(grid, body.is_record, settings)
    is_value = grid.filled & body.is_record[:, None] & (np.arange(len(paths)) >= body.label_count)
    amounts = np.where(is_value, grid.numbers, np.nan)
    precision, formulas = measure_precision(amounts, spellings.decimals), Formulas(grid)
    totals = TotalFinder(grid, body, labels, ids, parents, amounts, precision, formulas).find()
    is_total = totals.is_total[records]

    finder = TypeFinder(grid, spellings, records[~is_total] if not is_total.all() else records, body.label_count)
    column_edits = [edits.columns.get(line, ColumnEdit()) for line in grid.col_lines.tolist()]
    types = [_type(finder, col, paths[col], edit) for col, edit in enumerate(column_edits)]
    types = unless_ambiguous(grid, spellings, types)
    values = table_values(grid, spellings, types, sources[records], is_total, body.label_count)
    total_columns = find_total_columns(grid, paths, records[~is_total], amounts, precision, formulas)
    reconciler = Reconciler(grid, amounts, spellings.decimals, precision, formulas)
    reconciliation, checks = reconciler.check(totals, total_columns, paths, ids[:, -1], labels.texts)

    kept = _kept_columns(grid, header, body, heads)
    names = column_names([paths[col] for col in kept], [column_edits[col].name for col in kept])
    columns = [
        Column(
            int(grid.col_lines[col]), name, paths[col], types[col].name, col < body.label_count, col in total_columns
        )
        for col, name in zip(kept, names, strict=True)
    ]
    add_units(grid, finder, columns, kept, types)
    if len(kept) < len(paths):
        values = values.take((np.arange(len(records))[:, None] * len(paths) + kept).ravel())
    places, cols = (axis.astype(np.int32) for axis in np.nonzero(is_value[records][:, kept]))
    is_derived = is_total[places] | np.array([column.is_derived for column in columns])[cols]
    table = Table(
        box=found.box,
        confidence=found.confidence,
        is_transposed=found.is_transposed,
        title=None,
        columns=columns,
        record_lines=grid.row_lines[records],
        record_is_derived=is_total,
        record_is_hidden=_are_hidden(grid, grid.row_lines[records]),
        row_paths=row_paths(labels, ids, parents, records, body.label_count > 0),
        values=values,
        value_cells=ValueCells(grid.cells[is_value], places, cols, amounts[is_value], is_derived),
        reconciliation=reconciliation,
        total_checks=checks,
        is_approved=edits.is_approved,
        problems=grid.problems,
    )
    return table, body.asides


def _empty_table(found: DetectedTable, edits: TableEdits) -> Table:
    none, no = np.empty(0, np.int32), np.empty(0, bool)
    problem = Problem(
        "empty_table", f"The box {found.box.a1} holds no cell. Delete it or draw it anew.", *found.box[:2]
    )
    paths, values = pa.array([], pa.list_(pa.string())), pa.array([], pa.string())
    table = Table(
        found.box, found.confidence, found.is_transposed, None, [], none, no, no, paths, values,
        ValueCells(none, none, none, np.empty(0), no),
    )  # fmt: skip
    return replace(table, is_approved=edits.is_approved, problems=[problem])


def _type(finder: TypeFinder, col: int, path: Sequence[str], edit: ColumnEdit) -> ColumnType:
    if edit.data_type:
        if chosen := named_type(edit.data_type):
            return replace(chosen, is_chosen=True)
        message = (
            f"The column of {finder.grid.address(0, col)} cannot have the type {edit.data_type!r}. Choose VARCHAR, "
            "BIGINT, DECIMAL(p,s), DOUBLE, DATE, TIMESTAMP, TIME, INTERVAL or BOOLEAN."
        )
        finder.grid.report("unknown_type", 0, col, message)
    return finder.infer(col, path[-1] if path else "")


def _kept_columns(grid: Grid, header: Header, body: Body, heads: Sequence[Sequence[int]]) -> list[int]:
    """All but the columns that hold only a caption, a heading, or a header that goes on over the next column."""
    has_records = any_in_column(grid.filled[body.is_record]).tolist()
    following = [*heads[1:], []]
    kept = [
        col
        for col, head in enumerate(heads)
        if has_records[col]
        or (col < body.label_count and grid.filled[header.stop :, col].any())
        or any(cell not in following[col] and cell in grid.cells[: header.stop, col] for cell in head)
    ]
    return kept or [0]


def _are_hidden(grid: Grid, lines: Ints) -> Bools:
    hidden = grid.sheet.hidden_cols if grid.is_transposed else grid.sheet.hidden_rows
    return (np.isin(lines, hidden) if len(hidden) else np.zeros(len(lines), bool)) | grid.sheet.is_hidden
