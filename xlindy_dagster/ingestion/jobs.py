"""A workbook to work on, and what came of it."""

import os
from dataclasses import dataclass
from typing import Literal, NamedTuple

from xlindy_dagster.util.ids import workbook_id

__all__ = ["FILE_STAGES", "IN_ARCHIVE", "STAGES", "Job", "Outcome", "Stamp", "State", "workbook_id"]

STAGES = ("workbooks", "cells", "cell_features", "cell_labels", "regions", "region_edges", "extracted_tables", "tuples")
FILE_STAGES = STAGES[:2]  # the later ones run from what is stored
IN_ARCHIVE = "//"  # in a location, between an archive and its member
State = Literal["ingested", "failed", "unchanged", "waiting"]


class Stamp(NamedTuple):
    """What tells, without opening it, that a file may have changed. Copying can forge mtime, but not ctime."""

    size: int
    mtime_ns: int
    ctime_ns: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@dataclass(frozen=True)
class Job:
    workbook_id: str
    source: str
    path: str
    root: str  # the folder that `path` is relative to
    location: str  # a path on disk or a URL
    stamp: Stamp


@dataclass(frozen=True)
class Outcome:
    """`waiting` is not in the warehouse yet and needs no action: a later ingest or sensor tick lands it."""

    workbook_id: str
    source: str
    path: str
    state: State
    error: str | None = None
    table_count: int = 0
    stage: str = "workbooks"  # the first stage that ran
