"""What a feed file may say. The JSON Schema is made from these classes."""

import re
from datetime import date
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr, model_validator

from xlindy_dagster.feeds.patterns import PERIOD, PathPattern, matches_glob
from xlindy_dagster.util import ids

FORMAT_VERSION = 1
Every: TypeAlias = Literal["day", "week", "month", "quarter", "year"]
INTEGER_BITS = {"SMALLINT": 16, "INTEGER": 32, "BIGINT": 64}
TYPES = ("VARCHAR", *INTEGER_BITS, "DOUBLE", "DATE", "TIMESTAMP", "TIME", "INTERVAL", "BOOLEAN")
_ALIASES = {"TEXT": "VARCHAR", "STRING": "VARCHAR", "INT": "INTEGER", "BOOL": "BOOLEAN", "DATETIME": "TIMESTAMP"}
_DECIMAL = re.compile(r"(?:DECIMAL|NUMERIC)(?:\((\d{1,2})(?:,(\d{1,2}))?\))?")
_PROVENANCE = (
    ("_period", "VARCHAR", "The period of the delivery, such as 2026-03."),
    ("_period_start", "DATE", "The first day of the period."),
    ("_period_end", "DATE", "The last day of the period."),
    ("_path", "VARCHAR", "The file that delivered the row."),
    ("_sheet", "VARCHAR", "The sheet of the row."),
    ("_row_no", "INTEGER", "The row in the sheet. NULL where records run down the columns."),
    ("_row_path", "VARCHAR[]", "The row's labels, outermost first."),
    ("_table_id", "VARCHAR", "The table in extracted_tables, where the detector found it."),
)
_COLUMN_PERIOD = ("_column_period", "VARCHAR", "The period that heads the column which the values stood in.")


def _sql_type(written: str) -> str:
    name = written.upper().replace(" ", "")
    if match := _DECIMAL.fullmatch(name):
        precision, scale = (int(match[1]), int(match[2] or 0)) if match[1] else (18, 3)
        if max(scale, 1) <= precision <= 38:
            return f"DECIMAL({precision},{scale})"
    elif (name := _ALIASES.get(name, name)) in TYPES:
        return name
    raise ValueError(f"cannot be {written!r}. Write one of {', '.join(TYPES)} or, for money, DECIMAL(18,2)")


def _capturing(pattern: str) -> str:
    if not PathPattern(pattern).captures:
        raise ValueError('must mark the part to take with a word in braces, as in "{region}/*"')
    return pattern


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _as_table(value: Any) -> Any:
    return value if isinstance(value, dict) else {"value": value}


def _bound(value: Any) -> Any:
    if isinstance(value, bool) or not isinstance(value, int | float | date):
        raise ValueError("must be a number or a date, without quotes")
    return value


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Rule(_Table):
    severity: Literal["error", "warning", "info"] = Field("error", description="An error rejects the delivery.")


class FlagRule(Rule):
    value: bool = True


class BoundRule(Rule):
    value: Annotated[int | float | date, BeforeValidator(_bound)]


class ShareRule(Rule):
    value: float = Field(ge=0)


class CountRule(Rule):
    value: int = Field(ge=0)


class ListRule(Rule):
    value: tuple[Any, ...]


def _bare(kind: Any) -> BeforeValidator:
    """A rule may be written as its value alone."""
    return BeforeValidator(_as_table, json_schema_input_type=kind)


Texts: TypeAlias = Annotated[tuple[str, ...], BeforeValidator(_as_list, json_schema_input_type=list[str] | str)]
Capture: TypeAlias = Annotated[str, AfterValidator(_capturing)]
Flag: TypeAlias = Annotated[FlagRule | None, _bare(bool | FlagRule)]
Bound: TypeAlias = Annotated[BoundRule | None, _bare(float | date | BoundRule)]


