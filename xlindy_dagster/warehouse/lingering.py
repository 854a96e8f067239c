"""Steps that follow one another at once share an opening of the warehouse, which costs more than most queries."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from xlindy_dagster.util.access import private_as


class _Opening(NamedTuple):
    db: Path
    is_writable: bool
    con: DuckDBPyConnection
    closing: ExitStack


_left_open: ContextVar[list[_Opening] | None] = ContextVar("left_open", default=None)  # one at most


@contextmanager
def lingering() -> Iterator[None]:
    """The file stays held from each use to the next. Whatever may take long in between needs `letting_go`."""
    left = _left_open.get()
    token = _left_open.set([] if left is None else left)
    try:
        yield
    finally:
        if left is None:
            _close()
        _left_open.reset(token)


@contextmanager
def letting_go() -> Iterator[None]:
    """The file is free to others now, and again after each use."""
    _close()
    token = _left_open.set(None)
    try:
        yield
    finally:
        _left_open.reset(token)


@contextmanager
def opening(
    db: Path, is_writable: bool, attach: Callable[[], AbstractContextManager[DuckDBPyConnection]]
) -> Iterator[DuckDBPyConnection]:
    """The connection that lingers if it will do, or else a new one. After an error it is closed."""
    left = _left_open.get()
    with ExitStack() as closing:
        closing.enter_context(private_as(db))  # even a query may spill to disk
        if left and left[0].db == db and left[0].is_writable >= is_writable:
            found = left.pop()
        else:
            _close()
            own = ExitStack()
            found = _Opening(db, is_writable, own.enter_context(attach()), own)
        closing.enter_context(found.closing)
        yield found.con
        if left == []:
            left.append(found._replace(closing=found.closing.pop_all()))


def _close() -> None:
    if left := _left_open.get():
        found = left.pop()
        with private_as(found.db):
            found.closing.close()
