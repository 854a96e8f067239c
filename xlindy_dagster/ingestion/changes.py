"""Which files need work."""

import hashlib
import math
import os
import time
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import cast

from xlindy_dagster.errors import UnreadableFileError, UsageError
from xlindy_dagster.ingestion import storage
from xlindy_dagster.ingestion.archives import is_archive, members_of, workbooks_in
from xlindy_dagster.ingestion.drop_folder import Walk, relative
from xlindy_dagster.ingestion.jobs import IN_ARCHIVE, Job, Stamp
from xlindy_dagster.ingestion.known import Known, drop_stand_ins, known_workbooks, remember_stamps
from xlindy_dagster.ingestion.recipe import is_outdated, recipe
from xlindy_dagster.ingestion.sources import Sources
from xlindy_dagster.models.model import Model
from xlindy_dagster.settings import Limits, Settings
from xlindy_dagster.stages.cells.limits import check_file_size
from xlindy_dagster.warehouse.lingering import letting_go

_ARCHIVE_SUFFIXES = (".zip", ".gz", ".tgz")


@dataclass
class Changes:
    known: dict[str, Known]  # every workbook of the warehouse, under these paths or not
    jobs: list[Job] = field(default_factory=list)  # new or changed, and stable
    unchanged: list[Job] = field(default_factory=list)  # `known` says whether each landed, failed or waits
    unsettled: list[Job] = field(default_factory=list)  # perhaps still being copied
    resume_after: str = ""  # where the listing stopped when its time was up


def find_changes(
    paths: Sequence[Path | str],
    settings: Settings,
    refresh: bool = False,
    on_wait: Callable[[str], None] | None = None,
    after: str = "",
    seconds: float | None = None,
) -> Changes:
    """Opens only files whose size or times changed. `refresh` adds those that another model or settings made.

    With `seconds`, the listing stops after so long, and `after` takes it up there.
    """
    search = _Search(known_workbooks(settings, on_wait), settings, refresh)
    deadline = math.inf if seconds is None else time.monotonic() + seconds
    with letting_go():
        for location, stamp in (file for given in paths for file in search.files(given, after)):
            if stamp:
                search.consider(location, stamp)
            if time.monotonic() >= deadline:
                search.changes.resume_after = location
                break
        search.record()
    return search.changes


