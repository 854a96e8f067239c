"""The workbooks inside a zip, gzip or tar.gz. They are unpacked in memory, and no name of theirs is ever a file's."""

import gzip
import io
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from typing import IO, NamedTuple

from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.ingestion.drop_folder import is_skipped_member
from xlindy_dagster.settings import MIB, Limits, Settings
from xlindy_dagster.stages.cells.limits import check_inflated_size
from xlindy_dagster.stages.cells.refusals import ENCRYPTED, TRUNCATED

_GZIP, _ZIP, _TAR = b"\x1f\x8b", b"PK\x03\x04", b"ustar"
# Documents that are zips, which the readers take or refuse with their reason.
_DOCUMENT_PART = re.compile(r"\[content_types]\.xml|_rels/\.rels|xl/workbook\.\w+|mimetype|content\.xml|index/.*\.iwa")


class Member(NamedTuple):
    path: str
    size: int
    mtime_ns: int  # 0 where the archive does not say
    read: Callable[[], bytes]  # raises `UnreadableFileError`


def is_archive(stream: IO[bytes]) -> bool:
    head = stream.read(4)
    if head != _ZIP:
        return head.startswith(_GZIP)
    try:
        return not any(_DOCUMENT_PART.fullmatch(_plain(name).lower()) for name in zipfile.ZipFile(stream).namelist())
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return False


def workbooks_in(content: bytes, path: str, settings: Settings) -> dict[str, Member]:
    """The members that would not be skipped in a folder either."""
    return members_of(content, path, settings.limits, partial(is_skipped_member, path, settings.ignore))


def members_of(content: bytes, name: str, limits: Limits, is_skipped: Callable[[str], bool]) -> dict[str, Member]:
    """By path, those of archives inside it too. Raises `UnreadableFileError` for the archive as a whole."""
    members: dict[str, Member] = {}
    count = inflated = 0

    def unpack(content: bytes, name: str, prefix: str, depth: int) -> None:
        nonlocal count, inflated
        if depth > limits.max_archive_depth:
            raise _past(f"has archives more than {limits.max_archive_depth} deep", "max_archive_depth")
        with _unpacking():
            room = int(limits.max_inflated_mb * MIB) - inflated
            listed = _gzip_members(content, name, room, limits) if content.startswith(_GZIP) else _zip_members(content)
        count, inflated = count + len(listed), inflated + sum(member.size for member, _ in listed)
        check_inflated_size(inflated, limits)
        if count > limits.max_archive_members:
            raise _past(f"has more than {limits.max_archive_members:,} members", "max_archive_members")
        for member, head in listed:
            path = first = prefix + _plain(member.path)
            if is_skipped(path):
                continue
            if head().startswith((_GZIP, _ZIP)) and is_archive(io.BytesIO(inner := _or_nothing(member.read))):
                unpack(inner, path, f"{path}/", depth + 1)
                continue
            while path in members:  # a zip may hold one name twice
                path = f"{first} ({len(members)})"
            members[path] = member._replace(path=path)

    unpack(content, name, "", 1)
    if not members:
        raise UnreadableFileError("is an archive with no workbook in it.")
    return members


def _plain(name: str) -> str:
    parts = re.split(r"[/\\]", name.encode(errors="backslashreplace").decode().replace("\0", ""))
    return "/".join(part for part in parts if part not in ("", ".", "..")) or "unnamed"


def _zip_members(content: bytes) -> list[tuple[Member, Callable[[], bytes]]]:
    """Each with a way to its first bytes."""
    archive = zipfile.ZipFile(io.BytesIO(content))

    def read(info: zipfile.ZipInfo, size: int) -> bytes:
        if info.flag_bits & 1:
            raise UnreadableFileError(ENCRYPTED)
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile inflates others unbounded
            raise UnreadableFileError("is packed by a method other than deflate. Pack it again as a plain zip.")
        with _unpacking(), archive.open(info) as stream:
            return stream.read(size)

    return [
        (
            Member(info.filename, info.file_size, _time_of(info), partial(read, info, info.file_size + 1)),
            partial(_or_nothing, partial(read, info, 4)),
        )
        for info in archive.infolist()
        if not info.is_dir()
    ]


def _time_of(info: zipfile.ZipInfo) -> int:
    try:
        return int(datetime(*info.date_time).timestamp()) * 10**9
    except ValueError:
        return 0


def _gzip_members(content: bytes, name: str, room: int, limits: Limits) -> list[tuple[Member, Callable[[], bytes]]]:
    # A gzip does not tell its size, so it is measured first, a piece at a time.
    with gzip.open(io.BytesIO(content)) as stream:
        if stream.seek(room + 1) > room:
            check_inflated_size(int(limits.max_inflated_mb * MIB) + 1, limits)
    inflated = gzip.decompress(content)

    def part(path: str, start: int, size: int, seconds: float) -> tuple[Member, Callable[[], bytes]]:
        mtime_ns = int(seconds) * 10**9 if 0 < seconds < 1 << 32 else 0
        return Member(path, size, mtime_ns, lambda: inflated[start : start + size]), lambda: inflated[start : start + 4]

    if inflated[257:262] != _TAR:
        return [part(re.sub(r"(?i)\.gz$", "", name.rpartition("/")[2]), 0, len(inflated), 0)]
    with tarfile.open(fileobj=io.BytesIO(inflated), mode="r:") as tar:
        return [part(info.name, info.offset_data, info.size, info.mtime) for info in tar if info.isfile()]


def _or_nothing(read: Callable[[], bytes]) -> bytes:
    """A member that cannot be read fails alone, when its turn comes."""
    try:
        return read()
    except UnreadableFileError:
        return b""


def _past(what: str, setting: str) -> UnreadableFileError:
    return UnreadableFileError(f"{what}. Unpack it, or raise the setting limits.{setting}.")


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except EOFError as error:
        raise UnreadableFileError(TRUNCATED) from error
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, NotImplementedError, OSError, ValueError) as error:
        raise UnreadableFileError(f"cannot be unpacked ({error}). Get a new copy.") from error
