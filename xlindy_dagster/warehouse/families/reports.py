"""Families as `xlindy families` shows them."""

from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from xlindy_dagster.errors import UsageError
from xlindy_dagster.families.decisions import Decision
from xlindy_dagster.families.description import Description
from xlindy_dagster.families.explanation import explain
from xlindy_dagster.families.likeness import text_likeness
from xlindy_dagster.families.naming import Origin
from xlindy_dagster.families.placement import index_keys
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.families.placement import DescribedSheet, described_sheets
from xlindy_dagster.warehouse.families.rows import AMONG, select

_RIVALS = 200  # sheets searched for the one most like another

_CHANGES = "SELECT sheet_id, count(*) AS changes FROM _problems WHERE stage = 'families' GROUP BY 1"

_FAMILIES = f"""
SELECT f.name AS family, count(*) AS sheets,
    (SELECT string_agg(relation, ', ' ORDER BY relation) FROM families WHERE family = f.name) AS relations,
    arg_min(period, period_start) AS first_period, arg_max(period, period_start) AS last_period,
    coalesce(sum(changes), 0)::BIGINT AS changes, description
FROM _families f JOIN _family_sheets USING (family_id) LEFT JOIN ({_CHANGES}) USING (sheet_id)
GROUP BY f.name, description ORDER BY sheets DESC, family"""

_MEMBERS = f"""
SELECT path, s.name AS sheet, coalesce(t.period, m.period) AS period, series, state,
    round(likeness, 2) AS similarity, coalesce(changes, 0) AS changes
FROM sheets s JOIN _family_sheets m USING (sheet_id) JOIN _workbooks w ON w.workbook_id = s.workbook_id
LEFT JOIN ({_CHANGES}) USING (sheet_id) LEFT JOIN (
    SELECT sheet_id, min(period) AS period, min(period_order) AS period_order, min(series) AS series,
        string_agg(DISTINCT state, ', ' ORDER BY state) AS state
    FROM _family_tables GROUP BY 1
) t USING (sheet_id)
WHERE family_id = ? ORDER BY coalesce(period_order, period_start), m.arrival, m.sheet_no"""

_NAMED_SHEETS = """
SELECT sheet_id, source, path, name, family FROM sheets JOIN _workbooks USING (workbook_id)
WHERE ($1 IN (path, workbook_id, sheet_id) OR ends_with(path, '/' || $1) OR source || '/' || path = $2)
    AND name = coalesce($3, name)
ORDER BY arrival, sheet_no"""


class NamedSheet(NamedTuple):
    sheet_id: str
    source: str
    path: str
    name: str
    family: str | None


def list_families(con: Connection) -> pa.Table:
    return con.sql(_FAMILIES).to_arrow_table()


def list_members(con: Connection, family: str) -> pa.Table:
    return con.sql(_MEMBERS, params=[family_id_of(con, family)]).to_arrow_table()


def family_id_of(con: Connection, name: str) -> str:
    """By any name that the family, or one that was merged into it, has had."""
    query = """SELECT family_id FROM _families WHERE $1 IN (name, family_id)
        UNION ALL SELECT family_id FROM _family_names WHERE name = $1"""
    found = con.execute(query, [name]).fetchall()
    if not found:
        raise UsageError(f"There is no family named {name!r}. `xlindy families` lists them.")
    return str(found[0][0])


def named_sheets(con: Connection, workbook: str, sheet: str | None) -> list[NamedSheet]:
    """`workbook` is a path in a source, an id, or a place on disk."""
    location = Path(workbook).resolve().as_posix()
    named = [NamedSheet(*row) for row in con.execute(_NAMED_SHEETS, [workbook, location, sheet]).fetchall()]
    if not named:
        what = f"sheet {sheet!r} of {workbook}" if sheet else workbook
        raise UsageError(f"The warehouse has no {what}. `xlindy tables` lists paths and sheets.")
    return [found for found in named if found.path == workbook] or named


def explain_sheets(con: Connection, workbook: str, sheet: str | None) -> list[str]:
    return [line for found in named_sheets(con, workbook, sheet) for line in _explain_sheet(con, found)]


def _explain_sheet(con: Connection, named: NamedSheet) -> list[str]:
    subject = f"{named.path}, sheet {named.name},"
    described = described_sheets(con, "sheet_id", [named.sheet_id])
    if not described or not Description.from_json(described[0].layout).phrases:
        return [f"{subject} is in no family: it has no text to be recognised by."]
    mine, origin = Description.from_json(described[0].layout), Origin.of(named.path, named.name)
    verdict = f"is in the family {named.family}" if named.family else "is in no family yet: no sheet is enough like it"
    rivals = [
        (sheet, Description.from_json(sheet.layout), origin.compare(Origin.of(sheet.path, sheet.name)))
        for sheet in _rivals(con, named, index_keys(mine, origin))
    ]
    lines = []
    if rivals:
        closest, theirs, names = max(rivals, key=lambda rival: text_likeness(mine, *rival[1:]))
        lines = [f"Closest sheet: {closest.path}, sheet {closest.name}", *explain(mine, theirs, names)]
    query = "SELECT code || ': ' || message FROM _problems WHERE stage = 'families' AND sheet_id = ? ORDER BY 1"
    lines += [line for (line,) in con.execute(query, [named.sheet_id]).fetchall()]
    return [f"{subject} {verdict}.", *(f"  {line}" for line in lines)]


def _rivals(con: Connection, named: NamedSheet, keys: list[int]) -> list[DescribedSheet]:
    """Other members of its family, a few for each layout, or else the sheets that the index holds to be near."""
    if named.family:
        query = f"""
            SELECT sheet_id FROM _family_sheets JOIN _families USING (family_id)
            WHERE name {AMONG} AND sheet_id <> $sheet
            ORDER BY row_number() OVER (PARTITION BY exemplar_id ORDER BY arrival, sheet_no), arrival LIMIT {_RIVALS}"""
    else:
        query = f"""
            SELECT sheet_id FROM _family_index JOIN _family_exemplars USING (exemplar_id)
            WHERE key {AMONG} AND sheet_id <> $sheet GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT {_RIVALS}"""
    found = select(con, query, [named.family] if named.family else keys, sheet=named.sheet_id)
    return described_sheets(con, "sheet_id", [sheet_id for (sheet_id,) in found])


def outcome_of(con: Connection, decision: Decision) -> list[str]:
    """What has come of a decision that was just applied."""
    if decision.name:
        found = con.execute("SELECT relation FROM families WHERE family = ? ORDER BY 1", [decision.name]).fetchall()
        query = f" Query {', '.join(name for (name,) in found)}; the old names still work." if found else ""
        return [f"The family is now {decision.name}.{query}"]
    if decision.keep_apart:
        return [f"{decision.keep_apart!r} has a column of its own."]
    if decision.join_columns:
        return [f"{' and '.join(map(repr, decision.join_columns))} are one column."]
    place = decision.join or decision.of
    query = "SELECT sheet, relation, period, state FROM _family_files WHERE path = ? AND sheet = coalesce(?, sheet)"
    return [
        f"{place.path} (sheet {sheet}) in {relation}, {period or 'no period'}: {state}."
        for sheet, relation, period, state in con.execute(f"{query} ORDER BY ALL", [place.path, place.sheet]).fetchall()
    ]
