import shlex
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from xlindy_dagster.cli.options import config_option, db_option, wait_option
from xlindy_dagster.cli.output import counted, harmless
from xlindy_dagster.cli.problems import described
from xlindy_dagster.errors import WarehouseBusyError
from xlindy_dagster.settings import Settings, load_settings

if TYPE_CHECKING:
    import pyarrow as pa

    from xlindy_dagster.ingestion.jobs import Outcome
    from xlindy_dagster.warehouse.problem_rows import ListedProblem

_TABLES_SHOWN = 15
_ERRORS_SHOWN = 20


@click.command()
@click.argument("paths", nargs=-1, required=True)
@db_option
@click.option("--source", metavar="NAME", help="Name the source.  [default: the folder given]")
@click.option("--detector", metavar="NAME", help="learned, rac, genetic, tirs or a plug-in.  [default: learned]")
@click.option("--model", type=click.Path(path_type=Path), help="A folder made by `xlindy train`.")
@click.option("--workers", type=click.IntRange(min=1), metavar="N", help="Processes.  [default: one a core]")
@click.option(
    "--fail-on",
    type=click.Choice(["error", "warning", "never"]),
    default="error",
    show_default=True,
    help="Exit 1 when this run raised a problem so grave.",
)
@click.option("--force", is_flag=True, help="Run unchanged files again, and take a version that has lost its data.")
@wait_option
@config_option
def command(paths: tuple[str, ...], config: Path | None, fail_on: str, force: bool, **flags: Any) -> None:
    """Land the new and changed workbooks among PATHS: files, folders searched recursively, or URLs such as s3://.

    Exit status: 0 all is well; 1 see --fail-on, and all else has landed; 2 a wrong call.
    """
    from xlindy_dagster.ingestion.tuning import tune_process

    tune_process()
    from tqdm import tqdm

    from xlindy_dagster.ingestion.runs import Progress, ingest
    from xlindy_dagster.warehouse.lingering import lingering

    settings = load_settings(config, **flags)
    tqdm.monitor_interval = 0  # its thread would keep the workers from being forked
    with tqdm(unit=" workbooks", leave=False, disable=None, delay=0.2) as bar, lingering():

        def on_wait(obstacle: str) -> None:
            bar.write(f"{harmless(obstacle)} Waiting up to {settings.wait:g} s.", sys.stderr)

        earlier = _problem_ids(settings)
        outcomes = ingest(paths, settings, Progress(bar.reset, bar.update, on_wait), force)
        raised, tables = _raised(earlier, outcomes, settings), _first_tables(outcomes, settings)
    _report(outcomes, raised, tables, flags["db"])
    is_grave = any(problem.severity in ("error", fail_on) and not problem.is_acknowledged for problem in raised)
    # What failed or waits with no row in `problems` is an error all the same.
    listed = {problem.workbook_id for problem in raised if problem.code == "unreadable_file"}
    is_short = any(outcome.state in ("failed", "waiting") and outcome.workbook_id not in listed for outcome in outcomes)
    sys.exit(int(fail_on != "never" and (is_grave or is_short)))


def _problem_ids(settings: Settings) -> "pa.Table | None":
    """None while the warehouse is held."""
    import pyarrow as pa

    from xlindy_dagster.warehouse.connection import reading
    from xlindy_dagster.warehouse.migrations import version_of
    from xlindy_dagster.warehouse.problem_rows import grave_problem_ids

    try:
        if settings.db.exists():
            with reading(settings.db, min(settings.wait, 1), or_blank=True) as con:
                if version_of(con, settings.db):
                    return grave_problem_ids(con)
    except WarehouseBusyError:
        return None
    return pa.table({"problem_id": pa.array([], pa.string())})


def _raised(earlier: "pa.Table | None", outcomes: "list[Outcome]", settings: Settings) -> "list[ListedProblem]":
    """The problems of the workbooks that this run landed or could not, and the new ones that these caused elsewhere."""
    from xlindy_dagster.warehouse.connection import reading
    from xlindy_dagster.warehouse.problem_rows import raised_since

    worked_on = [outcome.workbook_id for outcome in outcomes if outcome.state in ("ingested", "failed")]
    # The exit status hangs on what has landed, so that is worth the full wait.
    wait = settings.wait if any(outcome.state == "ingested" for outcome in outcomes) else min(settings.wait, 1)
    if settings.db.exists():
        with suppress(WarehouseBusyError), reading(settings.db, wait) as con:
            return raised_since(con, earlier, worked_on)
    return []


def _first_tables(outcomes: "list[Outcome]", settings: Settings) -> list[Any]:
    from xlindy_dagster.warehouse.connection import reading
    from xlindy_dagster.warehouse.sql_text import OF_WORKBOOKS

    if landed := [outcome.workbook_id for outcome in outcomes if outcome.state == "ingested"]:
        with suppress(WarehouseBusyError), reading(settings.db, min(settings.wait, 1)) as con:
            return con.execute(
                "SELECT t.name, row_count, path, s.name, first_row, first_col, last_row, last_col "
                "FROM extracted_tables t JOIN sheets s USING (sheet_id) JOIN _workbooks USING (workbook_id) "
                f"WHERE {OF_WORKBOOKS} ORDER BY arrival, sheet_no, table_no LIMIT {_TABLES_SHOWN + 1}",
                [landed],
            ).fetchall()
    return []


def _report(outcomes: "list[Outcome]", raised: "list[ListedProblem]", tables: list[Any], db_flag: Path | None) -> None:
    for error in dict.fromkeys(outcome.error for outcome in outcomes if outcome.error):
        click.echo(harmless(error), err=True)
    states = Counter(outcome.state for outcome in outcomes)
    found = counted(sum(outcome.table_count for outcome in outcomes), "table")
    others = [f", {states[state]:,} {state}" for state in ("unchanged", "failed", "waiting") if states[state]]
    click.echo(f"{counted(states['ingested'], 'workbook')} ingested with {found}{''.join(others)}.")
    db = f" --db {shlex.quote(str(db_flag))}" if db_flag else ""
    _show_tables(tables, f"{_program()} sql{db}")
    unseen = [problem for problem in raised if not problem.is_acknowledged]
    errors = [problem for problem in unseen if problem.severity == "error"]
    for problem in [problem for problem in errors if problem.code != "unreadable_file"][:_ERRORS_SHOWN]:
        click.echo(described(problem), err=True)
    if unseen:
        counts = f"{counted(len(errors), 'error')} and {counted(len(unseen) - len(errors), 'warning')}"
        click.echo(f"{counts} to look at: {_program()} problems{db}")


def _program() -> str:
    """As the user called it, since it may not be on their PATH."""
    import shutil

    return "xlindy" if shutil.which("xlindy") or Path(sys.argv[0]).stem != "xlindy" else shlex.quote(sys.argv[0])


def _show_tables(tables: list[Any], sql: str) -> None:
    from xlindy_dagster.geometry import Box

    width = max((len(table[0]) for table in tables), default=0)
    for name, rows, path, sheet, *corners in tables[:_TABLES_SHOWN]:
        click.echo(harmless(f"  {name:{width}}  {counted(rows, 'row'):>12}  {path}, {sheet}!{Box(*corners).a1}"))
    if len(tables) > _TABLES_SHOWN:
        click.echo("  ... `xlindy tables` lists them all.")
    if tables:
        click.echo(f"Try: {sql} 'FROM {tables[0][0]}'")
