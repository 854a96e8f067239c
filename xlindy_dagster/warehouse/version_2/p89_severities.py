"""The first release's problems had no severity, so its codes stand for one."""

from duckdb import DuckDBPyConnection

from xlindy_dagster.problems import Severity

_ERRORS = {
    "uncalculated_formula",
    "unclosed_quote",
    "unclosed_table",
    "table_held_back",
    "unreadable_correction",
    "correction_does_not_fit",
    "table_too_sparse",
}
_INFOS = {
    "missing_value",
    "empty_table",
    "possible_group_header",
    "totals_not_checked",
    "macro_sheet",
    "column_added",
    "table_added",
    "encoding_assumed",
}


def first_release_severity(code: str) -> Severity:
    return "error" if code in _ERRORS else "info" if code in _INFOS else "warning"


def upgrade(con: DuckDBPyConnection) -> None:
    for (code,) in con.execute("SELECT DISTINCT code FROM _problems WHERE severity IS NULL").fetchall():
        update = "UPDATE _problems SET severity = ? WHERE severity IS NULL AND code = ?"
        con.execute(update, [first_release_severity(code), code])
