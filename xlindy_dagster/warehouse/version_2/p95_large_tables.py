"""The large tables of the first release get their typed copies."""

from duckdb import DuckDBPyConnection

from xlindy_dagster.warehouse.table_relations import copy_stored_tables


def upgrade(con: DuckDBPyConnection) -> None:
    copy_stored_tables(con)
