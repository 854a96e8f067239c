"""The rows of a large stack in typed columns and in the relation's order, so that a query neither casts nor sorts.

They are a copy of `_family_rows`, in pieces that are native tables. A piece is rewritten from its first member that has
changed, so the latest file costs only its own rows, and a late or restated one at most a piece.
"""

import zlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import count, takewhile
from typing import NamedTuple

from xlindy_dagster.families.members import Member
from xlindy_dagster.families.stacking import REVISIONS, ShapeMapping, Stacked, Stacker
from xlindy_dagster.util import ids
from xlindy_dagster.warehouse import large
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.families.rows import AMONG, replace_rows, select
from xlindy_dagster.warehouse.families.views import ADDED, cast_field, rows_of
from xlindy_dagster.warehouse.inserts import insert_rows

_PIECE_ROWS = 2_000_000  # on average
_SPARSEST = 0.2  # a column for each month is mostly NULL, and would be rewritten every month


class Piece(NamedTuple):
    name: str
    stack_id: str
    form: str
    types: Sequence[str]
    members: list[tuple[Member, list[ShapeMapping]]]


def pieces_of(stack_id: str, form: str, stacker: Stacker, stacked: Stacked, types: Sequence[str]) -> list[Piece]:
    """No pieces for a relation that is not worth the copy."""
    by_shape = defaultdict(list)
    for mapping in stacked.mappings:
        by_shape[mapping.shape_no].append(mapping)
    members = {m: by_shape[number] for m, number in stacker.shape_numbers.items() if m.state == "counted"}
    rows = {member: member.profile.row_count * len(mappings) for member, mappings in members.items()}
    if form == REVISIONS or not large.is_large(total := sum(rows.values()), len(types)):
        return []
    filled = {no: sum(len(m.positions) - m.positions.count(None) for m in found) for no, found in by_shape.items()}
    if sum(m.profile.row_count * filled[stacker.shape_numbers[m]] for m in members) < _SPARSEST * total * len(types):
        return []
    pieces: list[Piece] = []
    for member in sorted(members, key=lambda m: (m.period is None, m.period.start if m.period else 0, m.arrival)):
        # Whether a member begins a piece hangs on itself alone, so that a change moves no other boundary.
        if not pieces or zlib.crc32(member.table_id.encode()) % _PIECE_ROWS < rows[member]:
            name = f"_family_piece_{ids.digest(stack_id, form, member.table_id, *types)}"
            pieces.append(Piece(name, stack_id, form, types, []))
        pieces[-1].members.append((member, members[member]))
    return pieces


def outdate_rows(con: Connection, workbook_ids: Sequence[str]) -> None:
    select(con, f"UPDATE _family_piece_members SET digest = NULL WHERE workbook_id {AMONG}", workbook_ids)


def drop_pieces(con: Connection, names: Collection[str]) -> None:
    for name in names:
        con.execute(f"DROP TABLE IF EXISTS main.{name}")
    replace_rows(con, "_family_piece_members", "piece", names)


def write_piece(con: Connection, piece: Piece) -> None:
    """Call once `_family_rows` is up to date."""
    query = f"SELECT digest FROM _family_piece_members WHERE piece {AMONG} ORDER BY member_no"
    stored = [digest for (digest,) in select(con, query, [piece.name])]
    query = f"SELECT table_id, plan FROM _family_conversions WHERE table_id {AMONG}"
    plans = dict(select(con, query, (member.table_id for member, _ in piece.members)))
    digests = [
        ids.digest(m.table_id, m.period, m.series, plans.get(m.table_id), [mapping[1:] for mapping in mappings])
        for m, mappings in piece.members
    ]
    if digests == stored:
        return
    kept = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(digests, stored, strict=False))))
    fields = [f"{cast_field(number, data_type)} AS c{number}" for number, data_type in enumerate(piece.types, 1)]
    rows = f"""
        SELECT {", ".join([*fields, *ADDED])}, (_place + {kept} - 1)::INTEGER AS _member_no
        FROM ({rows_of(piece.stack_id, piece.form)})
        JOIN (SELECT unnest($1::VARCHAR[]) AS _table_id, generate_subscripts($1::VARCHAR[], 1) AS _place)
            USING (_table_id)
        ORDER BY _place, _line, _mapping_no"""
    new = [member for member, _ in piece.members[kept:]]
    con.execute("DELETE FROM _family_piece_members WHERE piece = ? AND member_no >= ?", [piece.name, kept])
    if kept:
        con.execute(f"DELETE FROM main.{piece.name} WHERE _member_no >= {kept}")
    write = f"INSERT INTO main.{piece.name}" if kept else f"CREATE OR REPLACE TABLE main.{piece.name} AS"
    con.execute(f"{write} {rows}", [[member.table_id for member in new]])
    members = [
        {"piece": piece.name, "member_no": number, "workbook_id": member.sheet.workbook_id, "digest": digests[number]}
        for number, member in zip(count(kept), new)
    ]
    insert_rows(con, "_family_piece_members", members)
