"""Showing results in a terminal."""

import shutil
import sys
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import pyarrow as pa

_TERMINAL_ROWS = 200

format_option = click.option(
    "--format", "output_format", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True
)


def harmless(text: str) -> str:
    """Users' text with control characters spelled out, so that it cannot steer the terminal."""
    return "".join(c if c >= " " and not "\x7f" <= c <= "\x9f" else repr(c)[1:-1] for c in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def show(table: "pa.Table", output_format: str = "table") -> None:
    import duckdb

    from xlindy_dagster.warehouse.export import write_csv, write_json

    if output_format != "table":
        (write_csv if output_format == "csv" else write_json)(table, sys.stdout.buffer)
        return
    # Only a terminal gets a shortened table: a pipe gets every row and column.
    is_terminal = sys.stdout.isatty()
    with duckdb.connect() as con:
        con.from_arrow(table).show(
            max_rows=_TERMINAL_ROWS if is_terminal else len(table) + 1,
            max_width=shutil.get_terminal_size().columns if is_terminal else 1_000_000,
        )
