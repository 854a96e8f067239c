"""Ranges, labels and dataclasses as the plain values of TOML and JSON."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from typing import Annotated, Any, TypeAlias

from pydantic import PlainValidator

from xlindy_dagster.geometry import Box
from xlindy_dagster.stage_results import Label

LABEL_NAMES = [label.name.lower() for label in Label]


def short_a1(box: Box) -> str:
    return box.a1.partition(":")[0] if box.area == 1 else box.a1


def to_plain(value: Any) -> Any:
    """Fields that have their default are left out."""
    if isinstance(value, Box):
        return short_a1(value)
    if isinstance(value, Label):
        return LABEL_NAMES[value]
    if is_dataclass(value):
        given = [(f.name, getattr(value, f.name)) for f in fields(value) if getattr(value, f.name) != f.default]
        return {name: to_plain(item) for name, item in given if item != {}}
    if isinstance(value, Mapping):
        return {to_plain(key): to_plain(item) for key, item in value.items()}
    return [to_plain(item) for item in value] if isinstance(value, tuple | list) else value


def _label(name: object) -> Label:
    if name not in LABEL_NAMES:
        raise ValueError(f"must be one of {', '.join(LABEL_NAMES)}")
    return Label[str(name).upper()]


def _range(reference: object) -> Box:
    with suppress(ValueError):
        if min(box := Box.from_a1(str(reference))) > 0 and max(box) < 1 << 30:
            return box
    raise ValueError("must be a range such as B2:F9")


NamedLabel: TypeAlias = Annotated[Label, PlainValidator(_label)]
Range: TypeAlias = Annotated[Box, PlainValidator(_range)]
