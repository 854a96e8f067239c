"""The plug-ins that a run's config chooses. A choice is either carried out or refused."""

from enum import Enum
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any

import dagster as dg
from pydantic import Field

from xlindy_dagster.errors import UsageError
from xlindy_dagster.settings import Settings

_INSTALLED = {
    kind: sorted(entry_points(group=f"xlindy.{kind}s").names) for kind in ("classifier", "reviser", "detector")
}

# As enumerations, so that Dagster refuses a misspelt name before there is a run.
if TYPE_CHECKING:
    Classifier = Enum
    Reviser = Enum
    Detector = Enum
else:
    Classifier, Reviser, Detector = (
        Enum(f"Xlindy{kind.title()}", {name: name for name in names}, type=str) for kind, names in _INSTALLED.items()
    )


class StagesConfig(dg.Config):
    """Choices for this run alone. Those left unset come from the settings."""

    classifier: Classifier | None = Field(default=None, description="The cell classifier.")
    revisers: list[Reviser] | None = Field(default=None, description="The label revisers, in order.")
    detector: Detector | None = Field(default=None, description="The table detector.")
    options: dict[str, Any] | None = Field(default=None, description="Options for plug-ins, by the plug-in's name.")
    scan_folder: bool = Field(default=True, description="Whether a run without partitions looks for new files.")
    files: list[str] | None = Field(default=None, description="Set by the sensors and the schedule: what they found.")
    ends_scan: str | None = Field(default=None, description="Set by the schedule, for the last batch of its tick.")


def choices_in(config: StagesConfig) -> dict[str, Any]:
    """As settings."""
    chosen = {
        "classifier": config.classifier and config.classifier.value,
        "revisers": config.revisers and [reviser.value for reviser in config.revisers],
        "detector": config.detector and config.detector.value,
        "options": config.options or None,
    }
    return {name: value for name, value in chosen.items() if value is not None}


def first_stage_chosen(choices: dict[str, Any], settings: Settings) -> str | None:
    """The earliest stage that these choices bear on."""
    labellers, options = {settings.classifier, *settings.revisers}, choices.get("options", {})
    if unused := sorted(options.keys() - labellers - {settings.detector}):
        used = ", ".join(sorted({*labellers, settings.detector}))
        raise UsageError(f"The options for {unused[0]!r} would have no effect, since this run uses only: {used}.")
    if choices.keys() & {"classifier", "revisers"} or labellers & options.keys():
        return "cell_labels"
    return "extracted_tables" if choices else None


def require_installed(settings: Settings) -> None:
    named = {"classifier": [settings.classifier], "reviser": settings.revisers, "detector": [settings.detector]}
    for kind, names in named.items():
        if missing := [name for name in names if name not in _INSTALLED[kind]]:
            raise UsageError(f"There is no {kind} named {missing[0]!r}. Installed: {', '.join(_INSTALLED[kind])}.")
