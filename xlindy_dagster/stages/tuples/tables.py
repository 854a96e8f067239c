"""One box becomes one table: its structure first, then its totals, then its types."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xlindy_dagster.problems import Problem
from xlindy_dagster.settings import Settings
from xlindy_dagster.stage_results import DetectedTable
from xlindy_dagster.stages.tuples.grid import Grid, SheetFacts, box_to_grid
from xlindy_dagster.stages.tuples.results import (
    Column,
    ColumnEdit,
    Headings,
    Role,
    Table,
    TableEdits,
    ValueCells,
)
from xlindy_dagster.stages.tuples.structure.filling import proven_sources
from xlindy_dagster.stages.tuples.structure.hierarchy import row_paths
from xlindy_dagster.stages.tuples.structure.names import column_names
from xlindy_dagster.stages.tuples.structure.outline import Outline, grid_to_outline
from xlindy_dagster.stages.tuples.totals import Totals, find_totals
from xlindy_dagster.stages.tuples.values.column_types import ColumnType, TypeFinder, named_type
from xlindy_dagster.stages.tuples.values.column_units import add_currency_columns, add_units
from xlindy_dagster.stages.tuples.values.conventions import Spellings, settle_conventions
from xlindy_dagster.stages.tuples.values.fields import table_values, unless_ambiguous
from xlindy_dagster.util.arrays import Bools, Ints, any_in_column, places_of
from xlindy_dagster.util.memory import release_freed_memory


def box_to_table(
    facts: SheetFacts, found: DetectedTable, settings: Settings, edits: TableEdits
) -> tuple[Table, list[int]]:
    """The table, and the cells of its box that are context instead."""
    if not (grid := box_to_grid(facts, found)):
        return _empty_table(found, edits), []
    release_freed_memory(grid.cells.size)
    outline = grid_to_outline(grid)
    body, records = outline.body, outline.records
    release_freed_memory(grid.cells.size)
    spellings = settle_conventions(grid, body.is_record, settings)
    is_value = grid.filled & body.is_record[:, None] & (np.arange(len(outline.paths)) >= body.label_count)
    totals = find_totals(outline, is_value, spellings.decimals)
    release_freed_memory(grid.cells.size)
    outline.parents, roles = totals.parents, totals.roles[records]
    is_total, total_lines = roles != int(Role.DATA), {total.line for total in totals.columns}
    kept = _kept_columns(outline)
    columns, values = _columns(outline, spellings, is_total, kept, edits, _summed_lines(outline, totals))
    del spellings
    grid.forget_masks()
    release_freed_memory(grid.cells.size)
    for column in columns:
        column.is_derived = column.line in total_lines
    if totals.is_lone.any():
        values = pc.if_else(totals.is_lone[records][:, kept].ravel(), None, values)
    table = Table(
        box=found.box,
        confidence=found.confidence,
        is_transposed=found.is_transposed,
        title=None,
        columns=columns,
        record_lines=grid.row_lines[records],
        record_roles=roles,
        record_is_hidden=_are_hidden(grid, grid.row_lines[records]),
        row_paths=row_paths(outline.labels, outline.ids, outline.parents, records, body.label_count > 0),
        values=values,
        value_cells=_value_cells(outline, is_value, kept, columns, totals),
        reconciliation=totals.reconciliation,
        total_checks=totals.checks,
        row_totals=totals.rows,
        column_totals=totals.columns,
        headings=_headings(outline, columns, kept),
        is_approved=edits.is_approved,
        problems=grid.problems,
    )
    add_currency_columns(table, grid)
    return table, body.asides


def _value_cells(
    outline: Outline, is_value: Bools, kept: list[int], columns: Sequence[Column], totals: Totals
) -> ValueCells:
    grid, records = outline.grid, outline.records
    release_freed_memory(grid.cells.size)
    places, cols = np.divmod(places_of(is_value[records][:, kept].ravel()), len(kept), dtype=np.int32)
    is_derived = (totals.roles[records] != int(Role.DATA))[places] | totals.is_lone[is_value]
    is_derived |= np.array([column.is_derived for column in columns])[cols]
    return ValueCells(grid.cells[is_value], places, cols, grid.numbers[is_value], is_derived)


def _columns(
    outline: Outline, spellings: Spellings, is_total: Bools, kept: list[int], edits: TableEdits, summed: set[int]
) -> tuple[list[Column], pa.Array]:
    """The kept columns, typed by the records that are data, and the values of all the records."""
    grid, records, paths, label_count = outline.grid, outline.records, outline.paths, outline.body.label_count
    finder = TypeFinder(grid, spellings, records if is_total.all() else records[~is_total], label_count)
    column_edits = [edits.columns.get(line, ColumnEdit()) for line in grid.col_lines.tolist()]
    types = [_type(finder, col, paths[col], edit, summed) for col, edit in enumerate(column_edits)]
    types = unless_ambiguous(grid, spellings, types)
    names = column_names([paths[col] for col in kept], [column_edits[col].name for col in kept])
    columns = [
        Column(int(grid.col_lines[col]), name, paths[col], types[col].name, col < label_count)
        for col, name in zip(kept, names, strict=True)
    ]
    if any(edit.is_own for edit in column_edits):
        shared = [edit.family_name if edit.is_own else edit.name for edit in column_edits]
        family_names = column_names([paths[col] for col in kept], [shared[col] for col in kept])
        for column, name in zip(columns, family_names, strict=True):
            column.family_name = name if name != column.name else None
    add_units(grid, finder, columns, kept, types)
    values = table_values(grid, spellings, types, proven_sources(outline, is_total), is_total, label_count)
    if len(kept) < len(paths):
        values = values.take((np.arange(len(records))[:, None] * len(paths) + kept).ravel())
    return columns, values


def _summed_lines(outline: Outline, totals: Totals) -> set[int]:
    """The columns in which a total of several rows agrees."""
    rows = {total.line for total in totals.rows if len(total.parts) > 2}
    places = ((c.row_no, c.col_no) for c in totals.checks if c.outcome == "agrees" and c.stated)
    return {
        col for row, col in (place[::-1] if outline.grid.is_transposed else place for place in places) if row in rows
    }


def _headings(outline: Outline, columns: Sequence[Column], kept: Sequence[int]) -> Headings | None:
    """A heading's text is in its row path, and in its own column too if that holds text."""
    grid, rows = outline.grid, np.flatnonzero(outline.body.is_heading)
    if not len(rows):
        return None
    cells = np.where([column.data_type == "VARCHAR" for column in columns], grid.cells[rows][:, kept], -1).ravel()
    values = pc.utf8_trim_whitespace(grid.sheet.texts_at(cells))
    paths = row_paths(outline.labels, outline.ids, outline.parents, rows, True)
    return Headings(grid.row_lines[rows], _are_hidden(grid, grid.row_lines[rows]), paths, values)


