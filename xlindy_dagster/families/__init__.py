"""Layout families: sheets of one layout are grouped, and the tables that recur in them are stacked."""

import json
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xlindy_dagster.pipeline import SheetAnalysis


def describe_sheet(analysis: "SheetAnalysis") -> str | None:
    """A sheet's layout as JSON, or None when there is nothing to describe."""
    names = sorted({column.name for table in analysis.extraction.tables for column in table.columns})
    return json.dumps({"version": 0, "headers": names}) if names else None


def same_family(a: str, b: str) -> bool:
    """Whether two descriptions are of one layout."""
    first, second = (set(json.loads(text)["headers"]) for text in (a, b))
    return 2 * len(first & second) > len(first | second)
