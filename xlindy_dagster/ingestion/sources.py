"""Which workbook a file is: its source and its path, through moves of the folder and clashes of names."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection
from itertools import islice
from pathlib import Path, PurePath

from xlindy_dagster.ingestion import storage
from xlindy_dagster.ingestion.drop_folder import printable, relative
from xlindy_dagster.ingestion.jobs import Job, Stamp, workbook_id
from xlindy_dagster.ingestion.known import Known
from xlindy_dagster.text.periods import split_period

_COMPARED = 12  # files, to tell whether a folder is one that has moved


class Sources:
    def __init__(self, known: Collection[Known], name: str | None) -> None:
        """`name` is the setting `source`."""
        self._name = printable(name) if name else None
        self._by_root: dict[str, list[Known]] = defaultdict(list)
        for workbook in known:
            if self._name in (None, workbook.source):
                self._by_root[workbook.root].append(workbook)
        self._sources = {root: workbooks[-1].source for root, workbooks in self._by_root.items()}
        self._by_location: dict[str, Known | Job] = {w.location: w for own in self._by_root.values() for w in own}
        self._taken = {workbook.workbook_id for workbook in known}
        self.moved: list[Job] = []  # known workbooks, in their new places

    def has_root(self, folder: str) -> bool:
        return printable(folder) in self._sources

    def root_of(self, location: str) -> str | None:
        """The nearest folder at or above a location that is a source."""
        place = printable(location)
        while place not in self._sources:
            place, child = os.path.split(place)
            if not child:
                return None
        return place

    def enter(self, folder: str, has_bytes: Callable[[str, Known], bool]) -> str:
        """The root of a folder, which becomes one unless it lies in one."""
        if root := self.root_of(folder):
            return root
        root = printable(folder)
        former = next((old for old in self._by_root if self._has_moved(old, folder, has_bytes)), None)
        self._sources[root] = self._sources.pop(former) if former else self._name or root
        for workbook in self._by_root.pop(former) if former else ():
            del self._by_location[workbook.location]
            job = workbook._replace(root=root, location=_moved(workbook, folder)).job
            self._by_location[job.location] = job
            self.moved.append(job)
        return root

    def identify(self, location: str, stamp: Stamp) -> Job:
        if job := self._by_location.get(location):
            return Job(job.workbook_id, job.source, job.path, job.root, location, stamp)
        root = self.root_of(storage.split_member(location)[0]) or printable(location)
        source, path = self._sources[root], relative(location, root)
        # Another folder of this source has a file of that path, so folders' names are added until they differ.
        outer = list(PurePath(root).parts)
        while workbook_id(source, path) in self._taken:
            path = f"{outer.pop().strip('/:') if outer else '_'}/{path}"
        job = self._by_location[location] = Job(workbook_id(source, path), source, path, root, location, stamp)
        self._taken.add(job.workbook_id)
        return job

    def _has_moved(self, old: str, new: str, has_bytes: Callable[[str, Known], bool]) -> bool:
        """Only on evidence, since a wrong yes lets one file replace another."""
        workbooks = self._by_root[old]
        old_names, new_names = (set(PurePath(place).parts) for place in (old, printable(new)))
        periods = {split_period(" ".join(sorted(names)))[0] for names in (old_names - new_names, new_names - old_names)}
        if len(periods - {None}) > 1 or (storage.is_url(old) and not self._name):
            return False
        if storage.is_there(workbooks[-1].location):
            return False
        in_both = (w for w in workbooks[::-1][:200] if storage.is_there(_moved(w, new)))
        compared = list(islice(in_both, _COMPARED))
        if not compared or any(storage.is_there(workbook.location) for workbook in compared):
            return False
        same = sum(has_bytes(_moved(workbook, new), workbook) for workbook in compared) / len(compared)
        has_its_name = PurePath(old).name == PurePath(new).name
        return same > 0.5 or (has_its_name and bool(same or self._name)) or _was_renamed(new, workbooks)


def _moved(workbook: Known, folder: str) -> str:
    """Where a workbook would lie if its root were this folder."""
    depth = workbook.root.rstrip("/").count("/") + 1  # the root is only the printable form of the start
    return "/".join([folder, *workbook.location.split("/")[depth:]])


def _was_renamed(folder: str, workbooks: list[Known]) -> bool:
    """Renaming a folder sets its ctime and leaves its mtime, which then is no later than its newest file."""
    if storage.is_url(folder):
        return False
    status = Path(folder).stat()
    return status.st_mtime_ns <= max(workbook.ctime_ns for workbook in workbooks) < status.st_ctime_ns
