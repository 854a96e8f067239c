"""The feeds folder: a TOML file a feed, whose name without `.toml` is the feed's."""

import difflib
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from xlindy_dagster.errors import UsageError, XlindyError
from xlindy_dagster.feeds.model import FORMAT_VERSION, Feed, FeedColumn
from xlindy_dagster.util import ids
from xlindy_dagster.util.files import replacing
from xlindy_dagster.util.validation import InvalidValueError, validated


@dataclass(frozen=True)
class Feeds:
    """Every file of the folder, as it was when it was read."""

    folder: Path
    exists: bool = False  # a folder that is missing or cannot be listed deletes no feed
    by_name: Mapping[str, Feed] = field(default_factory=dict)
    errors: Mapping[str, str] = field(default_factory=dict)  # by name, for the files that cannot be used
    texts: Mapping[str, str] = field(default_factory=dict)  # by name, for those that can

    @property
    def stamp(self) -> str:
        return ids.digest(self.exists, dict(self.texts), dict(self.errors))

    def refuse_mistakes(self) -> None:
        if self.errors:
            raise UsageError(" ".join(self.errors.values()))


def load_feeds(folder: Path) -> Feeds:
    try:
        files = sorted(file for file in folder.iterdir() if file.suffix.lower() == ".toml" and file.name[0] != ".")
    except OSError:
        return Feeds(folder)
    by_name: dict[str, Feed] = {}
    errors, texts = {}, {}
    for file in files:
        name, shown = (os.fsencode(part).decode(errors="replace") for part in (file.stem, Path(folder.name, file.name)))
        try:
            if twin := next((other for other in by_name if other.lower() == name.lower()), None):
                raise ValueError(f"its name differs from that of {twin} only in case. Rename one")
            text = _decoded(file.read_bytes())
            by_name[name], texts[name] = parse_feed(name, text), text
        except OSError as error:
            errors[name] = f"The feed file {shown} cannot be read: {error.strerror}."
        except (RecursionError, ValueError) as error:
            errors[name] = f"The feed file {shown} has a mistake: {error}."
    return Feeds(folder, True, by_name, errors, texts)


def _decoded(content: bytes) -> str:
    try:
        return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8. Save it again with that encoding") from None


@lru_cache(maxsize=512)
def parse_feed(name: str, text: str) -> Feed:
    """Raises ValueError, with the key and the likely fix."""
    try:
        values = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"it is not valid TOML: {error}. Texts need quotes, and a key is given once") from None
    if (version := values.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise ValueError(f"format_version is {version!r}, and this release reads {FORMAT_VERSION}. Upgrade xlindy")
    try:
        return validated(Feed, values).named(name)
    except InvalidValueError as error:
        raise ValueError(_explained(error, values)) from None


def _explained(error: InvalidValueError, values: Mapping[str, object]) -> str:
    """A misspelt key comes first, since it is the cause of a missing one."""
    tables: list[tuple[str, object, list[str]]] = [("", values, list(Feed.model_fields))]
    if isinstance(columns := values.get("columns"), dict):
        tables += [(f"columns.{name}.", table, list(FeedColumn.model_fields)) for name, table in columns.items()]
    for place, table, known in tables:
        for key in table if isinstance(table, dict) else ():
            if key in known:
                continue
            if place and key in Feed.model_fields:
                return f"{place}{key} belongs to the feed. Move the line above the first [columns...]"
            close = difflib.get_close_matches(key.lower(), known, 1)
            return f"there is no key {place}{key}. " + (f"Write {close[0]}" if close else f"Known: {', '.join(known)}")
    if (error.complaint or "").startswith("Extra"):
        return f"there is no key {error.key}. A rule has value and severity"
    if (error.complaint or "").startswith("must be a valid dictionary"):
        return f"{error.key} must be a table. Write [columns.NAME], with headers and type under it"
    return f"{error.key.removesuffix('.value')} {error.complaint}".strip()


def feed_file(folder: Path, name: str) -> Path:
    if not name.strip() or name[0] == "." or Path(name).name != name or "\\" in name or "\0" in name:
        raise UsageError(f"{name!r} cannot name a feed, whose file is NAME.toml. Choose a word such as sales.")
    return folder / f"{name}.toml"


def write_feed(folder: Path, name: str, text: str) -> Path:
    file = feed_file(folder, name)
    try:
        parse_feed(name, text)
        with replacing(file) as unfinished:
            unfinished.write_bytes(text.encode())
    except ValueError as error:
        raise UsageError(f"The feed {name} would have a mistake: {error}.") from None
    except OSError as error:
        raise XlindyError(f"The feed cannot be saved as {file}: {error.strerror}.") from error
    return file


def with_header(text: str, column: str, header: str) -> str:
    """A feed file with one more spelling of a column's header. Its comments and layout stay."""
    import tomlkit

    document = tomlkit.parse(text)
    table = document.get("columns", {}).get(column)
    if table is None or "headers" not in table:
        raise UsageError(f"The feed has no column {column!r} with headers.")
    if isinstance(table["headers"], str):
        table["headers"] = [str(table["headers"])]
    if header not in table["headers"]:
        table["headers"].append(header)
    return tomlkit.dumps(document)
