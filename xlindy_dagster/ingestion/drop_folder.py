"""Listing the workbooks under some paths, each with its identity. No file is opened."""

import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from xlindy_dagster.errors import UsageError
from xlindy_dagster.ingestion.jobs import Job, Stamp, workbook_id
from xlindy_dagster.settings import FILE_NAME, Settings

_SKIPPED_PREFIXES = (".", "~$")
_SKIPPED_SUFFIXES = (".part", ".partial", ".filepart", ".crdownload", ".download", ".tmp", ".duckdb", ".duckdb.wal")
_SKIPPED_NAMES = ("thumbs.db", "desktop.ini", "__macosx", FILE_NAME)


def list_workbooks(paths: Sequence[Path], settings: Settings, known_roots: Mapping[str, str]) -> list[Job]:
    """In order of path. `known_roots` maps each folder that is a source already to that source's name."""
    roots = {root: source for root, source in known_roots.items() if settings.source in (None, source)}
    own = _own_paths(settings)
    jobs: dict[str, Job] = {}
    for given in paths:
        if not given.exists():
            raise UsageError(f"{given} does not exist.")
        # A link to a file is known by its own name, as it would be when met in a folder.
        path = given.resolve() if given.is_dir() else given.parent.resolve() / given.name
        folder = printable(str(path if path.is_dir() else path.parent))
        if _root_of(folder, roots) is None:
            roots[folder] = printable(settings.source or folder)
        files = _walk(str(path), own) if path.is_dir() else [] if is_skipped(path.name) else [(str(path), path.stat())]
        for location, status in files:
            job = _identify(location, status, roots)
            if jobs.setdefault(job.workbook_id, job).location != location:
                raise UsageError(
                    f"{jobs[job.workbook_id].location} and {location} would both be {job.path} of the source "
                    f"{job.source}. Give each folder its own --source, or ingest the folder above them."
                )
    return list(jobs.values())


def is_skipped(name: str) -> bool:
    lower = name.lower()
    return lower.startswith(_SKIPPED_PREFIXES) or lower.endswith(_SKIPPED_SUFFIXES) or lower in _SKIPPED_NAMES


def printable(path: str) -> str:
    """Bytes of a name that are not UTF-8 become escapes such as \\xe9."""
    return path if path.isascii() else os.fsencode(path).decode("utf-8", "backslashreplace")


def _own_paths(settings: Settings) -> set[str]:
    """What xlindy itself keeps, in case it lies inside the drop folder."""
    own = settings.db, settings.state_folder, settings.published_copy, settings.model
    return (
        {str(path.resolve()) for path in own if path}
        | {f"{settings.db.resolve()}.wal"}
        | {str(path.resolve()) for path in settings.corrections_folder.rglob("*.toml")}
    )


def _walk(folder: str, own: set[str]) -> Iterator[tuple[str, os.stat_result]]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except FileNotFoundError:
        return
    except OSError:  # stands for the workbooks in it, and fails with the reason when it is read
        yield folder, Path(folder).stat()
        return
    for entry in entries:
        if is_skipped(entry.name) or entry.path in own:
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path, own)
            continue
        try:
            status = entry.stat()
        except OSError:  # removed since the listing, or a link to nothing
            continue
        if stat.S_ISREG(status.st_mode):
            yield entry.path, status


def _root_of(path: str, roots: Mapping[str, str]) -> str | None:
    """The nearest folder at or above a path that is a source."""
    while path not in roots:
        path, child = os.path.split(path)
        if not child:
            return None
    return path


def _identify(location: str, status: os.stat_result, roots: Mapping[str, str]) -> Job:
    name = printable(location)
    root = _root_of(name, roots) or name
    path = name[len(root) :].lstrip(os.sep).replace(os.sep, "/") or "."
    return Job(workbook_id(roots[root], path), roots[root], path, root, location, Stamp.of(status))
