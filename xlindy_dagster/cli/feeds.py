import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from xlindy_dagster.cli.options import config_option, db_option, wait_option
from xlindy_dagster.cli.output import counted, format_option, harmless, harmless_lines, show
from xlindy_dagster.errors import UsageError, XlindyError
from xlindy_dagster.settings import Settings, load_settings

if TYPE_CHECKING:
    from xlindy_dagster.feeds.model import Feed
    from xlindy_dagster.ingestion.feed_trials import Verdict

_FILES = click.Path(exists=True, path_type=Path)
_ROWS_SHOWN = 5


class _ListsByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """The first word that is no option's value is the sub-command, or else a feed's name."""
        is_value = [at > 0 and args[at - 1].startswith("--") and "=" not in args[at - 1] for at in range(len(args))]
        first = next((at for at, arg in enumerate(args) if not arg.startswith("-") and not is_value[at]), None)
        if first is not None and args[first] in self.commands:
            args = [args[first], *args[:first], *args[first + 1 :]]
        elif "--help" not in args:
            args = ["list", *args]
        return super().parse_args(ctx, args)


@click.group(cls=_ListsByDefault, subcommand_metavar="[NAME] | COMMAND [ARGS]...")
def command() -> None:
    """List the feeds with their periods, gaps and last rejection, or the deliveries of the feed NAME.

    A feed is a report that you declare in feeds/NAME.toml. Its rows are in feeds.NAME.
    """


def _in_force(settings: Settings) -> None:
    """Apply what has been edited, so that what is shown is what the files say."""
    from xlindy_dagster.feeds.folder import load_feeds
    from xlindy_dagster.ingestion.feeding import apply_feeds

    load_feeds(settings.feeds_folder).refuse_mistakes()
    apply_feeds(settings)


def _no_such_feed(name: str, names: list[str], settings: Settings) -> UsageError:
    others = f"The feeds are {', '.join(names)}." if names else "`xlindy feeds new` drafts one."
    return UsageError(f"{settings.feeds_folder} has no feed {name!r}. {others}")


@command.command("list")
@click.argument("name", required=False)
@db_option
@format_option
@wait_option
@config_option
def list_(name: str | None, output_format: str, config: Path | None, **flags: Any) -> None:
    """The default: list the feeds, or the deliveries of NAME. Edited feeds are evaluated first."""
    from xlindy_dagster.warehouse.connection import reading
    from xlindy_dagster.warehouse.feeds.listings import list_deliveries, list_feeds
    from xlindy_dagster.warehouse.feeds.reports import feed_states

    settings = load_settings(config, **flags)
    _in_force(settings)
    with reading(settings.db, settings.wait) as con:
        states = feed_states(con)
        if name is not None and name not in states:
            raise _no_such_feed(name, list(states), settings)
        listing = list_feeds(states.values()) if name is None else list_deliveries(con, name)
    if output_format != "table":
        show(listing, output_format)
    elif not states:
        click.echo("There is no feed yet. `xlindy feeds new NAME FILE...` drafts one.")
    else:  # a reason is too long for a table's cell
        show(listing.drop_columns("reason"))
        named = listing["last_rejected" if name is None else "path"].to_pylist()
        for path, reason in zip(named, listing["reason"].to_pylist(), strict=True):
            if reason:
                click.echo(harmless(f"{path}: {reason}"))


@command.command()
@click.argument("name")
@click.argument("files", nargs=-1, type=_FILES)
@click.option("--family", metavar="FAMILY", help="Draft it from a family, or one of its relations, in the warehouse.")
@db_option
@wait_option
@config_option
def new(name: str, files: tuple[Path, ...], family: str | None, config: Path | None, **flags: Any) -> None:
    """Write feeds/NAME.toml from real FILES or folders, and say what it makes of each."""
    from xlindy_dagster.feeds.folder import feed_file, parse_feed
    from xlindy_dagster.ingestion.feed_trials import drafted_text, family_files, read_files, try_files
    from xlindy_dagster.ingestion.feeding import save_feed
    from xlindy_dagster.ingestion.known import known_workbooks

    if bool(files) == bool(family):
        raise UsageError("Give the files to draft the feed from, or else --family.")
    settings = load_settings(config, **flags)
    feed_file(settings.feeds_folder, name)
    found, table_ids = family_files(family, settings) if family else (read_files(files, settings), None)
    text = drafted_text(found, settings, table_ids)
    file = save_feed(name, text, settings)
    click.echo(harmless_lines(f"Wrote {file}:\n\n{text}"))
    feed = parse_feed(name, text)
    for verdict in try_files(feed, [one for one in found if feed.takes(one.path)], settings):
        _tell(verdict, "is")
    for one in found:
        if not feed.takes(one.path):
            click.echo(harmless(f"{one.path} is not taken: it has no such table, and files does not match it."))
    if {one.workbook_id for one in found} - known_workbooks(settings).keys():
        click.echo(harmless(f"`xlindy ingest` on these files, or on their folder, fills feeds.{name}."))


