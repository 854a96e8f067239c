"""Handing rows to DuckDB as Arrow."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.landing import FEED_ROWS, Landing, Row
from xlindy_dagster.warehouse.looks import UNPACK_LOOKS
from xlindy_dagster.warehouse.sql_text import identifier


def insert_table(con: Connection, relation: str, table: pa.Table) -> None:
    con.register("_incoming", table)
    con.execute(f"INSERT INTO {relation} BY NAME FROM _incoming")
    con.unregister("_incoming")


def insert_rows(con: Connection, relation: str, rows: Sequence[Row]) -> None:
    if rows:
        insert_table(con, relation, pa.table({name: [row[name] for row in rows] for name in rows[0]}))


def insert_landings(con: Connection, landings: Sequence[Landing]) -> None:
    for relation in dict.fromkeys(name for landing in landings for name in landing.rows):
        insert_rows(con, relation, [row for landing in landings for row in landing.rows.get(relation, ())])
    for relation in dict.fromkeys(name for landing in landings for name in landing.tables):
        having = [landing for landing in landings if relation in landing.tables]
        if relation == "cell_features":
            _insert_features(con, having)
        elif not relation.startswith(FEED_ROWS):
            # A batch that waited through an upgrade lacks the newer columns.
            pieces = [landing.tables[relation] for landing in having]
            insert_table(con, relation, pa.concat_tables(pieces, promote_options="default"))
    con.execute(UNPACK_LOOKS)


def _insert_features(con: Connection, landings: Sequence[Landing]) -> None:
    # A batch that waited through an upgrade may have other features than a fresh one.
    for names in dict.fromkeys(tuple(landing.feature_names) for landing in landings):
        stored = {column[0] for column in con.execute("FROM cell_features LIMIT 0").description}
        if new := [name for name in names if name not in stored]:
            _add_feature_columns(con, new)
        packed = pa.concat_tables(x.tables["cell_features"] for x in landings if tuple(x.feature_names) == names)
        pieces = [chunk.flatten().to_numpy().reshape(-1, len(names)).T for chunk in packed["features"].chunks]
        matrix = np.concatenate(pieces, axis=1, out=np.empty((len(names), len(packed)), np.float32))
        packed = packed.set_column(0, "sheet_id", packed["sheet_id"].cast(pa.string()))
        columns = {name: packed[name].combine_chunks() for name in ("sheet_id", "row_no", "col_no")}
        features = {name: pa.array(values, from_pandas=True) for name, values in zip(names, matrix, strict=True)}
        insert_table(con, "cell_features", pa.table(columns | features))


def _add_feature_columns(con: Connection, names: Sequence[str]) -> None:
    if con.execute("FROM cell_features LIMIT 1").fetchall():
        con.execute("; ".join(f"ALTER TABLE cell_features ADD {identifier(name)} FLOAT" for name in names))
    else:  # one statement in place of hundreds
        added = ", ".join(f"NULL::FLOAT AS {identifier(name)}" for name in names)
        con.execute(f"CREATE OR REPLACE TABLE cell_features AS SELECT *, {added} FROM cell_features")
