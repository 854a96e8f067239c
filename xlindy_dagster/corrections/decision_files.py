"""The files under the corrections folder. One that is absent was deleted only if the folder is whole."""

import os
import tomllib
from contextlib import suppress
from pathlib import Path, PurePath

import tomli_w

from xlindy_dagster.util.files import flush_to_disk, replacing, scratch_beside

MARK = ".incomplete"
_MARK_TEXT = (
    "xlindy made this folder. While this file is here, a correction that is absent does not count as deleted.\n"
)


def is_whole(folder: Path) -> bool:
    """False for a folder that is missing or closed to us, or that was made anew and may lack what the old one held."""
    return os.access(folder, os.R_OK | os.X_OK) and folder.is_dir() and not (folder / MARK).exists()


def write_decision(folder: Path, name: str, content: bytes) -> None:
    """`name` is a path under the corrections folder. Every file there is written this way. Raises OSError."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with scratch_beside(folder) as unfinished:
            unfinished.mkdir()
            (unfinished / MARK).write_text(_MARK_TEXT)
            with suppress(OSError):  # another process was first
                unfinished.rename(folder)
        folder.stat()  # raises if it was made by neither
    with replacing(folder / name) as unfinished:
        unfinished.write_bytes(content)
        flush_to_disk(unfinished)  # unlike the warehouse, it cannot be made again


def rebased(content: bytes, old_folder: Path, new_folder: Path) -> bytes:
    """A file for another corrections folder, from which its key `folder` leads to the same source."""
    with suppress(KeyError, TypeError, RecursionError, ValueError):
        if old_folder != new_folder:
            values = tomllib.loads(content.decode("utf-8-sig"))
            source = PurePath(os.path.relpath(old_folder / values["folder"], new_folder)).as_posix()
            return tomli_w.dumps(values | {"folder": source}).encode()
    return content


def read_decisions(folder: Path) -> dict[str, bytes]:
    """By path under the folder, each file that can be read."""
    contents = {}
    for pattern in "[!.]*.toml", "[!.]*/[!.]*.toml":
        for file in sorted(folder.glob(pattern)):
            with suppress(OSError):
                contents[file.relative_to(folder).as_posix()] = file.read_bytes()
    return contents
