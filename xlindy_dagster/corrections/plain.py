"""Dataclasses to and from the plain values of TOML and JSON, with every value checked on the way in."""

import types
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

from xlindy_dagster.geometry import Box
from xlindy_dagster.stage_results import Label

T = TypeVar("T")

LABEL_NAMES = [label.name.lower() for label in Label]
_LARGEST = 1 << 30  # sums of coordinates stay within 32 bits
_EXPECTED = {bool: "true or false", int: "a whole number, 0 or more", float: "a number", str: "text"}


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


def from_plain(kind: type[T], value: Any) -> T:
    """Raises a ValueError that names the key at fault."""
    result: T = _convert(kind, value, "")
    return result


def _convert(kind: Any, value: Any, where: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType):
        return None if value is None else _convert(arguments[0], value, where)
    if origin is Literal:
        _require(value in arguments, where, f"one of {', '.join(arguments)}")
        return value
    if origin is tuple:
        _require(isinstance(value, list), where, "a list")
        return tuple(_convert(arguments[0], item, f"{where}[{no}]") for no, item in enumerate(value, 1))
    if origin is Mapping:
        _require(isinstance(value, dict), where, "a table")
        return {_convert(arguments[0], k, where): _convert(arguments[1], v, f"{where}.{k}") for k, v in value.items()}
    return _build(kind, value, where) if is_dataclass(kind) else _scalar(kind, value, where)


def _scalar(kind: Any, value: Any, where: str) -> Any:
    if kind is Label:
        _require(value in LABEL_NAMES, where, f"one of {', '.join(LABEL_NAMES)}")
        return Label(LABEL_NAMES.index(value))
    if kind is Box:
        try:
            box = Box.from_a1(value)
        except (AttributeError, ValueError):
            box = Box(0, 0, 0, 0)
        _require(min(box) > 0 and max(box) < _LARGEST, where, "a range such as B2:F9")
        return box
    if kind is float and type(value) is int:
        return float(value) if abs(value) < _LARGEST else float("inf")
    if kind is not Any:
        _require(type(value) is kind and (kind is not int or 0 <= value < _LARGEST), where, _EXPECTED[kind])
    return value


def _build(kind: Any, value: Any, where: str) -> Any:
    _require(isinstance(value, dict), where or "the whole", "a table")
    known = {f.name: f for f in fields(kind)}
    prefix = f"{where}." if where else ""
    for name in value:
        if name not in known:
            raise ValueError(f"there is no key {prefix}{name} (known: {', '.join(known)})")
    for name, f in known.items():
        _require(name in value or f.default is not MISSING or f.default_factory is not MISSING, prefix + name, "given")
    return kind(**{name: _convert(known[name].type, item, prefix + name) for name, item in value.items()})


def _require(holds: bool, where: str, expected: str) -> None:
    if not holds:
        raise ValueError(f"{where} must be {expected}")
