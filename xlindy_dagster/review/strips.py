"""A family or a feed as a strip of periods: what came for each, and what a column adds up to."""

import math
from collections import defaultdict
from dataclasses import dataclass
from statistics import median_high, median_low

from xlindy_dagster.review.open_sheets import NotFoundError
from xlindy_dagster.review.sheet_view import Json
from xlindy_dagster.review.warehouse_reads import as_dicts
from xlindy_dagster.text.periods import Period
from xlindy_dagster.text.words import IDENTIFIER
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.feeds.reports import feed_states
from xlindy_dagster.warehouse.sql_text import identifier

_NUMBERS = ("tinyint", "smallint", "integer", "bigint", "hugeint", "decimal", "float", "double")
_STATES = {"counted": "accepted", "held": "held back", "ignored": "left out"}
_TELLING = ("accepted", "rejected", "held back", "missing")  # a period has the first of these that one of its files has
_MOST_PERIODS = 400
_ODD_RATIO = 1.6
_NEIGHBOURS = 3  # on either side, so that steady growth is not odd


@dataclass(frozen=True)
class Choice:
    feed: str | None = None
    family: str | None = None
    relation: str | None = None  # of the family
    sheet: str | None = None  # if no relation is named, the one that this sheet is in
    column: str | None = None


def strip(con: Connection, choice: Choice) -> Json:
    found = _of_feed(con, choice) if choice.feed else _of_family(con, choice)
    slots = _slots(found.pop("files"))
    return found | {"periods": slots[-_MOST_PERIODS:], "periodCount": len(slots)}


def _of_feed(con: Connection, choice: Choice) -> Json:
    state = feed_states(con).get(choice.feed or "")
    if state is None or state.relation is None:
        raise NotFoundError((state and state.error) or f"The warehouse has no feed {choice.feed}.")
    columns, column, total = _summed(con, state.relation, choice.column)
    files = as_dicts(
        con,
        f"""WITH sums AS (SELECT _path, _period, min(_sheet) AS _sheet, count(*) AS rows, {total} AS sum
            FROM {state.relation} GROUP BY _path, _period)
        SELECT period, branch AS series, d.status AS state, reason, path, d.workbook_id AS workbook, rows, sum,
            coalesce(d.rejection ->> 'sheet_id', s.sheet_id) AS sheet
        FROM _feed_deliveries d JOIN _workbooks w USING (workbook_id)
        LEFT JOIN sums ON d.status = 'accepted' AND _path = path AND _period IS NOT DISTINCT FROM period
        LEFT JOIN sheets s ON s.workbook_id = d.workbook_id AND s.name = _sheet
        WHERE feed = ? ORDER BY branch, run_no, d.mtime_ns, path""",
        state.name,
    )
    seen = set()
    for file in files:  # files of one path and period in two sources share their rows' marks, and so their sum
        if file["state"] == "accepted" and (file["path"], file["period"]) in seen:
            file["rows"] = file["sum"] = None
        if file["state"] == "accepted":
            seen.add((file["path"], file["period"]))
    files += [{"period": gap.period, "series": gap.branch, "state": "missing"} for gap in state.gaps]
    about = {"kind": "feed", "name": state.name, "relation": state.relation, "relations": [], "notes": state.late}
    return about | {"columns": columns, "column": column, "files": files}


def _of_family(con: Connection, choice: Choice) -> Json:
    query = """SELECT relation FROM _family_files WHERE family = ? GROUP BY relation
        ORDER BY bool_or(relation = ?) DESC, bool_or(sheet_id = ?) DESC, count(*) DESC, relation"""
    relations = [row["relation"] for row in as_dicts(con, query, choice.family, choice.relation, choice.sheet)]
    if not relations:
        raise NotFoundError(f"The warehouse has no family {choice.family} with a relation.")
    relation = identifier(relations[0])
    columns, column, total = _summed(con, relation, choice.column)
    files = as_dicts(
        con,
        f"""WITH sums AS (SELECT _table_id AS table_id, count(*) AS rows, {total} AS sum FROM {relation} GROUP BY 1)
        SELECT period, series, state, reason, path, sheet AS name, workbook_id AS workbook, sheet_id AS sheet, rows, sum
        FROM _family_files LEFT JOIN sums USING (table_id) WHERE relation = ? ORDER BY series, path, name""",
        relations[0],
    )
    for file in files:
        file["state"] = _STATES.get(file["state"], file["state"])
    about = {"kind": "family", "name": choice.family, "relation": relations[0], "relations": sorted(relations)}
    return about | {"notes": [], "columns": columns, "column": column, "files": files}


def _summed(con: Connection, relation: str, wanted: str | None) -> tuple[list[str], str | None, str]:
    """The columns of numbers, the chosen one, and SQL for its sum. With none, or with "", rows are counted."""
    rows = con.sql(f"FROM {relation}")
    kinds = {name: kind.id for name, kind in zip(rows.columns, rows.types, strict=True)}
    columns = [name for name, kind in kinds.items() if kind in _NUMBERS and not name.startswith("_")]
    if wanted not in ("", *columns):  # money rather than a count, and either rather than a code
        ranks = {name: (bool(IDENTIFIER.search(name.replace("_", " "))), kinds[name] != "decimal") for name in columns}
        wanted = min(columns, key=lambda name: ranks[name], default="")
    return columns, wanted, f"sum({identifier(wanted)})::DOUBLE" if wanted else "count(*)"


def _slots(files: list[Json]) -> list[Json]:
    """One for each period in order of time, then one for each file that has none."""
    by_slot = defaultdict(list)
    for file in files:
        if file.get("sum") is not None and not math.isfinite(file["sum"]):
            file["sum"] = None
        period = Period.parse((file["period"] or "").partition(" to ")[0])
        by_slot[not file["period"], period.start if period else 0, file["period"] or file["path"]].append(file)
    slots = []
    for (_, _, label), own in sorted(by_slot.items()):
        states = [file["state"] for file in own]
        state = next((state for state in _TELLING if state in states), states[0])
        total = sum(file.get("sum") or 0 for file in own) if state == "accepted" else None
        slots.append({"label": label, "state": state, "sum": total, "files": own})
    _mark_odd([slot for slot in slots if slot["sum"] is not None])
    return slots


def _mark_odd(slots: list[Json]) -> None:
    for at, slot in enumerate(slots if len(slots) > 2 else ()):
        around = [other["sum"] for other in slots[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS + 1]]
        usual = min(median_low(around), median_high(around), key=lambda middle: abs(middle - slot["sum"]))
        if usual and not 1 / _ODD_RATIO < slot["sum"] / usual < _ODD_RATIO:
            slot["ratio"] = slot["sum"] / usual
