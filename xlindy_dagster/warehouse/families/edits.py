"""From what a user types about a family to the decisions that say it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from xlindy_dagster.errors import UsageError
from xlindy_dagster.families.decisions import Counts, Decision, Place
from xlindy_dagster.families.shapes import is_called
from xlindy_dagster.text.periods import Period
from xlindy_dagster.text.slugs import slug
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.families.decisions import Decisions
from xlindy_dagster.warehouse.families.merging import taken_names
from xlindy_dagster.warehouse.families.reports import family_id_of, named_sheets

_FIRST_SHEET = """
    SELECT path, name FROM _family_sheets m JOIN sheets USING (sheet_id)
    JOIN _workbooks w ON w.workbook_id = m.workbook_id WHERE family_id = ? ORDER BY m.arrival, m.sheet_no LIMIT 1"""
_TABLES = """
    SELECT path, s.name, row_number() OVER (PARTITION BY sheet_id ORDER BY table_no), m.family_id, stack_id, table_id
    FROM extracted_tables JOIN sheets s USING (sheet_id) JOIN _family_sheets m USING (sheet_id)
    JOIN _workbooks w ON w.workbook_id = s.workbook_id LEFT JOIN _family_tables USING (table_id)
    WHERE sheet_id IN ({}) ORDER BY m.arrival, m.sheet_no, table_no"""
_RIVALS = """
    SELECT DISTINCT b.path FROM _family_files a JOIN _family_files b USING (relation)
    WHERE a.path = ? AND b.path <> a.path AND a.period IS NOT DISTINCT FROM b.period
        AND (a.state = 'held' OR a.series IS NOT DISTINCT FROM b.series)"""


class Edit(NamedTuple):
    decision: Decision
    outdated: Sequence[str]  # the files of those that it overrules


class Editor:
    def __init__(self, con: Connection, corrections_folder: Path) -> None:
        self._con, self._decisions = con, Decisions(con, corrections_folder)

    def rename(self, family: str, wanted: str) -> Edit:
        place, name = self._family(family), slug(wanted)
        if not name:
            raise UsageError(f"{wanted!r} cannot be a family's name. Use letters and digits.")
        if name in taken_names(self._con, but_for=place.family):
            raise UsageError(f"Another family is or was named {name!r}. Choose another name.")
        return Edit(Decision(place, name=name), [file for file, earlier in self._about(place) if earlier.name])

    def keep_apart(self, family: str, header: str) -> Edit:
        place = self._family(family, [header])
        outdated = [file for file, earlier in self._about(place) if slug(header) in map(slug, earlier.join_columns)]
        return Edit(Decision(place, keep_apart=header), outdated)

    def join_columns(self, family: str, *headers: str) -> Edit:
        place = self._family(family, headers)
        outdated = [file for file, d in self._about(place) if slug(d.keep_apart or "") in map(slug, headers)]
        query = "SELECT list(name), list(header_path) FROM table_columns "
        query += "WHERE table_id IN (SELECT table_id FROM _family_tables WHERE family_id = ?) GROUP BY table_id"
        for names, paths in self._con.execute(query, [place.family]).fetchall():
            found = [{n for n, p in zip(names, paths, strict=True) if is_called(n, tuple(p), text)} for text in headers]
            if all(found) and len(set.union(*found)) > 1:
                raise UsageError(
                    f"{headers[0]!r} and {headers[1]!r} stand side by side in a table, so they cannot be one."
                )
        return Edit(Decision(place, join_columns=headers), outdated)

    def join(self, one: str, other: str, sheet: str | None) -> Edit:
        return Edit(Decision(self._table(one, None), join=self._table(other, sheet)), [])

    def counts(self, workbook: str, counts: Counts, sheet: str | None) -> Edit:
        place = self._file(workbook, sheet)
        rivals = {path for (path,) in self._con.execute(_RIVALS, [place.path]).fetchall()}
        earlier = self._decisions.bearings.items() if counts == "instead" else ()
        outdated = [file for file, (d, *_) in earlier if d.counts == "instead" and d.of.path in rivals]
        return Edit(Decision(place, counts=counts), outdated)

    def period(self, workbook: str, text: str, sheet: str | None) -> Edit:
        if (period := Period.parse(text)) is None or not period.year:
            raise UsageError(f"{text!r} is no period. Write it as 2025-03, 2025-Q1, 2025-W07 or 2025-03-31.")
        return Edit(Decision(self._file(workbook, sheet), period=str(period)), [])

    def _family(self, name: str, headers: Sequence[str] = ()) -> Place:
        family_id = family_id_of(self._con, name)
        query = """SELECT DISTINCT name, header_path FROM table_columns WHERE table_id IN (
            SELECT table_id FROM extracted_tables JOIN _family_sheets USING (sheet_id) WHERE family_id = ?)"""
        columns = self._con.execute(query, [family_id]).fetchall() if headers else []
        for header in headers:
            if not any(is_called(column, tuple(path), header) for column, path in columns):
                raise UsageError(
                    f"No table of the family {name!r} has a column {header!r}. Give it as the sheet spells it."
                )
        path, sheet = self._con.execute(_FIRST_SHEET, [family_id]).fetchall()[0]
        return Place(path, sheet, family=family_id)

    def _about(self, place: Place) -> list[tuple[str, Decision]]:
        query = "SELECT sheet_id FROM _family_sheets WHERE family_id = ?"
        own = {sheet_id for (sheet_id,) in self._con.execute(query, [place.family]).fetchall()}
        return [(file, b.decision) for file, b in self._decisions.bearings.items() if own.intersection(b.sheet_ids)]

    def _file(self, workbook: str, sheet: str | None) -> Place:
        found = named_sheets(self._con, workbook, sheet)
        if len(files := {(named.source, named.path) for named in found}) > 1:
            raise UsageError(f"{workbook!r} may be {' or '.join(sorted(map('/'.join, files)))}. Give its whole path.")
        namesakes = self._con.execute("FROM _workbooks WHERE path = ?", [found[0].path]).fetchall()
        return Place(found[0].path, sheet, source=found[0].source if len(namesakes) > 1 else None)

    def _table(self, name: str, sheet: str | None) -> Place:
        """By the name of a relation, of a family or of a workbook."""
        query = """SELECT DISTINCT stack_id FROM _family_relations WHERE name = $1
            OR family_id IN (SELECT family_id FROM _families WHERE name = $1)"""
        stacks = [stack_id for (stack_id,) in self._con.execute(query, [name]).fetchall()]
        if len(stacks) > 1:
            raise UsageError(f"The family {name!r} has several relations. Name one: `xlindy families` lists them.")
        if stacks:
            rows = self._con.execute(_TABLES.format("SELECT sheet_id FROM _family_tables WHERE stack_id = ?"), stacks)
            tables = [row for row in rows.fetchall() if row[4] == stacks[0]][:1]
        else:
            sheet_ids = [named.sheet_id for named in named_sheets(self._con, name, sheet)]
            tables = self._con.execute(_TABLES.format("SELECT unnest(?)"), [sheet_ids]).fetchall()
            query = "SELECT table_id FROM _problems WHERE code = 'table_not_stacked'"
            reported = {table_id for (table_id,) in self._con.execute(query).fetchall()}
            tables = [row for row in tables if row[5] in reported] or [row for row in tables if not row[4]] or tables
        if len(tables) != 1:
            raise UsageError(f"{name} has {len(tables)} tables that could be meant. Add --sheet, or name a relation.")
        path, sheet_name, ordinal, family_id, *_ = tables[0]
        return Place(path, sheet_name, ordinal, family=family_id if stacks else None)
