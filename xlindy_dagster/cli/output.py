"""Showing results in a terminal."""

import io
import re
import shutil
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import pyarrow as pa

_TERMINAL_ROWS = 200
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_CONTROL_IN_LINES = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")

format_option = click.option(
    "--format", "output_format", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True
)


def harmless(text: str) -> str:
    """Users' text with control characters spelled out, so that it cannot steer the terminal."""
    return _CONTROL.sub(_spelled, text)


def harmless_lines(text: str) -> str:
    """The same for text that is laid out with line ends and tabs."""
    return _CONTROL_IN_LINES.sub(_spelled, text)


def _spelled(control: re.Match[str]) -> str:
    return repr(control[0])[1:-1]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def show(table: "pa.Table", output_format: str = "table") -> None:
    import duckdb

    from xlindy_dagster.warehouse.export import write_csv, write_json

    # Only a terminal gets a shortened or escaped result: a pipe gets every row, column and character.
    is_terminal = sys.stdout.isatty()
    if output_format == "table":
        with duckdb.connect() as con, redirect_stdout(io.StringIO()) as drawn:
            con.from_arrow(table).show(
                max_rows=_TERMINAL_ROWS if is_terminal else len(table) + 1,
                max_width=shutil.get_terminal_size().columns if is_terminal else 1_000_000,
            )
        sys.stdout.write(harmless_lines(drawn.getvalue()) if is_terminal else drawn.getvalue())
        return
    write = write_csv if output_format == "csv" else write_json
    if not is_terminal:
        write(table, sys.stdout.buffer)
        return
    write(table, written := io.BytesIO())
    spell = _spelled if output_format == "csv" else lambda control: f"\\u{ord(control[0]):04x}"
    sys.stdout.buffer.write(_CONTROL_IN_LINES.sub(spell, written.getvalue().decode()).encode())
