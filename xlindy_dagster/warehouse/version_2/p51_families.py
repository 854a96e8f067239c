"""Fills the new columns of families, and turns what users had decided in the warehouse into decisions to be saved."""

import json
from collections.abc import Iterator

import pyarrow as pa
from duckdb import DuckDBPyConnection

from xlindy_dagster.families.decisions import Decision, Place
from xlindy_dagster.families.naming import Origin
from xlindy_dagster.text.file_periods import period_of_file
from xlindy_dagster.text.periods import Period
from xlindy_dagster.warehouse.version_2.public_names import create_public_view

_SHEETS = """
    SELECT sheet_id, path, name, family_id, period_start
    FROM _family_sheets m JOIN sheets USING (sheet_id) JOIN _workbooks w ON w.workbook_id = m.workbook_id
    ORDER BY m.arrival DESC, m.sheet_no DESC"""
_FILL = """
    UPDATE _family_sheets s SET origin = n.origin, is_dated = n.is_dated, period_start = n.period_start
    FROM _named n WHERE n.sheet_id = s.sheet_id;
    UPDATE _family_relations r SET anchors = (
        SELECT list(table_id ORDER BY arrival, sheet_no)[:2]
        FROM _family_tables t JOIN _family_sheets USING (sheet_id) WHERE t.stack_id = r.stack_id
    );
    UPDATE _family_tables SET state = CASE
        WHEN is_held THEN 'held'
        WHEN workbook_id IN (SELECT workbook_id FROM workbooks WHERE duplicate_of IS NOT NULL) THEN 'duplicate'
        ELSE 'counted' END"""


def upgrade(con: DuckDBPyConnection) -> None:
    create_public_view(con, "family_files", "FROM main._family_files")
    if sheets := con.execute(_SHEETS).fetchall():
        periods = [period_of_file(path, name) for _, path, name, *_ in sheets]
        named = {
            "sheet_id": [sheet[0] for sheet in sheets],
            "origin": [Origin.of(path, name).key for _, path, name, *_ in sheets],
            "is_dated": [period is not None for period in periods],
            "period_start": [
                sheet[4] or (period and period.start) for sheet, period in zip(sheets, periods, strict=True)
            ],
        }
        con.register("_named", pa.table(named))
        con.execute(_FILL)
        con.unregister("_named")
        _fill_days(con)
        places = {family_id: Place(path, name, family=family_id) for _, path, name, family_id, _ in sheets}
        for decision in dict.fromkeys(_decisions(con, places)):
            con.execute("INSERT INTO _family_decisions VALUES (?, '', [], ?)", [decision.file_name, decision.to_toml()])
    con.execute("DROP TABLE _family_stacks")


def _fill_days(con: DuckDBPyConnection) -> None:
    texts = [text for (text,) in con.execute("SELECT DISTINCT period FROM _family_tables").fetchall()]
    if periods := {text: period for text in texts if text and (period := Period.parse(text))}:
        con.execute(
            """UPDATE _family_tables t SET first_day = p.first_day, last_day = p.last_day
            FROM (SELECT unnest($1) AS period, unnest($2::DATE[]) AS first_day, unnest($3::DATE[]) AS last_day) p
            WHERE p.period = t.period""",
            [list(periods), [p.first_day for p in periods.values()], [p.last_day for p in periods.values()]],
        )


def _decisions(con: DuckDBPyConnection, places: dict[str, Place]) -> Iterator[Decision]:
    for family_id, name in con.execute("SELECT family_id, name FROM _families WHERE name <> family_id").fetchall():
        yield Decision(places[family_id], name=name)
    for family_id, state in con.execute("SELECT family_id, state FROM _family_stacks").fetchall():
        yield from (Decision(places[family_id], keep_apart=measure) for measure in json.loads(state)["kept_apart"])
