"""Listing problems, marking those that are acknowledged, and which tables then need review."""

from collections.abc import Collection
from dataclasses import dataclass

import pyarrow as pa
from duckdb import DuckDBPyConnection

from xlindy_dagster.geometry import address
from xlindy_dagster.problems import SEVERITIES, Severity

_DOUBTS = """
    SELECT sheet_id,
        (sum(hash(table_id, code, message, row_no, col_no, severity)) % (1::HUGEINT << 64))::UBIGINT AS digest
    FROM _problems WHERE severity <> 'info' AND sheet_id IS NOT NULL"""
# Only sheets with new tables or other problems than last time, as naming every problem of a large warehouse is slow.
_REFRESH = f"""
    INSERT INTO _sheets_due
    SELECT sheet_id FROM extracted_tables WHERE needs_review IS NULL
    UNION SELECT sheet_id FROM ({_DOUBTS} GROUP BY 1) now FULL JOIN _sheet_doubts before USING (sheet_id)
    WHERE now.digest IS DISTINCT FROM before.digest;
    UPDATE extracted_tables SET needs_review = table_id IN (FROM _tables_to_review)
    WHERE sheet_id IN (FROM _sheets_due);
    DELETE FROM _sheet_doubts WHERE sheet_id IN (FROM _sheets_due);
    INSERT INTO _sheet_doubts {_DOUBTS} AND sheet_id IN (FROM _sheets_due) GROUP BY 1;
    DELETE FROM _sheets_due"""


@dataclass(frozen=True)
class ListedProblem:
    problem_id: str
    severity: Severity
    code: str
    message: str
    workbook_id: str | None
    path: str | None
    sheet: str | None
    row_no: int | None
    col_no: int | None
    is_acknowledged: bool

    @property
    def cell(self) -> str | None:
        return address(self.row_no, self.col_no or 1) if self.row_no else None


def list_problems(con: DuckDBPyConnection, least: Severity = "info") -> list[ListedProblem]:
    """The gravest first."""
    return _listed(con, least, "true")


def grave_problem_ids(con: DuckDBPyConnection) -> pa.Table:
    """Those of the warnings and errors, for `raised_since`."""
    return con.sql("SELECT problem_id FROM problems WHERE severity <> 'info'").to_arrow_table()


def raised_since(con: DuckDBPyConnection, earlier: pa.Table | None, workbook_ids: list[str]) -> list[ListedProblem]:
    """The warnings and errors of these workbooks, and the new ones elsewhere if the earlier ones are known."""
    condition = "p.workbook_id IN (SELECT unnest($2::VARCHAR[]))"
    if earlier is not None:
        con.register("_earlier", earlier)
        condition += " OR problem_id NOT IN (FROM _earlier)"
    return _listed(con, "warning", condition, workbook_ids)


def _listed(con: DuckDBPyConnection, least: Severity, condition: str, *parameters: object) -> list[ListedProblem]:
    rows = con.execute(
        f"""SELECT problem_id, severity, code, message, p.workbook_id, path, s.name, row_no, col_no, is_acknowledged
        FROM problems p LEFT JOIN _workbooks w ON w.workbook_id = p.workbook_id LEFT JOIN sheets s USING (sheet_id)
        WHERE list_contains($1, severity) AND ({condition})
        ORDER BY list_position($1, severity) DESC, path, sheet_no, row_no, col_no, code, message""",
        [list(SEVERITIES[SEVERITIES.index(least) :]), *parameters],
    ).fetchall()
    return [ListedProblem(*row) for row in rows]


def record_acknowledgements(con: DuckDBPyConnection, problem_ids: Collection[str]) -> None:
    if set(problem_ids) == {problem_id for (problem_id,) in con.execute("FROM _acknowledgements").fetchall()}:
        return
    con.execute("DELETE FROM _acknowledgements; UPDATE _sheet_doubts SET digest = 0")
    con.execute("INSERT INTO _acknowledgements SELECT unnest(?::VARCHAR[])", [sorted(problem_ids)])
    refresh_needs_review(con)


def refresh_needs_review(con: DuckDBPyConnection) -> None:
    """Call last in a transaction that changed tables or problems."""
    con.execute(_REFRESH)
