"""The names of stacks' relations, and their views."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from xlindy_dagster.families.stacking import LONG, REVISIONS, WIDE, KnownColumn, Stacker, name_columns
from xlindy_dagster.families.stacks import Stack, relation_stem
from xlindy_dagster.text.periods import Period
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.families.rows import AMONG, days_of, replace_rows, select
from xlindy_dagster.warehouse.families.typed_rows import Piece, drop_pieces, pieces_of, write_piece
from xlindy_dagster.warehouse.families.views import view_statements
from xlindy_dagster.warehouse.landing import Row
from xlindy_dagster.warehouse.names import NameGiver
from xlindy_dagster.warehouse.sql_text import identifier

_SUFFIXES = {WIDE: "all", LONG: "long", REVISIONS: "revisions"}
_ANCHORS = 2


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
    anchors: Sequence[str] = ()
    columns: str | None = None
    pieces: Sequence[str] | None = None
    basis: str | None = None


class Catalogue:
    """The relations of some families. Changes gather here, and only what differs is written."""

    def __init__(
        self, con: Connection, family_ids: Collection[str], stacks: Sequence[Stack], former: Mapping[str, str]
    ) -> None:
        """`former` gives the id of the stack that each table was in."""
        self._con = con
        query = f"FROM _family_relations WHERE family_id {AMONG} ORDER BY name"
        self._stored = {row[0]: _Relation(*row) for row in select(con, query, family_ids)}
        self._relations: defaultdict[Stack, list[_Relation]] = defaultdict(list)
        self._statements: dict[str, str] = {}  # by view
        self._mappings: dict[str, list[Row]] = {}  # by stack id
        self._pieces: dict[str, Piece] = {}
        self._hand_down(stacks, former)

    def _hand_down(self, stacks: Sequence[Stack], former: Mapping[str, str]) -> None:
        """Stacks may have joined or parted. Each name goes with the tables that it was given for."""
        stack_of = {member.table_id: stack for stack in stacks for member in stack.members}
        heirs: defaultdict[str | None, Counter[Stack]] = defaultdict(Counter)
        for table_id, stack in stack_of.items():
            heirs[former.get(table_id)][stack] += 1
        by_size = sorted(self._stored.values(), key=lambda r: (not r.is_current, -heirs[r.stack_id].total()))
        for relation in by_size:
            anchored = Counter(stack_of[table_id] for table_id in relation.anchors or () if table_id in stack_of)
            later = heirs[relation.stack_id]
            if heir := max([*anchored, *later], key=lambda stack: (anchored[stack], later[stack]), default=None):
                is_current = all(other.form != relation.form for other in self._relations[heir])
                self._relations[heir].append(replace(relation, is_current=is_current))
            else:
                self._statements[relation.name] = f"DROP VIEW IF EXISTS {identifier(relation.name)}"

    @cached_property
    def _giver(self) -> NameGiver:
        return NameGiver(self._con)

    def has_relation(self, stack: Stack) -> bool:
        return bool(self._relations[stack])

    def made_from(self, stack: Stack, basis: str) -> str | None:
        """The name of the wide relation, if all the stack's relations were last made from this."""
        relations = self._relations[stack]
        if all(relation.basis == basis and relation == self._stored[relation.name] for relation in relations):
            return next((r.name for r in relations if r.is_current and r.form == WIDE), None)
        return None

    def define(
        self, stack: Stack, names: Sequence[str], is_first: bool, stacker: Stacker, has_long: bool, basis: str
    ) -> str:
        """`names` are the family's, and after it a new one if it is being renamed. Returns the wide relation's."""
        relations = self._relations[stack]
        has_long |= any(relation.form == LONG for relation in relations)
        forms = {form: stacker.stack(form) for form in (_SUFFIXES if has_long else [WIDE])}
        for form in forms:
            for family in names[any(relation.form == form for relation in relations) :]:
                self._name(stack, relation_stem(stack, family, is_first), form)
        mappings = [
            {"stack_id": stack.stack_id, "form": form, "mapping_no": number, **mapping._asdict()}
            | days_of(Period.parse(mapping.column_period) if mapping.column_period else None)
            for form, stacked in forms.items()
            for number, mapping in enumerate(stacked.mappings)
        ]
        mapping_digest = _digest(ascii(mappings))
        for index, relation in enumerate(relations):
            stacked = forms[relation.form]
            columns = name_columns(stacked.columns, [KnownColumn(*c) for c in json.loads(relation.columns or "[]")])
            types = [column.data_type for column in columns]
            pieces = {piece.name: piece for piece in pieces_of(stack.stack_id, relation.form, stacker, stacked, types)}
            self._pieces |= pieces
            sql = view_statements(relation.name, names[-1], stack.stack_id, relation.form, stacked, columns, [*pieces])
            relations[index] = replace(
                relation,
                family_id=stack.family_id,
                stack_id=stack.stack_id,
                view_digest=_digest(sql),
                mapping_digest=mapping_digest,
                columns=json.dumps(columns),
                pieces=[*pieces] or None,
                basis=basis,
            )
            if relation.view_digest != relations[index].view_digest:
                self._statements[relation.name] = sql
            if relation.mapping_digest != mapping_digest:
                self._mappings[stack.stack_id] = mappings
        return next(relation.name for relation in relations if relation.is_current and relation.form == WIDE)

    def _name(self, stack: Stack, stem: str, form: str) -> None:
        relations = self._relations[stack]
        wanted = f"{stem}_{_SUFFIXES[form]}"
        if not any(relation.name == wanted for relation in relations):
            wanted = self._giver.give(wanted)
            anchors = [member.table_id for member in sorted(stack.members, key=lambda m: m.arrival)[:_ANCHORS]]
            columns = next((r.columns for r in relations if r.form == form and r.is_current), None)
            relations.append(_Relation(wanted, "", "", form, anchors=anchors, columns=columns))
        relations[:] = [replace(r, is_current=r.name == wanted) if r.form == form else r for r in relations]

    def store(self) -> None:
        """Call once `_family_tables` and the conversions are up to date."""
        con = self._con
        now = {relation.name: relation for relations in self._relations.values() for relation in relations}
        gone = {r.stack_id for r in self._stored.values()} - {r.stack_id for r in now.values()}
        rows = [row for mappings in self._mappings.values() for row in mappings]
        replace_rows(con, "_family_mappings", "stack_id", gone | self._mappings.keys(), rows)
        stale = [name for name, relation in self._stored.items() if now.get(name) != relation]
        rows = [vars(relation) for name, relation in now.items() if self._stored.get(name) != relation]
        replace_rows(con, "_family_relations", "name", stale, rows)
        had, has = ({name for r in relations.values() for name in r.pieces or ()} for relations in (self._stored, now))
        drop_pieces(con, had - has)
        for piece in self._pieces.values():
            write_piece(con, piece)
        # A user may have put a table of their own in a view's place. That must not stop ingestion.
        query = f"SELECT lower(table_name) FROM duckdb_tables() WHERE lower(table_name) {AMONG}"
        usurped = {name for (name,) in select(con, query, self._statements.keys() & self._stored.keys())}
        if statements := [sql for name, sql in self._statements.items() if name not in usurped]:
            con.execute("; ".join(statements))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
