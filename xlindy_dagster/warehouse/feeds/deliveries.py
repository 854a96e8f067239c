"""One feed's deliveries: adding some, and recording which count."""

import json
from collections.abc import Collection
from dataclasses import asdict

import pyarrow as pa

from xlindy_dagster.feeds.delivery import Delivery
from xlindy_dagster.feeds.model import Feed
from xlindy_dagster.feeds.standing import Standing, Version, settle
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.feeds.relations import RowStore, numbered
from xlindy_dagster.warehouse.feeds.versions import Arrival
from xlindy_dagster.warehouse.inserts import insert_rows
from xlindy_dagster.warehouse.landing import Row

_State = tuple[bool, str | None, str, str | None, bool]


def _state(version: Version) -> _State:
    return version.has_passed, version.former_period, version.status, version.reason, version.is_latest


def recorded_versions(con: Connection, name: str) -> dict[Version, tuple[int | None, _State]]:
    """Each with the hash of its rows, and how it stood."""
    rows = con.execute(
        """SELECT delivery_no, workbook_id, path, d.sha256, run_no, d.mtime_ns, delivery, rows_hash,
            has_passed, former_period, d.status, reason, is_latest
        FROM _feed_deliveries d JOIN _workbooks USING (workbook_id) WHERE feed = ? ORDER BY delivery_no""",
        [name],
    ).fetchall()
    versions = {}
    for number, workbook_id, path, sha256, run_no, mtime_ns, plain, rows_hash, *state in rows:
        delivery = Delivery.from_plain(json.loads(plain))
        version = Version(number, workbook_id, path, sha256, (run_no, mtime_ns), delivery, state[0], state[1])
        versions[version] = rows_hash, tuple(state)
    return versions


class Ledger:
    def __init__(self, con: Connection, feed: Feed) -> None:
        self._con, self._feed, self._rows = con, feed, RowStore(con, feed)
        self._recorded = recorded_versions(con, feed.name)
        self._versions = list(self._recorded)

    def add(self, arrival: Arrival, delivery: Delivery, rows: pa.Table | None) -> None:
        number = self._versions[-1].delivery_no + 1 if self._versions else 1
        order = arrival.run_no, arrival.mtime_ns
        self._versions.append(Version(number, arrival.workbook_id, arrival.path, arrival.sha256, order, delivery))
        if rows is not None:
            self._rows.add(number, rows)

    def close(self, forgotten: Collection[str] = ()) -> None:
        hashes = self._rows.finish()
        standing = settle(self._feed, [version for version in self._versions if version.workbook_id not in forgotten])
        kept, recorded = set(standing.kept), self._recorded
        self._rows.delete([version.delivery_no for version in self._versions if version not in kept])
        changed = [version for version in kept if version not in recorded or recorded[version][1] != _state(version)]
        counted = {version: version not in recorded or recorded[version][1][2] == "accepted" for version in changed}
        for counts in True, False:
            flipped = [v.delivery_no for v in changed if (v.status == "accepted") == counts != counted[v]]
            self._rows.count(flipped, counts)
        if stale := {version.delivery_no for version in recorded if version not in kept or version in counted}:
            where = numbered("delivery_no", stale)
            self._con.execute(f"DELETE FROM _feed_deliveries WHERE feed = ? AND {where}", [self._feed.name])
        hashes |= {version.delivery_no: rows_hash or 0 for version, (rows_hash, _) in recorded.items()}
        changed.sort(key=lambda version: version.delivery_no)
        insert_rows(self._con, "_feed_deliveries", [_row(v, hashes.get(v.delivery_no, 0)) for v in changed])
        self._record_problems(standing)

    def _record_problems(self, standing: Standing) -> None:
        self._con.execute("DELETE FROM _feed_problems WHERE feed = ?", [self._feed.name])
        names = "sheet_id", "code", "message", "row_no", "col_no", "severity"
        rows = [
            {"feed": self._feed.name, "workbook_id": version and version.workbook_id}
            | {name: getattr(finding, name) for name in names}
            for version, finding in standing.problems
        ]
        insert_rows(self._con, "_feed_problems", rows)


def _row(version: Version, rows_hash: int) -> Row:
    delivery = version.delivery
    return {
        "delivery_no": version.delivery_no,
        "feed": delivery.feed,
        "workbook_id": version.workbook_id,
        "sha256": version.sha256,
        "run_no": version.arrival[0],
        "mtime_ns": version.arrival[1],
        "delivery": json.dumps(asdict(delivery)),
        "period": delivery.period,
        "branch": delivery.branch,
        "row_count": delivery.row_count,
        "rows_hash": rows_hash,
        "has_passed": version.has_passed,
        "former_period": version.former_period,
        "status": version.status,
        "reason": version.reason,
        "rejection": json.dumps(asdict(version.rejection)) if version.rejection else None,
        "is_latest": version.is_latest,
    }
