"""Keeping what is written from being more open than a given file."""

import os
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_lock = threading.Lock()
_masks: list[int] = []  # the process's own umask, then one for each block that is under way


@contextmanager
def private_as(model: Path) -> Iterator[None]:
    """What this process and its children create meanwhile is closed to those whom `model` is closed to.

    It narrows the umask, since libraries make files of their own, such as DuckDB its log.
    """
    mask = _mask_of(model)
    with _lock:
        if not _masks:
            _masks.append(os.umask(0o077))
        _masks.append(mask)
        _apply_masks()
    try:
        yield
    finally:
        with _lock:
            del _masks[_masks.index(mask, 1)]
            _apply_masks()
            if len(_masks) == 1:
                _masks.clear()


def _apply_masks() -> None:
    combined = 0
    for mask in _masks:
        combined |= mask
    os.umask(combined)


def own_umask() -> int:
    with private_as(Path()):
        return _masks[0]


def _mask_of(model: Path) -> int:
    try:
        status, folder = model.stat(), model.parent.stat()
    except OSError:
        return 0
    mode = status.st_mode & 0o066
    if os.name == "posix" and status.st_gid != (folder.st_gid if folder.st_mode & stat.S_ISGID else os.getegid()):
        mode = _for_another_group(mode)
    return 0o077 & ~(mode | (mode & 0o044) >> 2)  # who may read may enter a folder


def _for_another_group(mode: int) -> int:
    """Its members count as everyone else."""
    return mode & (0o707 | (mode & 0o007) << 3)


def give_access(path: Path, model: os.stat_result, mode: int) -> None:
    """The model's owner and group as far as we may give them, and then `mode`."""
    if os.name == "posix":
        for owner in -1, model.st_uid:
            with suppress(OSError):
                os.chown(path, owner, model.st_gid)
    path.chmod(mode if path.stat().st_gid == model.st_gid else _for_another_group(mode))


def narrow(path: Path, model: Path) -> None:
    """Close a file or folder to those whom `model` has been closed to since."""
    with suppress(OSError):
        mode, allowed = stat.S_IMODE(path.stat().st_mode), model.stat().st_mode & 0o066
        if excess := mode & 0o077 & ~(allowed | (allowed & 0o044) >> 2):
            path.chmod(mode & ~excess)
