"""How each feed stands, for the commands, Dagster and the review page."""

import json
import re
from dataclasses import dataclass, field, replace
from datetime import date

from xlindy_dagster.feeds.delivery import Finding
from xlindy_dagster.feeds.model import Feed
from xlindy_dagster.feeds.standing import Gap, find_gaps, find_late
from xlindy_dagster.geometry import address
from xlindy_dagster.util import ids
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.feeds.definitions import Recorded, recorded_feeds
from xlindy_dagster.warehouse.sql_text import identifier


@dataclass(frozen=True)
class Rejected:
    workbook_id: str
    path: str
    period: str | None
    code: str
    sheet_id: str | None
    sheet: str | None
    cell: str | None
    reason: str  # may quote cells
    missing_column: str | None
    closest_header: str | None  # a pattern that would take the missing column
    is_acknowledged: bool
    is_resolved: bool  # a later file has delivered its period


@dataclass(frozen=True)
class FeedState:
    name: str
    relation: str | None  # as SQL; None if its file has never been valid
    feed: Feed | None
    error: str | None  # the mistake in its file
    stamp: str = ""  # changes only with its rows or columns
    row_count: int = 0
    periods: list[str] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    late: list[str] = field(default_factory=list)
    rejections: list[Rejected] = field(default_factory=list)  # the latest first


def feed_states(con: Connection, today: date | None = None) -> dict[str, FeedState]:
    recorded = recorded_feeds(con)
    query = "SELECT message FROM problems WHERE stage = 'feeds' AND is_acknowledged"
    seen = {message for (message,) in con.execute(query).fetchall()} if recorded else set()
    return {name: _state(con, one, seen, today or date.today()) for name, one in recorded.items()}


def _state(con: Connection, recorded: Recorded, seen: set[str], today: date) -> FeedState:
    feed, view = recorded.feed, recorded.view_name
    if feed is None or view is None:
        return FeedState(recorded.name, None, None, recorded.error)
    counted = con.execute(
        "SELECT branch, period, row_count, rows_hash FROM _feed_deliveries WHERE feed = ? AND status = 'accepted'",
        [feed.name],
    ).fetchall()
    places = [row[:2] for row in counted]
    return FeedState(
        name=feed.name,
        relation=f"feeds.{view if re.fullmatch(r'[a-z_][a-z0-9_]*', view) else identifier(view)}",
        feed=feed,
        error=recorded.error,
        stamp=ids.digest([column[:2] for column in feed.schema], sum(row[3] for row in counted)),
        row_count=sum(row[2] for row in counted),
        periods=sorted({period for _, period in places if period}),
        gaps=[replace(gap, is_acknowledged=gap.message in seen) for gap in find_gaps(feed, places)],
        late=find_late(feed, places, today),
        rejections=_rejections(con, feed.name, seen),
    )


def _rejections(con: Connection, name: str, seen: set[str]) -> list[Rejected]:
    rows = con.execute(
        """SELECT d.workbook_id, path, period, rejection, s.name, message, severity
        FROM _feed_deliveries d JOIN _workbooks w ON w.workbook_id = d.workbook_id
        JOIN _feed_problems p ON p.feed = d.feed AND p.workbook_id = d.workbook_id AND code = 'delivery_rejected'
        LEFT JOIN sheets s ON s.sheet_id = p.sheet_id
        WHERE d.feed = ? AND d.status = 'rejected' ORDER BY run_no DESC, d.mtime_ns DESC, path""",
        [name],
    ).fetchall()
    rejections = []
    for workbook_id, path, period, plain, sheet, message, severity in rows:
        why = Finding(**json.loads(plain))
        cell = address(why.row_no, why.col_no or 1) if why.row_no else None
        missing = why.column if why.code == "missing_column" else None
        about = why.code, why.sheet_id, sheet, cell, why.message, missing, why.closest_header
        rejections.append(Rejected(workbook_id, path, period, *about, message in seen, severity == "info"))
    return rejections
