"""Feeds as `xlindy feeds` shows them."""

from collections.abc import Collection

import pyarrow as pa

from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.feeds.reports import FeedState

_TEXTS = "feed", "relation", "first_period", "last_period", "gaps", "last_rejected", "reason"
_COLUMNS = "feed", "relation", "rows", "periods", "first_period", "last_period", "gaps", "last_rejected", "reason"


def list_feeds(states: Collection[FeedState]) -> pa.Table:
    rows = [
        {
            "feed": state.name,
            "relation": state.relation,
            "rows": state.row_count,
            "periods": len(state.periods),
            "first_period": min(state.periods, default=None),
            "last_period": max(state.periods, default=None),
            "gaps": ", ".join(" ".join(filter(None, [gap.branch, gap.period])) for gap in state.gaps) or None,
            "last_rejected": state.rejections[0].path if state.rejections else None,
            "reason": state.rejections[0].reason if state.rejections else None,
        }
        for state in states
    ]
    return pa.Table.from_pylist(
        rows, pa.schema({name: pa.string() if name in _TEXTS else pa.int64() for name in _COLUMNS})
    )


def list_deliveries(con: Connection, name: str) -> pa.Table:
    query = """
        SELECT path, period, branch, d.status, CASE WHEN d.status <> 'rejected' THEN row_count END AS row_count, reason
        FROM _feed_deliveries d JOIN _workbooks USING (workbook_id) WHERE feed = ? AND is_latest
        ORDER BY period, branch, run_no, d.mtime_ns, path"""
    listing = con.sql(query, params=[name]).to_arrow_table()
    return listing.drop_columns("branch") if listing["branch"].null_count == len(listing) else listing
