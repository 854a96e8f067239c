"""Writing a file so that it is either whole or absent."""

import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

_SCRATCH = re.compile(r"\..+\.(\d{1,9})-\d{7,}\.(?:part|new)(?:\.wal|\.tmp)?", re.DOTALL)
_CLOCK_SLACK = 2.0  # seconds; a process's start is known only roughly


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path beside `path`, which takes its place if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned_once(path.parent)
    with scratch_beside(path) as unfinished:
        yield unfinished
        unfinished.replace(path)


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A free name for a file or folder. What has it is removed after the block, or by `remove_abandoned`."""
    scratch = path.with_name(f".{path.name[:50]}.{os.getpid()}-{time.monotonic_ns()}.part")
    try:
        yield scratch
    finally:
        for leftover in scratch, Path(f"{scratch}.wal"):
            remove(leftover)


def remove_abandoned(folder: Path) -> None:
    """Remove the scratch files of processes that were killed."""
    with suppress(OSError):
        for path in list(folder.iterdir()):
            with suppress(OSError):
                if (match := _SCRATCH.fullmatch(path.name)) and not _is_running(int(match[1]), path.stat().st_ctime):
                    remove(path)


_remove_abandoned_once = cache(remove_abandoned)  # or writing many files takes quadratic time


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink(missing_ok=True)


def flush_to_disk(path: Path) -> None:
    """A file, or a folder's list of names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _is_running(pid: int, since: float) -> bool:
    import psutil

    try:
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() <= since + _CLOCK_SLACK
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)
