"""Walking a drop folder: which of its files are taken for workbooks. No file is opened."""

import os
import re
from collections.abc import Iterator
from functools import cache

from xlindy_dagster.ingestion import storage
from xlindy_dagster.ingestion.jobs import Stamp
from xlindy_dagster.ingestion.storage import Entry
from xlindy_dagster.settings import FILE_NAME, Settings

_SKIPPED_PREFIXES = (".", "~$")
_SKIPPED_SUFFIXES = (".part", ".partial", ".filepart", ".crdownload", ".download", ".tmp", ".duckdb", ".duckdb.wal")
_SKIPPED_NAMES = ("thumbs.db", "desktop.ini", "__macosx", FILE_NAME)


class Walk:
    """The files at or under one entry, in order of path, from just past the location `after`."""

    def __init__(self, root: str, settings: Settings, after: str = "", listed: set[str] | None = None) -> None:
        """The folders that could be listed are added to `listed`."""
        self._root, self._settings, self._after = root, settings, after.split("/")
        self._own = _own_paths(settings)
        self._listed = set() if listed is None else listed

    def files(self, entry: Entry) -> Iterator[tuple[str, Stamp | None]]:
        """What is passed over has no stamp, and comes only so that the caller can stop."""
        if not entry.is_folder:
            is_included = not self._settings.include or _matches(self._path(entry), self._settings.include)
            yield entry.location, entry.stamp() if is_included and self._is_wanted(entry) else None
            return
        try:
            listed = storage.entries(entry.location)
        except FileNotFoundError:
            return
        except OSError:  # stands for the workbooks in it, and fails with the reason when it is read
            yield entry.location, Stamp(0, 0, 0)
            return
        self._listed.add(entry.location)
        for child in listed:
            steps = child.location.split("/")
            is_due = steps >= self._after[: len(steps)] if child.is_folder else steps > self._after
            if is_due and self._is_wanted(child):
                yield from self.files(child)

    def _path(self, entry: Entry) -> str:
        return relative(entry.location, self._root)

    def _is_wanted(self, entry: Entry) -> bool:
        path = self._path(entry)
        is_own = entry.location in self._own or (
            path.endswith(".toml") and entry.location.startswith(self._own_folders)
        )
        return not (is_own or is_skipped(path.rpartition("/")[2]) or _matches(path, self._settings.ignore))

    @property
    def _own_folders(self) -> tuple[str, ...]:
        folders = self._settings.corrections_folder, self._settings.feeds_folder
        return tuple(f"{folder.resolve()}{os.sep}" for folder in folders)


def is_skipped(name: str) -> bool:
    lower = name.lower()
    return lower.startswith(_SKIPPED_PREFIXES) or lower.endswith(_SKIPPED_SUFFIXES) or lower in _SKIPPED_NAMES


def is_skipped_member(archive_path: str, ignore: tuple[str, ...], member: str) -> bool:
    return any(map(is_skipped, member.split("/"))) or _matches(f"{archive_path}/{member}", ignore)


def printable(path: str) -> str:
    """Bytes of a name that are not UTF-8 become escapes such as \\xe9."""
    return path if path.isascii() else os.fsencode(path).decode("utf-8", "backslashreplace")


def relative(location: str, root: str) -> str:
    """With forward slashes. `root` is printable."""
    return "/".join(filter(None, printable(location)[len(root) :].replace(os.sep, "/").split("/"))) or "."


def _matches(path: str, globs: tuple[str, ...]) -> bool:
    return bool(globs and _pattern(globs).match(path))


@cache
def _pattern(globs: tuple[str, ...]) -> re.Pattern[str]:
    """As in .gitignore, a glob with no slash holds at any depth, and one that names a folder holds for all in it."""
    from fsspec.utils import glob_translate

    tidy = [re.sub(r"(?<=[^/*])\*\*+|\*\*+(?=[^/*])", "*", glob.rstrip("/")) for glob in globs]
    anchored = [glob.removeprefix("./").lstrip("/") if "/" in glob else f"**/{glob}" for glob in tidy]
    return re.compile("|".join(glob_translate(glob + tail) for glob in anchored for tail in ("", "/**")), re.IGNORECASE)


def _own_paths(settings: Settings) -> set[str]:
    """What xlindy itself keeps, in case it lies inside the drop folder."""
    own = settings.db, settings.state_folder, settings.published_copy, settings.model
    return {str(path.resolve()) for path in own if path} | {f"{settings.db.resolve()}.wal"}
