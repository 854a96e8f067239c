"""Each table's wide relation: a query over `_records`, which the first tables also get as a view.

Every column of a view slows the opening of the file and each commit, so their number is capped. A large table is
also copied into a native table in its own types, which its relation then reads.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict

from xlindy_dagster.stages.tuples.results import Role
from xlindy_dagster.util import ids
from xlindy_dagster.warehouse import large
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.inserts import insert_rows
from xlindy_dagster.warehouse.landing import Landing, Row
from xlindy_dagster.warehouse.names import NameGiver, TableName, give_names, inherit_names
from xlindy_dagster.warehouse.sql_text import OF_WORKBOOKS, cast_text, identifier, literal

_WIDEST_VIEW = 250  # commenting on a view's columns takes time quadratic in their number
# Rows that the first release landed have no role.
_ROLE = f"{[role.name.lower() for role in Role]}[coalesce(r.role, r.is_derived::UTINYINT) + 1] AS _role"


def table_query(table: Row, columns: Sequence[Row], with_all_rows: bool = False) -> str:
    typed = [cast_text(f"r.fields[{c['position']}]", c["data_type"]) + f" AS {identifier(c['name'])}" for c in columns]
    line = "_col_no" if table["is_transposed"] else "_row_no"
    added = [f"r.line AS {line}", "r.row_path AS _row_path", "r.is_hidden AS _is_hidden", "r.table_id AS _table_id"]
    fields = ", ".join(typed + added + [_ROLE] * with_all_rows)
    query = f"SELECT {fields} FROM main._records r WHERE r.table_id = {literal(table['table_id'])}"
    return query if with_all_rows else f"{query} AND NOT r.is_derived"


def _typed_copy(table_id: str) -> str:
    return f"main._records_of_{ids.digest(table_id)}"


def _relation_query(table: Row, columns: Sequence[Row], with_all_rows: bool = False) -> str:
    if not large.is_large(table["row_count"], len(columns)):
        return table_query(table, columns, with_all_rows)
    copy = _typed_copy(table["table_id"])
    if with_all_rows:
        return f"SELECT * EXCLUDE (_is_derived) FROM {copy}"
    return f"SELECT * EXCLUDE (_role, _is_derived) FROM {copy} WHERE NOT _is_derived"


def _copy_if_large(con: Connection, table: Row, columns: Sequence[Row]) -> None:
    if large.is_large(table["row_count"], len(columns)):
        rows = f"SELECT *, _role <> 'data' AS _is_derived FROM ({table_query(table, columns, with_all_rows=True)})"
        con.execute(f"CREATE TABLE {_typed_copy(table['table_id'])} AS {rows}")


def create_view(con: Connection, table: Row, columns: Sequence[Row], place: str) -> None:
    view = identifier(table["name"])
    statements = [
        f"CREATE VIEW {view} AS {_relation_query(table, columns)}",
        f"COMMENT ON VIEW {view} IS {literal(table['title'] or place)}",
    ]
    statements += [
        f"COMMENT ON COLUMN {view}.{identifier(column['name'])} IS {literal(' > '.join(column['header_path']))}"
        for column in columns
        if column["header_path"]
    ]
    con.execute("; ".join(statements))


def _own_views(con: Connection, workbook_ids: Sequence[str]) -> list[str]:
    """The user may have put a view of their own in a table's place."""
    names = con.execute(
        f"SELECT name FROM _table_names JOIN duckdb_views() ON view_name = name "
        f"WHERE view_width > 0 AND {OF_WORKBOOKS} AND contains(sql, '_records')",
        [list(workbook_ids)],
    )
    return [name for (name,) in names.fetchall()]


def drop_relations(con: Connection, workbook_ids: Sequence[str]) -> None:
    for name in _own_views(con, workbook_ids):
        con.execute(f"DROP VIEW IF EXISTS {identifier(name)}")
    query = (
        f"SELECT table_id FROM extracted_tables JOIN sheets USING (sheet_id) WHERE row_count >= ? AND {OF_WORKBOOKS}"
    )
    for (table_id,) in con.execute(query, [large.FEWEST_ROWS, list(workbook_ids)]).fetchall():
        con.execute(f"DROP TABLE IF EXISTS {_typed_copy(table_id)}")


