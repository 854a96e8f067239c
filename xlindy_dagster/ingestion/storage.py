"""Listing and reading a drop folder, on disk or at an fsspec URL. A location is a path or a URL."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import IO, Any, NamedTuple
from urllib.parse import urlsplit

from xlindy_dagster.errors import UsageError, XlindyError
from xlindy_dagster.ingestion.jobs import IN_ARCHIVE, Stamp


class Entry(NamedTuple):
    location: str
    is_folder: bool
    stamp: Callable[[], Stamp | None]  # None for what is no file; a call, since on disk each costs a look


def is_url(location: str) -> bool:
    return "://" in location


def split_member(location: str) -> tuple[str, str]:
    """The file, and the path inside it if it is an archive."""
    scheme, mark, rest = location.partition("://") if is_url(location) else ("", "", location)
    file, _, member = rest[1:].partition(IN_ARCHIVE)
    return scheme + mark + rest[:1] + file, member


def resolved(given: Path | str) -> Entry:
    """Raises `UsageError` for what is not there, and `XlindyError` for what cannot be reached."""
    if is_url(url := str(given)):
        with _reaching(url):
            try:
                return _remote_entry(url.rstrip("/"), _remote(url).info(url))
            except FileNotFoundError:
                raise UsageError(f"{url} does not exist, or holds nothing.") from None
    path = Path(given)
    if not path.exists():
        raise UsageError(f"{given} does not exist.")
    # A link to a file is known by its own name, as it would be when met in a folder.
    location = str(path.resolve() if path.is_dir() else path.parent.resolve() / path.name)
    return Entry(location, path.is_dir(), partial(_local_stamp, location))


def entries(folder: str) -> list[Entry]:
    """By name. Raises `OSError` for a folder on disk, and `XlindyError` for a remote one."""
    if not is_url(folder):
        with os.scandir(folder) as found:
            listed = [Entry(e.path, e.is_dir(follow_symlinks=False), partial(_local_stamp, e.path)) for e in found]
    else:
        with _reaching(folder):
            system = _remote(folder)
            own_name = system._strip_protocol(folder).rstrip("/")
            infos = [info for info in system.ls(folder, detail=True) if info["name"].rstrip("/") != own_name]
        listed = [_remote_entry(f"{folder}/{info['name'].rstrip('/').rpartition('/')[2]}", info) for info in infos]
    return sorted(listed, key=lambda entry: entry.location)


def is_there(location: str) -> bool:
    """Whether the file, or the archive that held it, is still in its place."""
    file = split_member(location)[0]
    if not is_url(file):
        return os.path.exists(file)  # noqa: PTH110 - Path.exists raises in a folder that cannot be entered
    with _reaching(file):
        return bool(_remote(file).exists(file))


def stamp_of(file: str) -> Stamp | None:
    if not is_url(file):
        return _local_stamp(file)
    try:
        with _reaching(file):
            return _remote_entry(file, _remote(file).info(file)).stamp()
    except FileNotFoundError:
        return None


@contextmanager
def opened(file: str) -> Iterator[IO[bytes]]:
    if not is_url(file):
        with Path(file).open("rb") as stream:
            yield stream
        return
    with _reaching(file), _remote(file).open(file, "rb") as stream:
        yield stream


def mark_of(*parts: object) -> int:
    """Stands for a ctime where there is none. It is negative, so that it never looks recent."""
    return -int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:7]) - 1


def _local_stamp(location: str) -> Stamp | None:
    try:
        status = Path(location).stat()
    except PermissionError:  # it fails with the reason when it is read
        return Stamp(0, 0, 0)
    except OSError:  # removed since the listing, or a link to nothing
        return None
    return Stamp.of(status) if stat.S_ISREG(status.st_mode) else None


def _remote_entry(url: str, info: dict[str, Any]) -> Entry:
    # File systems do not agree on these keys.
    changed = next((info[key] for key in ("LastModified", "mtime", "last_modified", "created") if info.get(key)), 0)
    seconds = changed.timestamp() if isinstance(changed, datetime) else changed
    version = info.get("ETag") or info.get("etag") or seconds
    whole_seconds = int(seconds) if isinstance(seconds, int | float) else 0  # a listing may be finer than a look
    stamp = Stamp(info.get("size") or 0, whole_seconds * 10**9, mark_of(version))
    return Entry(url, info["type"] == "directory", lambda: stamp if info["type"] == "file" else None)


def _remote(url: str) -> Any:
    parts = urlsplit(url.partition("://")[0] + "://" + url.partition("://")[2].partition("/")[0])
    if parts.password or parts.query:
        raise UsageError(
            f"The {parts.scheme} URL holds a credential, which would be stored with every workbook. Leave it out, and "
            "give it where the library looks: the environment, its own files or ~/.config/fsspec."
        )
    return _file_system(f"{parts.scheme}://{parts.netloc}", os.getpid())


@cache
def _file_system(host: str, process_id: int) -> Any:
    """One for each process, since a connection does not survive a fork."""
    import fsspec

    try:
        return fsspec.url_to_fs(host, use_listings_cache=False, skip_instance_cache=True)[0]
    except (ImportError, ValueError) as error:
        raise UsageError(
            f"{host} cannot be used: {error}. The extras [s3] and [sftp] install what they need."
        ) from None


class UnreachableError(XlindyError):
    """A remote folder or file did not answer as it should. It says nothing of what is there."""


@contextmanager
def _reaching(url: str) -> Iterator[None]:
    try:
        yield
    except (XlindyError, FileNotFoundError):
        raise
    except Exception as error:  # each file system has its own kinds
        _file_system.cache_clear()
        raise UnreachableError(f"{url} cannot be reached: {type(error).__name__}: {error}") from None
