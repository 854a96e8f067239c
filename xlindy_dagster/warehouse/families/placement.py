"""Placing a batch's sheets in families, through the index kept in the warehouse."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from xlindy_dagster.families.description import Description
from xlindy_dagster.families.naming import Origin, Shared
from xlindy_dagster.families.placement import Exemplar, Family, Placer
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.families.merging import taken_names
from xlindy_dagster.warehouse.families.rows import AMONG, replace_rows, select
from xlindy_dagster.warehouse.packed_text import packed, unpacked


class DescribedSheet(NamedTuple):
    sheet_id: str
    workbook_id: str
    sha256: str | None
    arrival: int
    sheet_no: int
    path: str
    name: str
    layout: str


@dataclass
class PlacedSheet:
    sheet: DescribedSheet
    exemplar: Exemplar
    likeness: float | None


@dataclass
class PlacedBatch:
    sheets: list[PlacedSheet]  # the batch's and those drawn from the pool, members in the order in which they joined
    stale_sheet_ids: list[str]  # these have rows from before
    family_ids: list[str]  # families that gained, lost or changed a member
    has_lost_sheets: bool
    merged: dict[str, str]  # for each family that is no more, the one that it went into


class _Former(NamedTuple):
    sheet_id: str
    workbook_id: str
    sha256: str | None
    exemplar_id: int
    likeness: float | None


def described_sheets(con: Connection, key: str, among: Iterable[str]) -> list[DescribedSheet]:
    """A table of bare figures resembles nothing, but may be an issue of a report that has lost its header."""
    query = f"""
        SELECT sheet_id, workbook_id, sha256, arrival, sheet_no, path, name, layout
        FROM sheets JOIN _workbooks USING (workbook_id) LEFT JOIN _sheet_layouts USING (sheet_id)
        WHERE {key} {AMONG} AND (layout IS NOT NULL OR sheet_id IN (SELECT sheet_id FROM extracted_tables))
        ORDER BY arrival, sheet_no"""
    return [
        DescribedSheet._make((*row, unpacked(layout) if layout else Description(headings=[row[0]]).to_json()))
        for *row, layout in select(con, query, among)
    ]


def reseat_exemplars(con: Connection) -> None:
    """An exemplar whose own sheet has gone takes the text of another that it stands for."""
    query = """
        SELECT exemplar_id, arg_min(s.sheet_id, (arrival, sheet_no))
        FROM _family_exemplars e JOIN _family_sheets s USING (exemplar_id)
        WHERE e.sheet_id NOT IN (SELECT sheet_id FROM _family_sheets) GROUP BY 1"""
    heirs = {sheet_id: exemplar_id for exemplar_id, sheet_id in con.execute(query).fetchall()}
    for sheet in described_sheets(con, "sheet_id", heirs):
        con.execute(
            "UPDATE _family_exemplars SET sheet_id = ?, origin = ?, layout = ? WHERE exemplar_id = ?",
            [sheet.sheet_id, list(Origin.of(sheet.path, sheet.name)), packed(sheet.layout), heirs[sheet.sheet_id]],
        )


def place_sheets(con: Connection, workbook_ids: Sequence[str]) -> PlacedBatch:
    sheets = described_sheets(con, "workbook_id", workbook_ids)
    query = f"SELECT sheet_id, workbook_id, sha256, exemplar_id, likeness FROM _family_sheets WHERE workbook_id {AMONG}"
    formers = {row[0]: _Former(*row) for row in select(con, query, workbook_ids)}
    index = _Index(con, [former.exemplar_id for former in formers.values()])
    stood_for = {sheet_id: index.stored[former.exemplar_id] for sheet_id, former in formers.items()}
    incoming = {
        s.sheet_id: Exemplar.of(s.sheet_id, Origin.of(s.path, s.name), s.layout, stood_for.get(s.sheet_id))
        for s in sheets
    }
    placer = index.placer_for(incoming.values())
    order = _place_in_order(placer, sheets, incoming, formers, stood_for)

    for exemplar in *incoming.values(), *index.stored.values():
        placer.settled(exemplar)

    drawn_in = described_sheets(con, "sheet_id", order.keys() - incoming.keys())
    by_id = {sheet.sheet_id: sheet for sheet in sheets + drawn_in}
    placed = [PlacedSheet(by_id[sheet_id], *place) for sheet_id, place in order.items()]
    touched = [*(sheet.exemplar for sheet in placed), *stood_for.values()]
    index.store(placer, list(incoming.values()))
    stale = [*formers, *(sheet.sheet_id for sheet in drawn_in)]
    family_ids = sorted({exemplar.family_id for exemplar in touched if exemplar.family_id})
    return PlacedBatch(placed, stale, family_ids, bool(formers.keys() - incoming.keys()), placer.merged)


def _place_in_order(
    placer: Placer,
    sheets: Sequence[DescribedSheet],
    incoming: Mapping[str, Exemplar],
    formers: Mapping[str, _Former],
    stood_for: Mapping[str, Exemplar],
) -> dict[str, tuple[Exemplar, float | None]]:
    """By sheet id, like the arguments: the exemplar and likeness of each sheet that was placed or drawn in."""
    leaving: dict[str, list[Exemplar]] = {}
    for sheet_id, former in formers.items():
        leaving.setdefault(former.workbook_id, []).append(stood_for[sheet_id])
    for workbook_id in leaving.keys() - {sheet.workbook_id for sheet in sheets}:
        for exemplar in leaving[workbook_id]:
            placer.release(exemplar)
    order: dict[str, tuple[Exemplar, float | None]] = {}
    for workbook_id, group in groupby(sheets, key=lambda sheet: sheet.workbook_id):
        for exemplar in leaving.get(workbook_id, ()):
            placer.release(exemplar)
            if exemplar.sheet_id in formers and formers[exemplar.sheet_id].workbook_id == workbook_id:
                order.pop(exemplar.sheet_id, None)  # drawn from the pool a moment ago, but the new file may lack it
        for sheet in group:
            is_same_file = sheet.sheet_id in formers and formers[sheet.sheet_id].sha256 == sheet.sha256
            placement = placer.place(incoming[sheet.sheet_id], stood_for.get(sheet.sheet_id), is_same_file)
            if is_same_file and formers[sheet.sheet_id].likeness is not None:
                placement = placement._replace(likeness=formers[sheet.sheet_id].likeness)
            joined = [(exemplar.sheet_id, exemplar, score) for exemplar, score in placement.drawn_in]
            for sheet_id, exemplar, likeness in *joined, (sheet.sheet_id, placement.exemplar, placement.likeness):
                order.pop(sheet_id, None)
                order[sheet_id] = exemplar, likeness
    return order


class _Index:
    """The stored exemplars and families that a batch can touch."""

    def __init__(self, con: Connection, exemplar_ids: Iterable[int]) -> None:
        self.con = con
        self.stored: dict[int, Exemplar] = {}
        self._pooled: set[int] = set()
        self._shared: dict[str, Shared] = {}
        self._load(set(exemplar_ids))

    def _load(self, exemplar_ids: set[int]) -> None:
        query = f"""
            SELECT exemplar_id, e.sheet_id, origin, layout, e.family_id, members FROM _family_exemplars e
            JOIN (SELECT exemplar_id, count(*) AS members FROM _family_sheets GROUP BY 1) USING (exemplar_id)
            WHERE exemplar_id {AMONG}"""
        for exemplar_id, sheet_id, origin, layout, *rest in select(self.con, query, exemplar_ids - self.stored.keys()):
            self.stored[exemplar_id] = Exemplar(exemplar_id, sheet_id, Origin(*origin), unpacked(layout), *rest)
            if self.stored[exemplar_id].family_id is None:
                self._pooled.add(exemplar_id)

    def placer_for(self, sheets: Iterable[Exemplar]) -> Placer:
        keys = {key for sheet in sheets for key in sheet.keys}
        buckets = select(
            self.con, f"SELECT key, list(exemplar_id) FROM _family_index WHERE key {AMONG} GROUP BY 1", keys
        )
        self._load({exemplar_id for _, bucket in buckets for exemplar_id in bucket})
        placer = Placer()
        placer.buckets.update((key, [self.stored[exemplar_id] for exemplar_id in bucket]) for key, bucket in buckets)
        at_hand = {exemplar.family_id for exemplar in self.stored.values() if exemplar.family_id}
        query = f"SELECT family_id, name, shared FROM _families WHERE family_id {AMONG}"
        for family_id, name, shared in select(self.con, query, at_hand):
            self._shared[family_id] = Shared(*json.loads(shared))
            placer.families[family_id] = Family(name, self._shared[family_id])
        placer.taken_names = taken_names(self.con)
        return placer

    def store(self, placer: Placer, incoming: Sequence[Exemplar]) -> None:
        gone = [exemplar.exemplar_id for exemplar in self.stored.values() if not exemplar.members]
        promoted = [e for e in self.stored.values() if e.members and e.family_id and e.exemplar_id in self._pooled]
        new = [exemplar for exemplar in incoming if exemplar.members]
        rows = [
            {name: getattr(e, name) for name in ("exemplar_id", "sheet_id", "family_id")}
            | {"origin": list(e.origin), "layout": packed(e.layout)}
            for e in promoted + new
        ]
        replace_rows(self.con, "_family_exemplars", "exemplar_id", gone + [e.exemplar_id for e in promoted], rows)
        rows = [{"key": key, "exemplar_id": e.exemplar_id} for e in new for key in e.keys if e in placer.buckets[key]]
        replace_rows(self.con, "_family_index", "exemplar_id", gone, rows)
        changed = {key: family for key, family in placer.families.items() if family.shared != self._shared.get(key)}
        rows = [
            {"family_id": key, "name": f.name, "shared": json.dumps(f.shared), "description": f.shared.sentence()}
            for key, f in changed.items()
        ]
        replace_rows(self.con, "_families", "family_id", changed.keys() & self._shared.keys(), rows)
