"""Settings: one TOML file, then the environment, then flags, each overriding the one before."""

import json
import os
import tomllib
import types
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, get_args, get_origin

from xlindy_dagster.errors import UsageError

FORMAT_VERSION = 1
FILE_NAME = "xlindy.toml"
MIB = 1 << 20


@dataclass(frozen=True)
class Limits:
    """Bounds on one workbook. Past one it fails alone, with a message that names the setting."""

    max_file_mb: float = 200.0
    max_inflated_mb: float = 1000.0
    max_cells: int = 20_000_000
    max_regions: int = 1_000_000
    max_seconds: float = 600.0
    max_memory_mb: float = 4096.0


@dataclass(frozen=True)
class Settings:
    db: Path = Path("xlindy.duckdb")
    drop_folder: Path = Path("drop")
    source: str | None = None
    corrections: Path | None = None
    published_copy: Path | None = None
    model: Path | None = None
    classifier: str = "trained"
    revisers: tuple[str, ...] = ()
    detector: str = "learned"
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by plug-in name
    day_first: bool | None = None
    decimal_mark: str | None = None
    min_confidence: float = 0.0
    max_view_columns: int = 3000
    workers: int = 0  # 0: one a core
    dask_address: str | None = None
    wait: float = 30.0
    settle_seconds: float = 2.0
    batch_size: int = 200
    schedule: str | None = None
    sensor_seconds: int = 5
    review_url: str = "http://127.0.0.1:3001"
    limits: Limits = Limits()

    def __post_init__(self) -> None:
        if self.decimal_mark not in (None, ".", ","):
            raise UsageError(f'The setting decimal_mark must be "." or ",", not {self.decimal_mark!r}.')
        if self.min_confidence > 1:
            raise UsageError(f"The setting min_confidence must lie between 0 and 1, not {self.min_confidence}.")
        if self.batch_size < 1:
            raise UsageError("The setting batch_size must be at least 1.")

    @property
    def corrections_folder(self) -> Path:
        return self.corrections or self.db.parent / "corrections"

    @property
    def state_folder(self) -> Path:
        """Beside the warehouse: batches that wait to be committed, and the Dagster instance."""
        return self.db.with_name(self.db.name + ".state")


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Flags that are None were not given. `config` defaults to $XLINDY_CONFIG, then to ./xlindy.toml if it exists."""
    path = config or Path(os.environ.get("XLINDY_CONFIG") or FILE_NAME)
    in_file = _read_file(path) if path != Path(FILE_NAME) or config or path.exists() else {}
    given = {name: value for name, value in flags.items() if value is not None}
    settings: Settings = _build(Settings, "", in_file, path, given)
    return settings


def as_environment(settings: Settings | Limits, section: str = "") -> dict[str, str]:
    """The variables that give a child process these same settings."""
    variables: dict[str, str] = {}
    for setting in fields(settings):
        value, name = getattr(settings, setting.name), _variable(section + setting.name)
        if isinstance(value, Limits):
            variables |= as_environment(value, f"{setting.name}.")
        elif isinstance(value, tuple):
            variables[name] = ",".join(value)
        elif value is not None:
            variables[name] = json.dumps(value) if isinstance(value, Mapping) else str(value)
    return variables


def _variable(name: str) -> str:
    return "XLINDY_" + name.upper().replace(".", "_")


def _read_file(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"The settings file {path} cannot be read: {error.strerror}.") from error
    except ValueError as error:
        raise UsageError(f"The settings file {path} is not valid TOML: {error}.") from error
    version = values.pop("format_version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise UsageError(f"{path} has format_version {version}; this release reads {FORMAT_VERSION}. Upgrade xlindy.")
    return values


def _build(kind: Any, section: str, in_file: Any, path: Path, flags: Mapping[str, Any]) -> Any:
    known = {setting.name: setting for setting in fields(kind)}
    if not isinstance(in_file, dict):
        raise UsageError(f"{path}: {section.rstrip('.')} must be a table of settings.")
    for name in in_file.keys() - known.keys():
        raise UsageError(f"{path}: there is no setting {section}{name}. Known: {', '.join(known)}.")
    values = {}
    for name, setting in known.items():
        variable = _variable(section + name)
        if is_dataclass(setting.type):
            values[name] = flags.get(name) or _build(setting.type, f"{name}.", in_file.get(name, {}), path, {})
        elif name in flags:
            values[name] = _convert(flags[name], setting.type, name, Path())
        elif variable in os.environ:
            values[name] = _convert(os.environ[variable], setting.type, variable, Path())
        elif name in in_file:
            values[name] = _convert(in_file[name], setting.type, f"{section}{name} in {path}", path.parent)
        elif isinstance(setting.default, Path):
            values[name] = (path.parent / setting.default).resolve()
    return kind(**values)


def _convert(value: Any, annotation: Any, where: str, base: Path) -> Any:
    if isinstance(annotation, types.UnionType):
        return None if value == "" else _convert(value, get_args(annotation)[0], where, base)
    kind = get_origin(annotation) or annotation
    try:
        if kind is Path:
            return (base / Path(value).expanduser()).resolve()
        if kind is bool:
            return {"true": True, "1": True, "false": False, "0": False}[str(value).lower()]
        if kind is tuple:
            return tuple(name.strip() for name in (value.split(",") if isinstance(value, str) else value) if name)
        if kind is Mapping:
            return {
                name: dict(table) for name, table in (json.loads(value) if isinstance(value, str) else value).items()
            }
        if kind is str or float(value) >= 0:
            return kind(value)
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        pass
    expected = {bool: "true or false", int: "a whole number, 0 or more", float: "a number, 0 or more", Path: "a path"}
    raise UsageError(f"The setting {where} must be {expected.get(kind, 'a list or table')}, not {value!r}.")
