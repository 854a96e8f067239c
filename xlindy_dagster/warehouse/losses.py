"""What a new version of a file has lost: all its data, which is refused, or much of it, which is a warning."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import pyarrow.compute as pc

from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.inserts import insert_rows
from xlindy_dagster.warehouse.landing import Landing, Row
from xlindy_dagster.warehouse.sql_text import OF_WORKBOOKS

_LONGEST_NOTICE = 3  # lines, such as "No data" and when that was found
_OF_TABLES = f"FROM extracted_tables JOIN sheets s USING (sheet_id) WHERE {OF_WORKBOOKS}"
_ROWS_BY_SHEET = f"SELECT workbook_id, s.name, sum(row_count) {_OF_TABLES} GROUP BY ALL"


def refusals(con: Connection, new_versions: Sequence[Landing]) -> dict[str, Landing]:
    """By id, the failure that stands for each version that would put nothing in the place of data."""
    refused = {}
    earlier = _rows_by_sheet(con, _ROWS_BY_SHEET, [x.workbook_id for x in new_versions]) if new_versions else {}
    for landing in new_versions:
        had, has = _still_wanted(landing, earlier[landing.workbook_id]).total(), _rows_now(landing).total()
        if had > has and (not has or _is_notice(con, landing, _has_fallen(had, has))):
            refused[landing.workbook_id] = landing.failed(
                f"has no rows of data, where the version before had {had:,}. "
                "Send it again with its data, or take it as it is with `xlindy ingest --force`."
            )
    return refused


def remember_rows(con: Connection, landings: Sequence[Landing], new_versions: Collection[str]) -> None:
    """Call before they replace their workbooks. The same bytes count too if another model finds nothing in them."""
    emptied = [x.workbook_id for x in landings if x.stage != "corrections" and not _rows_now(x).total()]
    had_rows = _rows_by_sheet(con, _ROWS_BY_SHEET, emptied) if emptied else {}
    changed = {*new_versions, *(workbook_id for workbook_id, rows in had_rows.items() if rows.total())}
    if workbook_ids := [landing.workbook_id for landing in landings if landing.workbook_id in changed]:
        con.execute(f"DELETE FROM _earlier_rows WHERE {OF_WORKBOOKS}", [workbook_ids])
        con.execute(f"INSERT INTO _earlier_rows {_ROWS_BY_SHEET}", [workbook_ids])


def report_falls(con: Connection, landings: Sequence[Landing]) -> None:
    """Against the version before, so that a re-run keeps the warning and a correction that finds the rows ends it."""
    if not landings:
        return
    earlier = _rows_by_sheet(con, f"FROM _earlier_rows WHERE {OF_WORKBOOKS}", [x.workbook_id for x in landings])
    insert_rows(con, "_problems", [row for x in landings for row in _falls(x, earlier[x.workbook_id])])


def _falls(landing: Landing, earlier: Counter[str]) -> list[Row]:
    had, has = _still_wanted(landing, earlier), _rows_now(landing)
    sheet_ids = {sheet["name"]: sheet["sheet_id"] for sheet in landing.rows.get("sheets", ())}
    # Sheets that went are taken for those that came, since many are named after their period.
    gone, come = sorted(had.keys() - sheet_ids.keys()), has.keys() - earlier.keys()
    falls = [(sheet_ids[name], f"Sheet {name!r}", had[name], has[name]) for name in had if name in sheet_ids]
    if gone:
        place = f"What took the place of {', '.join(map(repr, gone))}"
        falls.append((None, place, sum(had[name] for name in gone), sum(has[name] for name in come)))
    return [
        {
            "workbook_id": landing.workbook_id,
            "sheet_id": sheet_id,
            "code": "rows_fell",
            "message": f"{place} in {landing.path} has {now:,} of the {before:,} rows that it had before. "
            "Check that the file is complete, and that its tables were found.",
            "stage": "workbooks",
            "severity": "warning",
        }
        for sheet_id, place, before, now in falls
        if _has_fallen(before, now)
    ]


def _is_notice(con: Connection, landing: Landing, has_fallen: bool) -> bool:
    """Whether its few rows are words and zeros where there were figures, or lone texts where there were columns."""
    if any(table["row_count"] > _LONGEST_NOTICE for table in landing.rows["extracted_tables"]):
        return False
    is_data, ids = ~pc.field("is_derived"), [landing.workbook_id]
    values, records = landing.table("_value_cells"), landing.table("_records")
    if values is not None and len(values.filter(is_data & ((pc.field("number") != 0) | pc.field("has_cell_number")))):
        return False
    of_stored = f"table_id IN (SELECT table_id {_OF_TABLES}) LIMIT 1"
    # A merged notice fills several fields.
    rows = [] if records is None else records.filter(is_data)["fields"].to_pylist()
    if all(len(set(fields) - {None}) <= 1 for fields in rows):
        return bool(con.execute(f"FROM table_columns WHERE position > 1 AND {of_stored}", [ids]).fetchall())
    figures = f"FROM _value_cells WHERE (has_cell_number OR number <> 0) AND {of_stored}"
    return has_fallen and bool(con.execute(figures, [ids]).fetchall())


def _has_fallen(before: int, now: int) -> bool:
    return now == 0 or (2 * now <= before and before - now > 1)


def _rows_now(landing: Landing) -> Counter[str]:
    names = {sheet["sheet_id"]: sheet["name"] for sheet in landing.rows.get("sheets", ())}
    rows: Counter[str] = Counter()
    for table in landing.rows.get("extracted_tables", ()):
        rows[names[table["sheet_id"]]] += table["row_count"]
    return rows


def _still_wanted(landing: Landing, rows: Counter[str]) -> Counter[str]:
    """Without the sheets of which a user has said that they hold no table."""
    sheets = [sheet for sheet in landing.rows.get("sheets", ()) if sheet["cell_count"]]
    dismissed = {sheet["name"] for sheet in sheets if sheet["no_table_reason"]}
    if sheets and len(dismissed) == len(sheets):
        dismissed |= rows.keys() - {sheet["name"] for sheet in landing.rows["sheets"]}
    return Counter({name: count for name, count in rows.items() if count and name not in dismissed})


def _rows_by_sheet(con: Connection, query: str, workbook_ids: list[str]) -> dict[str, Counter[str]]:
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    for workbook_id, sheet, count in con.execute(query, [workbook_ids]).fetchall():
        rows[workbook_id][sheet] += count
    return rows
