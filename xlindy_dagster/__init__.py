"""Spreadsheets made for people become DuckDB tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from xlindy_dagster.assets.build import build_definitions
    from xlindy_dagster.assets.component import XlindyComponent
    from xlindy_dagster.notebook import read_tables

__all__ = ["XlindyComponent", "build_definitions", "read_tables"]
_MODULES = {"XlindyComponent": "assets.component", "build_definitions": "assets.build", "read_tables": "notebook"}


def __getattr__(name: str) -> Any:
    # Importing pandas or Dagster takes longer than ingesting a small file, so only those who use them pay for it.
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})  # `dg` finds components by it
