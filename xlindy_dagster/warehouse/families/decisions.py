"""A user's decisions about families, from their files to the sheets that they bear on."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from xlindy_dagster.families.columns import ColumnWishes
from xlindy_dagster.families.decisions import FOLDER, Counts, Decision, Place
from xlindy_dagster.families.members import Member, MemberSheet
from xlindy_dagster.families.naming import Origin
from xlindy_dagster.text.periods import Period
from xlindy_dagster.util import ids
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.families.rows import AMONG, select
from xlindy_dagster.warehouse.inserts import insert_rows
from xlindy_dagster.warehouse.kept_decisions import decisions_in_force

UNREADABLE = "unreadable_decision"

_NAMED = f"""
    SELECT path, name, source, sheet_id FROM _family_sheets m JOIN sheets USING (sheet_id)
    JOIN _workbooks w ON w.workbook_id = m.workbook_id WHERE path {AMONG} ORDER BY m.arrival, m.sheet_no"""
_NEXT_BEST = """
    SELECT sheet_id FROM _family_sheets WHERE family_id IS NOT NULL AND (
        origin = $1 OR family_id = $2 OR family_id IN (SELECT family_id FROM _family_names WHERE name = $2)
    ) ORDER BY origin IS DISTINCT FROM $1, family_id IS DISTINCT FROM $2, arrival, sheet_no LIMIT 1"""


class Bearing(NamedTuple):
    decision: Decision
    sheet_ids: list[str]
    joined_ids: list[str]


@dataclass
class Wishes:
    """The decisions that bear on one circle."""

    names: list[tuple[MemberSheet, str]] = field(default_factory=list)
    columns: list[tuple[MemberSheet, Decision]] = field(default_factory=list)
    joins: list[tuple[Member, Member]] = field(default_factory=list)
    counts: dict[Member, Counts] = field(default_factory=dict)

    def for_columns(self, family_id: str) -> ColumnWishes:
        own = [decision for sheet, decision in self.columns if sheet.family_id == family_id]
        return ColumnWishes(
            [d.keep_apart for d in own if d.keep_apart], [d.join_columns for d in own if d.join_columns]
        )


class Decisions:
    def __init__(self, con: Connection, folder: Path) -> None:
        self._con = con
        self._stored = {row[0]: row for row in con.execute("FROM _family_decisions").fetchall()}
        files = {name: text for name, text in decisions_in_force(con, folder).items() if name.startswith(f"{FOLDER}/")}
        self.unsaved = {name: row[3] for name, row in self._stored.items() if row[3] and name not in files}
        contents = dict(sorted((files | {name: text.encode() for name, text in self.unsaved.items()}).items()))
        self._errors, decisions = [], {}
        for name, content in contents.items():
            try:
                decisions[name] = Decision.from_toml(content.decode("utf-8-sig"))
            except (RecursionError, ValueError) as error:
                self._errors.append(f"The decision {name} is not applied: {error}. Mend or delete the file.")
        places = [place for decision in decisions.values() for place in (decision.of, decision.join) if place]
        self._named = select(con, _NAMED, {place.path for place in places})
        self.bearings = {
            name: Bearing(
                d, self._sheets(d.of, not (d.counts or d.period)), self._sheets(d.join, True) if d.join else []
            )
            for name, d in decisions.items()
        }
        sheet_ids = {name: found.sheet_ids + found.joined_ids for name, found in self.bearings.items()}
        self._rows = {
            name: (name, hashlib.sha256(content).hexdigest(), sheet_ids.get(name, []), self.unsaved.get(name))
            for name, content in contents.items()
        }

    def _sheets(self, place: Place, is_of_family: bool) -> list[str]:
        found = [
            sheet_id
            for path, name, source, sheet_id in self._named
            if path == place.path and place.sheet in (None, name) and place.source in (None, source)
        ]
        if found or not is_of_family:
            return found
        origin = Origin.of(place.path, place.sheet or "")
        key = origin.key if origin.is_telling else None
        return [sheet_id for (sheet_id,) in self._con.execute(_NEXT_BEST, [key, place.family]).fetchall()]

    @property
    def are_behind(self) -> bool:
        return self._rows != self._stored

    @cached_property
    def digest(self) -> str:
        return ids.digest(self._rows)

    @property
    def joins(self) -> list[tuple[str, str]]:
        return [(b.sheet_ids[0], b.joined_ids[0]) for b in self.bearings.values() if b.sheet_ids and b.joined_ids]

    def record(self) -> set[str]:
        """Returns the sheets on which a decision has begun or ceased to bear."""
        if not self.are_behind:
            return set()
        self._con.execute(f"DELETE FROM _family_decisions; DELETE FROM _problems WHERE code = '{UNREADABLE}'")
        columns = "name", "digest", "sheet_ids", "unsaved"
        insert_rows(
            self._con, "_family_decisions", [dict(zip(columns, row, strict=True)) for row in self._rows.values()]
        )
        problem = {"code": UNREADABLE, "stage": "families", "severity": "error"}
        insert_rows(self._con, "_problems", [problem | {"message": message} for message in self._errors])
        pairs = (self._rows, self._stored), (self._stored, self._rows)
        return {i for one, other in pairs for name, row in one.items() if other.get(name) != row for i in row[2]}

    def apply(self, circle: Sequence[MemberSheet]) -> Wishes:
        """Gives members the periods that a user has said, and returns the rest."""
        by_id, wishes = {sheet.sheet_id: sheet for sheet in circle} if self.bearings else {}, Wishes()
        for decision, sheet_ids, joined_ids in self.bearings.values():
            sheets = [by_id[sheet_id] for sheet_id in sheet_ids if sheet_id in by_id]
            tables = list(_tables(sheets, decision.of))
            if decision.counts:
                wishes.counts |= dict.fromkeys(tables, decision.counts)
            elif decision.period and (period := Period.parse(decision.period)):
                for table in tables:
                    table.period = table.named_period = period
                    table.sheet.period_order = period.start
            elif decision.join:
                others = _tables([by_id[sheet_id] for sheet_id in joined_ids if sheet_id in by_id], decision.join)
                wishes.joins += zip(tables[:1], others, strict=False)
            elif decision.name:
                wishes.names += [(sheet, decision.name) for sheet in sheets[:1]]
            else:
                wishes.columns += [(sheet, decision) for sheet in sheets]
        return wishes


def _tables(sheets: Sequence[MemberSheet], place: Place) -> Iterator[Member]:
    return (table for sheet in sheets for table in sheet.tables if place.table in (0, table.ordinal))
