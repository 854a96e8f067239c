"""Set-based reads and writes that the family modules share."""

from collections.abc import Iterable, Sequence
from typing import Any

from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.inserts import insert_rows
from xlindy_dagster.warehouse.landing import Row

AMONG = "IN (SELECT unnest($1))"


def select(con: Connection, query: str, among: Iterable[object], *more: object) -> list[tuple[Any, ...]]:
    """Run a query that is limited by `AMONG`, unless that leaves nothing to find."""
    values = list(among)
    return con.execute(query, [values, *more]).fetchall() if values else []


def replace_rows(con: Connection, relation: str, key: str, stale: Iterable[object], rows: Sequence[Row] = ()) -> None:
    select(con, f"DELETE FROM {relation} WHERE {key} {AMONG}", stale)
    insert_rows(con, relation, rows)
