from pathlib import Path
from typing import TYPE_CHECKING

import click

from xlindy_dagster.cli.options import config_option, db_option, wait_option
from xlindy_dagster.cli.output import counted, format_option, harmless, show
from xlindy_dagster.errors import UsageError
from xlindy_dagster.problems import SEVERITIES, Severity
from xlindy_dagster.settings import load_settings

if TYPE_CHECKING:
    from xlindy_dagster.warehouse.problem_rows import ListedProblem

_COLUMNS = ("problem_id", "severity", "code", "path", "sheet", "cell", "message", "is_acknowledged")


@click.command()
@click.argument("more", nargs=-1, metavar="")
@click.option(
    "--severity", type=click.Choice(SEVERITIES), default="warning", show_default=True, help="The least to list."
)
@click.option("--all", "with_acknowledged", is_flag=True, help="List acknowledged ones too.")
@click.option(
    "--ack",
    "chosen",
    multiple=True,
    metavar="WHICH",
    help="Acknowledge a problem's id, a code, a file's path, or `all` that are listed. Takes several.",
)
@db_option
@format_option
@wait_option
@config_option
def command(
    more: tuple[str, ...],
    severity: Severity,
    with_acknowledged: bool,
    chosen: tuple[str, ...],
    output_format: str,
    db: Path | None,
    wait: float | None,
    config: Path | None,
) -> None:
    """List the errors and warnings that nobody has acknowledged, or acknowledge some."""
    import pyarrow as pa

    from xlindy_dagster.ingestion.acknowledging import acknowledge
    from xlindy_dagster.warehouse.connection import reading
    from xlindy_dagster.warehouse.problem_rows import list_problems

    if more and not chosen:
        raise UsageError(f"To acknowledge {more[0]!r}, put --ack before it.")
    chosen += more
    settings = load_settings(config, db=db, wait=wait)
    with reading(settings.db, settings.wait) as con:
        problems = list_problems(con)
    grave = [problem for problem in problems if SEVERITIES.index(problem.severity) >= SEVERITIES.index(severity)]
    listed = [problem for problem in grave if with_acknowledged or not problem.is_acknowledged]
    if chosen:
        picked = {
            one.problem_id: one for which in chosen for one in (listed if which == "all" else _named(which, problems))
        }
        acknowledge(picked.values(), settings)
        click.echo(f"{counted(len(picked), 'problem')} acknowledged.")
    elif output_format != "table":
        show(pa.table({name: [getattr(problem, name) for problem in listed] for name in _COLUMNS}), output_format)
    else:
        for problem in listed:
            click.echo(described(problem))
        click.echo(f"{counted(len(listed), 'problem')}." + " Acknowledge one with --ack ID." * bool(listed))


def described(problem: "ListedProblem") -> str:
    place = ", ".join(filter(None, [problem.path, "!".join(filter(None, [problem.sheet, problem.cell]))]))
    state = problem.severity + " (acknowledged)" * problem.is_acknowledged
    head = f"{problem.problem_id}  {state}  {problem.code}  {place}"
    return f"{harmless(head.rstrip())}\n    {harmless(problem.message)}"


def _named(which: str, problems: "list[ListedProblem]") -> "list[ListedProblem]":
    if found := [problem for problem in problems if which in (problem.problem_id, problem.code, problem.path)]:
        return found
    raise UsageError(f"No problem has the id, code or path {which!r}. `xlindy problems` lists them.")
