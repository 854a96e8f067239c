"""Another classifier, revisers or detector, as the page may choose them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from xlindy_dagster import plugins
from xlindy_dagster.errors import UsageError
from xlindy_dagster.review.sheet_view import Json
from xlindy_dagster.settings import Settings

_KINDS: tuple[plugins.PluginKind, ...] = ("classifiers", "revisers", "detectors")


@dataclass(frozen=True)
class Method:
    classifier: str
    detector: str
    revisers: tuple[str, ...] = ()
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)


def _open_options(factory: Any) -> dict[str, bool | int | float]:
    """Numbers and switches only: text could be a path, and stays in the settings file."""
    defaults = plugins.option_defaults(factory).items()
    return {name: value for name, value in defaults if isinstance(value, int | float) and math.isfinite(value)}


def catalogue(settings: Settings) -> Json:
    """Each working plug-in's options, with the values that the settings give them."""
    return {
        kind: {
            name: {
                option: settings.options.get(name, {}).get(option, default)
                for option, default in _open_options(factory).items()
            }
            for name, factory in plugins.working(kind).items()
        }
        for kind in _KINDS
    }


def with_method(settings: Settings, method: Method) -> Settings:
    options = {name: dict(given) for name, given in settings.options.items()}
    chosen = (method.classifier,), method.revisers, (method.detector,)
    for kind, names in zip(_KINDS, chosen, strict=True):
        factories = plugins.working(kind)
        for name in names:
            if name not in factories:
                raise UsageError(f"There is no {kind[:-1]} named {name!r}.")
            defaults = _open_options(factories[name])
            for option, value in method.options.get(name, {}).items():
                _check(name, option, value, defaults)
                options.setdefault(name, {})[option] = value
    return replace(
        settings, classifier=method.classifier, revisers=method.revisers, detector=method.detector, options=options
    )


def _check(name: str, option: str, value: Any, defaults: Mapping[str, Any]) -> None:
    if option not in defaults:
        raise UsageError(f"{name} has no option {option!r} that can be set here.")
    kind = type(defaults[option])
    if type(value) not in ((int, float) if kind is float else (kind,)) or not abs(value) < 1e12:
        expected = {bool: "true or false", int: "a whole number"}.get(kind, "a number")
        raise UsageError(f"The option {option} of {name} must be {expected}.")
