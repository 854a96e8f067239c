"""Listing problems, marking those that are acknowledged, and which tables then need review."""

from collections.abc import Collection
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from xlindy_dagster.geometry import address
from xlindy_dagster.problems import SEVERITIES, Severity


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
    rows = con.execute(
        """SELECT problem_id, severity, code, message, p.workbook_id, path, s.name, row_no, col_no, is_acknowledged
        FROM problems p LEFT JOIN _workbooks w ON w.workbook_id = p.workbook_id LEFT JOIN sheets s USING (sheet_id)
        WHERE list_contains($1, severity)
        ORDER BY list_position($1, severity) DESC, path, sheet_no, row_no, col_no, code, message""",
        [list(SEVERITIES[SEVERITIES.index(least) :])],
    ).fetchall()
    return [ListedProblem(*row) for row in rows]


def record_acknowledgements(con: DuckDBPyConnection, problem_ids: Collection[str]) -> None:
    con.execute("DELETE FROM _acknowledgements")
    con.execute("INSERT INTO _acknowledgements SELECT unnest(?::VARCHAR[])", [sorted(problem_ids)])
    refresh_needs_review(con)


def refresh_needs_review(con: DuckDBPyConnection) -> None:
    """Call last in a transaction that changed tables or problems."""
    is_due = "table_id IN (SELECT table_id FROM _tables_to_review)"
    con.execute(f"UPDATE extracted_tables SET needs_review = {is_due} WHERE needs_review IS DISTINCT FROM ({is_due})")
