"""The descriptions of sheets are stored packed."""

import pyarrow as pa
from duckdb import DuckDBPyConnection

from xlindy_dagster.warehouse.inserts import insert_table
from xlindy_dagster.warehouse.packed_text import packed


def upgrade(con: DuckDBPyConnection) -> None:
    for relation in "_sheet_layouts", "_family_exemplars":
        rows = con.sql(f"FROM {relation}").to_arrow_table()
        layouts = pa.array([packed(layout) for layout in rows["layout"].to_pylist()], pa.binary())
        con.execute(
            f"CREATE OR REPLACE TABLE {relation} AS SELECT * REPLACE (NULL::BLOB AS layout) FROM {relation} LIMIT 0"
        )
        insert_table(con, relation, rows.drop_columns("layout").append_column("layout", layouts))
