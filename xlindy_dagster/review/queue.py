"""What needs a person: rejected deliveries, then errors, then doubts. Like causes in one family are one entry."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from xlindy_dagster.geometry import Box, address
from xlindy_dagster.review.open_sheets import VERSION
from xlindy_dagster.review.sheet_view import Json
from xlindy_dagster.stage_results import DOUBTFUL_BELOW
from xlindy_dagster.util import ids
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.feeds.reports import feed_states

DOUBTFUL_BOX = "doubtful_box"
_KINDS = ("rejected", "error", "warning")
_SENTENCE_END = re.compile(r"(?<=[.?])\s+(?=[A-Z`])")
# What a person can say of a file of a family, by the code of its problem.
_QUESTIONS = {"period_repeated": "counts", "rows_repeated": "counts", "period_unknown": "period"}
_MOST_PLACES = 100  # of one entry at a time

_PLACE = f"s.sheet_id, w.workbook_id, w.path, s.name, s.family, {VERSION}"
_PROBLEMS = f"""
WITH approved AS (
    SELECT sheet_id FROM _applied_corrections JOIN _corrections USING (correction_id) WHERE scope = 'approval'
    EXCEPT SELECT sheet_id FROM extracted_tables WHERE NOT is_approved
), of_feeds AS (SELECT message, min(feed) AS feed FROM _feed_problems GROUP BY message)
SELECT p.severity, p.code, p.message, {_PLACE}, p.problem_id, p.stage, f.feed, p.row_no, p.col_no,
    t.first_row, t.first_col
FROM problems p LEFT JOIN _workbooks w ON w.workbook_id = p.workbook_id LEFT JOIN sheets s ON s.sheet_id = p.sheet_id
LEFT JOIN extracted_tables t ON t.table_id = p.table_id LEFT JOIN of_feeds f ON f.message = p.message
WHERE NOT p.is_acknowledged AND (p.severity = 'error' OR p.severity = 'warning' AND NOT coalesce(t.is_approved, false)
    AND NOT coalesce(p.sheet_id IN (FROM approved), false))
ORDER BY w.path, w.source, s.sheet_no, p.row_no, p.col_no, p.code, p.message"""
_BOXES = f"""
SELECT {_PLACE}, confidence, first_row, first_col, last_row, last_col
FROM extracted_tables JOIN sheets s USING (sheet_id) JOIN _workbooks w USING (workbook_id)
WHERE needs_review AND confidence < {DOUBTFUL_BELOW} ORDER BY w.path, w.source, s.sheet_no, table_no"""


@dataclass(slots=True)
class Doubt:
    """A problem, or a box that the detector is unsure of."""

    kind: str
    code: str
    message: str
    sheet_id: str | None
    workbook_id: str | None
    path: str | None
    sheet: str | None
    family: str | None
    version: str
    problem_id: str | None = None
    stage: str = "tuples"
    feed: str | None = None
    cell: str | None = None
    cause: tuple[str | None, ...] = ()  # beyond its code
    missing_column: str | None = None
    closest_header: str | None = None
    period: str | None = None
    reason: str | None = None  # the message, without what its place says already
    entry_id: str = ""

    @property
    def ends_with_approval(self) -> bool:
        return self.sheet_id is not None and (self.kind == "warning" or self.code == "table_held_back")

    @property
    def question(self) -> str | None:
        return "header" if self.missing_column else _QUESTIONS.get(self.code) if self.stage == "families" else None

    def matches(self, search: str) -> bool:
        texts = self.path, self.sheet, self.family, self.feed, self.code, self.message
        return search.lower() in " ".join(filter(None, texts)).lower()


def read_doubts(con: Connection) -> list[Doubt]:
    """The gravest first, and doubtful boxes last."""
    rejections = {
        (state.name, rejected.workbook_id): rejected
        for state in feed_states(con).values()
        for rejected in state.rejections
    }
    doubts = []
    for *fields, row_no, col_no, first_row, first_col in con.execute(_PROBLEMS).fetchall():
        row_no, col_no = row_no or first_row, col_no or first_col
        doubt = Doubt(*fields)
        doubt.cell = address(row_no, col_no or 1) if row_no else None
        if doubt.code == "delivery_rejected" and (why := rejections.get((doubt.feed or "", doubt.workbook_id or ""))):
            doubt.kind, doubt.reason, doubt.period = "rejected", why.reason, why.period
            doubt.missing_column, doubt.closest_header = why.missing_column, why.closest_header
            doubt.cause = why.code, why.missing_column, why.closest_header
        doubts.append(doubt)
    for *place, confidence, first_row, first_col, last_row, last_col in con.execute(_BOXES).fetchall():
        box = Box(first_row, first_col, last_row, last_col).a1
        message = f"It is only {int(confidence * 100)}% sure that the table is {box}. Mend its box, or approve it."
        doubts.append(doubt := Doubt("warning", DOUBTFUL_BOX, message, *place))
        doubt.cell = box
    doubts.sort(key=lambda doubt: _KINDS.index(doubt.kind))
    digest = cache(ids.digest)
    for doubt in doubts:
        circle = ("feed", doubt.feed) if doubt.feed else doubt.family or doubt.sheet_id or doubt.workbook_id
        doubt.entry_id = digest(doubt.kind, doubt.code, doubt.cause, circle or doubt.message)
    return doubts


def grouped(doubts: Iterable[Doubt]) -> list[list[Doubt]]:
    entries: dict[str, list[Doubt]] = {}
    for doubt in doubts:
        entries.setdefault(doubt.entry_id, []).append(doubt)
    return list(entries.values())


def entry(doubts: list[Doubt]) -> Json:
    first = doubts[0]
    return {
        "id": first.entry_id,
        "kind": first.kind,
        "code": first.code,
        "reason": _SENTENCE_END.split(first.reason or first.message, maxsplit=1)[0],
        "family": first.family,
        "feed": first.feed,
        "question": first.question,
        "missingColumn": first.missing_column,
        "endsWithApproval": first.ends_with_approval,
        "placeCount": len(doubts),
        "places": [_place(doubt) for doubt in doubts[:_MOST_PLACES]],
    }


def _place(doubt: Doubt) -> Json:
    return {
        "id": doubt.problem_id or ids.digest(doubt.sheet_id, doubt.cell),
        "problem": doubt.problem_id,
        "message": doubt.message,
        "sheet": doubt.sheet_id,
        "version": doubt.version,
        "workbook": doubt.workbook_id,
        "path": doubt.path,
        "name": doubt.sheet,
        "cell": doubt.cell,
    }
