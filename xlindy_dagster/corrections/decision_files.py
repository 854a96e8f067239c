"""The files under the corrections folder, whatever they decide. One that is absent was deleted only if the folder is whole."""

import os
from contextlib import suppress
from pathlib import Path

from xlindy_dagster.util.files import flush_to_disk, replacing, scratch_beside

MARK = ".incomplete"
_MARK_TEXT = (
    "xlindy made this folder. While this file is here, a correction that is absent does not count as deleted.\n"
)


def is_whole(folder: Path) -> bool:
    """False for a folder that is missing or closed to us, or that was made anew and may lack what the old one held."""
    return folder.is_dir() and os.access(folder, os.R_OK | os.X_OK) and not (folder / MARK).exists()


def write_decision(folder: Path, name: str, content: bytes) -> None:
    """`name` is a path under the corrections folder. Every file there is written this way. Raises OSError."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with scratch_beside(folder) as unfinished:
            unfinished.mkdir()
            (unfinished / MARK).write_text(_MARK_TEXT)
            with suppress(OSError):  # another process was first
                unfinished.rename(folder)
        folder.stat()
    with replacing(folder / name) as unfinished:
        unfinished.write_bytes(content)
        flush_to_disk(unfinished)  # unlike the warehouse, it cannot be made again


def read_decisions(folder: Path) -> dict[str, bytes]:
    """By path under the folder, each file that can be read."""
    contents = {}
    for pattern in "[!.]*.toml", "[!.]*/[!.]*.toml":
        for file in sorted(folder.glob(pattern)):
            with suppress(OSError):
                contents[file.relative_to(folder).as_posix()] = file.read_bytes()
    return contents
