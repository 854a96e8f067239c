"""What this Dagster instance has been told. Whatever in the warehouse differs from it has still to be reported.

It lives in the instance's own key-value store, so a new or temporary instance starts with nothing told.
"""

import json
import time
from dataclasses import asdict, dataclass, field
from typing import Self

import dagster as dg

_LEDGER_KEY = "xlindy/v1/ledger"
_SCAN_ASKED_KEY = "xlindy/v1/scan_asked"
_SCAN_DONE_KEY = "xlindy/v1/scan_done"


@dataclass
class Ledger:
    """Written only by a run that has the turn."""

    workbooks: dict[str, str] = field(default_factory=dict)  # id: stamp
    corrections: str | None = None  # None until the asset is first materialised
    families: str = ""

    @classmethod
    def load(cls, instance: dg.DagsterInstance) -> Self:
        return cls(**json.loads(_get(instance, _LEDGER_KEY) or "{}"))

    def save(self, instance: dg.DagsterInstance) -> None:
        _set(instance, _LEDGER_KEY, json.dumps(asdict(self)))


def ask_for_scan(instance: dg.DagsterInstance) -> None:
    """A schedule's tick stands until a run has emptied the folder, however many runs or attempts that takes."""
    _set(instance, _SCAN_ASKED_KEY, str(time.time()))


def scan_owed(instance: dg.DagsterInstance) -> str | None:
    asked = _get(instance, _SCAN_ASKED_KEY)
    return asked if asked != _get(instance, _SCAN_DONE_KEY) else None


def settle_scan(instance: dg.DagsterInstance, token: str | None) -> None:
    """`token` is what `scan_owed` gave before the folder was listed, so a tick since then still stands."""
    if token:
        _set(instance, _SCAN_DONE_KEY, token)


def _get(instance: dg.DagsterInstance, key: str) -> str | None:
    return instance.daemon_cursor_storage.get_cursor_values({key}).get(key)


def _set(instance: dg.DagsterInstance, key: str, value: str) -> None:
    instance.daemon_cursor_storage.set_cursor_values({key: value})
