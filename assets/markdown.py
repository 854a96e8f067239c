"""Markdown for the UI, in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

import dagster as dg

_ASCII_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# The UI turns addresses into links even when they are escaped. An invisible word joiner at these places stops it.
_INSIDE_ADDRESS = re.compile(r"(?=://|@)|(?<=www)(?=\.)", re.IGNORECASE)


def escaped(value: object, longest: int = 300) -> str:
    text = "" if value is None else " ".join(str(value).split())
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    return _ASCII_PUNCTUATION.sub(r"\\\g<0>", _INSIDE_ADDRESS.sub("\N{WORD JOINER}", text))


def table(header: Sequence[str], rows: Iterable[Sequence[object]], longest: int = 300) -> str:
    def line(cells: Sequence[object]) -> str:
        return "| " + " | ".join(escaped(cell, longest) for cell in cells) + " |"

    return "\n".join([line(header), "|" + " --- |" * len(header), *map(line, rows)])


def table_value(header: Sequence[str], rows: Iterable[Sequence[object]]) -> dg.MetadataValue[str | None]:
    return dg.MetadataValue.md(table(header, rows))


def sql_block(statement: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall(r"`+", statement)), default=0))
    return f"{fence}sql\n{statement}\n{fence}"
