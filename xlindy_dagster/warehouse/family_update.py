"""Bring the families up to date with a commit."""

from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from xlindy_dagster.settings import Settings


def update_families(con: DuckDBPyConnection, workbook_ids: Sequence[str], settings: Settings) -> None:
    """Call inside the transaction that replaced, added or forgot these workbooks."""
    con.execute(
        """UPDATE sheets SET family = alike.family
        FROM (
            SELECT sheet_id, 'family_' || md5(layout)[:8] AS family FROM _sheet_layouts
            QUALIFY count(*) OVER (PARTITION BY layout) > 1
        ) alike
        WHERE sheets.sheet_id = alike.sheet_id AND sheets.family IS NULL"""
    )
