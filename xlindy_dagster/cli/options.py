"""Options that several sub-commands share. They go to `load_settings` as they are."""

from pathlib import Path

import click

db_option = click.option(
    "--db", type=click.Path(dir_okay=False, path_type=Path), help="The warehouse.  [default: xlindy.duckdb]"
)
config_option = click.option(
    "--config", type=click.Path(dir_okay=False, path_type=Path), help="The settings file.  [default: xlindy.toml]"
)
wait_option = click.option(
    "--wait",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="How long to wait for a warehouse that another process holds.  [default: 30]",
)
