"""A read-only copy of the warehouse, for tools that stay connected."""

import json
import os
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from xlindy_dagster.errors import UsageError, WarehouseBusyError, WarehouseError
from xlindy_dagster.settings import Settings
from xlindy_dagster.util.access import give_access, narrow, own_umask, private_as
from xlindy_dagster.util.files import replacing
from xlindy_dagster.warehouse.connection import Connection, attached, fold_log, reading
from xlindy_dagster.warehouse.lingering import letting_go


def publish_copy(settings: Settings) -> None:
    """Bring the copy up to date, if one is set and it is behind. Its time of change is that of what it copied."""
    if settings.published_copy is not None and settings.db.exists():
        with letting_go():
            _publish(settings.db, settings.published_copy, settings)


def _publish(db: Path, copy: Path, settings: Settings) -> None:
    fold_log(db, settings.wait)
    claim_copy(settings)
    if copy.exists() and _stamp(copy.stat())[1:] == _stamp(db.stat())[1:]:
        narrow(copy, db)
        return
    umask = own_umask()
    try:
        copy.parent.mkdir(parents=True, exist_ok=True)
        # Closing any descriptor of a file drops this process's lock on it, so ours is closed last.
        with private_as(db), db.open("rb") as original, reading(db, settings.wait):
            status = os.fstat(original.fileno())
            if not os.path.samestat(status, db.stat()):  # rewritten while we waited, by one who publishes it
                return
            with replacing(copy) as unfinished:
                with unfinished.open("wb") as target:
                    give_access(unfinished, status, 0o444 & status.st_mode & ~umask)
                    shutil.copyfileobj(original, target, 1 << 22)
                    target.flush()
                    os.fsync(target.fileno())
                os.utime(unfinished, ns=(status.st_mtime_ns, status.st_mtime_ns))
                # The log of someone who wrote to the old copy would make the new one unopenable.
                Path(f"{copy}.wal").unlink(missing_ok=True)
            _write_receipt(settings, copy)
    except OSError as error:
        raise WarehouseError(f"The data has landed, but {copy} cannot be written: {error.strerror}.") from error


def publish_every_copy(settings: Settings) -> None:
    """Also those that other settings had published, as long as nobody has touched them."""
    for path, stamp in _receipts(settings).items():
        if Path(path).exists() and _stamp(Path(path).stat()) == stamp:
            publish_copy(replace(settings, published_copy=Path(path)))
    publish_copy(settings)


def claim_copy(settings: Settings) -> None:
    """Raise unless the place of the copy is free, or holds a file that we published."""
    db, copy = settings.db, settings.published_copy
    if copy is None or not copy.exists() or not db.exists():
        return
    if copy.samefile(db):
        raise UsageError("The setting published_copy must name another file than db.")
    if _receipts(settings).get(str(copy)) == _stamp(copy.stat()):
        return
    if not _is_a_copy(copy, settings):
        raise UsageError(
            f"The setting published_copy names {copy}, which is not a copy that xlindy published of {db}. It is left "
            "as it is, and nothing is published. Move or delete that file, or name another."
        )
    _write_receipt(settings, copy)


class _Contents(NamedTuple):
    sources: set[Any]
    versions: set[Any]  # of files, each with the moment at which it landed
    tables: set[Any]  # without our storage, which an upgrade may drop

    @classmethod
    def of(cls, con: Connection) -> "_Contents":
        queries = (
            "SELECT DISTINCT source FROM _workbooks",
            "SELECT workbook_id, version, ingested_at FROM workbook_history",
            """SELECT schema_name, table_name FROM duckdb_tables()
            WHERE schema_name <> 'main' OR (table_name[1] <> '_' AND table_name <> 'cell_features')""",
        )
        return cls(*(set(con.execute(query).fetchall()) for query in queries))


def _is_a_copy(copy: Path, settings: Settings) -> bool:
    """For a file that has no receipt, as after a move, a kill or an upgrade."""
    try:
        with attached(copy, "READ_ONLY", settings.wait) as con:
            theirs = _Contents.of(con)
    except WarehouseBusyError:
        raise
    except (WarehouseError, duckdb.Error):
        return False
    with reading(settings.db, settings.wait) as con:
        ours = _Contents.of(con)
    if not copy.stat().st_mode & 0o222:  # as we leave it. The warehouse may have been rebuilt or restored since
        return not theirs.sources or not theirs.sources.isdisjoint(ours.sources)
    return bool(theirs.versions) and theirs.versions <= ours.versions and theirs.tables <= ours.tables


def _stamp(status: os.stat_result) -> list[int]:
    return [status.st_ino, status.st_size, status.st_mtime_ns]


def _receipts(settings: Settings) -> dict[str, list[int]]:
    """The stamp of each copy as it was published. A state folder that was copied elsewhere has none."""
    try:
        receipts = json.loads((settings.state_folder / "published.json").read_text())
        return dict(receipts[str(settings.db)])
    except (OSError, ValueError, KeyError):
        return {}


def _write_receipt(settings: Settings, copy: Path) -> None:
    with suppress(OSError), private_as(settings.db), replacing(settings.state_folder / "published.json") as unfinished:
        receipts = _receipts(settings) | {str(copy): _stamp(copy.stat())}
        unfinished.write_text(json.dumps({str(settings.db): receipts}))
