"""The record, in an export folder, of the files that an export wrote there. Only those may be replaced unasked."""

import hashlib
from contextlib import suppress
from pathlib import Path

from xlindy_dagster.util.files import replacing

_RECORD = ".xlindy-export"


class ExportedFiles:
    """A file is ours while its bytes are those that we wrote. Once a user has edited it, it is theirs."""

    def __init__(self, folder: Path) -> None:
        self._record = folder / _RECORD
        self._entries: set[str] = set()  # a digest and a name each
        self._newest: dict[str, str] = {}
        with suppress(FileNotFoundError):
            self._entries.update(self._record.read_text("utf-8", "replace").split("\n"))

    def is_ours(self, path: Path) -> bool:
        return path.is_file() and not path.is_symlink() and _entry(path, path) in self._entries

    def announce(self, target: Path, content: Path) -> None:
        """Before `content` takes the place of `target`, so that after a kill either one is known."""
        self._newest[target.name] = entry = _entry(target, content)
        with self._record.open("a", encoding="utf-8") as record:
            record.write(f"\n{entry}")

    def drop_replaced(self) -> None:
        if self._newest:
            kept = {entry for entry in self._entries if entry and entry.partition("  ")[2] not in self._newest}
            with replacing(self._record) as unfinished:
                unfinished.write_text("\n".join(sorted({*kept, *self._newest.values()})), "utf-8")


def _entry(target: Path, content: Path) -> str:
    with content.open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {target.name}"
