"""`build_definitions` for a `defs.yaml`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, is_dataclass, make_dataclass
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import dagster as dg

from xlindy_dagster.assets.build import build_definitions
from xlindy_dagster.settings import Settings

_KINDS = get_type_hints(Settings)
_PATHS = {"config", *(name for name, kind in _KINDS.items() if Path in (kind, *get_args(kind)))}


def _in_yaml(kind: Any) -> Any:
    if is_dataclass(kind) or get_origin(kind) is Mapping:
        return dict[str, Any]
    if get_origin(kind) is tuple:
        return list[str]
    return next((plain for plain in (bool, int, float) if plain in (kind, *get_args(kind))), str)


# A factory, since a plain default for the setting `model` would hide Dagster's method of that name.
_EverySetting: Any = make_dataclass(
    "_EverySetting",
    [(name, _in_yaml(kind) | None, field(default_factory=lambda: None)) for name, kind in _KINDS.items()],
)


@dataclass
class XlindyComponent(dg.Component, dg.Resolvable, _EverySetting):  # type: ignore[misc]
    """Turns the spreadsheets that arrive in a drop folder into DuckDB tables.

    The attributes are `key_prefix`, `config` and any of xlindy's settings. Paths start at the project's root.

        type: xlindy_dagster.XlindyComponent
        attributes:
          key_prefix: finance
          db: finance.duckdb
          drop_folder: drop/finance
    """

    key_prefix: str | list[str] | None = None
    config: str | None = None

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        given = {name: value for name, value in asdict(self).items() if value is not None}
        for name in _PATHS & given.keys():
            if given[name] and "://" not in given[name]:
                given[name] = context.project_root / Path(given[name]).expanduser()
        return build_definitions(**given)