class FeedColumn(_Table):
    headers: Texts = Field((), description='Any of these heads the column. " / " parts levels; * is any text.')
    type: Annotated[str, AfterValidator(_sql_type)] = Field(description="A DuckDB type, such as DECIMAL(18,2).")
    required: bool = Field(True, description="Whether a delivery without the column is rejected.")
    description: str = Field("", description="Shown in DuckDB, Dagster and dbt.")
    from_path: Capture | None = Field(None, description='Fills the column from the path: "{region}/*".')
    from_sheet: Capture | None = Field(None, description='Fills the column from the sheet\'s name: "{region}".')
    from_cell: Texts = Field((), description='Fills the column from a line above the table: "Region".')
    not_null: Flag = Field(None, description="Every row has a value.")
    minimum: Bound = Field(None, description="The least value.")
    maximum: Bound = Field(None, description="The greatest value.")
    allowed: Annotated[ListRule | None, _bare(list[Any] | ListRule)] = Field(None, description="The only values.")
    max_change: Annotated[ShareRule | None, _bare(float | ShareRule)] = Field(
        None, description="The greatest change of the sum from the period before: 0.5 is 50%."
    )

    @property
    def is_number(self) -> bool:
        return self.type in INTEGER_BITS or self.type.startswith(("DECIMAL", "DOUBLE"))

    @property
    def is_date(self) -> bool:
        return self.type in ("DATE", "TIMESTAMP")

    @property
    def digits(self) -> tuple[int, int] | None:
        """The precision and scale of an exact number."""
        match = _DECIMAL.fullmatch(self.type)
        return (int(match[1]), int(match[2])) if match else (19, 0) if self.type in INTEGER_BITS else None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if sum(map(bool, (self.headers, self.from_path, self.from_sheet, self.from_cell))) != 1:
            raise ValueError('needs exactly one of headers, from_path, from_sheet and from_cell: headers = ["Revenue"]')
        for key, rule in ("minimum", self.minimum), ("maximum", self.maximum):
            if rule and not (self.is_date if isinstance(rule.value, date) else self.is_number):
                raise ValueError(f"has a {key} that is no {self.type}. Bounds are for numbers and dates")
        if self.max_change and not self.is_number:
            raise ValueError(f"has max_change, but a {self.type} has no sum")
        return self


class Feed(_Table):
    """A report that xlindy takes into one table of a fixed shape."""

    format_version: Literal[1] = 1
    description: str = Field("", description="Shown in DuckDB, Dagster and dbt.")
    files: Texts = Field(description="Globs over the path in its source. Case is ignored.")
    sheets: Texts = Field((), description="Globs over the sheet's name. Every sheet if absent.")
    titles: Texts = Field((), description="Takes only the tables under such a title. * is any text.")
    every: Every | None = Field(None, description="A period has one accepted delivery: the latest.")
    period_from: Literal["path", "sheet", "title"] | None = Field(None, description="The only place to look in.")
    due: int | None = Field(None, ge=0, le=3660, description="Days after a period's end from which it is late.")
    one_per: Capture | None = Field(None, description='One delivery a period for each such part: "{region}/*".')
    key: Texts = Field((), description="Columns that are unique within a delivery.")
    unpivot: Texts = Field((), description="Columns whose {period} is any period: a row for each.")
    day_first: bool | None = Field(None, description="How to read 03/04/2026. Overrides the setting.")
    decimal_mark: Literal[".", ","] | None = Field(None, description="How to read 1,234. Overrides the setting.")
    min_rows: Annotated[CountRule | None, _bare(int | CountRule)] = Field(None, description="The least row count.")
    totals_agree: Flag = Field(None, description="The sheet states totals, and they agree with the rows taken.")
    columns: dict[str, FeedColumn] = Field(description="The columns of the table, in order.")
    _name: str = PrivateAttr("")

    @property
    def name(self) -> str:
        return self._name

    def named(self, name: str) -> Self:
        self._name = name
        return self

    @cached_property
    def digest(self) -> str:
        """Of what it says, so that a comment or a blank line is no edit."""
        return ids.digest(self.model_dump_json(exclude_defaults=True))

    @property
    def schema(self) -> list[tuple[str, str, str]]:  # type: ignore[override]
        """The name, type and description of every column of `feeds.NAME`."""
        declared = [(name, column.type, column.description) for name, column in self.columns.items()]
        return [*declared, *_PROVENANCE, *[_COLUMN_PERIOD] * bool(self.unpivot)]

    def takes(self, path: str) -> bool:
        return any(matches_glob(glob, path) for glob in self.files)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not self.files:
            raise ValueError('files is empty. Write files = ["**/*sales*"]')
        if not any(column.headers and column.required for column in self.columns.values()):
            raise ValueError("columns needs a required column with headers, to find the table by")
        lowered = [name.lower() for name in self.columns]
        for name in self.columns:
            if not name.strip() or name.startswith("_") or "\0" in name or lowered.count(name.lower()) > 1:
                raise ValueError(f'columns.{name} needs another name: one of its own, that does not begin with "_"')
        for key, names in ("key", self.key), ("unpivot", self.unpivot):
            if unknown := [name for name in names if name not in self.columns]:
                raise ValueError(f"{key} names {unknown[0]!r}, which is no column. They are {', '.join(self.columns)}")
        for name in self.unpivot:
            if not (headers := self.columns[name].headers) or not all(PERIOD in header for header in headers):
                raise ValueError(f'unpivot names {name}, so each of its headers needs {PERIOD}: headers = ["{PERIOD}"]')
        has_change = any(column.max_change for column in self.columns.values())
        for key, is_given in ("due", self.due is not None), ("one_per", self.one_per), ("max_change", has_change):
            if is_given and not self.every:
                raise ValueError(f'{key} needs every. Add every = "month" above the columns')
        return self


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Feed.model_json_schema()}