class _Search:
    def __init__(self, known: dict[str, Known], settings: Settings, refresh: bool) -> None:
        self.changes = Changes(known)
        self._settings, self._refresh = settings, refresh
        self._recipe = recipe(settings, Model.load(settings.model))
        self._sources = Sources(known.values(), settings.source)
        self._seen: set[str] = set()
        self._touched: list[Job] = []
        self._opened: set[str] = set()  # archives and folders
        self._in_files: dict[str, list[Known]] = defaultdict(list)
        for workbook in known.values():
            self._in_files[storage.split_member(workbook.location)[0]].append(workbook)

    def files(self, given: Path | str, after: str) -> Iterator[tuple[str, Stamp | None]]:
        try:
            entry = storage.resolved(given)
        except UsageError:
            # An object store has no empty folders, so a source that was emptied is gone from one that answers.
            url = str(given).rstrip("/")
            if storage.is_url(url) and self._sources.has_root(url) and storage.is_there("/".join(url.split("/")[:3])):
                return
            raise
        folder = entry.location if entry.is_folder else os.path.dirname(entry.location)  # noqa: PTH120 - or a URL
        walk = Walk(self._sources.enter(folder, _has_bytes), self._settings, after, self._opened)
        yield from walk.files(entry)

    def consider(self, location: str, stamp: Stamp) -> None:
        if location in self._seen:
            return
        self._seen.add(location)
        if members := self._known_members(location, stamp):
            for job in members:
                self._compare(job, lambda known: True)
            return
        is_same = any(known.stamp == stamp and not self._is_outdated(known) for known in self._in_files[location])
        if not is_same and not _is_settled(location, stamp, self._settings.settle_seconds):
            self.changes.unsettled.append(self._sources.identify(location, stamp))
        elif is_same or not self._unpack(location, stamp):
            self._compare(self._sources.identify(location, stamp), partial(_has_bytes, location))

    def record(self) -> None:
        if touched := list({job.workbook_id: job for job in self._sources.moved + self._touched}.values()):
            remember_stamps(touched, self._settings)
        if stand_ins := [w.workbook_id for w in self.changes.known.values() if w.error and w.location in self._opened]:
            for workbook_id in drop_stand_ins(stand_ins, self._settings):
                del self.changes.known[workbook_id]

    def _is_outdated(self, known: Known) -> bool:
        return is_outdated(known.attempted_recipe, bool(known.error), self._recipe, self._refresh)

    def _compare(self, job: Job, has_bytes: Callable[[Known], bool]) -> None:
        known = self.changes.known.get(job.workbook_id)
        is_same = known is not None and known.stamp == job.stamp
        if known and not is_same and known.size == job.stamp.size and has_bytes(known):
            is_same = True
            if known.status != "waiting":
                self._touched.append(job)
        (self.changes.unchanged if known and is_same and not self._is_outdated(known) else self.changes.jobs).append(
            job
        )

    def _mark(self, archive: Stamp, member_count: int) -> int:
        """Members carry it for their ctime. By the count, an archive of which only a part has landed is told."""
        return storage.mark_of(tuple(archive), member_count, self._settings.ignore)

    def _known_members(self, location: str, stamp: Stamp) -> list[Job]:
        versions: dict[int, list[Job]] = defaultdict(list)
        for known in self._in_files[location]:
            versions[known.ctime_ns].append(self._sources.identify(known.location, known.stamp))
        return next((jobs for mark, jobs in versions.items() if mark == self._mark(stamp, len(jobs))), [])

    def _unpack(self, location: str, stamp: Stamp) -> bool:
        """False for what is no archive, and for one that is refused: that fails with its reason as a workbook."""
        if storage.is_url(location) and not location.lower().endswith(_ARCHIVE_SUFFIXES):
            return False  # a look inside would be a download
        path = relative(location, self._sources.root_of(location) or "")
        try:
            check_file_size(stamp.size, self._settings.limits)
            with storage.opened(location) as stream:
                if not is_archive(stream):
                    return False
                stream.seek(0)
                content = stream.read(stamp.size)
            members = workbooks_in(content, path, self._settings)
        except (OSError, UnreadableFileError):
            return False
        self._opened.add(location)
        for member in members.values():
            marked = Stamp(member.size, member.mtime_ns or stamp.mtime_ns, self._mark(stamp, len(members)))
            job = self._sources.identify(location + IN_ARCHIVE + member.path, marked)
            self._compare(job, partial(_yields, member.read))
        return True


def _is_settled(location: str, stamp: Stamp, settle_seconds: float) -> bool:
    now = time.time_ns()
    is_fresh = any(abs(now - moment) < settle_seconds * 1e9 for moment in (stamp.mtime_ns, stamp.ctime_ns))
    # A zip ends in its directory, so a whole one need not be waited for.
    return not is_fresh or (not storage.is_url(location) and zipfile.is_zipfile(location))


def _has_bytes(location: str, known: Known) -> bool:
    file, member = storage.split_member(location)
    with suppress(OSError, UnreadableFileError), storage.opened(file) as stream:
        if member:
            found = members_of(stream.read(), file, Limits(), lambda path: False).get(member)
            return found is not None and _yields(found.read, known)
        return hashlib.file_digest(cast(BufferedIOBase, stream), "sha256").hexdigest() == known.attempted_sha256
    return False


def _yields(read: Callable[[], bytes], known: Known) -> bool:
    with suppress(UnreadableFileError):
        return hashlib.sha256(read()).hexdigest() == known.attempted_sha256
    return False
