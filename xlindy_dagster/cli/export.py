from pathlib import Path

import click

from xlindy_dagster.cli.options import config_option, db_option
from xlindy_dagster.cli.output import counted
from xlindy_dagster.errors import UsageError, XlindyError
from xlindy_dagster.settings import Settings, load_settings


@click.command()
@click.argument("names", nargs=-1)
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), default="export", show_default=True, help="The folder."
)
@click.option(
    "--format", "file_format", type=click.Choice(["csv", "json", "parquet"]), default="csv", show_default=True
)
@db_option
@config_option
def command(names: tuple[str, ...], out: Path, file_format: str, db: Path | None, config: Path | None) -> None:
    """Write tables to files, one each.

    NAMES are tables, family relations or relations such as `tuples`. Without any, every extracted table is written.
    """
    settings = load_settings(config, db=db)
    try:
        count = _export(names, out, file_format, settings)
    except OSError as error:
        raise XlindyError(f"{out} cannot be written: {error.strerror}.") from error
    click.echo(f"Wrote {counted(count, 'file')} to {out}.")


def _export(names: tuple[str, ...], out: Path, file_format: str, settings: Settings) -> int:
    import os

    import duckdb

    from xlindy_dagster.text.slugs import slug
    from xlindy_dagster.util.files import replacing
    from xlindy_dagster.warehouse.connection import reading
    from xlindy_dagster.warehouse.export import write_csv, write_json
    from xlindy_dagster.warehouse.sql_text import identifier

    with reading(settings.db, settings.wait) as con:
        tables = dict(con.execute("SELECT name, relation FROM extracted_tables").fetchall())
        known = {name: identifier(name) for (name,) in con.execute("SHOW TABLES").fetchall()} | tables
        if unknown := [name for name in names if name not in known]:
            raise UsageError(f"There is no relation named {unknown[0]!r}. `xlindy tables` lists the tables.")
        targets = {name: out / f"{slug(name, 120) or 'data'}.{file_format}" for name in names or tables}
        sources = {os.fsdecode(location) for (location,) in con.execute("SELECT location FROM _workbooks").fetchall()}
        if clashes := [path for path in targets.values() if str(path.resolve()) in sources]:
            raise UsageError(f"{clashes[0]} is an ingested file, and is never overwritten. Choose another --out.")
        for name, target in targets.items():
            with replacing(target) as unfinished:
                try:
                    rows = con.sql(f"FROM {known[name]}")
                    if file_format == "parquet":
                        rows.write_parquet(str(unfinished))
                        continue
                    with unfinished.open("wb") as file:
                        (write_csv if file_format == "csv" else write_json)(rows.to_arrow_table(), file)
                except duckdb.Error as error:
                    raise XlindyError(f"{name} cannot be written to {target}: {error}") from error
    return len(targets)
