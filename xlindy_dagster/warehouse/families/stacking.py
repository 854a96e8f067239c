"""Recording placed sheets, and which of its family's stacks each of their tables belongs to."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import PurePosixPath
from typing import NamedTuple

from xlindy_dagster.families.description import Description
from xlindy_dagster.families.naming import Origin
from xlindy_dagster.families.shapes import ORDINARY, Shape, TableColumn
from xlindy_dagster.families.stacks import RULES, FamilyStacks, SheetTable, Stack
from xlindy_dagster.settings import Settings
from xlindy_dagster.text.periods import Period, combine, split_period
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.families.placement import DescribedSheet, PlacedBatch, PlacedSheet
from xlindy_dagster.warehouse.families.rows import AMONG, replace_rows, select
from xlindy_dagster.warehouse.landing import Row


class _StoredTable(NamedTuple):
    sheet_id: str
    table_id: str
    title: str | None
    is_transposed: bool
    confidence: float
    is_approved: bool
    former_stack: str | None


def load_stacks(con: Connection, family_ids: Iterable[str]) -> list[Stack]:
    query = f"SELECT state FROM _family_stacks WHERE family_id {AMONG} ORDER BY stack_id"
    return [Stack.from_json(state) for (state,) in select(con, query, family_ids)]


def save_stacks(con: Connection, stacks: Sequence[Stack]) -> None:
    rows = [{"stack_id": stack.stack_id, "family_id": stack.family_id, "state": stack.to_json()} for stack in stacks]
    replace_rows(con, "_family_stacks", "stack_id", [stack.stack_id for stack in stacks], rows)


def stack_tables(con: Connection, batch: PlacedBatch, settings: Settings) -> list[Stack]:
    """Returns all stacks of the batch's families. Those that began to recur come last, in that order."""
    stacks = {stack: (len(stack.shapes), stack.recurs) for stack in load_stacks(con, batch.family_ids)}
    stacker = _Stacker(con, batch, stacks, settings)
    sheet_rows = [stacker.add(sheet) for sheet in batch.sheets]
    save_stacks(con, [stack for stack in stacker.order if stacks.get(stack) != (len(stack.shapes), stack.recurs)])
    replace_rows(con, "_family_sheets", "sheet_id", batch.stale_sheet_ids, sheet_rows)
    replace_rows(con, "_family_tables", "sheet_id", batch.stale_sheet_ids, stacker.table_rows)
    query = f"""
        UPDATE sheets SET family = m.family FROM family_members m
        WHERE m.sheet_id = sheets.sheet_id AND m.sheet_id {AMONG}"""
    select(con, query, [placed.sheet.sheet_id for placed in batch.sheets if placed.exemplar.family_id])
    return list(stacker.order)


