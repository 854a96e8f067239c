"""`xlindy annotations`: labels and boxes to and from workbooks, in the form of Koci's annotation tool."""

from pathlib import Path

import click

from xlindy_dagster.cli.options import config_option, db_option
from xlindy_dagster.cli.output import harmless
from xlindy_dagster.errors import XlindyError
from xlindy_dagster.settings import load_settings
from xlindy_dagster.util.access import private_as


@click.group()
def command() -> None:
    """Export a coloured, annotated copy of a workbook, or import one as corrections."""


@command.command("export")
@click.argument("workbook")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The .xlsx file to write.  [default: NAME.annotated.xlsx in this folder]",
)
@db_option
@config_option
def export_copy(workbook: str, output: Path | None, db: Path | None, config: Path | None) -> None:
    """Write a copy of WORKBOOK with its labels in colour and its annotations in hidden sheets.

    WORKBOOK is an ingested file, its `path` in the warehouse, or its `workbook_id`.
    """
    from xlindy_dagster.review.annotation_export import export_annotations

    settings = load_settings(config, db=db)
    with private_as(settings.db):
        click.echo(harmless(f"Wrote {export_annotations(settings, workbook, output)}."))


@command.command("import")
@click.argument("copies", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--workbook", help="The ingested workbook that the copy is of.  [default: found from the copy]")
@db_option
@config_option
def import_copies(copies: tuple[Path, ...], workbook: str | None, db: Path | None, config: Path | None) -> None:
    """Save the annotations in each of COPIES as corrections, and apply them."""
    from xlindy_dagster.errors import WarehouseBusyError
    from xlindy_dagster.ingestion.runs import apply_corrections
    from xlindy_dagster.review.annotation_import import import_annotations

    settings, failures = load_settings(config, db=db), []
    for copy in copies:
        try:
            for line in import_annotations(settings, copy, workbook):
                click.echo(harmless(line))
        except XlindyError as error:
            failures.append(str(error))
    try:
        failures += [str(outcome.error) for outcome in apply_corrections(settings) if outcome.error]
    except WarehouseBusyError as error:
        failures.append(f"{error} The next ingest or sensor tick applies the corrections.")
    if failures:
        raise XlindyError("\n".join(failures))
