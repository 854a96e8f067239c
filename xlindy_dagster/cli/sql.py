from pathlib import Path

import click

from xlindy_dagster.cli.options import config_option, db_option, wait_option
from xlindy_dagster.cli.output import format_option, show
from xlindy_dagster.settings import load_settings


@click.command()
@click.argument("query")
@db_option
@format_option
@wait_option
@config_option
def command(query: str, db: Path | None, output_format: str, wait: float | None, config: Path | None) -> None:
    """Run a read-only SQL query on the warehouse."""
    from xlindy_dagster.warehouse.queries import run_query

    if not query.strip(" \n\t;"):
        raise click.UsageError("The query is empty.")
    show(run_query(query, load_settings(config, db=db, wait=wait)), output_format)
