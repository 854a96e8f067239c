"""The cells that a formula refers to."""

import re

from xlindy_dagster.geometry import Box

_CELL = r"\$?[A-Z]{1,3}\$?[0-9]{1,7}"
_RANGE = rf"{_CELL}(?::{_CELL})?"
# Strings and other sheets' ranges are matched only to step over them.
_TOKEN = re.compile(rf"""\"[^"]*\"|(?:'[^']*')?!{_RANGE}|'[^']*'|(?<![\w.])({_RANGE})(?![\w(!])""")


def references(formula: str) -> list[Box]:
    """The ranges of its own sheet that a formula reads, in order."""
    return [Box.from_a1(reference) for reference in _TOKEN.findall(formula) if reference]
