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
    """Remove workbooks and their history from the warehouse. Files are not touched.

    WORKBOOK is a file or folder on disk, whether or not it still exists, a path within a source, or a workbook_id.
    """
    from xlindy_dagster.ingestion.forgetting import forget_workbooks

    forgotten = forget_workbooks(targets, source, load_settings(config, db=db, wait=wait))
    for workbook in forgotten:
        is_there = Path(workbook.location).exists()
        click.echo(harmless(workbook.path) + " (still in its folder, so the next ingest lands it again)" * is_there)
    click.echo(f"Forgot {counted(len(forgotten), 'workbook')}.")
