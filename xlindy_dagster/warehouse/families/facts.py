"""What is known of a table by itself: its shape, its period, and its values in brief."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import groupby
from typing import Any

from xlindy_dagster.families.column_types import kind_of
from xlindy_dagster.families.description import Description
from xlindy_dagster.families.members import SKETCH_SIZE
from xlindy_dagster.families.shapes import ORDINARY, Shape, TableColumn, without_banner
from xlindy_dagster.settings import Settings
from xlindy_dagster.stages.tuples.structure.names import column_names
from xlindy_dagster.text.file_periods import period_of_file
from xlindy_dagster.text.periods import timeless_words
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.families.rows import AMONG, select
from xlindy_dagster.warehouse.inserts import insert_rows
from xlindy_dagster.warehouse.landing import Row
from xlindy_dagster.warehouse.packed_text import packed, unpacked

_CAPTION_WORDS = 40

_TABLES = f"""
    SELECT sheet_id, table_id, s.workbook_id, path, s.name, layout, title, is_transposed, confidence, is_approved,
        sheet_id IN (SELECT sheet_id FROM _applied_corrections)
    FROM extracted_tables JOIN sheets s USING (sheet_id) JOIN _workbooks USING (workbook_id)
    LEFT JOIN _sheet_layouts USING (sheet_id) WHERE sheet_id {AMONG} ORDER BY sheet_id, table_no"""

_COLUMNS = f"""
    SELECT table_id, coalesce(family_name, name), header_path, data_type, unit, scale, is_derived, is_row_label,
        total, size
    FROM table_columns LEFT JOIN (
        SELECT table_id, position, fsum(number) AS total, exp(favg(ln(abs(number)))::FLOAT::DOUBLE) AS size
        FROM (
            SELECT table_id, position, if(has_cell_number, c.number, v.number) AS number
            FROM _value_cells v JOIN extracted_tables USING (table_id) JOIN _cells c USING (sheet_id, row_no, col_no)
            WHERE table_id {AMONG} AND NOT is_derived
        ) WHERE abs(number) BETWEEN 1e-100 AND 1e100
        GROUP BY ALL
    ) USING (table_id, position) WHERE table_id {AMONG} ORDER BY position"""

# MD5, because DuckDB's own hash may change with its version. Rows without figures say nothing of whose they are.
_SKETCHES = f"""
    WITH hashed AS (
        SELECT table_id, (md5_number_lower(array_to_string(fields, chr(31))) >> 24)::BIGINT AS content,
            (md5_number_lower(coalesce(row_path[-1], fields[1], '')) >> 24)::BIGINT AS label,
            figures.line IS NOT NULL AS has_figures
        FROM _records LEFT JOIN (
            SELECT DISTINCT table_id, line FROM _value_cells
            WHERE table_id {AMONG} AND (has_cell_number OR number <> 0)
        ) figures USING (table_id, line) WHERE table_id {AMONG} AND NOT is_derived
    )
    SELECT table_id, count(*), (sum(content) % (1::BIGINT << 62))::BIGINT,
        coalesce(min(DISTINCT content, {SKETCH_SIZE}) FILTER (has_figures), min(DISTINCT content, {SKETCH_SIZE})),
        min(DISTINCT label, {SKETCH_SIZE})
    FROM hashed GROUP BY table_id"""

_WITH_ROW_ABOVE = f"""
    SELECT table_id FROM extracted_tables t JOIN _cells c USING (sheet_id)
    WHERE table_id {AMONG} AND c.row_no = t.first_row - 1 GROUP BY 1 HAVING count(*) > 1"""


def forget_facts(con: Connection, workbook_ids: Sequence[str]) -> None:
    for relation in "_family_facts", "_family_conversions", "_family_values":
        select(con, f"DELETE FROM {relation} WHERE workbook_id {AMONG}", workbook_ids)


def record_facts(con: Connection, sheet_ids: Collection[str], settings: Settings) -> None:
    tables = select(con, _TABLES, sheet_ids)
    table_ids = [table[1] for table in tables]
    columns = defaultdict(list)
    for table_id, *column in select(con, _COLUMNS, table_ids):
        columns[table_id].append(column)
    sketches = {table_id: rest for table_id, *rest in select(con, _SKETCHES, table_ids)}
    headless = [table_id for table_id, found in columns.items() if not any(column[1] for column in found)]
    with_row_above = {table_id for (table_id,) in select(con, _WITH_ROW_ABOVE, headless)}
    rows: list[Row] = []
    for _, group in groupby(tables, key=lambda table: table[0]):
        siblings = list(group)
        description = Description.from_json(unpacked(siblings[0][5])) if siblings[0][5] else Description()
        shaped = [(index, table) for index, table in enumerate(siblings) if columns[table[1]]]
        for ordinal, (index, table) in enumerate(shaped, 1):
            sheet_id, table_id, workbook_id, path, sheet, _, title, is_transposed, confidence, is_approved, _ = table
            contents = description.contents[index] if description.contents else ORDINARY * len(columns[table_id])
            shape, banner = without_banner(_shape(columns[table_id], contents, is_transposed, is_corrected=table[-1]))
            above = [title or "", banner]
            own = " ".join(above) if len(shaped) > 1 else ""
            period = period_of_file(path, sheet, [*above, *description.captions], settings.day_first, own)
            named = period_of_file(path, day_first=settings.day_first)
            words = timeless_words(" ".join([*above, *(description.titles if len(shaped) == 1 else ())]))
            figures = [
                found[-2:] if kind_of(column) == "number" else (None, None)
                for column, found in zip(shape.columns, columns[table_id], strict=True)
            ]
            rows.append(
                {"table_id": table_id, "sheet_id": sheet_id, "workbook_id": workbook_id, "ordinal": ordinal}
                | {"title": title, "caption": " ".join(words[:_CAPTION_WORDS]), "shape": packed(shape.to_json())}
                | {"period": period and str(period), "named_period": named and str(named)}
                | {"is_doubtful": confidence < settings.min_confidence and not is_approved}
                | {"has_row_above": table_id in with_row_above}
                | dict(
                    zip(("row_count", "digest", "rows", "labels"), sketches.get(table_id, (0, 0, [], [])), strict=True)
                )
                | {"sums": [total for total, _ in figures], "sizes": [size for _, size in figures]}
            )
    insert_rows(con, "_family_facts", rows)


def _shape(columns: Sequence[Sequence[Any]], contents: str, is_transposed: bool, is_corrected: bool) -> Shape:
    found = [
        TableColumn(name, tuple(path), data_type, content, *rest)._replace(is_corrected=is_corrected)
        for (name, path, data_type, *rest, _, _), content in zip(columns, contents, strict=True)
    ]
    if is_corrected:
        made = column_names([column.header_path for column in found], [None] * len(found))
        found = [column._replace(is_named=column.name != name) for column, name in zip(found, made, strict=True)]
    return Shape(tuple(found), is_transposed)
