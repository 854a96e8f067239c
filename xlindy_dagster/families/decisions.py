"""What a user has decided about families: a file each in `families/` of the corrections folder."""

import re
import tomllib
from dataclasses import asdict, dataclass
from pathlib import PurePosixPath
from typing import Literal, TypeAlias

import tomli_w

from xlindy_dagster.text.periods import Period
from xlindy_dagster.text.slugs import fold, slug
from xlindy_dagster.util.ids import digest
from xlindy_dagster.util.validation import Count, validated

FORMAT_VERSION = 1
FOLDER = "families"
KINDS = ("name", "keep_apart", "join_columns", "join", "counts", "period")

Counts: TypeAlias = Literal["instead", "too", "never"]


@dataclass(frozen=True)
class Place:
    """A file, or a family by one of its sheets: a family's own name may differ in a warehouse that is built anew."""

    path: str
    sheet: str | None = None
    table: Count = 0  # on the sheet, from 1; 0 for each
    source: str | None = None
    family: str | None = None  # its first name, in case no such file is left


@dataclass(frozen=True)
class Decision:
    of: Place
    name: str | None = None
    keep_apart: str | None = None
    join_columns: tuple[str, ...] = ()
    join: Place | None = None
    counts: Counts | None = None
    period: str | None = None

    def __post_init__(self) -> None:
        if sum(bool(getattr(self, kind)) for kind in KINDS) != 1:
            raise ValueError(f"it needs exactly one of {', '.join(KINDS)}")
        if self.name and self.name != slug(self.name):
            raise ValueError("a name must be lower-case letters and digits, joined by _")
        if self.join_columns and len(self.join_columns) < 2:
            raise ValueError("join_columns needs two headers")
        if self.period and not Period.parse(self.period):
            raise ValueError(f"{self.period!r} is no period such as 2025-03, 2025-Q1 or 2025-03-31")

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind))

    @property
    def file_name(self) -> str:
        """Within the corrections folder. A second word on the same matter takes the place of the first."""
        words = re.findall(r"[a-z0-9]+", fold(self.of.family or PurePosixPath(self.of.path).stem))
        matter = digest(asdict(self.of), self.keep_apart, self.join_columns, self.join and asdict(self.join))
        return f"{FOLDER}/{'-'.join([self.kind, *words])[:64]}-{matter[:8]}.toml"

    def to_toml(self) -> str:
        plain = asdict(self, dict_factory=lambda items: {key: value for key, value in items if value})
        return tomli_w.dumps({"format_version": FORMAT_VERSION} | plain)

    @classmethod
    def from_toml(cls, text: str) -> "Decision":
        values = tomllib.loads(text)
        version = values.pop("format_version", None)
        if version != FORMAT_VERSION:
            raise ValueError(f"its format_version is {version}, and this release reads {FORMAT_VERSION}")
        return validated(cls, values)
