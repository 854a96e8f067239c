"""Recording where a batch's sheets were placed."""

from collections.abc import Iterable, Sequence

from xlindy_dagster.families.description import Description
from xlindy_dagster.families.naming import Origin
from xlindy_dagster.settings import Settings
from xlindy_dagster.text.file_periods import period_of_file
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.families.placement import PlacedBatch
from xlindy_dagster.warehouse.families.rows import AMONG, replace_rows, select
from xlindy_dagster.warehouse.landing import Row


def record_sheets(con: Connection, batch: PlacedBatch, settings: Settings) -> set[str]:
    """Returns the origins of those that are dated, and of those that they replace."""
    query = f"SELECT DISTINCT origin FROM _family_sheets WHERE is_dated AND sheet_id {AMONG}"
    origins = {origin for (origin,) in select(con, query, batch.stale_sheet_ids)}
    with_tables = _sheets_with_tables(con, {placed.sheet.workbook_id for placed in batch.sheets})
    rows: list[Row] = []
    for placed in batch.sheets:
        sheet, exemplar = placed.sheet, placed.exemplar
        captions = Description.from_json(sheet.layout).captions
        period = period_of_file(sheet.path, sheet.name, captions, settings.day_first)
        row: Row = {name: getattr(sheet, name) for name in ("sheet_id", "workbook_id", "sha256", "arrival", "sheet_no")}
        row |= {"exemplar_id": exemplar.exemplar_id, "family_id": exemplar.family_id, "likeness": placed.likeness}
        row |= {"period": period and str(period), "period_start": period and period.start}
        row |= {"origin": Origin.of(sheet.path, sheet.name).key, "workbook_sheets": with_tables.get(sheet.sheet_id)}
        rows.append(row | {"is_dated": period_of_file(sheet.path, sheet.name) is not None})
    replace_rows(con, "_family_sheets", "sheet_id", batch.stale_sheet_ids, rows)
    return origins | {row["origin"] for row in rows if row["is_dated"]}


def name_sheets(con: Connection, family_ids: Sequence[str]) -> None:
    query = f"""
        UPDATE sheets SET family = f.name FROM _family_sheets m JOIN _families f USING (family_id)
        WHERE m.sheet_id = sheets.sheet_id AND family_id {AMONG} AND sheets.family IS DISTINCT FROM f.name"""
    select(con, query, family_ids)


def _sheets_with_tables(con: Connection, workbook_ids: Iterable[str]) -> dict[str, list[str]]:
    """The names of a workbook's sheets that hold tables, by the id of the first."""
    query = f"""
        SELECT arg_min(sheet_id, sheet_no), list(name ORDER BY sheet_no)
        FROM sheets SEMI JOIN extracted_tables USING (sheet_id) WHERE workbook_id {AMONG} GROUP BY workbook_id"""
    return dict(select(con, query, workbook_ids))
