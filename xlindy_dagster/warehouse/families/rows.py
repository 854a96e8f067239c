"""Set-based reads and writes that the family modules share."""

from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

from xlindy_dagster.text.periods import Period
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.inserts import insert_rows
from xlindy_dagster.warehouse.landing import Row
from xlindy_dagster.warehouse.sql_text import literal

AMONG = "IN (SELECT unnest($among))"
_INLINED = 16  # a few values in the text become a filter on the scan, which is half the cost of a join


def select(con: Connection, query: str, among: Iterable[str | int], **parameters: object) -> list[tuple[Any, ...]]:
    """Run a statement that is limited by `AMONG`, unless that leaves nothing to find."""
    values = list(among)
    return con.execute(*_limited(query, values, parameters)).fetchall() if values else []


def select_table(con: Connection, query: str, among: Iterable[str | int]) -> pa.Table:
    """Like `select`, where only some of the values are going to be read. `among` must not be empty."""
    query, parameters = _limited(query, list(among), {})
    return con.sql(query, params=parameters).to_arrow_table()


def _limited(query: str, values: list[str | int], parameters: Row) -> tuple[str, Row | None]:
    if len(values) > _INLINED:
        return query, parameters | {"among": values}
    listed = ", ".join(literal(value) if isinstance(value, str) else str(value) for value in values)
    return query.replace(AMONG, f"IN ({listed})"), parameters or None


def days_of(period: Period | None) -> Row:
    return {"first_day": period and period.first_day, "last_day": period and period.last_day}


def replace_rows(
    con: Connection, relation: str, key: str, stale: Iterable[str | int], rows: Sequence[Row] = ()
) -> None:
    select(con, f"DELETE FROM {relation} WHERE {key} {AMONG}", stale)
    insert_rows(con, relation, rows)
