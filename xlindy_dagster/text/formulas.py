"""The cells that a formula refers to, and the total that it takes of them."""

import re
from collections.abc import Callable
from typing import NamedTuple, SupportsFloat

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.util.arrays import Floats

# In the order of SUBTOTAL's numbers, from 1.
STATISTICS: dict[str, Callable[[Floats], SupportsFloat]] = {
    "average": np.mean,
    "count": len,
    "counta": len,
    "max": np.max,
    "min": np.min,
    "product": np.prod,
    "stdev": lambda values: np.std(values, ddof=1),
    "stdevp": np.std,
    "sum": np.sum,
    "var": lambda values: np.var(values, ddof=1),
    "varp": np.var,
    "median": np.median,
}
_CELL = r"\$?[A-Z]{1,3}\$?[0-9]{1,7}"
_RANGE = rf"{_CELL}(?::{_CELL})?"
# Strings and other sheets' ranges are matched only to step over them.
_TOKEN = re.compile(rf"""\"[^"]*\"|(?:'[^']*')?!{_RANGE}|'[^']*'|(?<![\w.])({_RANGE})(?![\w(!])""")
_RANGES = rf"{_RANGE}(?:[,+]{_RANGE})*"
_CALL = rf"(?:({'|'.join(STATISTICS).upper()})\(|SUBTOTAL\((0?[1-9]|1[01]|10[1-9]|11[01]),)\+?({_RANGES}),?\)"
_TERM = re.compile(rf"([-+]*)(?:({_CELL})|{_CALL})")
_ROUNDED = re.compile(r"ROUND\((.*),(-?\d)\)")
_STRUCTURED = re.compile(r"[\w.]*\[\[?([^\[\]#@]+)\]?\]")


def references(formula: str) -> list[Box]:
    """The ranges of its own sheet that a formula reads, in order."""
    return [Box.from_a1(reference) for reference in _TOKEN.findall(formula) if reference]


class TotalFormula(NamedTuple):
    function: str  # a key of STATISTICS
    terms: list[tuple[int, Box]]  # each with its sign
    digits: int | None  # that it rounds to
    is_call: bool  # and not just cells with signs
    is_subtotal: bool  # it passes over other subtotals, and over rows that a filter hides


def read_total(formula: str, column: Callable[[str], str]) -> TotalFormula | None:
    """A formula that only adds and subtracts, or is one statistic. `column` gives the range of `Sales[Amount]`."""
    text, digits = _STRUCTURED.sub(lambda match: column(match[1]), formula) if "[" in formula else formula, None
    text = "".join(text.upper().replace("$", "").split()).lstrip("=+")
    if rounded := _ROUNDED.fullmatch(text):
        text, digits = rounded[1], int(rounded[2])
    text = text[1:-1] if text.startswith("(") and text.endswith(")") else text
    found = _TERM.findall(text)
    functions = {list(STATISTICS)[int(no) % 100 - 1] if no else name.lower() or "sum" for *_, name, no, _ in found}
    if not found or _TERM.sub("", text) or (functions != {"sum"} and len(found) > 1):
        return None
    signed = [((-1) ** sign.count("-"), (cell or ranges).replace("+", ",")) for sign, cell, _, _, ranges in found]
    terms = [(sign, Box.from_a1(part)) for sign, ranges in signed for part in ranges.split(",")]
    return TotalFormula(functions.pop(), terms, digits, "(" in text, "SUBTOTAL" in text)
