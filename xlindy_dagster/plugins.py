"""The four kinds of plug-in, and the registry that finds them through entry points."""

import inspect
import math
import warnings
from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal, Protocol, TypeAlias

from xlindy_dagster.errors import UsageError, XlindyError
from xlindy_dagster.models.model import Model
from xlindy_dagster.settings import Limits
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellFeatures, CellLabels, DetectedTable, Layout

PluginKind: TypeAlias = Literal["readers", "classifiers", "revisers", "detectors"]


class Reader(Protocol):
    """Readers are asked in order of falling `priority` (0 if absent); the first that accepts the bytes reads them."""

    def accepts(self, content: bytes) -> bool: ...

    def read(self, content: bytes, limits: Limits) -> list[Sheet]: ...


class CellClassifier(Protocol):
    def classify(self, sheet: Sheet, features: CellFeatures) -> CellLabels: ...


class LabelReviser(Protocol):
    def revise(self, sheet: Sheet, labels: CellLabels) -> CellLabels: ...


class TableDetector(Protocol):
    def detect(self, layout: Layout) -> list[DetectedTable]: ...


class BrokenPluginWarning(UserWarning):
    """An installed plug-in cannot be loaded, and is left out."""


_all_entry_points = cache(entry_points)


def _registered(kind: PluginKind) -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in _all_entry_points().select(group=f"xlindy.{kind}")}


def working(kind: PluginKind) -> dict[str, Any]:
    """The factories of a kind that load, by name. Each broken one warns."""
    factories = {}
    for name, entry in sorted(_registered(kind).items()):
        try:
            factories[name] = entry.load()
        except Exception as error:
            _warn_broken(kind, name, error)
    return factories


def _warn_broken(kind: PluginKind, name: str, error: Exception) -> None:
    warnings.warn(f"The {kind[:-1]} {name!r} is broken and left out: {error}", BrokenPluginWarning, stacklevel=3)


def option_defaults(factory: Any) -> dict[str, Any]:
    """The options that a plug-in takes: its factory's keyword arguments."""
    parameters = inspect.signature(factory).parameters.values()
    return {p.name: p.default for p in parameters if p.name != "model" and p.default is not p.empty}


def check_option(name: str, value: float, low: float, high: float = math.inf, *, is_whole: bool = False) -> None:
    if isinstance(value, bool) or not isinstance(value, int if is_whole else int | float) or not low <= value <= high:
        bounds = f"of {low} or more" if high == math.inf else f"from {low} to {high}"
        raise UsageError(f"The option {name} must be a {'whole ' * is_whole}number {bounds}, not {value!r}.")


def create(kind: PluginKind, name: str, model: Model | None = None, options: Mapping[str, Any] | None = None) -> Any:
    """The plug-in of this name. Its factory gets `options` as keywords, and the model if it has such an argument."""
    entry = _registered(kind).get(name)
    if entry is None:
        raise UsageError(f"There is no {kind[:-1]} named {name!r}. Installed: {', '.join(sorted(_registered(kind)))}.")
    arguments = dict(options or {})
    try:
        factory = entry.load()
        if "model" in inspect.signature(factory).parameters:
            arguments["model"] = model or Model()
        return factory(**arguments)
    except XlindyError:
        raise
    except Exception as error:
        raise UsageError(f"The {kind[:-1]} {name!r} cannot be set up: {error}") from error


@cache
def readers() -> dict[str, Reader]:
    """Every working reader, in the order in which they are asked."""
    made = {}
    for name, factory in working("readers").items():
        try:
            made[name] = factory()
        except Exception as error:
            _warn_broken("readers", name, error)
    return dict(sorted(made.items(), key=lambda item: -getattr(item[1], "priority", 0)))
