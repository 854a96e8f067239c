from pathlib import Path

import click

from xlindy_dagster.cli.options import config_option, db_option, wait_option
from xlindy_dagster.cli.output import counted, harmless
from xlindy_dagster.settings import load_settings


@click.command()
@click.argument("targets", nargs=-1, required=True, metavar="WORKBOOK...")
@click.option("--source", help="Look only in this source.")
@db_option
@wait_option
@config_option
def command(
    targets: tuple[str, ...], source: str | None, db: Path | None, wait: float | None, config: Path | None
) -> None:
    """Erase workbooks and their history from the warehouse and its copy. Your files are not touched.

    WORKBOOK is a file, archive or folder on disk, be it gone or not, a path within a source, or a workbook_id.
    """
    from xlindy_dagster.ingestion import storage
    from xlindy_dagster.ingestion.forgetting import forget_workbooks

    forgotten, quoting = forget_workbooks(targets, source, load_settings(config, db=db, wait=wait))
    if not forgotten:
        click.echo("Finished a forget that had been cut short.")
        return
    for workbook in forgotten:
        is_there = not storage.is_url(workbook.location) and storage.is_there(workbook.location)
        click.echo(harmless(workbook.path) + " (still in its folder, so the next ingest lands it again)" * is_there)
    click.echo(f"Forgot {counted(len(forgotten), 'workbook')}.")
    if quoting:
        click.echo("These corrections still quote what was forgotten. They are yours to delete:")
        for file in quoting:
            click.echo(harmless(f"  {file}"))
