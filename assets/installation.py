"""One drop folder and its warehouse in a Dagster project: its names there, and its settings."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import dagster as dg

from xlindy_dagster.resources.settings import RESOURCES
from xlindy_dagster.settings import Settings, load_settings
from xlindy_dagster.text.slugs import fold
from xlindy_dagster.util.ids import digest


@dataclass(frozen=True, eq=False)
class Installation:
    key_prefix: tuple[str, ...]
    keywords: Mapping[str, Any]  # for `load_settings`
    is_standalone: bool = False

    def key(self, *path: str) -> dg.AssetKey:
        return dg.AssetKey([_allowed(part) for part in (*self.key_prefix, *path)])

    def name(self, plain: str) -> str:
        """For what Dagster needs to be unique and is not an asset."""
        return re.sub(r"\W", "_", "_".join(self.key(plain).path))

    @property
    def group(self) -> str:
        return self.name("xlindy")

    @property
    def job_name(self) -> str:
        return self.name("ingest_workbooks")

    @property
    def partitions_name(self) -> str:
        return self.name("workbooks")

    @cached_property
    def partitions(self) -> dg.DynamicPartitionsDefinition:
        return dg.DynamicPartitionsDefinition(name=self.partitions_name)

    @cached_property
    def resources(self) -> dict[str, Any]:
        # A project is likely to have a `warehouse` or a `finance_warehouse` of its own.
        return {self.name(key if self.is_standalone else f"xlindy_{key}"): kind() for key, kind in RESOURCES.items()}

    def settings(self, resources: Any = None, **choices: Any) -> Settings:
        """For a run or a tick, given its context's resources. Run config comes before the keywords."""
        configured = [getattr(resources, key).model_dump() for key in self.resources] if resources is not None else []
        layers = [self.keywords, *configured, choices]
        return load_settings(**{name: value for layer in layers for name, value in layer.items() if value is not None})


def _allowed(name: str) -> str:
    """Dagster takes few characters in a key. A feed's file may have any name."""
    plain = re.sub(r"[^A-Za-z0-9_.-]", "_", fold(name))
    return name if re.fullmatch(r"[A-Za-z0-9_.-]+", name) else f"{plain}_{digest(name)[:4]}"
