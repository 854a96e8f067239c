"""A read-only copy of the warehouse, for tools that stay connected."""

import os
import shutil
from pathlib import Path

from xlindy_dagster.errors import UsageError, WarehouseError
from xlindy_dagster.settings import Settings
from xlindy_dagster.util.files import replacing
from xlindy_dagster.warehouse.connection import fold_log, reading


def publish_copy(settings: Settings) -> None:
    """Bring the copy up to date, if one is set and it is behind. Its time of change is that of what it copied."""
    db, copy = settings.db, settings.published_copy
    if copy is None or not db.exists():
        return
    if copy.resolve() == db.resolve():
        raise UsageError("The setting published_copy must name another file than db.")
    fold_log(db, settings.wait)
    if copy.exists() and copy.stat().st_mtime_ns == db.stat().st_mtime_ns:
        return
    try:
        # Closing any descriptor of a file drops this process's lock on it, so ours is closed last.
        with db.open("rb") as original, reading(db, settings.wait), replacing(copy) as unfinished:
            with unfinished.open("wb") as target:
                shutil.copyfileobj(original, target, 1 << 22)
                target.flush()
                os.fsync(target.fileno())
            changed = os.fstat(original.fileno()).st_mtime_ns
            os.utime(unfinished, ns=(changed, changed))
            unfinished.chmod(0o444)
            # The log of someone who wrote to the old copy would make the new one unopenable.
            Path(f"{copy}.wal").unlink(missing_ok=True)
    except OSError as error:
        raise WarehouseError(f"The data has landed, but {copy} cannot be written: {error.strerror}.") from error
