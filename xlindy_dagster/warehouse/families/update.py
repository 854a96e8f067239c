"""Bring the families up to date with a commit.

Sheets are placed one by one in order of arrival, in memory, against the stored state that they touch. Stacks, their
columns and their problems then follow from the members alone, whatever the order and the batches in which they came.
"""

from collections.abc import Sequence

from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.families.circles import load_circles
from xlindy_dagster.warehouse.families.decisions import Decisions
from xlindy_dagster.warehouse.families.facts import forget_facts
from xlindy_dagster.warehouse.families.merging import describe_families, merge_families
from xlindy_dagster.warehouse.families.placement import place_sheets, reseat_exemplars
from xlindy_dagster.warehouse.families.refresh import refresh_circles
from xlindy_dagster.warehouse.families.sheets import record_sheets
from xlindy_dagster.warehouse.families.typed_rows import outdate_rows


def update_families(con: Connection, workbook_ids: Sequence[str], settings: Settings) -> None:
    """Call inside the transaction that replaced, added or forgot these workbooks. Also applies changed decisions."""
    forget_facts(con, workbook_ids)
    outdate_rows(con, workbook_ids)
    placed = place_sheets(con, workbook_ids)
    origins = record_sheets(con, placed, settings)
    for loser, winner in placed.merged.items():
        merge_families(con, [loser], winner)
    if placed.has_lost_sheets:
        reseat_exemplars(con)
        describe_families(con, placed.family_ids)
    decisions = Decisions(con, settings.corrections_folder)
    circles = load_circles(con, placed.family_ids, origins, decisions.record(), decisions.joins, settings)
    refresh_circles(con, circles, placed.family_ids, decisions)
