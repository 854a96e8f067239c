"""Spreadsheets made for people become DuckDB tables."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from xlindy_dagster.notebook import read_tables

__all__ = ["read_tables"]


def __getattr__(name: str) -> Any:
    # Importing pandas takes longer than ingesting a small file, so only notebooks pay for it.
    if name == "read_tables":
        from xlindy_dagster.notebook import read_tables

        return read_tables
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
