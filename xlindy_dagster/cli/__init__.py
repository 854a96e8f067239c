"""The `xlindy` command. A sub-command's module is imported only when it is called, to start fast."""

import importlib
import io
import os
import warnings
from typing import Any

import click

from xlindy_dagster.cli.output import harmless_lines
from xlindy_dagster.errors import UsageError, XlindyError

COMMANDS = (
    "ingest",
    "up",
    "review",
    "sql",
    "tables",
    "problems",
    "export",
    "feeds",
    "families",
    "forget",
    "annotations",
    "train",
    "evaluate",
)


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except XlindyError as error:
            click.echo(harmless_lines(f"Error: {error}"), err=True)
            ctx.exit(2 if isinstance(error, UsageError) else 1)
        except click.ClickException as error:
            error.show(shown := io.StringIO())
            click.echo(harmless_lines(shown.getvalue()), err=True, nl=False)
            ctx.exit(error.exit_code)


@click.group(cls=_LazyGroup)
@click.version_option(package_name="xlindy-dagster")
def xlindy() -> None:
    """Turn spreadsheets made for people into DuckDB tables."""


def main() -> None:
    # Work is spread by workbook. BLAS threads would only compete with the workers, and make forking unsafe.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    warnings.formatwarning = lambda message, *_, **__: harmless_lines(f"Warning: {message}\n")
    xlindy(prog_name="xlindy")
