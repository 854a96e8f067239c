"""The model and settings that make a result."""

import json
from dataclasses import astuple, replace
from functools import cache
from importlib.metadata import version
from typing import Any

from xlindy_dagster.models.model import Model
from xlindy_dagster.settings import Settings
from xlindy_dagster.util import ids
from xlindy_dagster.warehouse.landing import CRASHED

_LABELLING = ("classifier", "revisers")
_DETECTION = ("detector", "options")
_EXTRACTION = ("day_first", "decimal_mark")
# For each stage that starts from stored labels: the settings of earlier stages, which stay as they were.
_KEPT = {
    "regions": _LABELLING,
    "region_edges": _LABELLING,
    "extracted_tables": _LABELLING,
    "tuples": _LABELLING + _DETECTION,
    "corrections": _LABELLING + _DETECTION + _EXTRACTION,
}


@cache
def _release() -> str:
    return version("xlindy-dagster")


def recorded_settings(settings: Settings) -> str:
    """`workbooks.settings`."""
    values = {name: getattr(settings, name) for name in (*_KEPT["corrections"], "min_confidence", "encoding")}
    return json.dumps({**values, "release": _release()}, sort_keys=True, default=str)


def settings_for_rerun(settings: Settings, recorded: str, stage: str) -> Settings:
    before: dict[str, Any] = json.loads(recorded)
    before["revisers"] = tuple(before["revisers"])
    return replace(settings, **{name: before[name] for name in _KEPT.get(stage, ())})


def recipe(settings: Settings, model: Model) -> str:
    return f"{ids.digest(recorded_settings(settings), model.fingerprint)}:{ids.digest(astuple(settings.limits))}"


def is_outdated(attempted: str, has_failed: bool, current: str, refresh: bool) -> bool:
    """Whether an unchanged file is worth another go. Limits bear only on a file that failed."""
    if has_failed:
        return current != (attempted if refresh else attempted.removesuffix(CRASHED))
    return refresh and attempted.split(":")[0] != current.split(":")[0]
