"""`xlindy review`: the page that shows what was found and takes corrections."""

import socket
from pathlib import Path
from urllib.parse import urlsplit

import click

from xlindy_dagster.cli.options import config_option, db_option
from xlindy_dagster.errors import UsageError
from xlindy_dagster.settings import Settings, load_settings

HOST = "127.0.0.1"


@click.command()
@db_option
@click.option(
    "--port", type=click.IntRange(0, 65535), help="0 takes any free one.  [default: that of review_url, 4000]"
)
@config_option
def command(db: Path | None, port: int | None, config: Path | None) -> None:
    """Serve the review page on this machine: see the tables that were found, and correct them."""
    settings = load_settings(config, db=db)
    try:
        usual_port = urlsplit(settings.review_url).port or urlsplit(Settings.review_url).port
    except ValueError as error:
        raise UsageError(f"The setting review_url is not a URL: {error}.") from error
    port = usual_port if port is None else port
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise UsageError(f"Port {port} is taken or not allowed. Choose another with --port.") from error

    from xlindy_dagster.review.app import serve

    with listener:
        click.echo(f"Reviewing {settings.db} at http://{HOST}:{listener.getsockname()[1]} (stop with Ctrl-C)")
        try:
            serve(settings, listener)
        except KeyboardInterrupt:
            click.echo("Stopped.")