def create_relations(con: Connection, landings: Sequence[Landing], max_view_columns: int) -> None:
    """Fill in the `name`, `relation` and `all_rows` of the landings' tables, and make views of their `_records`."""
    giver = NameGiver(con)
    room = max_view_columns - con.execute("SELECT coalesce(sum(view_width), 0) FROM _table_names").fetchall()[0][0]
    earlier = _take_earlier_names(con, [landing.workbook_id for landing in landings])
    in_catalogue = _catalogue(con) if earlier else set()
    all_names: list[TableName] = []
    for landing in landings:
        tables = landing.rows.get("extracted_tables", [])
        columns: dict[str, list[Row]] = defaultdict(list)
        for column in landing.rows.get("table_columns", ()):
            columns[column["table_id"]].append(column)
        sheets = {sheet["sheet_id"]: sheet["name"] for sheet in landing.rows.get("sheets", ())}
        names = [_describe(landing, t, sheets[t["sheet_id"]], columns[t["table_id"]]) for t in tables]
        all_names += inherit_names(names, earlier.get(landing.workbook_id, [])) + names
        give_names(giver, names, landing.path)
        for table, name in zip(tables, names, strict=True):
            width = len(columns[name.table_id])
            room += name.view_width
            # The user may have put a relation of their own under the name.
            gets_view = (name.view_width or width <= min(room, _WIDEST_VIEW)) and name.name not in in_catalogue
            name.view_width = width if gets_view else 0
            room -= name.view_width
            table["name"] = table["relation"] = name.name
            _copy_if_large(con, table, columns[name.table_id])
            table["all_rows"] = f"({_relation_query(table, columns[name.table_id], with_all_rows=True)})"
            if name.view_width:
                create_view(con, table, columns[name.table_id], f"{landing.path}, sheet {name.sheet}")
            else:
                table["relation"] = f"({_relation_query(table, columns[name.table_id])})"
    insert_rows(con, "_table_names", [asdict(name) for name in all_names])


def pin_view(con: Connection, name: str) -> None:
    """Give a table a view although the cap is reached. It keeps it when its file is sent again."""
    for table in _dicts(con, "FROM extracted_tables WHERE name = ? AND relation <> name", name):
        columns = _dicts(con, "FROM table_columns WHERE table_id = ? ORDER BY position", table["table_id"])
        create_view(con, table, columns, name)
        con.execute("UPDATE extracted_tables SET relation = name WHERE name = ?", [name])
        con.execute("UPDATE _table_names SET view_width = ? WHERE name = ?", [len(columns), name])


def copy_stored_tables(con: Connection) -> None:
    """For a warehouse whose large tables have no typed copies yet."""
    query = """
        SELECT t.*, workbook_id, path || ', sheet ' || s.name AS place
        FROM extracted_tables t JOIN sheets s USING (sheet_id) JOIN _workbooks USING (workbook_id)
        WHERE row_count >= ?"""
    for table in _dicts(con, query, large.FEWEST_ROWS):
        columns = _dicts(con, "FROM table_columns WHERE table_id = ? ORDER BY position", table["table_id"])
        if not large.is_large(table["row_count"], len(columns)):
            continue
        _copy_if_large(con, table, columns)
        con.execute(
            "UPDATE extracted_tables SET relation = if(relation = name, name, ?), all_rows = ? WHERE table_id = ?",
            [*(f"({_relation_query(table, columns, is_whole)})" for is_whole in (False, True)), table["table_id"]],
        )
        if table["name"] in _own_views(con, [table["workbook_id"]]):
            con.execute(f"DROP VIEW {identifier(table['name'])}")
            create_view(con, table, columns, table["place"])


def _dicts(con: Connection, query: str, parameter: object) -> list[Row]:
    rows: list[Row] = con.sql(query, params=[parameter]).to_arrow_table().to_pylist()
    return rows


def _catalogue(con: Connection) -> set[str]:
    query = "SELECT lower(table_name) FROM duckdb_tables() UNION SELECT lower(view_name) FROM duckdb_views()"
    return {name for (name,) in con.execute(query).fetchall()}


def _describe(landing: Landing, table: Row, sheet: str, columns: Sequence[Row]) -> TableName:
    headers = "\n".join(" > ".join(column["header_path"]) for column in columns[:50])
    return TableName(landing.workbook_id, table["table_id"], sheet, table["title"], headers)


def _take_earlier_names(con: Connection, workbook_ids: list[str]) -> dict[str, list[TableName]]:
    earlier: dict[str, list[TableName]] = defaultdict(list)
    for row in _dicts(con, f"FROM _table_names WHERE {OF_WORKBOOKS} ORDER BY rowid", workbook_ids):
        earlier[row["workbook_id"]].append(TableName(**row))
    if earlier:
        con.execute(f"DELETE FROM _table_names WHERE {OF_WORKBOOKS}", [workbook_ids])
    return earlier
