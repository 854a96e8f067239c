"""The zip container of xlsx, xlsb and ods."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.settings import Limits
from xlindy_dagster.stages.cells.limits import check_inflated_size
from xlindy_dagster.stages.cells.refusals import ENCRYPTED, damaged
from xlindy_dagster.stages.cells.safe_xml import parse_tree

CHUNK_BYTES = 1 << 20


def _key(name: str) -> str:
    return name.replace("\\", "/").lstrip("/").lower()


def member_names(content: bytes) -> list[str]:
    """In lower case and with forward slashes; none if the bytes are not a sound zip."""
    if not content.startswith(b"PK"):
        return []
    try:
        return [_key(name) for name in zipfile.ZipFile(io.BytesIO(content)).namelist()]
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return []


class Archive:
    def __init__(self, content: bytes, limits: Limits) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(content))
        self.members = {_key(member.filename): member for member in self._zip.infolist()}
        # zipfile never yields more of a member than it declares, so a false size gains nothing.
        check_inflated_size(sum(member.file_size for member in self._zip.infolist()), limits)

    def __contains__(self, name: str) -> bool:
        return _key(name) in self.members

    def size(self, name: str) -> int:
        return self.members[_key(name)].file_size if name in self else 0

    def chunks(self, name: str) -> Iterator[bytes]:
        member = self.members.get(_key(name))
        if member is None:
            raise damaged(f"its part {name} is missing")
        if member.flag_bits & 1:
            raise UnreadableFileError(ENCRYPTED)
        # Spreadsheets use no other method, and zipfile inflates the others without bound.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise damaged(f"its part {name} is compressed by a method that spreadsheet programs do not use")
        try:
            with self._zip.open(member) as stream:
                while chunk := stream.read(CHUNK_BYTES):
                    yield chunk
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError) as error:
            raise damaged(f"its part {name} cannot be unpacked: {error}") from error

    def read(self, name: str) -> bytes:
        return b"".join(self.chunks(name))

    def tree(self, name: str) -> Element:
        return parse_tree(self.read(name), name)
