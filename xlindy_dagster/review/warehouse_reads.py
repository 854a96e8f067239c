"""Reading a warehouse that others write to, without making the page wait for them."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from xlindy_dagster.errors import WarehouseBusyError
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.connection import CATALOGUE, Connection, reading

T = TypeVar("T")

WAIT_SECONDS = 8.0
_POLL_SECONDS = 0.1


class Recent(Generic[T]):
    """The last few values used, by key."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.Lock()
        self._values: OrderedDict[Hashable, T] = OrderedDict()

    def find(self, key: Hashable) -> T | None:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def keep(self, key: Hashable, value: T) -> T:
        with self._lock:
            self._values[key] = value
            self._values.move_to_end(key)
            if len(self._values) > self._size:
                self._values.popitem(last=False)
            return value


class Warehouse:
    """File locks belong to the process, so its threads share one opening of the file, which the last of them ends."""

    def __init__(self, settings: Settings) -> None:
        self._db, self._wait = settings.db, min(settings.wait, WAIT_SECONDS)
        self._read: Recent[tuple[str, Any]] = Recent(64)
        self._turns: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()
        self._changed = threading.Condition()
        self._opening = ExitStack()
        self._shared: Connection | None = None
        self._readers = 0

    @property
    def stamp(self) -> str:
        """Changes with every write."""
        return repr([_file_stamp(self._db), _file_stamp(Path(f"{self._db}.wal"))])

    @contextmanager
    def connection(self, wait: float = WAIT_SECONDS) -> Iterator[Connection]:
        shared = self._join(time.monotonic() + min(wait, self._wait))
        try:
            with shared.cursor() as con:
                con.execute(f"USE {CATALOGUE}")
                yield con
        finally:
            with self._changed:
                self._readers -= 1
                if not self._readers:
                    self._shared = None
                    self._opening.close()
                    self._changed.notify_all()

    def _join(self, deadline: float) -> Connection:
        while True:
            try:
                with self._changed:
                    if self._shared is None:
                        self._shared = self._opening.enter_context(reading(self._db, 0))
                    self._readers += 1
                    return self._shared
            except WarehouseBusyError:
                if time.monotonic() >= deadline:
                    raise
            time.sleep(_POLL_SECONDS)

    @contextmanager
    def let_go(self) -> Iterator[None]:
        """For code that opens the warehouse by itself."""
        with self._changed:
            self._changed.wait_for(lambda: not self._readers)
            yield

    def last(self, key: Hashable) -> Any:
        """What `latest` last gave, or None."""
        known = self._read.find(key)
        return known and known[1]

    def latest(
        self, key: Hashable, read: Callable[[Connection], T], patience: float = 0, first: float = WAIT_SECONDS
    ) -> tuple[T, bool]:
        """What `read` gives, and whether that is so now.

        After `patience` seconds of waiting for a writer it is what it last gave. With nothing known, it waits `first`.
        """
        known = self._read.find(key)
        if known and known[0] == self.stamp:
            return known[1], True
        try:
            with self.connection(patience if known else first) as con, self._turn_for(key):
                known = self._read.find(key)  # another thread may have been first
                if not known or known[0] != self.stamp:
                    known = self._read.keep(key, (self.stamp, read(con)))
                return known[1], True
        except WarehouseBusyError:
            if known is None:
                raise
            return known[1], False

    def _turn_for(self, key: Hashable) -> "threading.Lock":
        with self._changed:
            return self._turns.setdefault(key, threading.Lock())


def _file_stamp(file: Path) -> tuple[int, ...]:
    try:
        status = file.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_mtime_ns, status.st_size


def as_dicts(con: Connection, query: str, *parameters: object) -> list[dict[str, Any]]:
    cursor = con.execute(query, parameters)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
