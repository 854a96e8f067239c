"""A feed's rows: one native table in its own types, and the view `feeds.NAME` of those that count."""

import itertools
import warnings
from collections.abc import Collection

import pyarrow as pa

from xlindy_dagster.feeds.model import Feed
from xlindy_dagster.util import ids
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.inserts import insert_table
from xlindy_dagster.warehouse.sql_text import identifier, literal

_BATCH_BYTES = 64 << 20


def storage(name: str) -> str:
    return f"main._feed_rows_{ids.digest(name)}"


def create_relations(con: Connection, feed: Feed) -> str:
    """Returns the name of the view, which is the feed's unless something of the user's has that."""
    columns = ", ".join(f"{identifier(name)} {kind}" for name, kind, _ in feed.schema)
    con.execute(f"CREATE TABLE {storage(feed.name)} (_delivery_no BIGINT, _counts BOOLEAN DEFAULT true, {columns})")
    con.execute("CREATE SCHEMA IF NOT EXISTS feeds")
    taken = con.execute(
        """SELECT lower(table_name) FROM information_schema.tables
        WHERE lower(table_schema) = 'feeds' AND table_catalog = current_database()"""
    ).fetchall()
    names = itertools.chain([feed.name, f"xlindy_{feed.name}"], (f"xlindy_{feed.name}_{n}" for n in itertools.count(2)))
    name = next(name for name in names if (name.lower(),) not in taken)
    view = f"feeds.{identifier(name)}"
    selected = ", ".join(identifier(column) for column, _, _ in feed.schema)
    con.execute(f"CREATE VIEW {view} AS SELECT {selected} FROM {storage(feed.name)} WHERE _counts")
    described = [(f"COLUMN {view}.{identifier(column)}", text) for column, _, text in feed.schema]
    for subject, text in [(f"VIEW {view}", feed.description), *described]:
        if text:
            con.execute(f"COMMENT ON {subject} IS {literal(text)}")
    if name != feed.name:
        warnings.warn(
            f"This warehouse has a feeds.{feed.name} already, which stays. The feed is feeds.{name}.", stacklevel=1
        )
    return name


def drop_relations(con: Connection, name: str) -> None:
    """Only a view that is still ours."""
    views = "SELECT view_name FROM duckdb_views() WHERE lower(schema_name) = 'feeds' AND contains(sql, ?)"
    for (view,) in con.execute(views, [storage(name).removeprefix("main.")]).fetchall():
        con.execute(f"DROP VIEW feeds.{identifier(view)}")
    con.execute(f"DROP TABLE IF EXISTS {storage(name)}")


class RowStore:
    """Inserts the rows of many deliveries in few statements."""

    def __init__(self, con: Connection, feed: Feed) -> None:
        self._con, self._feed, self._table = con, feed, storage(feed.name)
        self._waiting: list[pa.Table] = []
        self._bytes = 0
        self._first: int | None = None

    def add(self, delivery_no: int, rows: pa.Table) -> None:
        self._first = self._first or delivery_no
        self._waiting.append(rows.append_column("_delivery_no", pa.repeat(delivery_no, len(rows))))
        self._bytes += rows.get_total_buffer_size()
        if self._bytes > _BATCH_BYTES:
            self._flush()

    def _flush(self) -> None:
        if self._waiting:
            insert_table(self._con, self._table, pa.concat_tables(self._waiting))
        self._waiting, self._bytes = [], 0

    def finish(self) -> dict[int, int]:
        """A hash of the rows of each delivery that was added."""
        self._flush()
        if self._first is None:
            return {}
        columns = ", ".join(identifier(name) for name, _, _ in self._feed.schema)
        query = f"""SELECT _delivery_no, sum(hash({columns})) % 9223372036854775783 FROM {self._table}
            WHERE _delivery_no >= {self._first} GROUP BY 1"""
        return dict(self._con.execute(query).fetchall())

    def delete(self, delivery_nos: Collection[int]) -> None:
        if delivery_nos:
            self._con.execute(f"DELETE FROM {self._table} WHERE {numbered('_delivery_no', delivery_nos)}")

    def count(self, delivery_nos: Collection[int], counts: bool) -> None:
        if delivery_nos:
            self._con.execute(
                f"UPDATE {self._table} SET _counts = {counts} WHERE {numbered('_delivery_no', delivery_nos)}"
            )


def numbered(column: str, numbers: Collection[int]) -> str:
    """With bounds, by which DuckDB skips the rest of the table."""
    return f"{column} BETWEEN {min(numbers)} AND {max(numbers)} AND {column} IN ({', '.join(map(str, numbers))})"
