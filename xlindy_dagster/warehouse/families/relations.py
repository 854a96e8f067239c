"""Keeping families' relations and drift in step with their members."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from xlindy_dagster.families.drift import StackHistory
from xlindy_dagster.families.stacking import LONG, WIDE, Alignment
from xlindy_dagster.families.stacks import Stack, table_words
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.families.drift import record_drift
from xlindy_dagster.warehouse.families.rows import AMONG, replace_rows, select
from xlindy_dagster.warehouse.families.views import view_statements
from xlindy_dagster.warehouse.landing import Row
from xlindy_dagster.warehouse.names import NameGiver
from xlindy_dagster.warehouse.sql_text import identifier

_SUFFIXES = {WIDE: "all", LONG: "long"}


@dataclass(frozen=True)
class _Relation:
    """A row of `_family_relations`."""

    name: str
    family_id: str
    stack_id: str
    form: str
    is_current: bool = True
    view_digest: str = ""
    mapping_digest: str = ""


def refresh_families(con: Connection, family_ids: Sequence[str], stacks: Sequence[Stack], rename: bool = False) -> None:
    """`stacks` are all that these families have. With `rename`, relations take names after their family's new one."""
    query = f"SELECT family_id, name FROM _families SEMI JOIN _family_sheets USING (family_id) WHERE family_id {AMONG}"
    names = dict(select(con, query, family_ids))
    issues = _issues_by_shape(con, family_ids)
    catalogue = _Catalogue(con, family_ids)
    live = [stack for stack in stacks if stack.stack_id in issues]
    for stack in live:
        if stack.replaces and stack.replaces not in issues:
            catalogue.hand_down(stack.replaces, stack)
    emptied = [stack.stack_id for stack in stacks if stack.stack_id not in issues]
    catalogue.drop(emptied)
    replace_rows(con, "_family_stacks", "stack_id", emptied)
    replace_rows(con, "_families", "family_id", set(family_ids) - names.keys())

    histories: dict[str, dict[str, StackHistory]] = {family_id: {} for family_id in names}
    for stack in live:
        if stack.recurs or catalogue.relations[stack.stack_id]:
            counts = issues[stack.stack_id]
            # A table that is held back shapes the relation only while there is no other.
            in_use = {number for number, count in counts.items() if count} or counts.keys()
            shapes = {number: shape for shape, number in stack.shapes.items() if number in in_use}
            alignment = Alignment(shapes, stack.kept_apart)
            relation = catalogue.define(stack, names[stack.family_id], alignment, rename)
            histories[stack.family_id][stack.stack_id] = StackHistory(relation, alignment, counts)
    catalogue.store()
    record_drift(con, histories)


def _issues_by_shape(con: Connection, family_ids: Sequence[str]) -> dict[str, dict[int, int]]:
    """For each stack and shape that has tables, how many periods or files they come from, those held back aside."""
    query = f"""
        SELECT stack_id, shape_no, count(DISTINCT coalesce(t.period, sha256)) FILTER (NOT is_held)
        FROM _family_tables t JOIN _family_sheets USING (sheet_id) WHERE t.family_id {AMONG} GROUP BY ALL"""
    issues: dict[str, dict[int, int]] = {}
    for stack_id, shape_no, count in select(con, query, family_ids):
        issues.setdefault(stack_id, {})[shape_no] = count
    return issues


class _Catalogue:
    """The relations of some families. Changes gather here, and only what differs is written."""

    def __init__(self, con: Connection, family_ids: Sequence[str]) -> None:
        self.con = con
        query = f"FROM _family_relations WHERE family_id {AMONG} ORDER BY name"
        self._stored = {row[0]: _Relation(*row) for row in select(con, query, family_ids)}
        self.relations: defaultdict[str, list[_Relation]] = defaultdict(list)  # by stack
        for relation in self._stored.values():
            self.relations[relation.stack_id].append(relation)
        self._statements: dict[str, str] = {}  # by view
        self._mappings: dict[str, list[Row]] = {}  # by stack

    @cached_property
    def _giver(self) -> NameGiver:
        return NameGiver(self.con)

    def hand_down(self, stack_id: str, heir: Stack) -> None:
        """A correction gave all of a stack's tables other columns. They keep their relation's name."""
        inherited = self.relations.pop(stack_id, [])
        forms = {relation.form for relation in inherited}
        own = [replace(r, is_current=r.is_current and r.form not in forms) for r in self.relations[heir.stack_id]]
        self.relations[heir.stack_id] = own + [
            replace(relation, stack_id=heir.stack_id, family_id=heir.family_id) for relation in inherited
        ]

    def drop(self, stack_ids: Sequence[str]) -> None:
        for stack_id in stack_ids:
            self._mappings[stack_id] = []
            for relation in self.relations.pop(stack_id, ()):
                self._statements[relation.name] = f"DROP VIEW IF EXISTS {identifier(relation.name)}"

    def define(self, stack: Stack, family: str, alignment: Alignment, rename: bool) -> str:
        """Returns the name of the wide relation."""
        relations = self.relations[stack.stack_id]
        has_long = alignment.has_moving_periods or any(relation.form == LONG for relation in relations)
        forms = {form: alignment.stack(form) for form in ([WIDE, LONG] if has_long else [WIDE])}
        for form in forms:
            if rename or not any(relation.form == form for relation in relations):
                self._name(stack, family, form)
        mappings = [
            {"stack_id": stack.stack_id, "form": form, "mapping_no": number, **mapping._asdict()}
            | {"is_transposed": alignment.shapes[mapping.shape_no].is_transposed}
            for form, stacked in forms.items()
            for number, mapping in enumerate(stacked.mappings)
        ]
        mapping_digest = _digest(ascii(mappings))
        for index, relation in enumerate(relations):
            sql = view_statements(relation.name, family, stack.stack_id, relation.form, forms[relation.form])
            relations[index] = replace(relation, view_digest=_digest(sql), mapping_digest=mapping_digest)
            if relation.view_digest != relations[index].view_digest:
                self._statements[relation.name] = sql
            if relation.mapping_digest != mapping_digest:
                self._mappings[stack.stack_id] = mappings
        return next(relation.name for relation in relations if relation.is_current and relation.form == WIDE)

    def _name(self, stack: Stack, family: str, form: str) -> None:
        relations = self.relations[stack.stack_id]
        table = table_words(stack, family)
        wanted = "_".join(filter(None, (family, table, _SUFFIXES[form])))
        if not any(relation.name == wanted for relation in relations):
            wanted = self._giver.give(wanted)
            relations.append(_Relation(wanted, stack.family_id, stack.stack_id, form))
        relations[:] = [replace(r, is_current=r.name == wanted) if r.form == form else r for r in relations]

    def store(self) -> None:
        con = self.con
        # A user may have put a table of their own in a view's place. That must not stop ingestion.
        query = f"SELECT lower(table_name) FROM duckdb_tables() WHERE lower(table_name) {AMONG}"
        usurped = {name for (name,) in select(con, query, self._statements.keys() & self._stored.keys())}
        if statements := [sql for name, sql in self._statements.items() if name not in usurped]:
            con.execute("; ".join(statements))
        rows = [row for mappings in self._mappings.values() for row in mappings]
        replace_rows(con, "_family_mappings", "stack_id", self._mappings, rows)
        now = {relation.name: relation for relations in self.relations.values() for relation in relations}
        stale = [name for name, relation in self._stored.items() if now.get(name) != relation]
        rows = [vars(relation) for name, relation in now.items() if self._stored.get(name) != relation]
        replace_rows(con, "_family_relations", "name", stale, rows)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
