"""Writing families' drift into `problems`. It is worked out afresh from the members, so a late file moves it."""

from collections.abc import Mapping
from itertools import groupby

from xlindy_dagster.families.drift import FamilyHistory, Member, StackHistory
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.families.repeats import record_repeats
from xlindy_dagster.warehouse.families.rows import AMONG, select
from xlindy_dagster.warehouse.inserts import insert_rows

_DELETE = f"""
    DELETE FROM _problems
    WHERE stage = 'families' AND sheet_id IN (SELECT sheet_id FROM _family_sheets WHERE family_id {AMONG})"""

# Only the two ends of each run of like sheets leave DuckDB, so a long quiet family costs little.
# Of files with the same bytes, the first stands for all.
_TURNING_POINTS = f"""
    WITH members AS (
        SELECT family_id, sheet_id, period_start, arrival, sheet_no,
            (CASE WHEN list_contains($mixed, family_id) THEN detail ELSE outline END) * 2
                + (sheet_id IN (SELECT sheet_id FROM _family_tables WHERE is_held))::INTEGER AS shape
        FROM _family_sheets WHERE family_id {AMONG}
            AND arrival IN (SELECT min(arrival) FROM _family_sheets WHERE family_id {AMONG} GROUP BY sha256)
    ), ends AS (
        FROM members WINDOW w AS (PARTITION BY family_id ORDER BY period_start NULLS LAST, arrival, sheet_no)
        QUALIFY shape IS DISTINCT FROM lag(shape) OVER w OR shape IS DISTINCT FROM lead(shape) OVER w
    )
    SELECT e.family_id, sheet_id, w.workbook_id, path, s.name, workbook_sheets, stack_id, table_id,
        CASE WHEN NOT is_held THEN shape_no END
    FROM ends e JOIN _family_sheets USING (sheet_id) JOIN sheets s USING (sheet_id)
    JOIN _workbooks w ON w.workbook_id = s.workbook_id LEFT JOIN _family_tables USING (sheet_id)
    ORDER BY e.family_id, e.period_start NULLS LAST, e.arrival, e.sheet_no, stack_id"""

_HELD_BACK = f"""
    INSERT INTO _problems BY NAME
    SELECT workbook_id, sheet_id, table_id, 'table_held_back' AS code, 'families' AS stage,
        'This table is less certain than the setting min_confidence asks, so it is left out of its family''s '
        || 'relation. Approve it in `xlindy review`.' AS message
    FROM _family_tables WHERE is_held AND family_id {AMONG}"""


def record_drift(con: Connection, families: Mapping[str, Mapping[str, StackHistory]]) -> None:
    """`families` gives, by family id and stack id, a fresh history for each stack that has a relation."""
    mixed = [
        family_id
        for family_id, stacks in families.items()
        if any(history.alignment.has_mixed_values for history in stacks.values())
    ]
    histories = {family_id: FamilyHistory(stacks) for family_id, stacks in families.items()}
    rows = []
    for sheet, group in groupby(select(con, _TURNING_POINTS, families, mixed=["", *mixed]), key=lambda row: row[:6]):
        family_id, sheet_id, workbook_id, path, name, workbook_sheets = sheet
        tables = {stack_id: (table_id, shape_no) for *_, stack_id, table_id, shape_no in group if stack_id}
        owners = {"workbook_id": workbook_id, "sheet_id": sheet_id, "stage": "families"}
        for table_id, problem in histories[family_id].advance(Member(path, name, tables, workbook_sheets)):
            rows.append(owners | {"table_id": table_id, "code": problem.code, "message": problem.message})
    select(con, _DELETE, families)
    insert_rows(con, "_problems", rows)
    select(con, _HELD_BACK, families)
    record_repeats(con, families)
