"""Opening the warehouse. Between processes DuckDB lets only readers coexist, so every connection is brief."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from xlindy_dagster.errors import WarehouseBusyError, WarehouseError
from xlindy_dagster.util.address_space import address_limit, affordable_threads
from xlindy_dagster.warehouse import migrations
from xlindy_dagster.warehouse.lingering import opening
from xlindy_dagster.warehouse.sql_text import literal

Connection = duckdb.DuckDBPyConnection

# Attached under a fixed name, so that a file called main.duckdb or temp.duckdb works like any other.
CATALOGUE = "warehouse"
_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
}
_HOLDER = re.compile(r"(?:held in|already open in)\s+(.*?\(PID \d+\))", re.DOTALL)
_POLL_SECONDS = 0.05


@contextmanager
def reading(db: Path, wait: float = 30.0, or_blank: bool = False) -> Iterator[Connection]:
    """`or_blank` accepts a DuckDB file that has no schema of ours yet."""
    if not db.exists():
        raise WarehouseError(f"There is no warehouse at {db}. Run `xlindy ingest` first, or name one with --db.")
    with opening(db, False, lambda: attached(db, "READ_ONLY", wait)) as con:
        version = migrations.version_of(con, db)
        if version == 0 and not or_blank:
            raise WarehouseError(f"{db} is not an xlindy warehouse yet. Run `xlindy ingest` first.")
        if version in (0, migrations.current_version()):
            yield con
            return
    with writing(db, wait) as con:
        yield con


@contextmanager
def writing(db: Path, wait: float = 30.0) -> Iterator[Connection]:
    """Makes the warehouse if there is none, and brings an older one up to date."""
    create_if_missing(db)
    if os.access(db, os.R_OK) and not os.access(db, os.W_OK):
        raise WarehouseError(f"The warehouse {db} is read-only. If it is a restored copy, run `chmod u+w` on it.")
    with opening(db, True, lambda: attached(db, "READ_WRITE", wait)) as con:
        migrations.migrate(con, db)
        yield con


def fold_log(db: Path, wait: float) -> None:
    """Move into the file the commits that a killed process left in the log, where a copy would miss them."""
    if Path(f"{db}.wal").exists():
        with writing(db, wait) as con:
            try:
                con.execute("CHECKPOINT")
            except duckdb.Error as error:
                raise WarehouseError(f"The data is safe in {db}.wal, but cannot be moved into {db}: {error}") from error


@contextmanager
def transaction(con: Connection) -> Iterator[None]:
    con.execute("BEGIN")
    try:
        yield
    except BaseException:
        with suppress(duckdb.Error):  # a fatal error has ended the transaction already, and is the one to report
            con.execute("ROLLBACK")
        raise
    con.execute("COMMIT")


def create_if_missing(db: Path) -> None:
    """Built aside and linked into place, so that a crash or a rival never leaves half a warehouse."""
    if db.exists():
        return
    unfinished = db.with_name(f".{db.name}.{os.getpid()}-{time.monotonic_ns()}.new")
    try:
        db.parent.mkdir(parents=True, exist_ok=True)
        with attached(unfinished, migrations.STORAGE_OPTIONS, 0) as con:
            migrations.migrate(con, db)
            con.execute("CHECKPOINT")
        try:
            db.hardlink_to(unfinished)
        except FileExistsError:
            pass
        except OSError:  # a file system without hard links
            if not db.exists():
                unfinished.rename(db)
    except (OSError, duckdb.Error) as error:
        raise WarehouseError(f"The warehouse {db} cannot be created: {error}") from error
    finally:
        for leftover in unfinished, Path(f"{unfinished}.wal"):
            if leftover.exists():
                leftover.unlink()


@contextmanager
def attached(db: Path, options: str, wait: float) -> Iterator[Connection]:
    deadline = time.monotonic() + wait
    with duckdb.connect(config=_CONFIG | _within_address_limit()) as con:
        con.execute(f"SET temp_directory = {literal(f'{db}.tmp')}; SET enable_progress_bar = false")
        while True:
            try:
                file = _identity(db)
                con.execute(f"ATTACH {literal(str(db))} AS {CATALOGUE} (TYPE duckdb, {options})")
                if file in (None, _identity(db)):
                    break
                con.execute(f"DETACH {CATALOGUE}")  # `forget` has just put another file in its place
            except duckdb.Error as error:
                holder = _holder(str(error))
                if holder is None:
                    raise WarehouseError(f"The warehouse {db} cannot be opened: {error}") from error
                if time.monotonic() >= deadline:
                    raise WarehouseBusyError(f"The warehouse {db} is held open by {holder}.") from error
                time.sleep(_POLL_SECONDS)
        con.execute(f"USE {CATALOGUE}")
        yield con


def _identity(db: Path) -> int | None:
    try:
        return db.stat().st_ino
    except OSError:
        return None


def _within_address_limit() -> dict[str, str]:
    """DuckDB sizes itself by the machine, and aborts if it cannot start a thread."""
    if (limit := address_limit()) is None:
        return {}
    threads = str(affordable_threads(limit))
    return {"threads": threads, "async_threads": threads, "memory_limit": f"{limit // 2}B"}


def _holder(message: str) -> str | None:
    if match := _HOLDER.search(message):
        return match[1]
    if "Unique file handle conflict" in message:
        return f"another connection of this process (PID {os.getpid()})"
    return "another process" if "Could not set lock" in message else None
