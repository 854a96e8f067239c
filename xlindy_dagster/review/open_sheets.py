"""Sheets copied out of the warehouse and kept in memory, so that editing needs no connection."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

from xlindy_dagster.corrections.saving import SheetDesk
from xlindy_dagster.errors import XlindyError
from xlindy_dagster.ingestion.recipe import settings_for_rerun
from xlindy_dagster.ingestion.work import pipeline_for
from xlindy_dagster.models.model import Model
from xlindy_dagster.pipeline import Pipeline, SheetAnalysis
from xlindy_dagster.review.methods import Method, with_method
from xlindy_dagster.settings import Settings
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellLabels
from xlindy_dagster.util import ids
from xlindy_dagster.warehouse.connection import Connection, reading
from xlindy_dagster.warehouse.stored import load_labels, load_sheet

T = TypeVar("T")

_WAIT_SECONDS = 8.0


class NotFoundError(XlindyError):
    """The warehouse has no such sheet, workbook or table."""


class OutdatedError(XlindyError):
    """The sheet was ingested again since the page opened it."""


class Recent(Generic[T]):
    """The last few values made, by key."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.Lock()
        self._values: OrderedDict[Hashable, T] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            if key not in self._values:
                self._values[key] = make()
            self._values.move_to_end(key)
            if len(self._values) > self._size:
                self._values.popitem(last=False)
            return self._values[key]


@dataclass(frozen=True)
class SheetOrigin:
    sheet_id: str
    source: str
    path: str
    recorded_settings: str
    version: str  # changes with the file, the model and the settings, and not with corrections


def sheet_origin(con: Connection, sheet_id: str) -> SheetOrigin:
    query = """SELECT source, path, settings, sha256, model FROM sheets JOIN _workbooks USING (workbook_id)
        WHERE sheet_id = ?"""
    for source, path, recorded, sha256, model in con.execute(query, [sheet_id]).fetchall():
        return SheetOrigin(sheet_id, source, path, recorded, ids.digest(recorded, sha256, model))
    raise NotFoundError("The warehouse has no such sheet.")


@dataclass(eq=False)
class OpenSheet:
    origin: SheetOrigin
    sheet: Sheet
    predicted: CellLabels
    settings: Settings  # those that made the stored result, so that a preview shows what a save will give
    _runs: Recent[SheetAnalysis] = field(default_factory=lambda: Recent(2))

    @classmethod
    def load(cls, con: Connection, origin: SheetOrigin, settings: Settings) -> "OpenSheet":
        own_settings = settings_for_rerun(settings, origin.recorded_settings, "corrections")
        return cls(origin, load_sheet(con, origin.sheet_id), load_labels(con, origin.sheet_id), own_settings)

    @cached_property
    def desk(self) -> SheetDesk:
        pipeline = pipeline_for(self.settings, Model.load(self.settings.model))
        return SheetDesk(pipeline, self.origin.source, self.origin.path, pipeline.analyse(self.sheet, self.predicted))

    def run(self, method: Method) -> SheetAnalysis:
        settings = with_method(self.settings, method)
        return self._runs.get(repr(method), lambda: Pipeline(settings, self.desk.pipeline.model).analyse(self.sheet))


class OpenSheets:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._sheets: Recent[OpenSheet] = Recent(4)
        self._lock = threading.Lock()

    @contextmanager
    def warehouse(self) -> Iterator[Connection]:
        # File locks belong to the process, so one thread's closing would free another's.
        with self._lock, reading(self.settings.db, min(self.settings.wait, _WAIT_SECONDS)) as con:
            yield con

    def current(self, sheet_id: str) -> OpenSheet:
        with self.warehouse() as con:
            version = sheet_origin(con, sheet_id).version
        return self.get(sheet_id, version)

    def get(self, sheet_id: str, version: str) -> OpenSheet:
        def load() -> OpenSheet:
            with self.warehouse() as con:
                origin = sheet_origin(con, sheet_id)
                if origin.version != version:
                    raise OutdatedError("This workbook has been ingested again since you opened it. Reload the page.")
                return OpenSheet.load(con, origin, self.settings)

        return self._sheets.get((sheet_id, version), load)
