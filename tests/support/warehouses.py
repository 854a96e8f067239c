"""Running the CLI as a user does, and looking into the warehouse with plain DuckDB."""

import os
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from pathlib import Path

import duckdb

EXAMPLES = Path(__file__).parents[2] / "examples" / "drop"
COMMAND = [sys.executable, "-m", "xlindy_dagster"]
_VARYING = {"ingested_at", "read_ns", "mtime_ns", "ctime_ns", "run_id", "run_no"}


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


def sales(north=10):
    """A picture for `write_xlsx`. Its units add up to `north` + 32."""
    return f"""
        *Region* | *Units* | *Price*
        North    | {north} | 1.25
        South    | 7       | 9.75
        East     | 25      | 3.5
    """


def units(db, path):
    """The sum of the units in the one table of a workbook made from `sales`."""
    [(relation,)] = query(
        db,
        "SELECT relation FROM extracted_tables JOIN sheets USING (sheet_id) JOIN workbooks USING (workbook_id) "
        "WHERE path = ?",
        path,
    )
    return query(db, f"SELECT sum(units) FROM {relation}")[0][0]


@contextmanager
def analyst(db, read_only):
    """Another process that holds the warehouse open."""
    script = (
        "import duckdb, sys; con = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == 'True'); print(flush=True)\n"
        "for line in sys.stdin: print(con.execute(line).fetchall(), flush=True)"
    )
    command = [sys.executable, "-c", script, str(db), str(read_only)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        yield process


def install_plugin(folder, source, **entry_points):
    """Makes `folder` a place on PYTHONPATH that holds a distribution with these `kind="name = attribute"` plug-ins."""
    info = folder / "trial_plugin-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: trial-plugin\nVersion: 1.0\n")
    groups = [f"[xlindy.{kind}]\n{entry.replace('= ', '= trial_plugin:')}\n" for kind, entry in entry_points.items()]
    (info / "entry_points.txt").write_text("".join(groups))
    (folder / "trial_plugin.py").write_text(textwrap.dedent(source))
    return str(folder)