@command.command()
@click.argument("name")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=_FILES)
@db_option
@wait_option
@config_option
def check(name: str, files: tuple[Path, ...], config: Path | None, **flags: Any) -> None:
    """Say what would happen to a FILE. Nothing is written.

    Exit status: 0 it would be taken; 1 it would be rejected, or is not the feed's; 2 a wrong call.
    """
    from xlindy_dagster.ingestion.feed_trials import read_files, try_files

    settings = load_settings(config, **flags)
    feed = _declared(name, settings)
    verdicts = try_files(feed, read_files(files, settings), settings)
    for verdict in verdicts:
        if not feed.takes(verdict.file.path):
            click.echo(
                harmless(f"{verdict.file.path} would be passed over: files is {json.dumps(feed.files)}. If it matched:")
            )
        _tell(verdict, "would be")
        if len(verdicts) == 1 and verdict.rows is not None and not verdict.version.rejection:
            shown = [*feed.columns, *["_column_period"] * bool(feed.unpivot), "_sheet", "_row_no"]
            show(verdict.rows.select(shown).slice(0, _ROWS_SHOWN))
    sys.exit(int(any(verdict.version.rejection or not feed.takes(verdict.file.path) for verdict in verdicts)))


def _declared(name: str, settings: Settings) -> "Feed":
    from xlindy_dagster.feeds.folder import load_feeds
    from xlindy_dagster.ingestion.feeding import feeds_in_force

    feeds = load_feeds(settings.feeds_folder)
    if name in feeds.errors:
        raise UsageError(feeds.errors[name])
    known = feeds.by_name if feeds.exists else {key: one.feed for key, one in feeds_in_force(settings).items()}
    if feed := known.get(name):
        return feed
    raise _no_such_feed(name, list(known), settings)


def _tell(verdict: "Verdict", verb: str) -> None:
    version, delivery = verdict.version, verdict.version.delivery
    line = f"{version.path} {verb} {version.status}"
    line += f" for {' '.join(filter(None, [delivery.branch, delivery.period]))}" * bool(delivery.period)
    line += "" if version.rejection else f", with {counted(delivery.row_count or 0, 'row')}"
    line += f", in place of {', '.join(verdict.replaces)}" * bool(verdict.replaces)
    click.echo(harmless(f"{line}. {version.reason or ''}".strip()))
    for problem in verdict.problems:
        click.echo(harmless(f"  {problem.severity}: {problem.message}"))


@command.command()
@click.argument("target", type=click.Choice(["dbt"]))
@click.option(
    "--out",
    type=click.Path(allow_dash=True, path_type=Path),
    default="sources.yml",
    show_default=True,
    help="A file, a folder, or - for standard output.",
)
@click.option("--database", metavar="ALIAS", help="The warehouse's name in dbt, if the profile attaches it.")
@db_option
@wait_option
@config_option
def export(target: str, out: Path, database: str | None, config: Path | None, **flags: Any) -> None:
    """Write the feeds as dbt sources, with their types and descriptions."""
    from xlindy_dagster.feeds.texts import DBT_MARK, dbt_sources
    from xlindy_dagster.ingestion.feeding import feeds_in_force
    from xlindy_dagster.util.access import private_as
    from xlindy_dagster.util.files import replacing

    settings = load_settings(config, **flags)
    _in_force(settings)
    feeds = {one.view_name: feed for one in feeds_in_force(settings).values() if one.view_name and (feed := one.feed)}
    if not feeds:
        raise UsageError(f"{settings.feeds_folder} has no feed. `xlindy feeds new` drafts one.")
    text = dbt_sources(feeds, database)
    if out == Path("-"):
        click.echo(text, nl=False)
        return
    file = out / "sources.yml" if out.is_dir() or not out.suffix else out
    try:
        if file.exists() and file.stat().st_size and not file.read_bytes().startswith(DBT_MARK.encode()):
            raise UsageError(f"{file} is not a file that this command wrote, and stays. Name another with --out.")
        with private_as(settings.db), replacing(file) as unfinished:
            unfinished.write_bytes(text.encode())
    except OSError as error:
        raise XlindyError(f"{file} cannot be written: {error.strerror}.") from error
    click.echo(harmless(f"Wrote {counted(len(feeds), 'feed')} to {file}."), err=True)


@command.command()
def schema() -> None:
    """Print the JSON Schema of a feed file, for editors."""
    from xlindy_dagster.feeds.model import json_schema

    click.echo(json.dumps(json_schema(), indent=2))
