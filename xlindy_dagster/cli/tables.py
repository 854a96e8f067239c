from pathlib import Path

import click

from xlindy_dagster.cli.options import config_option, db_option
from xlindy_dagster.cli.output import format_option, show
from xlindy_dagster.errors import UsageError
from xlindy_dagster.settings import load_settings

_LISTING = """
SELECT t.name, w.path, s.name AS sheet, first_row, first_col, last_row, last_col, row_count AS rows,
    round(confidence, 2) AS confidence, reconciliation AS totals, title
FROM extracted_tables t JOIN sheets s USING (sheet_id) JOIN workbooks w USING (workbook_id)
WHERE contains(lower(concat_ws(' ', t.name, w.path, s.name, title)), lower(?))
ORDER BY w.source, w.path, s.sheet_no, t.table_no
"""


@click.command()
@click.argument("text", default="")
@click.option("--pin", metavar="NAME", help="Give this table a view of its own, although max_view_columns is reached.")
@db_option
@format_option
@config_option
def command(text: str, pin: str | None, db: Path | None, output_format: str, config: Path | None) -> None:
    """List the extracted tables, or those with TEXT in their name, path, sheet or title."""
    import pyarrow as pa

    from xlindy_dagster.geometry import Box
    from xlindy_dagster.warehouse.connection import reading, transaction, writing
    from xlindy_dagster.warehouse.table_relations import pin_view

    settings = load_settings(config, db=db)
    with reading(settings.db, settings.wait) as con:
        tables = con.sql(_LISTING, params=[pin or text]).to_arrow_table()
    if pin:
        if pin not in tables["name"].to_pylist():
            raise UsageError(f"There is no table named {pin!r}. `xlindy tables` lists them.")
        with writing(settings.db, settings.wait) as con, transaction(con):
            pin_view(con, pin)
    ranges = pa.array([Box(**corners).a1 for corners in tables.select(Box._fields).to_pylist()], pa.string())
    show(tables.drop_columns(list(Box._fields)).add_column(3, "range", ranges), output_format)
