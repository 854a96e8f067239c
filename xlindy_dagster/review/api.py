"""What the page can ask for. Each call takes one dataclass, read from a JSON body, and runs in a thread."""

import threading
from dataclasses import dataclass, field
from typing import Literal

from starlette.responses import Response

from xlindy_dagster.corrections import load_corrections
from xlindy_dagster.corrections.integrity import check
from xlindy_dagster.corrections.markup import differences, table_marks, tidy
from xlindy_dagster.corrections.model import Markup, MisfitError, Scope
from xlindy_dagster.corrections.plain import Range, to_plain
from xlindy_dagster.errors import UsageError
from xlindy_dagster.review import queue, result_view, sheet_view
from xlindy_dagster.review.catch_up import CatchUp
from xlindy_dagster.review.methods import Method, catalogue
from xlindy_dagster.review.open_sheets import NotFoundError, OpenSheet, OpenSheets
from xlindy_dagster.review.sheet_view import Json
from xlindy_dagster.settings import Settings
from xlindy_dagster.stages.tuples.results import Table
from xlindy_dagster.util.validation import SmallCount
from xlindy_dagster.warehouse.correction_rows import changed_corrections

_LARGEST_TILE = 50_000
_MOST_RECORDS = 500


@dataclass(frozen=True)
class Nothing:
    pass


@dataclass(frozen=True)
class Search:
    search: str = ""
    count: SmallCount = 100


@dataclass(frozen=True)
class Place:
    sheet: str | None = None
    workbook: str | None = None


@dataclass(frozen=True, kw_only=True)
class OnSheet:
    sheet: str
    version: str


@dataclass(frozen=True, kw_only=True)
class OnRange(OnSheet):
    range: Range


@dataclass(frozen=True, kw_only=True)
class OnRun(OnSheet):
    """The sheet under the user's edits, or else under another method."""

    markup: Markup = field(default_factory=Markup)
    method: Method | None = None


@dataclass(frozen=True, kw_only=True)
class OnTable(OnRun):
    table: SmallCount
    start: SmallCount = 0
    count: SmallCount = _MOST_RECORDS


@dataclass(frozen=True, kw_only=True)
class Save(OnSheet):
    markup: Markup | None = None  # None only approves
    scope: Literal["sheet", "family"] = "sheet"
    approve: bool = False


@dataclass(frozen=True, kw_only=True)
class Removal(OnSheet):
    scope: Scope


class Api:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._sheets = OpenSheets(settings)
        self._catch_up = CatchUp(settings)
        self._saving = threading.Lock()

    def queue(self, asked: Search) -> Json:
        if not self._settings.db.exists():
            return {"hasWarehouse": False, "sheets": [], "notices": [], "isBehind": False}
        corrections = load_corrections(self._settings.corrections_folder)
        with self._sheets.warehouse() as con:
            return {
                "hasWarehouse": True,
                "sheets": queue.doubtful_sheets(con, asked.search, asked.count),
                "notices": [*corrections.errors.values(), *(row["error"] for row in queue.failed_workbooks(con))],
                "isBehind": bool(changed_corrections(con, corrections)),
            }

    def open(self, asked: Place) -> Json:
        """Enough to draw the sheet, before any stage has run."""
        with self._sheets.warehouse() as con:
            found = {"sheet_id": asked.sheet} if asked.sheet else queue.first_sheet(con, asked.workbook or "")
            if found is None or found["sheet_id"] is None:
                raise NotFoundError((found or {}).get("error") or "The warehouse has no such workbook yet.")
            around = queue.surroundings(con, found["sheet_id"])
        opened = self._sheets.current(found["sheet_id"])
        origin = opened.origin
        names = {"id": origin.sheet_id, "version": origin.version, "path": origin.path, "name": opened.sheet.name}
        return names | around | sheet_view.outline(opened.sheet)

    def cells(self, asked: OnRange) -> Json:
        if asked.range.area > _LARGEST_TILE:
            raise UsageError(f"At most {_LARGEST_TILE:,} cells are sent at a time.")
        return {"cells": sheet_view.tile(self._open(asked).sheet, asked.range)}

    def standing(self, asked: OnSheet) -> Json:
        """What the saved corrections make of the sheet."""
        opened = self._open(asked)
        standing = opened.desk.matcher().standing()
        return {
            "markup": to_plain(standing.markup),
            "applied": standing.applied,
            "problems": [problem.message for problem in standing.problems],
        }

    def preview(self, asked: OnRun) -> Json:
        opened = self._open(asked)
        if asked.method is None:
            markup = _tidy(opened, asked.markup)
            return result_view.result(opened.desk.preview(markup), markup)
        analysis = opened.run(asked.method)
        labels = differences(opened.sheet, analysis.predicted.labels, opened.predicted.labels)
        adopted = Markup(labels=labels, tables=table_marks(analysis))
        return result_view.result(analysis, Markup()) | {"markup": to_plain(adopted)}

    def records(self, asked: OnTable) -> Json:
        return {"records": result_view.records(self._table(asked), asked.start, min(asked.count, _MOST_RECORDS))}

    def csv(self, asked: OnTable) -> Response:
        return Response(result_view.as_csv(self._table(asked)), media_type="text/csv")

    def methods(self, asked: OnSheet) -> Json:
        settings = self._open(asked).settings
        used = {"classifier": settings.classifier, "revisers": settings.revisers, "detector": settings.detector}
        return {"used": used, **catalogue(settings)}

    def save(self, asked: Save) -> Json:
        opened = self._open(asked)
        with self._saving:
            if asked.markup is not None:
                markup = _tidy(opened, asked.markup)
                for finding in check(opened.desk.preview(markup), markup):
                    if finding.is_error:
                        raise UsageError(finding.message)
                opened.desk.save(markup, asked.scope)
            if asked.approve:
                opened.desk.approve()
        return self.apply(Nothing())

    def remove(self, asked: Removal) -> Json:
        with self._saving:
            self._open(asked).desk.remove(asked.scope)
        return self.apply(Nothing())

    def apply(self, asked: Nothing) -> Json:
        self._catch_up.request()
        return self.status(asked)

    def status(self, asked: Nothing) -> Json:
        return self._catch_up.status

    def _open(self, asked: OnSheet) -> OpenSheet:
        return self._sheets.get(asked.sheet, asked.version)

    def _table(self, asked: OnTable) -> Table:
        opened = self._open(asked)
        analysis = opened.run(asked.method) if asked.method else opened.desk.preview(_tidy(opened, asked.markup))
        if asked.table >= len(analysis.extraction.tables):
            raise NotFoundError("The sheet has no such table.")
        return analysis.extraction.tables[asked.table]


def _tidy(opened: OpenSheet, markup: Markup) -> Markup:
    try:
        return tidy(opened.sheet, markup)
    except MisfitError as error:
        raise UsageError(f"That cannot be done: {error}.") from error
