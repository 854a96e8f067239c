"""What the page can ask of a sheet."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from starlette.responses import Response

from xlindy_dagster.corrections.integrity import Finding, check
from xlindy_dagster.corrections.markup import differences, table_marks, tidy
from xlindy_dagster.corrections.model import Markup, MisfitError, Scope
from xlindy_dagster.corrections.plain import Range, to_plain
from xlindy_dagster.errors import UsageError, XlindyError
from xlindy_dagster.geometry import address
from xlindy_dagster.review import relation_view, result_view, sheet_view, totals_view
from xlindy_dagster.review.methods import Method, catalogue
from xlindy_dagster.review.open_sheets import NotFoundError, OpenSheet, first_sheet
from xlindy_dagster.review.queue import DOUBTFUL_BOX, Doubt
from xlindy_dagster.review.sheet_view import Json
from xlindy_dagster.review.workplace import Settles, Workplace
from xlindy_dagster.stage_results import DOUBTFUL_BELOW
from xlindy_dagster.stages.tuples.results import Table
from xlindy_dagster.util import ids
from xlindy_dagster.util.validation import SmallCount

_LARGEST_TILE = 50_000
_MOST_RECORDS = 500
_LARGEST_PREPARED = 100_000  # cells


class ConflictError(XlindyError):
    """The sheet's corrections are no longer those that the page began from."""


@dataclass(frozen=True)
class Place:
    sheet: str | None = None
    workbook: str | None = None
    version: str | None = None  # as the queue lists it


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


@dataclass(frozen=True, kw_only=True)
class OnRows(OnTable):
    start: SmallCount = 0
    count: SmallCount = _MOST_RECORDS
    all_rows: bool = False


@dataclass(frozen=True, kw_only=True)
class OnCell(OnTable):
    row: SmallCount
    col: SmallCount


@dataclass(frozen=True, kw_only=True)
class Edits(OnSheet):
    markup: Markup
    base: Markup  # what was saved when they began


@dataclass(frozen=True, kw_only=True)
class Save(OnSheet):
    markup: Markup | None = None  # None only approves
    base: Markup | None = None
    scope: Literal["sheet", "family"] = "sheet"
    approve: bool = False


@dataclass(frozen=True)
class Approvals:
    sheets: tuple[OnSheet, ...]


@dataclass(frozen=True, kw_only=True)
class Removal(OnSheet):
    scope: Scope
    base: Markup | None = None


