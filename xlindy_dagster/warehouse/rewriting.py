"""Putting a fresh file in the warehouse's place. DuckDB leaves deleted text in its blocks, and has no vacuum."""

import stat
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import duckdb

from xlindy_dagster.errors import WarehouseError
from xlindy_dagster.util.access import give_access
from xlindy_dagster.util.files import flush_to_disk, remove, scratch_beside
from xlindy_dagster.warehouse.connection import CATALOGUE, Connection
from xlindy_dagster.warehouse.sql_text import identifier, literal

_FRESH = "rewritten"
_TABLES = f"""
    SELECT schema_name, table_name, list(column_name ORDER BY column_index) FILTER (NOT is_generated)
    FROM duckdb_columns() SEMI JOIN duckdb_tables() USING (table_oid)
    WHERE database_name = '{CATALOGUE}' GROUP BY ALL"""
_FOREIGN_KEYS = f"""
    SELECT schema_name, table_name, constraint_column_names, referenced_table, referenced_column_names
    FROM duckdb_constraints() WHERE database_name = '{CATALOGUE}' AND constraint_type = 'FOREIGN KEY'"""


def rewrite(con: Connection, db: Path) -> None:
    """`con` writes to `db`, and is of no use afterwards. At any moment one whole file or the other has the name."""
    db = db.resolve()
    with scratch_beside(db) as fresh:
        try:
            [(tags,)] = con.execute(
                "SELECT tags FROM duckdb_databases() WHERE database_name = ?", [CATALOGUE]
            ).fetchall()
            version = literal(tags["storage_version"].rstrip("+"))
            # A log of the old file would make the new one unopenable.
            con.execute(
                f"CHECKPOINT; ATTACH {literal(str(fresh))} AS {_FRESH} (TYPE duckdb, STORAGE_VERSION {version})"
            )
            con.execute(f"COPY FROM DATABASE {CATALOGUE} TO {_FRESH} (SCHEMA)")
            _copy_rows(con)
            con.execute(f"CHECKPOINT {_FRESH}")
            give_access(fresh, db.stat(), stat.S_IMODE(db.stat().st_mode))
            # Both stay locked until the old one is closed, which would remove a log that a rival had begun.
            fresh.replace(db)
            con.execute(f"USE memory; DETACH {CATALOGUE}")
            for spilled in Path(f"{db}.tmp").glob("duckdb_temp_*"):
                remove(spilled)
            con.execute(f"DETACH {_FRESH}")
            with suppress(OSError):  # not every file system can
                flush_to_disk(db.parent)
        except (OSError, duckdb.Error) as error:
            with suppress(duckdb.Error):
                con.execute(f"DETACH DATABASE IF EXISTS {_FRESH}")
            raise WarehouseError(
                f"The rows are gone, but their text may still lie in {db}, which cannot be rewritten: {error}. "
                "That takes room for a second copy. The next run tries again."
            ) from error


def _copy_rows(con: Connection) -> None:
    """DuckDB's own copy fails on a table whose rows refer to one another, so rows go once what they refer to has."""
    conditions = defaultdict(list)
    for schema, table, columns, parent, keys in con.execute(_FOREIGN_KEYS).fetchall():
        own = [f"child.{identifier(column)}" for column in columns]
        same = " AND ".join(f"parent.{identifier(key)} = {column}" for key, column in zip(keys, own, strict=True))
        found = f"EXISTS (FROM {_FRESH}.{identifier(schema)}.{identifier(parent)} parent WHERE {same})"
        conditions[schema, table].append(f"({' OR '.join([*(f'{column} IS NULL' for column in own), found])})")
    referring: list[tuple[str, str, str]] = []  # the start of an insert, the rows left, and which are ready
    for schema, table, columns in con.execute(_TABLES).fetchall():
        name, listed = f"{identifier(schema)}.{identifier(table)}", ", ".join(map(identifier, columns))
        insert = f"INSERT INTO {_FRESH}.{name} ({listed}) SELECT {listed} FROM"
        if (schema, table) in conditions:
            left = f"memory.main.left_{len(referring)}"
            con.execute(f"CREATE TABLE {left} AS FROM {CATALOGUE}.{name}")
            referring.append((insert, left, " AND ".join(conditions[schema, table])))
        else:
            con.execute(f"{insert} {CATALOGUE}.{name}")
    while referring := [entry for entry in referring if con.execute(f"FROM {entry[1]} LIMIT 1").fetchall()]:
        if not sum(_move_ready_rows(con, *entry) for entry in referring):
            raise duckdb.ConstraintException("rows of a table of yours refer to one another in a circle")


def _move_ready_rows(con: Connection, insert: str, left: str, is_ready: str) -> int:
    con.execute(f"CREATE OR REPLACE TABLE memory.main.ready AS SELECT rowid AS id FROM {left} child WHERE {is_ready}")
    ready = f"{left} WHERE rowid IN (FROM memory.main.ready)"
    con.execute(f"{insert} {ready} ORDER BY rowid")
    return int(con.execute(f"DELETE FROM {ready}").fetchall()[0][0])
