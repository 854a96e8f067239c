"""Running the CLI as a user does, and looking into the warehouse with plain DuckDB."""

import os
import subprocess
import sys

import duckdb

COMMAND = [sys.executable, "-m", "xlindy_dagster"]
_VARYING = {"ingested_at", "read_ns", "mtime_ns", "ctime_ns"}


def environment(**settings):
    variables = {name: value for name, value in os.environ.items() if not name.startswith("XLINDY_")}
    return variables | {
        f"XLINDY_{name.upper()}": str(value) for name, value in ({"settle_seconds": 0} | settings).items()
    }


def xlindy(*arguments, cwd=None, **settings):
    """Settings go through the environment. Files count as stable at once."""
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=environment(**settings), capture_output=True, text=True, timeout=300)


def query(db, sql, *parameters):
    with duckdb.connect(str(db), read_only=True) as con:
        return con.execute(sql, parameters).fetchall()


def snapshot(db):
    """For each table, its row count and a hash of its rows; for each view, its SQL. Times are left out."""
    with duckdb.connect(str(db), read_only=True) as con:
        state = dict(con.execute("SELECT view_name, sql FROM duckdb_views() WHERE NOT internal").fetchall())
        for table, columns in con.execute(
            "SELECT table_name, list(column_name ORDER BY column_name) FROM duckdb_columns() "
            "SEMI JOIN duckdb_tables() USING (table_oid) GROUP BY 1"
        ).fetchall():
            kept = ", ".join(f'"{column}"' for column in columns if column not in _VARYING)
            state[table] = con.execute(f'SELECT count(*), sum(hash({kept})) FROM "{table}"').fetchall()[0]
        return state
