"""Taking deliveries, within the transaction that lands their files."""

from collections.abc import Sequence
from functools import lru_cache, partial

import pyarrow as pa

from xlindy_dagster.feeds.delivery import Delivery
from xlindy_dagster.feeds.folder import load_feeds
from xlindy_dagster.feeds.model import Feed
from xlindy_dagster.feeds.reading import read_delivery, unread_delivery
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.feeds.definitions import changed_files, record_files, recorded_feeds
from xlindy_dagster.warehouse.feeds.deliveries import Ledger
from xlindy_dagster.warehouse.feeds.versions import (
    Arrival,
    arrivals,
    drop_spent_versions,
    forget_versions,
    load_version,
    record_arrivals,
)
from xlindy_dagster.warehouse.landing import FEED_ROWS, Landing
from xlindy_dagster.warehouse.problem_rows import refresh_needs_review
from xlindy_dagster.warehouse.sql_text import OF_WORKBOOKS


def update_feeds(con: Connection, landings: Sequence[Landing], settings: Settings) -> list[str]:
    """`landings` are those that were stored and those that failed. Returns the feeds whose files had changed."""
    record_arrivals(con, landings)
    recorded, in_folder = recorded_feeds(con), load_feeds(settings.feeds_folder)
    changed = changed_files(recorded, in_folder)
    emptied = record_files(con, recorded, in_folder)
    by_id = {landing.workbook_id: landing for landing in landings}
    feeds = [feed for one in recorded.values() if (feed := one.feed)]
    due = [feed for feed in feeds if feed.name in emptied or any(feed.takes(x.path) for x in landings)]
    if not due and not changed:
        return []
    ledgers = {feed.name: Ledger(con, feed) for feed in due}
    load = lru_cache(maxsize=1)(partial(load_version, con))
    for arrival in arrivals(con, None if emptied else list(by_id)):
        landing = by_id.get(arrival.workbook_id)
        is_new = landing is not None and arrival.state in ("failed", "failed" if landing.error else "stored")
        for feed in due:
            if not feed.takes(arrival.path) or not (is_new or feed.name in emptied):
                continue
            if arrival.state == "failed":
                ledgers[feed.name].add(
                    arrival, unread_delivery(feed, arrival.path, arrival.error or "", settings), None
                )
            else:
                read = _as_landed(feed, arrival, landing)
                read = read or read_delivery(feed, arrival.path, arrival.sha256, load(arrival), settings)
                ledgers[feed.name].add(arrival, *read)
    for ledger in ledgers.values():
        ledger.close()
    drop_spent_versions(con, [landing.workbook_id for landing in landings if landing.file and not landing.error])
    _publish_problems(con)
    return changed


def _as_landed(feed: Feed, arrival: Arrival, landing: Landing | None) -> tuple[Delivery, pa.Table | None] | None:
    """What the worker made of it, unless the feed has been edited since."""
    for plain in landing.deliveries if landing and not landing.error and arrival.state == "stored" else ():
        if landing and (plain["feed"], plain["feed_digest"]) == (feed.name, feed.digest):
            return Delivery.from_plain(plain), landing.tables.get(f"{FEED_ROWS}{landing.deliveries.index(plain)}")
    return None


def forget_deliveries(con: Connection, workbook_ids: Sequence[str]) -> None:
    """Call while `_workbooks` still has them. An earlier delivery of the same period counts again."""
    having = con.execute(f"SELECT DISTINCT feed FROM _feed_deliveries WHERE {OF_WORKBOOKS}", [list(workbook_ids)])
    names = [name for (name,) in having.fetchall()]
    recorded = recorded_feeds(con)
    for feed in filter(None, (recorded[name].feed for name in names)):
        Ledger(con, feed).close(set(workbook_ids))
    forget_versions(con, workbook_ids)
    _publish_problems(con)


def _publish_problems(con: Connection) -> None:
    con.execute(
        """DELETE FROM _problems WHERE stage = 'feeds';
        INSERT INTO _problems BY NAME SELECT * EXCLUDE (feed), 'feeds' AS stage FROM _feed_problems;
        INSERT INTO _problems BY NAME SELECT 'unreadable_feed' AS code, 'error' AS severity, 'feeds' AS stage,
            error || CASE WHEN text IS NULL THEN '' ELSE ' Its last good version stays in force.' END AS message
        FROM _feeds WHERE error IS NOT NULL"""
    )
    refresh_needs_review(con)
