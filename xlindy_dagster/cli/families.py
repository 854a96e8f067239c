from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from xlindy_dagster.cli.options import config_option, db_option, wait_option
from xlindy_dagster.cli.output import format_option, harmless, show
from xlindy_dagster.errors import UsageError
from xlindy_dagster.settings import Settings, load_settings

if TYPE_CHECKING:
    from xlindy_dagster.warehouse.families.edits import Edit, Editor

_ABOUT_FILES = ("counts", "period", "join")


@click.command()
@click.argument("family", required=False)
@click.option("--explain", metavar="WORKBOOK", help="Say why each sheet of this workbook is in its family, or in none.")
@click.option("--rename", nargs=2, metavar="FAMILY NAME", help="Rename a family. Old relation names keep working.")
@click.option("--keep-apart", nargs=2, metavar="FAMILY HEADER", help="This column is not another one renamed.")
@click.option("--join-columns", nargs=3, metavar="FAMILY HEADER HEADER", help="These are two names of one column.")
@click.option("--join", nargs=2, metavar="ONE OTHER", help="Stack two families, relations or workbooks as one.")
@click.option(
    "--counts",
    type=(str, click.Choice(["instead", "too", "never"])),
    metavar="WORKBOOK instead|too|never",
    help="This file counts instead of the other of its period, or as well, or not at all.",
)
@click.option("--period", nargs=2, metavar="WORKBOOK PERIOD", help="The period of this file, such as 2025-03.")
@click.option("--sheet", help="With an option that names a workbook: only the sheet of this name.")
@db_option
@format_option
@wait_option
@config_option
def command(
    family: str | None,
    explain: str | None,
    sheet: str | None,
    db: Path | None,
    output_format: str,
    wait: float | None,
    config: Path | None,
    **options: Any,
) -> None:
    """List the layout families and their relations, or the sheets of one FAMILY.

    What you decide is saved under corrections/families/. Delete the file there to withdraw it.
    """
    from xlindy_dagster.warehouse.connection import reading
    from xlindy_dagster.warehouse.families.reports import explain_sheets, list_families, list_members

    edits = {name: values for name, values in options.items() if values}
    if len(edits) + (family is not None) + (explain is not None) > 1:
        raise UsageError("Give only one of FAMILY, --explain and the options that decide something.")
    if sheet is not None and explain is None and not edits.keys() & _ABOUT_FILES:
        raise UsageError("--sheet needs --explain, --counts, --period or --join.")
    settings = load_settings(config, db=db, wait=wait)
    if edits:
        click.echo("\n".join(map(harmless, _decide(settings, *edits.popitem(), sheet))))
    elif explain is not None:
        with reading(settings.db, settings.wait) as con:
            lines = explain_sheets(con, explain, sheet)
        click.echo("\n".join(map(harmless, lines)))
    else:
        with reading(settings.db, settings.wait) as con:
            listing = list_families(con) if family is None else list_members(con, family)
        show(listing, output_format)


def _decide(settings: Settings, option: str, values: tuple[str, ...], sheet: str | None) -> list[str]:
    """Returns what to tell the user."""
    from xlindy_dagster.ingestion.family_decisions import decide
    from xlindy_dagster.warehouse.connection import reading
    from xlindy_dagster.warehouse.families.reports import outcome_of

    def make(editor: "Editor") -> "Edit":
        edit: Edit = getattr(editor, option)(*values, *([sheet] if option in _ABOUT_FILES else []))
        return edit

    decision = decide(settings, make)
    with reading(settings.db, settings.wait) as con:
        return [*outcome_of(con, decision), f"Saved as {settings.corrections_folder / decision.file_name}."]
