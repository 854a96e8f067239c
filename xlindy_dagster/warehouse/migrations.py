"""The schema's version, and the steps from each version to the next."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import duckdb

from xlindy_dagster.errors import WarehouseError

# DuckDB 1.x refuses a file in the default format of 2.0.
STORAGE_OPTIONS = "STORAGE_VERSION 'v1.0.0'"


def _create_version_1(con: duckdb.DuckDBPyConnection) -> None:
    for name in "schema.sql", "families.sql", "corrections.sql":
        con.execute((Path(__file__).parent / name).read_text(encoding="utf-8"))
    con.execute("INSERT INTO _meta VALUES (0)")


def _upgrade_to_version_2(con: duckdb.DuckDBPyConnection) -> None:
    """The parts in version_2/, by name: SQL scripts, and modules with a function `upgrade`."""
    for part in sorted((Path(__file__).parent / "version_2").glob("p[0-9]*")):
        if part.suffix == ".sql":
            con.execute(part.read_text(encoding="utf-8"))
        elif part.suffix == ".py":
            import_module(f"{__package__}.version_2.{part.stem}").upgrade(con)


# Step n takes version n to n + 1. A released step, and the SQL that it reads, never changes: add another.
STEPS: list[Callable[[duckdb.DuckDBPyConnection], None]] = [_create_version_1, _upgrade_to_version_2]


def current_version() -> int:
    return len(STEPS)


def version_of(con: duckdb.DuckDBPyConnection, db: Path) -> int:
    """0 for a DuckDB file that is not a warehouse yet."""
    try:
        version = int(con.execute("SELECT schema_version FROM _meta").fetchall()[0][0])
    except duckdb.CatalogException:
        return 0
    if version > current_version():
        raise WarehouseError(
            f"{db} has schema version {version}, and this release reads up to {current_version()}. Upgrade xlindy."
        )
    return version


def migrate(con: duckdb.DuckDBPyConnection, db: Path) -> None:
    """All steps in one transaction: if one fails, the file stays as it was."""
    version = version_of(con, db)
    if version == current_version():
        return
    try:
        con.execute("BEGIN")
        for step in STEPS[version:]:
            step(con)
        con.execute(f"UPDATE _meta SET schema_version = {current_version()}; COMMIT")
    except duckdb.Error as error:
        raise WarehouseError(f"{db} cannot be brought to schema version {current_version()}: {error}") from error