class SheetCalls:
    def __init__(self, workplace: Workplace) -> None:
        self._workplace, self._sheets = workplace, workplace.sheets

    def open(self, asked: Place) -> Json:
        """Enough to draw the sheet, before any stage has run."""
        sheet_id = self._sheet_id(asked)
        opened, around = self._sheets.prepared(sheet_id, asked.version) or self._sheets.current(sheet_id)
        origin = opened.origin
        names = {"id": origin.sheet_id, "version": origin.version, "path": origin.path, "name": opened.sheet.name}
        return names | {"workbook": origin.workbook_id} | around | sheet_view.outline(opened.sheet)

    def surroundings(self, asked: Place) -> Json:
        opened, around = self._sheets.current(self._sheet_id(asked))
        return {"version": opened.origin.version, "around": around}

    def prepare(self, asked: Place) -> Json:
        """Read and analyse the sheet that comes next, so that it opens at once, even while the warehouse is busy."""
        with suppress(XlindyError):
            opened, _ = self._sheets.current(self._sheet_id(asked))
            if len(opened.sheet) <= _LARGEST_PREPARED:
                opened.desk.preview(_saved(opened))
        return {}

    def cells(self, asked: OnRange) -> Json:
        if asked.range.area > _LARGEST_TILE:
            raise UsageError(f"At most {_LARGEST_TILE:,} cells are sent at a time.")
        return {"cells": sheet_view.tile(self._open(asked).sheet, asked.range)}

    def standing(self, asked: OnSheet) -> Json:
        """What the saved corrections make of the sheet."""
        opened = self._open(asked)
        standing = opened.desk.matcher().standing()
        return {
            "applied": standing.applied,
            "problems": [problem.message for problem in standing.problems],
            "run": _result(opened, _tidy(opened, standing.markup)),
        }

    def preview(self, asked: OnRun) -> Json:
        opened = self._open(asked)
        if asked.method is None:
            return _result(opened, _tidy(opened, asked.markup))
        analysis = opened.run(asked.method)
        labels = differences(opened.sheet, analysis.predicted.labels, opened.predicted.labels)
        adopted = Markup(labels=labels, tables=table_marks(analysis))
        return result_view.result(analysis, Markup()) | {"markup": to_plain(adopted)}

    def rebase(self, asked: Edits) -> Json:
        """The sheet under what is saved now, and these edits on top of that."""
        opened = self._open(asked)
        markup = opened.desk.rebased(_tidy(opened, asked.markup), _tidy(opened, asked.base))
        return _result(opened, _tidy(opened, markup))

    def records(self, asked: OnRows) -> Json:
        count = min(asked.count, _MOST_RECORDS)
        return {"records": relation_view.records(self._table(asked), asked.start, count, asked.all_rows)}

    def total(self, asked: OnCell) -> Json:
        return {"total": totals_view.explained(self._table(asked), asked.row, asked.col)}

    def csv(self, asked: OnTable) -> Response:
        table_id = ids.table_id(asked.sheet, asked.table + 1)
        return Response(relation_view.as_csv(self._table(asked), table_id), media_type="text/csv")

    def methods(self, asked: OnSheet) -> Json:
        settings = self._open(asked).settings
        used = {"classifier": settings.classifier, "revisers": settings.revisers, "detector": settings.detector}
        return {"used": used, **catalogue(settings)}

    def save(self, asked: Save) -> Json:
        opened = self._sheets.for_writing(asked.sheet, asked.version)
        with self._workplace.saving:
            _refuse_conflict(opened, asked.base)
            if asked.markup is not None:
                markup = _tidy(opened, asked.markup)
                for finding in check(opened.desk.preview(markup), markup):
                    if finding.is_error:
                        raise UsageError(finding.message)
                opened.desk.save(markup, asked.scope)
            if asked.approve:
                opened.desk.approve()
            self._workplace.decided({asked.sheet: _settles(opened)})
        return {}

    def approve_all(self, asked: Approvals) -> Json:
        """Sheets as they are saved. One that has changed since the page listed it stops the rest."""
        settled: dict[str, Settles] = {}
        try:
            for one in asked.sheets:
                opened = self._sheets.for_writing(one.sheet, one.version)
                with self._workplace.saving:
                    opened.desk.approve()
                settled[one.sheet] = lambda doubt: doubt.ends_with_approval
        finally:
            self._workplace.decided(settled)
        return {}

    def remove(self, asked: Removal) -> Json:
        opened = self._sheets.for_writing(asked.sheet, asked.version)
        with self._workplace.saving:
            _refuse_conflict(opened, asked.base)
            opened.desk.remove(asked.scope)
            self._workplace.decided({asked.sheet: lambda doubt: False})
        return {}

    def _sheet_id(self, asked: Place) -> str:
        read = partial(first_sheet, workbook_id=asked.workbook or "")
        return asked.sheet or self._workplace.warehouse.latest(("workbook", asked.workbook), read)[0]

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


def _saved(opened: OpenSheet) -> Markup:
    return _tidy(opened, opened.desk.matcher().standing().markup)


def _refuse_conflict(opened: OpenSheet, base: Markup | None) -> None:
    if base is not None and _tidy(opened, base) != _saved(opened):
        raise ConflictError("This sheet has been corrected elsewhere since you opened it, so nothing was saved.")


def _result(opened: OpenSheet, markup: Markup) -> Json:
    losses: list[Finding] = []
    if any(column.type for table in markup.tables or () for column in table.columns):
        tables = tuple(replace(table, columns=()) for table in markup.tables or ())
        untyped = opened.desk.preview(replace(markup, tables=tables)).extraction.tables
        for table, free in zip(opened.desk.preview(markup).extraction.tables, untyped, strict=True):
            losses += relation_view.type_losses(table, free)
    return result_view.result(opened.desk.preview(markup), markup, losses)


def _settles(opened: OpenSheet) -> Settles:
    """Which of the sheet's doubts its saved corrections do away with. Its family and feeds speak later."""
    standing = opened.desk.matcher().standing()
    extraction = opened.desk.preview(standing.markup).extraction
    problems = [*standing.problems, *extraction.problems, *(p for table in extraction.tables for p in table.problems)]
    left = {(p.code, address(p.row_no, p.col_no) if p.row_no and p.col_no else None) for p in problems}
    left |= {(DOUBTFUL_BOX, table.box.a1) for table in extraction.tables if table.confidence < DOUBTFUL_BELOW}

    def settles(doubt: Doubt) -> bool:
        is_gone = doubt.stage in ("tuples", "corrections") and not {(doubt.code, doubt.cell), (doubt.code, None)} & left
        return is_gone or ("approval" in standing.applied and doubt.ends_with_approval)

    return settles
