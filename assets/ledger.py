"""What a Dagster instance has been told. Whatever in the warehouse differs from it has still to be reported.

It is a file beside the warehouse, which the instance names in a tag of the latest materialisation of `families`.
So each instance has its own, and one that is new or was wiped starts with nothing told.
"""

import json
import uuid
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

import dagster as dg

from xlindy_dagster.assets.installation import Installation
from xlindy_dagster.settings import Settings
from xlindy_dagster.util.access import private_as
from xlindy_dagster.util.files import replacing
from xlindy_dagster.util.ids import digest

LEDGER_TAG = "xlindy/ledger"


@dataclass
class Ledger:
    """Written only by a run that has the turn."""

    token: str = ""  # empty until `families` is first reported
    workbooks: dict[str, str] = field(default_factory=dict)  # id: stamp
    corrections: str | None = None  # None until the asset is first materialised
    families: str = ""
    feeds: dict[str, str] = field(default_factory=dict)
    checks: dict[str, str] = field(default_factory=dict)
    unaccounted: dict[str, dict[str, int]] = field(default_factory=dict)  # by id, for `every_cell_accounted_for`

    @classmethod
    def load(
        cls,
        instance: dg.DagsterInstance,
        installation: Installation,
        settings: Settings,
        stamps: Mapping[str, str],
        registered: Collection[str],
    ) -> Self:
        """Without its file, the instance is taken to know the partitions that are older than its latest report."""
        records = instance.fetch_materializations(installation.key("families"), limit=1).records
        if not records or not (latest := records[0].asset_materialization):
            return cls()
        token = (latest.tags or {}).get(LEDGER_TAG, "")
        with suppress(OSError, ValueError):
            return cls(**json.loads(_file(settings, f"{digest(token)}.json").read_text()))
        told = {i: stamps[i] for i in registered if i in stamps and _seconds(stamps[i]) <= records[0].timestamp}
        forgotten = [] if token else [i for i in registered if i not in stamps]
        return cls(token, told | dict.fromkeys(forgotten, ""))

    def tags(self) -> dict[str, str]:
        """For a materialisation of `families`."""
        self.token = self.token or uuid.uuid4().hex
        return {LEDGER_TAG: self.token}

    def save(self, settings: Settings) -> None:
        if self.token:
            write_state(settings, f"{digest(self.token)}.json", json.dumps(asdict(self)))


def _seconds(stamp: str) -> float:
    read_ns, changed_us = stamp.split(" ")
    return max(int(read_ns or 0) / 1e9, int(changed_us) / 1e6)


def read_state(settings: Settings, name: str) -> str:
    try:
        return _file(settings, name).read_text()
    except FileNotFoundError:
        return ""


def write_state(settings: Settings, name: str, text: str) -> None:
    with private_as(settings.db), replacing(_file(settings, name)) as unfinished:
        unfinished.write_text(text)


def _file(settings: Settings, name: str) -> Path:
    return settings.state_folder / "reported" / name