def _empty_table(found: DetectedTable, edits: TableEdits) -> Table:
    no_lines, no_flags = np.empty(0, np.int32), np.empty(0, bool)
    message = f"The box {found.box.a1} holds no cell. Delete it or draw it anew."
    return Table(
        box=found.box,
        confidence=found.confidence,
        is_transposed=found.is_transposed,
        title=None,
        columns=[],
        record_lines=no_lines,
        record_roles=no_lines,
        record_is_hidden=no_flags,
        row_paths=pa.array([], pa.list_(pa.string())),
        values=pa.array([], pa.string()),
        value_cells=ValueCells(no_lines, no_lines, no_lines, np.empty(0), no_flags),
        is_approved=edits.is_approved,
        problems=[Problem("empty_table", message, *found.box[:2], severity="info")],
    )


def _type(finder: TypeFinder, col: int, path: Sequence[str], edit: ColumnEdit, summed: set[int]) -> ColumnType:
    if edit.data_type:
        if chosen := named_type(edit.data_type):
            return replace(chosen, is_chosen=True)
        message = (
            f"The column of {finder.grid.address(0, col)} cannot have the type {edit.data_type!r}. Choose VARCHAR, "
            "BIGINT, DECIMAL(p,s), DOUBLE, DATE, TIMESTAMP, TIME, INTERVAL or BOOLEAN."
        )
        finder.grid.report("unknown_type", 0, col, message)
    return finder.infer(col, path[-1] if path else "", int(finder.grid.col_lines[col]) in summed)


def _kept_columns(outline: Outline) -> list[int]:
    """All but the columns that hold only a caption, a heading, or a header that goes on over the next column."""
    grid, header, body, heads = outline.grid, outline.header, outline.body, outline.heads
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
