"""Reports that were sent again under another name. Only their sender knows which one counts, so both stay."""

from collections.abc import Iterable

from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.families.rows import AMONG, select
from xlindy_dagster.warehouse.sql_text import literal

_VERSION_WORDS = (
    "v|ver|version|r|rev|revised|revision|corrected|correction|corr|fixed|amended|updated?|new|old|final|draft|latest"
    "|copy|resent|neu|korrigiert|korrektur|kopie|corrigé|copie|corregido|copia"
)
_ENDING = rf"(?:[ _.-]+(?:{_VERSION_WORDS})[ _.]?\d{{0,2}}|[ _-]*\((?:\d{{1,2}}|{_VERSION_WORDS})\))*(?:\.\w+)?$"

_INSERT = f"""
    INSERT INTO _problems BY NAME
    WITH stacked AS (
        SELECT t.*, arrival FROM _family_tables t JOIN _family_sheets USING (sheet_id)
        WHERE t.family_id {AMONG} AND t.period IS NOT NULL AND NOT is_held
        QUALIFY arrival = min(arrival) OVER (PARTITION BY sha256)
            AND count(*) OVER (PARTITION BY stack_id, t.period) > 1
    ), issues AS (
        SELECT t.workbook_id, sheet_id, period, first_value(path) OVER same AS original, path
        FROM stacked t JOIN _workbooks USING (workbook_id) JOIN sheets s USING (sheet_id)
        WINDOW same AS (
            PARTITION BY stack_id, period, source, lower(trim(s.name)),
                regexp_replace(replace(lower(path), 'copy of ', ''), {literal(_ENDING)}, '')
            ORDER BY t.arrival
        )
    )
    SELECT DISTINCT workbook_id, sheet_id, 'period_repeated' AS code, 'families' AS stage,
        format(
            '{{}} looks like another version of {{}}. Both are stacked, so {{}} may count twice. '
            || 'If one replaces the other, remove the old one from the folder and `xlindy forget` it.',
            path, original, period
        ) AS message
    FROM issues WHERE path <> original"""


def record_repeats(con: Connection, family_ids: Iterable[str]) -> None:
    """For members of one period whose file names differ only by a mark such as "(1)", "v2" or "corrected"."""
    select(con, _INSERT, family_ids)
