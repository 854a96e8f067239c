"""Which files need work."""

import hashlib
import time
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from xlindy_dagster.ingestion.drop_folder import list_workbooks
from xlindy_dagster.ingestion.jobs import Job
from xlindy_dagster.ingestion.known import Known, known_workbooks, remember_stamps
from xlindy_dagster.ingestion.recipe import is_outdated, recipe
from xlindy_dagster.models.model import Model
from xlindy_dagster.settings import Settings


@dataclass
class Changes:
    known: dict[str, Known]  # every workbook of the warehouse, under these paths or not
    jobs: list[Job] = field(default_factory=list)  # new or changed, and stable
    unchanged: list[Job] = field(default_factory=list)  # `known` says whether each landed, failed or waits
    unsettled: list[Job] = field(default_factory=list)  # perhaps still being copied


def find_changes(
    paths: Sequence[Path], settings: Settings, refresh: bool = False, on_wait: Callable[[str], None] | None = None
) -> Changes:
    """Opens only files whose size or times changed. `refresh` adds those that another model or settings made."""
    changes = Changes(known_workbooks(settings, on_wait))
    roots = {workbook.root: workbook.source for workbook in changes.known.values()}
    current = recipe(settings, Model.load(settings.model))
    touched = []
    for job in list_workbooks(paths, settings, roots):
        known = changes.known.get(job.workbook_id)
        is_same = known is not None and known.stamp == job.stamp
        if not is_same and not _is_settled(job, settings.settle_seconds):
            changes.unsettled.append(job)
            continue
        if known and not is_same and known.size == job.stamp.size and _has_hash(job, known.attempted_sha256):
            is_same = True
            if known.status != "waiting":
                touched.append(job)
        if known and is_same and not is_outdated(known.attempted_recipe, bool(known.error), current, refresh):
            changes.unchanged.append(job)
        else:
            changes.jobs.append(job)
    if touched:
        remember_stamps(touched, settings)
    return changes


def _is_settled(job: Job, settle_seconds: float) -> bool:
    now = time.time_ns()
    is_fresh = any(abs(now - stamp) < settle_seconds * 1e9 for stamp in (job.stamp.mtime_ns, job.stamp.ctime_ns))
    # A zip ends in its directory, so a whole one need not be waited for.
    return not is_fresh or (Path(job.location).is_file() and zipfile.is_zipfile(job.location))


def _has_hash(job: Job, sha256: str | None) -> bool:
    if sha256 is None:
        return False
    try:
        with Path(job.location).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == sha256
    except OSError:
        return False
