"""Making one family of those that turn out to hold one report, and drawing into it sheets that had none."""

import json
from collections import Counter
from collections.abc import Collection, Sequence

from xlindy_dagster.families.description import Description
from xlindy_dagster.families.members import MemberSheet
from xlindy_dagster.families.naming import Shared, family_name, unused_name
from xlindy_dagster.families.stacks import Stack
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.families.rows import AMONG, select
from xlindy_dagster.warehouse.inserts import insert_rows
from xlindy_dagster.warehouse.packed_text import unpacked

_OF_FAMILY = (
    "_family_sheets",
    "_family_exemplars",
    "_family_tables",
    "_family_relations",
    "_family_gaps",
    "_family_names",
)


def taken_names(con: Connection, but_for: str | None = None) -> set[str]:
    query = """SELECT unnest([name, family_id])
        FROM (SELECT name, family_id FROM _families UNION ALL FROM _family_names) WHERE family_id IS DISTINCT FROM ?"""
    return {name for (name,) in con.execute(query, [but_for]).fetchall()}


def merge_families(con: Connection, losers: Collection[str], winner: str) -> None:
    """Their relations keep their names, and the families' own names lead to the winner."""
    names = select(con, f"DELETE FROM _families WHERE family_id {AMONG} RETURNING family_id, name", losers)
    for relation in _OF_FAMILY:
        select(con, f"UPDATE {relation} SET family_id = $winner WHERE family_id {AMONG}", losers, winner=winner)
    former = sorted({name for pair in names for name in pair})
    insert_rows(con, "_family_names", [{"name": name, "family_id": winner} for name in former])
    describe_families(con, [winner])


def unite_stacks(con: Connection, circle: Sequence[MemberSheet], stacks: Sequence[Stack]) -> None:
    """Gives all sheets of a stack one family: the largest of theirs."""
    for stack in stacks:
        sheets = sorted({member.sheet for member in stack.members}, key=lambda sheet: (sheet.arrival, sheet.sheet_no))
        families = dict.fromkeys(sheet.family_id for sheet in sheets)
        if len(sheets) < 2 or (len(families) == 1 and None not in families):
            continue
        sizes = Counter(sheet.family_id for sheet in circle)
        winner = max(filter(None, families), key=sizes.__getitem__, default=None) or _found(con, *sheets[:2])
        losers = {family_id for family_id in families if family_id and family_id != winner}
        pooled = [sheet.sheet_id for sheet in sheets if sheet.family_id is None]
        exemplars = f"exemplar_id IN (SELECT exemplar_id FROM _family_sheets WHERE sheet_id {AMONG})"
        for relation in "_family_exemplars", "_family_sheets":
            select(con, f"UPDATE {relation} SET family_id = $winner WHERE {exemplars}", pooled, winner=winner)
        merge_families(con, losers, winner)
        for sheet in *sheets, *(sheet for sheet in circle if sheet.family_id in losers):
            sheet.family_id = winner


def _found(con: Connection, first: MemberSheet, second: MemberSheet) -> str:
    query = f"SELECT layout FROM _sheet_layouts WHERE sheet_id {AMONG} ORDER BY sheet_id = $second"
    found = select(con, query, [first.sheet_id, second.sheet_id], second=second.sheet_id)
    shared = Shared.of_all([Description.from_json(unpacked(layout)) for (layout,) in found])
    name = unused_name(family_name(first.origin, second.origin, shared), taken_names(con))
    con.execute("INSERT INTO _families VALUES ($1, $1, '', '')", [name])
    return name


def describe_families(con: Connection, family_ids: Collection[str]) -> None:
    """Anew, from the layouts that they have now."""
    query = f"""
        SELECT e.family_id, list(layout ORDER BY arrival, sheet_no)
        FROM _family_exemplars e JOIN _family_sheets USING (sheet_id) WHERE e.family_id {AMONG} GROUP BY 1"""
    for family_id, layouts in select(con, query, family_ids):
        shared = Shared.of_all([Description.from_json(unpacked(layout)) for layout in layouts])
        update = "UPDATE _families SET shared = ?, description = ? WHERE family_id = ?"
        con.execute(update, [json.dumps(shared), shared.sentence(), family_id])
