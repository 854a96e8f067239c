"""Loading the sheets that a change may bear on.

A circle is a family, together with what may turn out to be of it: sheets that are dated and named as its own are, their
families, and what a user has joined to it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import count
from typing import Any

import pyarrow as pa

from xlindy_dagster.families.members import Member, MemberSheet, Profile, Sampler
from xlindy_dagster.families.naming import Origin
from xlindy_dagster.families.shapes import Shape
from xlindy_dagster.settings import Settings
from xlindy_dagster.text.periods import Period
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.families.facts import record_facts
from xlindy_dagster.warehouse.families.rows import AMONG, select_table
from xlindy_dagster.warehouse.packed_text import unpacked

_SAMPLED_ROWS = 300

_SHEETS = """
    SELECT sheet_id, m.workbook_id, family_id, source, path, name, m.sheet_no, is_hidden, m.sha256, m.arrival,
        coalesce(mtime_ns, 0), m.workbook_id IN (SELECT workbook_id FROM workbook_history WHERE version > 1),
        origin, is_dated, period_start, workbook_sheets
    FROM _family_sheets m JOIN sheets USING (sheet_id) JOIN _workbooks w ON w.workbook_id = m.workbook_id
    WHERE family_id IN (SELECT unnest($1::VARCHAR[])) OR sheet_id IN (SELECT unnest($3::VARCHAR[]))
        OR (is_dated AND origin IN (SELECT unnest($2::VARCHAR[])))"""
_FACTS = f"FROM _family_facts WHERE sheet_id {AMONG} ORDER BY ordinal"
_OF_MEMBER = (
    *("table_id", "sheet_id", "ordinal", "title", "caption", "shape", "period", "named_period"),
    *("is_doubtful", "has_row_above"),
)
_SAMPLE = f"SELECT fields FROM _records WHERE table_id = ? AND NOT is_derived ORDER BY line LIMIT {_SAMPLED_ROWS}"

_Link = tuple[str, str]  # "family", "origin" or "sheet", and which


def load_circles(
    con: Connection,
    family_ids: Iterable[str],
    origins: Iterable[str],
    sheet_ids: Iterable[str],
    joins: Collection[tuple[str, str]],
    settings: Settings,
) -> list[list[MemberSheet]]:
    """`joins` are pairs of sheet ids. The sheets come in order of arrival, with their tables unless they are alone."""
    wanted = {("family", x) for x in family_ids} | {("origin", x) for x in origins} | {("sheet", x) for x in sheet_ids}
    joined: defaultdict[str, list[_Link]] = defaultdict(list)
    for pair in joins:
        for sheet_id in pair:
            joined[sheet_id] += [("sheet", other) for other in pair]
    sheets: dict[str, MemberSheet] = {}
    by_link: defaultdict[_Link, list[MemberSheet]] = defaultdict(list)
    asked: set[_Link] = set()
    while wanted:
        asked |= wanted
        lists = [[key for kind, key in wanted if kind == asked_for] for asked_for in ("family", "origin", "sheet")]
        for row in con.execute(_SHEETS, lists).fetchall():
            if row[0] not in sheets:
                fields: list[Any] = [*row[:12], _origin(row[12]), *row[13:]]
                sheets[row[0]] = sheet = MemberSheet(*fields)
                for link in _links(sheet, joined):
                    by_link[link].append(sheet)
        wanted = by_link.keys() - asked
    circles, seen = [], set()
    for start in sorted(sheets.values(), key=lambda sheet: (sheet.arrival, sheet.sheet_no)):
        circle = [] if start in seen else [start]
        seen.add(start)
        for sheet in circle:  # which grows
            for other in (other for link in _links(sheet, joined) for other in by_link.pop(link, ())):
                if other not in seen:
                    seen.add(other)
                    circle.append(other)
        circles += [sorted(circle, key=lambda sheet: (sheet.arrival, sheet.sheet_no))] * bool(circle)
    _add_tables(con, [s for circle in circles for s in circle if len(circle) > 1 or s.family_id], settings)
    return circles


@lru_cache(maxsize=1024)
def _origin(key: str) -> Origin:
    return Origin(*key.split("/"))


def _links(sheet: MemberSheet, joined: dict[str, list[_Link]]) -> list[_Link]:
    links = [("family", sheet.family_id)] if sheet.family_id else []
    return links + ([("origin", sheet.origin.key)] if sheet.is_dated else []) + joined.get(sheet.sheet_id, [])


def _add_tables(con: Connection, sheets: Sequence[MemberSheet], settings: Settings) -> None:
    if not sheets:
        return
    by_id = {sheet.sheet_id: sheet for sheet in sheets}
    facts = select_table(con, _FACTS, by_id)
    if new := by_id.keys() - set(facts["sheet_id"].to_pylist()):
        record_facts(con, new, settings)
        facts = pa.concat_tables([facts, select_table(con, _FACTS, new)])
    for sheet_id in new:
        by_id[sheet_id].is_fresh = True
    _add_members(facts, by_id)


def _add_members(facts: pa.Table, sheets: Mapping[str, MemberSheet]) -> None:
    shape_from = cache(lambda content: Shape.from_json(unpacked(content)))
    period_from = cache(lambda text: text and Period.parse(text))
    columns = [facts[name].to_pylist() for name in _OF_MEMBER]
    places, profiles = dict(zip(columns[0], count())), [facts[name].combine_chunks() for name in Profile._fields]

    def profile_of(table_id: str) -> Profile:
        return Profile._make(column[places[table_id]].as_py() for column in profiles)

    for table_id, sheet_id, ordinal, title, caption, shape, period, named, *flags in zip(*columns, strict=True):
        fields: list[Any] = [shape_from(shape), period_from(period), period_from(named), *flags, profile_of]
        sheets[sheet_id].tables.append(Member(table_id, sheets[sheet_id], ordinal, title, caption, *fields))


def sampler(con: Connection) -> Sampler:
    def sample(member: Member) -> list[list[str | None]]:
        rows = con.execute(_SAMPLE, [member.table_id]).fetchall()
        return [fields + [None] * (len(member.shape.columns) - len(fields)) for (fields,) in rows]

    return cache(sample)
