"""Sheets copied out of the warehouse and kept in memory, so that editing needs no connection."""

import threading
from dataclasses import dataclass
from functools import partial

from xlindy_dagster.corrections.saving import SheetDesk
from xlindy_dagster.errors import XlindyError
from xlindy_dagster.ingestion.recipe import settings_for_rerun
from xlindy_dagster.ingestion.work import pipeline_for
from xlindy_dagster.models.model import Model
from xlindy_dagster.pipeline import Pipeline, SheetAnalysis
from xlindy_dagster.review.methods import Method, with_method
from xlindy_dagster.review.sheet_view import Json
from xlindy_dagster.review.warehouse_reads import Recent, Warehouse, as_dicts
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.stored import load_labels, load_sheet
from xlindy_dagster.warehouse.suggestions import stored_suggestions

# Of `_workbooks w`. It changes with the file, the model and the settings, and not with corrections.
VERSION = "left(md5(concat_ws(' ', w.settings, w.sha256, w.model)), 12)"


class NotFoundError(XlindyError):
    """The warehouse has no such sheet, workbook or table."""


class OutdatedError(XlindyError):
    """The sheet was ingested again since the page opened it."""

    def __init__(self, path: str) -> None:
        super().__init__(f"{path} has changed since you opened it, so nothing was saved or approved.")


@dataclass(frozen=True)
class SheetOrigin:
    sheet_id: str
    workbook_id: str
    source: str
    path: str
    recorded_settings: str
    version: str


def sheet_origin(con: Connection, sheet_id: str) -> SheetOrigin:
    query = f"""SELECT sheet_id, workbook_id, source, path, settings, {VERSION}
        FROM sheets JOIN _workbooks w USING (workbook_id) WHERE sheet_id = ?"""
    for row in con.execute(query, [sheet_id]).fetchall():
        return SheetOrigin(*row)
    raise NotFoundError("The warehouse has no such sheet. Its file may have been forgotten, or sent again without it.")


def first_sheet(con: Connection, workbook_id: str) -> str:
    query = """SELECT s.sheet_id, w.error FROM _workbooks w LEFT JOIN sheets s USING (workbook_id)
        WHERE workbook_id = ? ORDER BY s.cell_count = 0, s.is_hidden, s.sheet_no LIMIT 1"""
    sheet_id, error = next(iter(con.execute(query, [workbook_id]).fetchall()), (None, None))
    if sheet_id is None:
        raise NotFoundError(error or "The warehouse has no such workbook yet.")
    return str(sheet_id)


def _surroundings(con: Connection, origin: SheetOrigin) -> Json:
    """What only the warehouse knows of a sheet: its siblings, family and feeds, and what those have against it."""
    siblings = "SELECT sheet_id, name, is_hidden, cell_count FROM sheets WHERE workbook_id = ? ORDER BY sheet_no"
    family = """SELECT family AS name, count(*) AS size, family IN (SELECT family FROM families) AS "hasRelation"
        FROM sheets WHERE family = (SELECT family FROM sheets WHERE sheet_id = ?) GROUP BY family"""
    feeds = "SELECT DISTINCT feed FROM _feed_deliveries WHERE workbook_id = ? ORDER BY 1"
    problems = """SELECT message, severity FROM _problems
        WHERE sheet_id = ? AND stage NOT IN ('cells', 'tuples', 'corrections')"""
    return {
        "siblings": as_dicts(con, siblings, origin.workbook_id),
        "family": next(iter(as_dicts(con, family, origin.sheet_id)), None),
        "feeds": [row["feed"] for row in as_dicts(con, feeds, origin.workbook_id)],
        "problems": as_dicts(con, problems, origin.sheet_id),
    }


class OpenSheet:
    def __init__(self, con: Connection, origin: SheetOrigin, settings: Settings) -> None:
        self.origin = origin
        self.sheet, self.predicted = load_sheet(con, origin.sheet_id), load_labels(con, origin.sheet_id)
        self.suggested = stored_suggestions(con, origin.sheet_id)
        # Those that made the stored result, so that a preview shows what a save will give.
        self.settings = settings_for_rerun(settings, origin.recorded_settings, "corrections")
        self._runs: Recent[SheetAnalysis] = Recent(2)
        self._desk: SheetDesk | None = None
        self._lock = threading.Lock()

    @property
    def desk(self) -> SheetDesk:
        with self._lock:
            if self._desk is None:
                pipeline = pipeline_for(self.settings, Model.load(self.settings.model))
                analysis = pipeline.analyse(self.sheet, self.predicted, suggested=self.suggested)
                self._desk = SheetDesk(pipeline, self.origin.source, self.origin.path, analysis)
            return self._desk

    def run(self, method: Method) -> SheetAnalysis:
        settings, key = with_method(self.settings, method), repr(method)
        model = self.desk.pipeline.model
        return self._runs.find(key) or self._runs.keep(key, Pipeline(settings, model).analyse(self.sheet))


class OpenSheets:
    def __init__(self, settings: Settings, warehouse: Warehouse) -> None:
        self._settings, self._warehouse = settings, warehouse
        self._sheets: Recent[OpenSheet] = Recent(5)

    def current(self, sheet_id: str, patience: float = 0) -> tuple[OpenSheet, Json]:
        """The latest version and its surroundings."""
        (origin, around), _ = self._warehouse.latest(("sheet", sheet_id), partial(self._read, sheet_id), patience)
        return self.get(sheet_id, origin.version), around

    def prepared(self, sheet_id: str, version: str | None) -> tuple[OpenSheet, Json] | None:
        """That version as it was last read, with no look at the warehouse."""
        known, opened = self._warehouse.last(("sheet", sheet_id)), self._sheets.find((sheet_id, version))
        return (opened, known[1]) if known and opened and known[0].version == version else None

    def get(self, sheet_id: str, version: str) -> OpenSheet:
        if opened := self._sheets.find((sheet_id, version)):
            return opened
        with self._warehouse.connection() as con:
            origin = sheet_origin(con, sheet_id)
            if origin.version != version:
                raise OutdatedError(origin.path)
            return self._load(con, origin)

    def for_writing(self, sheet_id: str, version: str) -> OpenSheet:
        """A version that is still in memory may be out of date, and an approval of it would never count."""
        opened, _ = self.current(sheet_id, patience=1)
        if opened.origin.version != version:
            raise OutdatedError(opened.origin.path)
        return opened

    def _read(self, sheet_id: str, con: Connection) -> tuple[SheetOrigin, Json]:
        origin = sheet_origin(con, sheet_id)
        self._load(con, origin)
        return origin, _surroundings(con, origin)

    def _load(self, con: Connection, origin: SheetOrigin) -> OpenSheet:
        key = origin.sheet_id, origin.version
        return self._sheets.find(key) or self._sheets.keep(key, OpenSheet(con, origin, self._settings))
