"""`cell_features` becomes a view of smaller tables. The rows that are there move as they are, one for each cell."""

from duckdb import DuckDBPyConnection

from xlindy_dagster.warehouse.features import SHARED, grouped, view_statement
from xlindy_dagster.warehouse.sql_text import identifier


def upgrade(con: DuckDBPyConnection) -> None:
    names = tuple(column[0] for column in con.execute("FROM cell_features LIMIT 0").description[3:])
    keys = dict.fromkeys(SHARED, ("workbook_id", "f.rowid::INTEGER AS _no"))
    cell_keys = ("sheet_id", "row_no", "col_no", *(f"f.rowid::INTEGER AS {table}" for table in SHARED))
    for table, places in grouped(names).items():
        columns = ", ".join([*keys.get(table, cell_keys), *(f"f.{identifier(names[place])}" for place in places)])
        con.execute(f"CREATE TABLE {table} AS SELECT {columns} FROM cell_features f JOIN sheets USING (sheet_id)")
    con.execute(f"DROP TABLE cell_features; {view_statement(names)}")
