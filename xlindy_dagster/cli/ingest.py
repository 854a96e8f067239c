import shlex
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from xlindy_dagster.cli.options import config_option, db_option, wait_option
from xlindy_dagster.cli.output import counted, harmless
from xlindy_dagster.errors import WarehouseBusyError
from xlindy_dagster.settings import Settings, load_settings

if TYPE_CHECKING:
    from xlindy_dagster.ingestion.jobs import Outcome

_TABLES_SHOWN = 15


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, readable=False, path_type=Path))
@db_option
@click.option("--source", metavar="NAME", help="Name the source.  [default: the folder given]")
@click.option("--detector", metavar="NAME", help="learned, rac, genetic, tirs or a plug-in.  [default: learned]")
@click.option("--model", type=click.Path(path_type=Path), help="A folder made by `xlindy train`.")
@click.option("--workers", type=click.IntRange(min=1), metavar="N", help="Processes.  [default: one a core]")
@wait_option
@config_option
def command(paths: tuple[Path, ...], config: Path | None, **flags: Any) -> None:
    """Land the new and changed workbooks among PATHS: files, or folders searched recursively.

    Exit status: 0 all landed; 1 something did not, and the rest did; 2 a wrong call.
    """
    from xlindy_dagster.ingestion.tuning import tune_process

    tune_process()
    from tqdm import tqdm

    from xlindy_dagster.ingestion.runs import Progress, ingest

    settings = load_settings(config, **flags)
    tqdm.monitor_interval = 0  # its thread would keep the workers from being forked
    with tqdm(unit=" workbooks", leave=False, disable=None, delay=0.2) as bar:

        def on_wait(obstacle: str) -> None:
            bar.write(f"{harmless(obstacle)} Waiting up to {settings.wait:g} s.", sys.stderr)

        outcomes = ingest(paths, settings, Progress(bar.reset, bar.update, on_wait))
    _report(outcomes, settings, flags["db"])
    sys.exit(1 if any(outcome.state in ("failed", "waiting") for outcome in outcomes) else 0)


def _report(outcomes: "list[Outcome]", settings: Settings, db_flag: Path | None) -> None:
    for error in dict.fromkeys(outcome.error for outcome in outcomes if outcome.error):
        click.echo(harmless(error), err=True)
    states = Counter(outcome.state for outcome in outcomes)
    tables = counted(sum(outcome.table_count for outcome in outcomes), "table")
    others = [f", {states[state]:,} {state}" for state in ("unchanged", "failed", "waiting") if states[state]]
    click.echo(f"{counted(states['ingested'], 'workbook')} ingested with {tables}{''.join(others)}.")
    if landed := [outcome.workbook_id for outcome in outcomes if outcome.state == "ingested"]:
        sql = f"{_program()} sql" + (f" --db {shlex.quote(str(db_flag))}" if db_flag else "")
        with suppress(WarehouseBusyError):
            _show_findings(landed, settings, sql)


def _program() -> str:
    """As the user called it, since it may not be on their PATH."""
    import shutil

    return "xlindy" if shutil.which("xlindy") or Path(sys.argv[0]).stem != "xlindy" else shlex.quote(sys.argv[0])


def _show_findings(workbook_ids: list[str], settings: Settings, sql: str) -> None:
    from xlindy_dagster.geometry import Box
    from xlindy_dagster.warehouse.connection import reading
    from xlindy_dagster.warehouse.sql_text import OF_WORKBOOKS

    with reading(settings.db, min(settings.wait, 1)) as con:
        tables = con.execute(
            "SELECT t.name, row_count, path, s.name, first_row, first_col, last_row, last_col FROM extracted_tables t "
            f"JOIN sheets s USING (sheet_id) JOIN _workbooks USING (workbook_id) WHERE {OF_WORKBOOKS} "
            f"ORDER BY arrival, sheet_no, table_no LIMIT {_TABLES_SHOWN + 1}",
            [workbook_ids],
        ).fetchall()
        [(problem_count,)] = con.execute(
            f"SELECT count(*) FROM problems WHERE {OF_WORKBOOKS}", [workbook_ids]
        ).fetchall()
    width = max((len(table[0]) for table in tables), default=0)
    for name, rows, path, sheet, *corners in tables[:_TABLES_SHOWN]:
        click.echo(harmless(f"  {name:{width}}  {counted(rows, 'row'):>12}  {path}, {sheet}!{Box(*corners).a1}"))
    if len(tables) > _TABLES_SHOWN:
        click.echo("  ... `xlindy tables` lists them all.")
    if problem_count:
        click.echo(f"{counted(problem_count, 'problem')} to look at: {sql} 'SELECT code, message FROM problems'")
    if tables:
        click.echo(f"Try: {sql} 'FROM {tables[0][0]}'")
