"""The workbook that a user means by a file, a path or an id."""

from pathlib import Path
from typing import NamedTuple

from xlindy_dagster.errors import UsageError
from xlindy_dagster.warehouse.connection import Connection


class FoundWorkbook(NamedTuple):
    workbook_id: str
    source: str
    path: str


def look_up(con: Connection, name: str) -> FoundWorkbook | None:
    searches = (
        ("workbook_id = $1", name),
        ("location = $1", str(Path(name).resolve())),
        ("path = $1", name),
        ("ends_with(path, '/' || $1)", name),
    )
    for condition, value in searches:
        query = f"SELECT workbook_id, source, path FROM _workbooks WHERE sha256 IS NOT NULL AND {condition} ORDER BY 1"
        found = [FoundWorkbook(*row) for row in con.execute(query, [value]).fetchall()]
        if len(found) > 1:
            raise UsageError(f"Several workbooks are called {name}. Name one by id: {', '.join(f[0] for f in found)}.")
        if found:
            return found[0]
    return None


def require(con: Connection, name: str) -> FoundWorkbook:
    found = look_up(con, name)
    if found is None:
        raise UsageError(f"The warehouse has no workbook {name}. Ingest it first, or see `xlindy tables`.")
    return found


def sheet_ids(con: Connection, workbook: FoundWorkbook) -> dict[str, str]:
    """By name, in the workbook's order."""
    query = "SELECT name, sheet_id FROM sheets WHERE workbook_id = ? ORDER BY sheet_no"
    return dict(con.execute(query, [workbook.workbook_id]).fetchall())