class _Stacker:
    def __init__(self, con: Connection, batch: PlacedBatch, stacks: Iterable[Stack], settings: Settings) -> None:
        self.settings = settings
        self.order = dict.fromkeys(stacks)
        self.table_rows: list[Row] = []
        self._families = {
            family_id: FamilyStacks(family_id, list(group))
            for family_id, group in groupby(self.order, key=lambda stack: stack.family_id)
        }
        members = [placed.sheet for placed in batch.sheets if placed.exemplar.family_id]
        self._tables = _stored_tables(con, [sheet.sheet_id for sheet in members])
        self._columns = _stored_columns(con, [table.table_id for tables in self._tables.values() for table in tables])
        self._workbook_sheets = _sheets_with_tables(con, {sheet.workbook_id for sheet in members})

    def add(self, placed: PlacedSheet) -> Row:
        """The sheet's row of `_family_sheets`."""
        sheet, family_id = placed.sheet, placed.exemplar.family_id
        row: Row = {name: getattr(sheet, name) for name in ("sheet_id", "workbook_id", "sha256", "arrival", "sheet_no")}
        row |= {"exemplar_id": placed.exemplar.exemplar_id, "family_id": family_id, "likeness": placed.likeness}
        if family_id is None:
            return row | dict.fromkeys(("period", "period_start", "workbook_sheets", "outline", "detail"))
        description = Description.from_json(sheet.layout)
        period = self._period(sheet, description.captions)
        stacked = sorted(self._stack(sheet, family_id, description), key=lambda pair: pair[0].stack_id)
        names = self._workbook_sheets.get(sheet.sheet_id)
        outline = len(names or ()), [(stack.stack_id, sorted(shape.keys)) for stack, shape in stacked]
        detail = outline, [stack.shapes[shape] for stack, shape in stacked]
        row |= {"period": period and str(period), "period_start": period and period.start, "workbook_sheets": names}
        return row | {"outline": zlib.crc32(ascii(outline).encode()), "detail": zlib.crc32(ascii(detail).encode())}

    def _stack(self, sheet: DescribedSheet, family_id: str, description: Description) -> list[tuple[Stack, Shape]]:
        stored = []
        tables: list[SheetTable] = []
        for table, contents in zip(self._tables[sheet.sheet_id], description.contents, strict=True):
            columns = zip(self._columns[table.table_id], contents, strict=True)
            shape = Shape(tuple(column._replace(content=content) for column, content in columns), table.is_transposed)
            if shape.columns and len(tables) < RULES.tables_a_sheet:
                stored.append(table)
                tables.append(SheetTable(table.table_id, len(tables) + 1, table.title, shape, table.former_stack))
        family = self._families.setdefault(family_id, FamilyStacks(family_id))
        recurring = {stack for stack in family.stacks if stack.recurs}
        stacks = family.assign(sheet.sheet_id, Origin.of(sheet.path, sheet.name), tables)
        for table, stack, shaped in zip(stored, stacks, tables, strict=True):
            if stack not in recurring:
                self.order.pop(stack, None)
                self.order[stack] = None
            period = self._period(sheet, description.captions, table.title, is_alone=len(tables) == 1)
            self.table_rows.append(
                {"table_id": table.table_id, "sheet_id": sheet.sheet_id, "workbook_id": sheet.workbook_id}
                | {"family_id": family_id, "stack_id": stack.stack_id, "shape_no": stack.shapes[shaped.shape]}
                | {"period": period and str(period), "title": table.title}
                | {"is_held": table.confidence < self.settings.min_confidence and not table.is_approved}
            )
        return [(stack, table.shape) for stack, table in zip(stacks, tables, strict=True)]

    def _period(
        self, sheet: DescribedSheet, captions: Sequence[str], title: str | None = None, is_alone: bool = True
    ) -> Period | None:
        """From the most particular place that gives one. Tables that share a sheet may each have their own."""
        file = PurePosixPath(sheet.path)
        texts = [sheet.name, file.stem, title or "", *captions, str(file.parent)]
        if title and not is_alone:
            texts.insert(0, title)
        return combine(split_period(text[:200], self.settings.day_first)[0] for text in texts)


def _stored_tables(con: Connection, sheet_ids: Sequence[str]) -> defaultdict[str, list[_StoredTable]]:
    query = f"""
        SELECT e.sheet_id, table_id, e.title, is_transposed, confidence, is_approved, stack_id
        FROM extracted_tables e LEFT JOIN _family_tables USING (table_id) WHERE e.sheet_id {AMONG} ORDER BY table_no"""
    tables = defaultdict(list)
    for row in select(con, query, sheet_ids):
        tables[row[0]].append(_StoredTable(*row))
    return tables


def _stored_columns(con: Connection, table_ids: Sequence[str]) -> defaultdict[str, list[TableColumn]]:
    query = f"""
        SELECT table_id, name, header_path, data_type, unit, scale, is_derived, is_row_label
        FROM table_columns WHERE table_id {AMONG} ORDER BY position"""
    columns = defaultdict(list)
    for table_id, name, path, data_type, *rest in select(con, query, table_ids):
        columns[table_id].append(TableColumn(name, tuple(path), data_type, ORDINARY, *rest))
    return columns


def _sheets_with_tables(con: Connection, workbook_ids: Iterable[str]) -> dict[str, list[str]]:
    """The names of a workbook's sheets that hold tables, by the id of the first."""
    query = f"""
        SELECT arg_min(sheet_id, sheet_no), list(name ORDER BY sheet_no)
        FROM sheets SEMI JOIN extracted_tables USING (sheet_id) WHERE workbook_id {AMONG} GROUP BY workbook_id"""
    return dict(select(con, query, workbook_ids))
