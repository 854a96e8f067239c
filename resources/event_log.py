"""The event log of the instance that `xlindy up` makes. Users' dagster.yaml files name this module and class."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import dagster as dg
import sqlalchemy
from dagster._core.storage.event_log.sqlite.sqlite_event_log import INDEX_SHARD_NAME, SqliteEventLogStorage

BUSY_SECONDS = 60


class EventLog(SqliteEventLogStorage):
    """Dagster's default event log, in the same files, at half the cost an event.

    The default builds a new engine for each statement, and so compiles each one again.
    """

    @classmethod
    def config_type(cls) -> dict[str, Any]:
        return {"home": dg.StringSource}

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(str(Path(config_value["home"], "history", "runs")), inst_data)

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sqlalchemy.Connection]:
        if shard not in self._initialized_dbs:
            with super()._connect(shard):  # creates the tables
                pass
        # The UI follows a run by watching its file, which SQLite writes only when the last connection closes.
        engine = _engine(self.conn_string_for_shard(shard), stays_open=shard == INDEX_SHARD_NAME)
        with self._db_lock, engine.begin() as connection:
            yield connection


@lru_cache(maxsize=16)
def _engine(url: str, stays_open: bool) -> sqlalchemy.Engine:
    pool = sqlalchemy.QueuePool if stays_open else sqlalchemy.NullPool
    return sqlalchemy.create_engine(url, poolclass=pool, connect_args={"timeout": BUSY_SECONDS})
