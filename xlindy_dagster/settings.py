"""Settings: one TOML file, then the environment, then flags, each overriding the one before."""

import json
import os
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, get_args

from xlindy_dagster.errors import UsageError
from xlindy_dagster.util.validation import Amount, Count, InvalidValueError, validated

FORMAT_VERSION = 1
FILE_NAME = "xlindy.toml"
MIB = 1 << 20


@dataclass(frozen=True)
class Limits:
    """Bounds on one workbook. Past one it fails alone, with a message that names the setting."""

    max_file_mb: Amount = 200.0
    max_inflated_mb: Amount = 1000.0
    max_cells: Count = 20_000_000
    max_regions: Count = 1_000_000
    max_seconds: Amount = 600.0
    max_memory_mb: Amount = 4096.0
    max_archive_members: Count = 1000
    max_archive_depth: Count = 3


@dataclass(frozen=True)
class Settings:
    db: Path = Path("xlindy.duckdb")
    drop_folder: Path | str = Path("drop")  # text is a URL
    source: str | None = None
    include: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    corrections: Path | None = None
    feeds: Path | None = None
    published_copy: Path | None = None
    model: Path | None = None
    classifier: str = "trained"
    revisers: tuple[str, ...] = ()
    detector: str = "learned"
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by plug-in name
    encoding: str | None = None
    day_first: bool | None = None
    decimal_mark: str | None = None
    min_confidence: Amount = 0.0
    max_view_columns: Count = 3000
    workers: Count = 0  # 0: one a core
    dask_address: str | None = None
    wait: Amount = 30.0
    settle_seconds: Amount = 2.0
    batch_size: Count = 200
    schedule: str | None = None
    sensor_seconds: Count = 5
    previews: bool = False
    review_url: str = "http://127.0.0.1:4000"
    limits: Limits = Limits()

    def __post_init__(self) -> None:
        if self.decimal_mark not in (None, ".", ","):
            raise UsageError(f'The setting decimal_mark must be "." or ",", not {self.decimal_mark!r}.')
        try:
            b"a".decode(self.encoding or "utf-8", "replace")
        except (LookupError, UnicodeError) as error:
            raise UsageError(f'The setting encoding must be a name such as "cp1250", not {self.encoding!r}.') from error
        if self.min_confidence > 1:
            raise UsageError(f"The setting min_confidence must lie between 0 and 1, not {self.min_confidence}.")
        if self.batch_size < 1:
            raise UsageError("The setting batch_size must be at least 1.")

    @property
    def corrections_folder(self) -> Path:
        return self.corrections or self.db.parent / "corrections"

    @property
    def feeds_folder(self) -> Path:
        return self.feeds or self.db.parent / "feeds"

    @property
    def state_folder(self) -> Path:
        """Beside the warehouse: batches that wait to be committed, and the Dagster instance."""
        return self.db.with_name(self.db.name + ".state")


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Flags that are None were not given. `config` defaults to $XLINDY_CONFIG, then to ./xlindy.toml if it exists."""
    path = config or Path(os.environ.get("XLINDY_CONFIG") or FILE_NAME)
    in_file = _read_file(path) if path != Path(FILE_NAME) or config or path.exists() else {}
    layers: list[tuple[dict[str, Any], Path, Callable[[str], str]]] = [
        (in_file, path.parent, lambda key: f"{key} in {path}"),
        (_read_environment(Settings), Path(), _variable),
        ({name: value for name, value in flags.items() if value is not None}, Path(), str),
    ]
    values: dict[str, Any] = {name: (path.parent / getattr(Settings, name)).resolve() for name in ("db", "drop_folder")}
    for layer, folder, name_of in layers:
        try:
            for name, value in layer.items():
                is_part = name == "limits" and isinstance(value, dict)
                values[name] = values.get(name, {}) | value if is_part else _as_typed(name, value, folder)
            settings = validated(Settings, values)
        except InvalidValueError as error:
            if error.complaint:
                raise UsageError(f"The setting {name_of(error.key)} {error.complaint}.") from None
            known = ", ".join(setting.name for setting in fields(Limits if "." in error.key else Settings))
            raise UsageError(f"{path}: there is no setting {error.key}. Known: {known}.") from None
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


def _read_environment(kind: Any, section: str = "") -> dict[str, Any]:
    variables = {setting.name: _variable(section + setting.name) for setting in fields(kind)}
    values: dict[str, Any] = {name: os.environ[key] for name, key in variables.items() if key in os.environ}
    return values | {"limits": _read_environment(Limits, "limits.")} if kind is Settings else values


def _as_typed(name: str, value: Any, folder: Path) -> Any:
    """What a text stands for where it is a path, a list, a table or nothing."""
    annotation = Settings.__annotations__.get(name)
    kinds = annotation, *get_args(annotation)
    if not isinstance(value, str | Path):
        return value
    if value == "" and type(None) in kinds:
        return None
    if Path in kinds and not (str in kinds and "://" in str(value)):
        return (folder / Path(value).expanduser()).resolve()
    if Ellipsis in kinds:
        return [item.strip() for item in str(value).split(",") if item]
    with suppress(ValueError):
        return json.loads(str(value)) if name == "options" else value
    return value
