"""The event log of the instance that `xlindy up` makes. Users' dagster.yaml files name this module and class."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import dagster as dg
import sqlalchemy
from dagster._core.storage.event_log.sqlite.sqlite_event_log import INDEX_SHARD_NAME, SqliteEventLogStorage

_BUSY_SECONDS = 60
_COME_IN_BURSTS = (dg.DagsterEventType.ASSET_MATERIALIZATION, dg.DagsterEventType.ASSET_CHECK_EVALUATION)


class EventLog(SqliteEventLogStorage):
    """Dagster's default event log, in the same files, at a fraction of the cost an event.

    For each statement the default builds an engine, compiles the statement again, and opens and syncs the file.
    """

    _run_in_burst: str | None = None

    @classmethod
    def config_type(cls) -> dict[str, Any]:
        return {"home": dg.StringSource}

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        # DAGSTER_HOME comes first, so that an instance that was moved or copied uses its own files.
        home = Path(os.environ.get("DAGSTER_HOME") or config_value["home"]).expanduser()
        return cls(str(home / "history" / "runs"), inst_data)

    def store_event(self, event: dg.EventLogEntry) -> None:
        # The UI follows a run by watching its file, which SQLite writes when the last connection closes.
        # So that file stays open only until the first event of another kind.
        if event.dagster_event_type in _COME_IN_BURSTS:
            self._run_in_burst = event.run_id
        elif self._run_in_burst is not None:
            _engine(self.conn_string_for_shard(self._run_in_burst), True).dispose()
            self._run_in_burst = None
        super().store_event(event)

    def has_table(self, table_name: str) -> bool:
        with _engine(self.conn_string_for_shard(INDEX_SHARD_NAME), True).connect() as connection:
            return connection.dialect.has_table(connection, table_name)

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sqlalchemy.Connection]:
        if shard not in self._initialized_dbs:
            with super()._connect(shard):  # creates the tables
                pass
        engine = _engine(self.conn_string_for_shard(shard), shard in (INDEX_SHARD_NAME, self._run_in_burst))
        with self._db_lock, engine.begin() as connection:
            yield connection


@lru_cache(maxsize=16)
def _engine(url: str, stays_open: bool) -> sqlalchemy.Engine:
    pool = sqlalchemy.QueuePool if stays_open else sqlalchemy.NullPool
    return sqlalchemy.create_engine(url, poolclass=pool, connect_args={"timeout": _BUSY_SECONDS})
