from pathlib import Path

import click

from xlindy_dagster.cli.options import config_option, db_option, wait_option
from xlindy_dagster.cli.output import format_option, harmless, show
from xlindy_dagster.errors import UsageError
from xlindy_dagster.settings import Settings, load_settings


@click.command()
@click.argument("family", required=False)
@click.option("--explain", metavar="WORKBOOK", help="Say why each sheet of this workbook is in its family, or in none.")
@click.option("--sheet", help="With --explain: only the sheet of this name.")
@click.option("--rename", nargs=2, metavar="FAMILY NAME", help="Rename a family. Old relation names keep working.")
@click.option("--keep-apart", nargs=2, metavar="FAMILY HEADER", help="This column is not another one renamed.")
@db_option
@format_option
@wait_option
@config_option
def command(
    family: str | None,
    explain: str | None,
    sheet: str | None,
    rename: tuple[str, str] | None,
    keep_apart: tuple[str, str] | None,
    db: Path | None,
    output_format: str,
    wait: float | None,
    config: Path | None,
) -> None:
    """List the layout families and their relations, or the sheets of one FAMILY."""
    from xlindy_dagster.warehouse.connection import reading
    from xlindy_dagster.warehouse.families.reports import explain_sheets, list_families, list_members

    if sum(given is not None for given in (family, explain, rename, keep_apart)) > 1:
        raise UsageError("Give only one of FAMILY, --explain, --rename and --keep-apart.")
    if sheet is not None and explain is None:
        raise UsageError("--sheet needs --explain WORKBOOK.")
    settings = load_settings(config, db=db, wait=wait)
    if rename or keep_apart:
        click.echo(harmless(_edit(settings, rename, keep_apart)))
    elif explain is not None:
        with reading(settings.db, settings.wait) as con:
            lines = explain_sheets(con, explain, Path(explain).resolve().as_posix(), sheet)
        click.echo("\n".join(map(harmless, lines)))
    else:
        with reading(settings.db, settings.wait) as con:
            listing = list_families(con) if family is None else list_members(con, family)
        show(listing, output_format)


def _edit(settings: Settings, rename: tuple[str, str] | None, apart: tuple[str, str] | None) -> str:
    """Returns what to tell the user."""
    from xlindy_dagster.warehouse.connection import reading, transaction, writing
    from xlindy_dagster.warehouse.families.edits import keep_apart, rename_family
    from xlindy_dagster.warehouse.published_copy import publish_copy

    with reading(settings.db, settings.wait):
        pass  # refuses a warehouse that is not there, which writing would create
    with writing(settings.db, settings.wait) as con, transaction(con):
        if rename:
            name = rename_family(con, *rename)
            relations = con.execute("SELECT relation FROM families WHERE family = ? ORDER BY 1", [name]).fetchall()
            message = f"The family {rename[0]} is now {name}."
            if relations:
                message += f" Query {', '.join(row[0] for row in relations)}; the old names still work."
        elif apart:
            keep_apart(con, *apart)
            message = f"{apart[1]!r} has a column of its own in the family {apart[0]}."
    publish_copy(settings)
    return message
