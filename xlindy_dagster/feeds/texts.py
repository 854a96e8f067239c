"""Files that are written for people to read: a drafted feed, and dbt's sources."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence

from xlindy_dagster.feeds.drafting import Draft, DraftColumn
from xlindy_dagster.feeds.model import FORMAT_VERSION, Feed

DBT_MARK = "# Written by `xlindy feeds export dbt`, which replaces this file. Edit the feeds instead."
_RARE_COLUMNS = 20
_UNPRINTABLE = re.compile(r"[\x7f-\x9f\u2028\u2029\ufffe\uffff]")


def _quoted(value: str | Sequence[str]) -> str:
    """JSON's strings and lists are TOML's and YAML's too."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def _setting(key: str, value: str | Sequence[str] | None, example: str, comment: str) -> str:
    line = f"{key} = {_quoted(value)}" if value else f"# {key} = {example}"
    return f"{line:<40}  # {comment}"


def feed_text(draft: Draft) -> str:
    common = [column for column in draft.columns if 2 * len(column.seen) >= draft.file_count]
    rare = [column for column in draft.columns if column not in common][:_RARE_COLUMNS]
    tab = "sheet" + "_name" * any(column.name == "sheet" for column in common)
    key = [tab] * (draft.fills_sheet and bool(draft.key)) + draft.key
    every = "a period has one accepted delivery, the latest; without it all files stack"
    if draft.shares_periods:
        every = "left out, since several of these files share a period: give it only with one_per"
    lines = [
        f"# Drafted from {draft.file_count} file{'s' * (draft.file_count != 1)}. Look it over.",
        f"format_version = {FORMAT_VERSION}",
        _setting("files", draft.files, "", "globs over the path in its source; case is ignored"),
        _setting("sheets", draft.sheets, '["Summary*"]', "every sheet if absent"),
        _setting("every", draft.every, '"month"', every),
        _setting("one_per", draft.one_per, '"{region}/*"', "one delivery a period for each such part of the path"),
        _setting("due", None, "10", "days after a period's end from which it is late"),
        _setting("key", key, '["store"]', "unique within a delivery"),
        _setting("min_rows", None, "1", "a delivery with fewer rows is rejected"),
        _setting("totals_agree", None, "true", "the sheet's own totals must agree with the rows taken"),
    ]
    if across := [column.name for column in common if column.seen[0].is_unpivoted]:
        lines.append(_setting("unpivot", across, "", "a row for each period across the columns, in _column_period"))
    if draft.fills_sheet:
        lines += ["", "# Several sheets have this table. If one sums up the others, leave it out with sheets."]
        lines += [f"[columns.{tab}]", 'from_sheet = "{name}"', 'type = "VARCHAR"']
    for column in common:
        lines += ["", *_column_lines(column, draft.file_count)]
    for column in rare:
        lines += ["", *(f"# {line}" for line in _column_lines(column, draft.file_count))]
    return "\n".join(lines) + "\n"


def _column_lines(column: DraftColumn, file_count: int) -> Iterable[str]:
    yield f"[columns.{column.name if re.fullmatch('[a-z0-9_]+', column.name) else _quoted(column.name)}]"
    doubt = "  # joined because one took the other's place: check that they mean the same" * column.is_guessed
    yield f"headers = {_quoted(column.headers)}{doubt}"
    yield f"type = {_quoted(column.type)}"
    if len(column.seen) < file_count:
        yield f"required = false  # in {len(column.seen)} of the {file_count} files"


def dbt_sources(feeds: Mapping[str, Feed], database: str | None = None) -> str:
    """`feeds` are by the name of their view."""
    lines = [DBT_MARK, "version: 2", "", "sources:", "  - name: feeds", "    schema: feeds"]
    lines += [f"    database: {_unrendered(database)}"] if database else []
    lines.append("    tables:" if feeds else "    tables: []")
    for view, feed in feeds.items():
        lines += [
            f"      - name: {_unrendered(feed.name)}",
            f"        identifier: {_unrendered(view)}",
            "        quoting: {identifier: true}",
            f"        description: {_unrendered(feed.description or f'The accepted deliveries of {feed.name}.')}",
            "        columns:",
        ]
        for name, kind, description in feed.schema:
            headers = feed.columns[name].headers if name in feed.columns else ()
            origin = f"Headed {' or '.join(map(repr, headers))}." if headers else "Filled in for each table."
            lines += [
                f"          - name: {_unrendered(name)}",
                "            quote: true",
                f"            data_type: {_quoted(kind)}",
                f"            description: {_unrendered(description or origin)}",
            ]
    return "\n".join(lines) + "\n"


def _unrendered(text: str) -> str:
    """dbt would run a user's braces as Jinja."""
    return _quoted(re.sub(r"\{(?=[{%#])", "{{ '{' }}", text))
