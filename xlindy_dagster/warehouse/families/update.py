"""Bring the families up to date with a commit.

Sheets are taken one by one in order of arrival, in memory, against the stored state that they touch. Relations and
drift then follow from the members alone. So the outcome does not depend on how workbooks were cut into batches.
"""

from collections.abc import Sequence

from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.families.placement import place_sheets
from xlindy_dagster.warehouse.families.relations import refresh_families
from xlindy_dagster.warehouse.families.stacking import stack_tables


def update_families(con: Connection, workbook_ids: Sequence[str], settings: Settings) -> None:
    """Call inside the transaction that replaced, added or forgot these workbooks."""
    placed = place_sheets(con, workbook_ids)
    stacks = stack_tables(con, placed, settings)
    if placed.family_ids:
        refresh_families(con, placed.family_ids, stacks)
