"""Layout families: sheets of one layout are grouped, and the tables that recur in them are stacked."""

from typing import TYPE_CHECKING

from xlindy_dagster.families.description import Description, describe
from xlindy_dagster.families.likeness import is_alike

if TYPE_CHECKING:
    from xlindy_dagster.pipeline import SheetAnalysis


def describe_sheet(analysis: "SheetAnalysis") -> str | None:
    """A sheet's layout as JSON, or None when it has no text to be known by."""
    description = describe(analysis)
    return description.to_json() if description else None


def same_family(a: str, b: str) -> bool:
    """Whether two results of `describe_sheet` are of one layout. Raises ValueError for any other text."""
    return is_alike(Description.from_json(a), Description.from_json(b))
