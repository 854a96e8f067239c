"""`xlindy up`: the Dagster UI and daemon, and the review page."""

import json
import os
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import click

from xlindy_dagster.cli.options import config_option, db_option
from xlindy_dagster.errors import UsageError
from xlindy_dagster.settings import Settings, as_environment, load_settings
from xlindy_dagster.util.access import private_as

# Not the next port up, which is where people put a second `xlindy up`.
REVIEW_PORT_OFFSET = 1000
_LAST_PORT = 65535
_FEEDS_SECONDS = 2.0
_PORT = click.IntRange(1, _LAST_PORT)


@click.command()
@click.argument("drop_folder", type=click.Path())
@db_option
@click.option("--port", type=_PORT, default=3000, show_default=True, help="The port of the Dagster UI.")
@click.option("--review-port", type=_PORT, help="The port of the review page.  [default: --port + 1000, if free]")
@click.option("--schedule", metavar="CRON", help="Look at the folder at these times only, as in '0 6 * * *'.")
@config_option
def command(
    drop_folder: str, db: Path | None, port: int, review_port: int | None, schedule: str | None, config: Path | None
) -> None:
    """Watch DROP_FOLDER and ingest what arrives, with the Dagster UI and the review page on this machine."""
    from xlindy_dagster.cli.up_processes import HOST

    settings = load_settings(config, drop_folder=drop_folder, db=db, schedule=schedule)
    if isinstance(settings.drop_folder, Path) and not settings.drop_folder.is_dir():
        raise UsageError(f"{drop_folder} is not a folder. Create it, or name the folder that workbooks arrive in.")
    _require_free(port, "--port")
    review_port = choose_review_port(review_port, port, settings)
    if settings.review_url == Settings.review_url or _port_named_by(settings):
        settings = replace(settings, review_url=f"http://{HOST}:{review_port}")
    _check_before_starting(settings)
    with private_as(settings.db):
        _serve(settings, port, review_port)


def _require_free(port: int, flag: str) -> None:
    from xlindy_dagster.cli.up_processes import claimable_port

    if claimable_port(port) is None:
        raise UsageError(f"Port {port} is in use, or not open to you. Choose another with {flag}.")


def _port_named_by(settings: Settings) -> int | None:
    """The port of a `review_url` that the user set to this machine. Any other such URL is their proxy's."""
    try:
        url = urlsplit(settings.review_url)
        is_own = settings.review_url != Settings.review_url and url.hostname in ("127.0.0.1", "localhost")
        return url.port if is_own else None
    except ValueError as error:
        raise UsageError(f"The setting review_url is not a URL: {error}.") from error


def choose_review_port(asked: int | None, port: int, settings: Settings) -> int:
    from xlindy_dagster.cli.up_processes import any_free_port, claimable_port

    if asked := asked or _port_named_by(settings):
        if asked == port:
            raise UsageError(f"The review page cannot share port {port} with Dagster. Choose another --review-port.")
        _require_free(asked, "--review-port")
        return asked
    usual = port + REVIEW_PORT_OFFSET
    return (usual <= _LAST_PORT and claimable_port(usual)) or any_free_port(port)


def _check_before_starting(settings: Settings) -> None:
    """What would otherwise fail later, deep in a daemon's log."""
    from xlindy_dagster.assets.cron import checked_cron
    from xlindy_dagster.pipeline import Pipeline
    from xlindy_dagster.warehouse.connection import create_if_missing

    if settings.schedule:
        checked_cron(settings.schedule)
    Pipeline(settings)
    create_if_missing(settings.db)


def _serve(settings: Settings, port: int, review_port: int) -> None:
    from xlindy_dagster.cli.up_instance import LOCATION, cancel_run, claimed_instance, is_at_rest
    from xlindy_dagster.cli.up_processes import HOST, Services, any_free_port

    with claimed_instance(settings) as (home, abandoned), Services(_environment(settings)) as services:
        code_port = any_free_port(port, review_port)
        workspace = home / "xlindy-workspace.yaml"
        location = {"host": HOST, "port": code_port, "location_name": LOCATION}
        workspace.write_text(json.dumps({"load_from": [{"grpc_server": location}]}), encoding="utf-8")

        def start_dagster() -> None:
            code = ["-m", "xlindy_dagster.definitions", "--empty-working-directory", "--log-level", "warning"]
            services.start("code server", "dagster", "api", "grpc", "-h", HOST, "-p", str(code_port), *code)
            services.wait_for_port(code_port)
            services.start("Dagster daemon", "dagster-daemon", "run", "-w", str(workspace), "--log-level", "warning")
            web = ["-h", HOST, "-p", str(port), "--dagster-log-level", "warning"]
            services.start("Dagster UI", "dagster-webserver", "-w", str(workspace), *web)
            services.wait_for_port(port)

        feeds = _feed_names(settings)
        services.start("review page", "xlindy", "review", "--port", str(review_port))
        start_dagster()
        services.wait_for_port(review_port)
        for run_id in abandoned:
            cancel_run(HOST, port, run_id)

        when = f"on the schedule {settings.schedule}" if settings.schedule else "as files arrive"
        click.echo(f"Ingesting {settings.drop_folder} into {settings.db} {when}. Stop with Ctrl-C.")
        click.echo(f"  Dagster: http://{HOST}:{port}\n  Review:  http://{HOST}:{review_port}")
        while True:
            services.pause(_FEEDS_SECONDS)
            # Runs see a feed's file at once, but its asset is one of the definitions. All three start again, since
            # the other two would fill the terminal with errors while the code server is away.
            if (now := _feed_names(settings)) != feeds and is_at_rest():
                feeds = now
                click.echo("A feed was added or removed. Dagster starts again to show it.")
                services.stop("Dagster daemon", "Dagster UI", "code server")
                start_dagster()


def _feed_names(settings: Settings) -> set[str]:
    from xlindy_dagster.feeds.folder import load_feeds

    feeds = load_feeds(settings.feeds_folder)
    return {*feeds.by_name, *feeds.errors}


def _environment(settings: Settings) -> dict[str, str]:
    # Every setting travels as a variable, so no settings file may add to them.
    return {**os.environ, **as_environment(settings), "XLINDY_CONFIG": os.devnull}
