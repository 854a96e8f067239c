"""Running a user's query, in which a table without a view can be named like one with."""

import re

import duckdb
import pyarrow as pa

from xlindy_dagster.errors import XlindyError
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.connection import Connection, reading
from xlindy_dagster.warehouse.sql_text import identifier


def run_query(query: str, settings: Settings) -> pa.Table:
    """The whole result, so that a slow reader of it does not keep the warehouse locked."""
    with reading(settings.db, settings.wait) as con:
        name_tables(con, re.split(r"""[\s"'(),.;*]+""", query.lower()))
        try:
            result: duckdb.DuckDBPyRelation | None = con.sql(query)
            return pa.table({"done": [True]}) if result is None else result.to_arrow_table()
        except duckdb.Error as error:
            raise XlindyError(str(error)) from error


def name_tables(con: Connection, names: list[str]) -> None:
    viewless = con.execute(
        "SELECT name, relation FROM extracted_tables WHERE relation <> name AND name IN (SELECT unnest(?))", [names]
    )
    for name, relation in viewless.fetchall():
        con.execute(f"CREATE TEMP VIEW {identifier(name)} AS FROM {relation}")
