"""A table as its relation will be: the rows that the warehouse would store, under the warehouse's own query."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xlindy_dagster.corrections.integrity import Finding
from xlindy_dagster.geometry import Box
from xlindy_dagster.review.sheet_view import Json
from xlindy_dagster.stages.tuples.results import Table
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.export import write_csv
from xlindy_dagster.warehouse.rows import table_records
from xlindy_dagster.warehouse.table_relations import table_query

# A type that holds all that another can be given.
_WIDER = {"BIGINT": "DOUBLE", "DECIMAL": "DOUBLE", "DATE": "TIMESTAMP"}


@cache
def _memory() -> Connection:
    return duckdb.connect(config={"threads": 1, "enable_external_access": False, "python_enable_replacements": False})


@contextmanager
def _with_records(rows: pa.Table) -> Iterator[Connection]:
    with _memory().cursor() as con:
        con.register("_records", rows)
        yield con


def _stored(table: Table, table_id: str) -> pa.Table:
    rows = pa.table(table_records(table))
    return rows.append_column("table_id", pa.repeat(table_id, len(rows)))


def _query(table: Table, table_id: str, with_all_rows: bool) -> str:
    columns = [vars(column) | {"position": position} for position, column in enumerate(table.columns, 1)]
    return table_query({"table_id": table_id, "is_transposed": table.is_transposed}, columns, with_all_rows)


def records(table: Table, start: int, count: int, with_all_rows: bool) -> list[Json]:
    """Some rows of `relation` or of `all_rows`, with each value as DuckDB writes it."""
    rows = _stored(table, "")
    rows = rows if with_all_rows else rows.filter(pc.invert(rows["is_derived"]))
    line = "_col_no" if table.is_transposed else "_row_no"
    added = f"{line}, _row_path, _is_hidden, _role"
    values = f", COLUMNS(* EXCLUDE ({added}, _table_id))::VARCHAR" if table.columns else ""
    with _with_records(rows.slice(start, count)) as con:
        found = con.execute(f"SELECT {added}{values} FROM ({_query(table, '', True)}) ORDER BY 1").fetchall()
    return [{"line": r[0], "path": r[1], "isHidden": r[2], "role": r[3], "values": r[4:]} for r in found]


def as_csv(table: Table, table_id: str) -> bytes:
    """What `xlindy export` writes."""
    file = io.BytesIO()
    with _with_records(_stored(table, table_id)) as con:
        write_csv(con.sql(_query(table, table_id, False)).to_arrow_table(), file)
    return file.getvalue()


def type_losses(table: Table, untyped: Table) -> Iterator[Finding]:
    """For each column whose chosen type rounds or drops values. `untyped` is the table with no type chosen."""
    if not np.array_equal(table.record_lines, untyped.record_lines):
        return
    places = {column.line: no for no, column in enumerate(untyped.columns) if column.line}
    is_data = np.flatnonzero(~table.record_is_derived)
    for no, column in enumerate(table.columns):
        place = places.get(column.line)
        if place is None or column.data_type == untyped.columns[place].data_type:
            continue
        given = {
            "field": table.values.take(is_data * len(table.columns) + no),
            "before": untyped.values.take(is_data * len(untyped.columns) + place),
        }
        wide = _WIDER.get(column.data_type.partition("(")[0], column.data_type)
        with _with_records(pa.table({"line": table.record_lines[is_data], **given})) as con:
            [(count, line, before, after)] = con.execute(
                f"""SELECT count(*), min(line), arg_min(before, line), arg_min(coalesce(after::VARCHAR, 'NULL'), line)
                FROM (SELECT *, TRY_CAST(field AS {column.data_type}) AS after FROM _records)
                WHERE before IS NOT NULL AND (after IS NULL OR TRY_CAST(field AS {wide}) <> after::VARCHAR::{wide})"""
            ).fetchall()
        if count:
            cell = Box(line, column.line, line, column.line)
            cell = cell.transposed() if table.is_transposed else cell
            yield Finding(
                f"{column.data_type} changes {count:,} {'value' if count == 1 else 'values'} of {column.name}: "
                f"{before} in {cell.a1.partition(':')[0]} becomes {after}.",
                cell,
            )
