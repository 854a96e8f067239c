"""Handing rows to DuckDB as Arrow."""

from collections.abc import Sequence

import pyarrow as pa

from xlindy_dagster.warehouse import features
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.landing import FEED_ROWS, Landing, Row
from xlindy_dagster.warehouse.looks import TYPED_LOOKS
from xlindy_dagster.warehouse.packed_text import packed
from xlindy_dagster.warehouse.sql_text import identifier

_VECTOR = 2048


def insert_table(con: Connection, relation: str, table: pa.Table, columns: str = "*") -> None:
    if len(table) < _VECTOR * table.column(0).num_chunks:  # each chunk has a fixed cost in DuckDB
        table = table.combine_chunks()
    _insert(con, relation, table, columns)


def _insert(con: Connection, relation: str, rows: pa.Table | pa.RecordBatchReader, columns: str) -> None:
    con.register("_incoming", rows)
    con.execute(f"INSERT INTO {relation} BY NAME SELECT {columns} FROM _incoming")
    con.unregister("_incoming")


def insert_rows(con: Connection, relation: str, rows: Sequence[Row], columns: str = "*") -> None:
    if rows:
        insert_table(con, relation, pa.table({name: [row[name] for row in rows] for name in rows[0]}), columns)


def insert_listed_rows(con: Connection, landings: Sequence[Landing]) -> None:
    for relation in dict.fromkeys(name for landing in landings for name in landing.rows):
        rows = [row for landing in landings for row in landing.rows.get(relation, ())]
        if relation == "_sheet_looks":
            insert_looks(con, rows)
        elif relation == "_sheet_layouts":
            insert_rows(con, relation, [row | {"layout": packed(row["layout"])} for row in rows])
        else:
            insert_rows(con, relation, rows)


def insert_looks(con: Connection, rows: Sequence[Row]) -> None:
    both = [row | {"json": row["looks"], "looks": packed(row["looks"])} for row in rows]
    insert_rows(con, "_sheet_looks", both, f"sheet_id, looks, {TYPED_LOOKS}")


def insert_arrow_tables(con: Connection, landings: Sequence[Landing]) -> None:
    for relation in dict.fromkeys(name for landing in landings for name in landing.tables):
        if not relation.startswith((FEED_ROWS, features.SCORED_CELLS, *features.SHARED)):
            pieces = [landing.tables[relation] for landing in landings if relation in landing.tables]
            # A batch that waited through an upgrade lacks the newer columns.
            insert_table(con, relation, pa.concat_tables(pieces, promote_options="default"))
    for relation, stream in (pair for landing in landings for pair in landing.long_tables.items()):
        _insert(con, relation, pa.ipc.open_stream(stream), "*")
    _insert_features(con, [landing for landing in landings if features.SCORED_CELLS in landing.tables])


def _insert_features(con: Connection, landings: Sequence[Landing]) -> None:
    # A batch that waited through an upgrade may have other features than a fresh one.
    for names in dict.fromkeys(tuple(landing.feature_names) for landing in landings):
        _add_feature_columns(con, names)
        for table in features.grouped(names):
            rows = pa.concat_tables(x.tables[table] for x in landings if tuple(x.feature_names) == names)
            insert_table(con, table, features.unpack(table, names, rows))


def _add_feature_columns(con: Connection, names: Sequence[str]) -> None:
    query = "SELECT column_name FROM (DESCRIBE cell_features) OFFSET 3"
    stored = dict.fromkeys(name for (name,) in con.execute(query).fetchall())
    new = tuple(name for name in names if name not in stored)
    if not new:
        return
    for table, places in features.grouped(new).items():
        columns = [identifier(new[place]) for place in places]
        if stored:
            con.execute("".join(f"ALTER TABLE {table} ADD {column} FLOAT;" for column in columns))
        else:  # one statement in place of a hundred
            added = "".join(f", NULL::FLOAT AS {column}" for column in columns)
            con.execute(f"CREATE OR REPLACE TABLE {table} AS SELECT *{added} FROM {table}")
    con.execute(features.view_statement([*stored, *new]))
