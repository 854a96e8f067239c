"""Options that several sub-commands share. They go to `load_settings` as they are."""

from pathlib import Path

import click

db_option = click.option(
    "--db", type=click.Path(dir_okay=False, path_type=Path), help="The warehouse.  [default: xlindy.duckdb]"
)
config_option = click.option(
    "--config", type=click.Path(dir_okay=False, path_type=Path), help="The settings file.  [default: xlindy.toml]"
)
