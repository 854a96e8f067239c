"""What Dagster shows of a feed: its definition, its rows, and its checks."""

from collections.abc import Callable
from contextlib import suppress

import dagster as dg

from xlindy_dagster.assets import markdown
from xlindy_dagster.assets.installation import Installation
from xlindy_dagster.assets.metadata import Metadata, place_of, sql_value
from xlindy_dagster.assets.verdicts import Finding, Verdict
from xlindy_dagster.errors import WarehouseError
from xlindy_dagster.feeds.folder import load_feeds
from xlindy_dagster.feeds.model import Feed
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.connection import reading
from xlindy_dagster.warehouse.feeds.reports import FeedState, Rejected, feed_states

_MEANINGS = {  # in place of a rejection's own words, which quote cells
    "missing_column": "the column {} is missing",
    "ambiguous_column": "two of its columns match one of the feed's",
    "ambiguous_table": "two of its tables match the feed",
    "error_value": "a cell holds an error",
    "fault": "reading it met a fault",
    "ambiguous_value": "a value can be read in two ways",
    "value_lost": "a value does not fit its column's type",
    "repeated_key": "a key occurs twice",
    "no_table": "it has no table with the feed's headers",
    "no_period": "its period is not known",
    "no_branch": "its path does not fit one_per",
    "unreadable_file": "it cannot be read",
}


def declared_feeds(settings: Settings) -> dict[str, Feed | None]:
    """None for a file with a mistake. While their folder is missing, the feeds that the warehouse keeps."""
    feeds = load_feeds(settings.feeds_folder)
    if not feeds.exists and settings.db.exists():
        with suppress(WarehouseError), reading(settings.db, min(settings.wait, 1)) as con:
            return {name: state.feed for name, state in feed_states(con).items()}
    return {**dict.fromkeys(feeds.errors), **feeds.by_name}


def definition_metadata(feed: Feed, installation: Installation) -> Metadata:
    columns = [dg.TableColumn(name, kind, markdown.escaped(text) or None) for name, kind, text in feed.schema]
    lineage = {
        name: [dg.TableColumnDep(installation.key("tuples"), header or "(no header)") for header in headers]
        for name, column in feed.columns.items()
        if (headers := dict.fromkeys(column.headers))
    }
    return {
        "dagster/table_name": f"feeds.{feed.name}",
        "dagster/column_schema": dg.TableSchema(columns),
        "dagster/column_lineage": dg.TableColumnLineage(lineage),
    }


def feed_metadata(state: FeedState, installation: Installation) -> Metadata:
    metadata: Metadata = {"dagster/row_count": state.row_count, "sql": sql_value(f"SELECT * FROM {state.relation};")}
    if state.periods:
        metadata |= {"periods": len(state.periods), "latest period": state.periods[-1]}
    return metadata | (definition_metadata(state.feed, installation) if state.feed else {})


def _judge_definition(state: FeedState, _settings: Settings) -> list[Finding]:
    """The feed's file has no mistake. While it has one, the last good definition stays in force."""
    return [Finding("error", state.error)] if state.error else []


def _judge_rejections(state: FeedState, settings: Settings) -> list[Finding]:
    """No delivery stands rejected. One counts until it is acknowledged, or its period has been delivered."""
    return [
        Finding("error", _why_rejected(x, settings), x.path, x.workbook_id, place_of(x.sheet, x.cell))
        for x in state.rejections
        if not (x.is_acknowledged or x.is_resolved)
    ]


def _why_rejected(rejected: Rejected, settings: Settings) -> str:
    if settings.previews:
        return rejected.reason
    meaning = _MEANINGS.get(rejected.code, "it breaks a rule of the feed").format(rejected.missing_column)
    return f"is rejected, since {meaning} ({rejected.code}). The command xlindy feeds has the details and the way out."


def _judge_gaps(state: FeedState, _settings: Settings) -> list[Finding]:
    """No period is missing between two deliveries, unless that was acknowledged."""
    return [Finding("warning", gap.message) for gap in state.gaps if not gap.is_acknowledged]


def _judge_lateness(state: FeedState, _settings: Settings) -> list[Finding]:
    """No delivery is overdue, going by the feed's `every` and `due`."""
    return [Finding("warning", message) for message in state.late]


_CHECKS: dict[str, Callable[[FeedState, Settings], list[Finding]]] = {
    "valid_definition": _judge_definition,
    "no_rejections": _judge_rejections,
    "no_gaps": _judge_gaps,
    "not_late": _judge_lateness,
}


def feed_check_specs(key: dg.AssetKey) -> list[dg.AssetCheckSpec]:
    return [dg.AssetCheckSpec(name, asset=key, description=judge.__doc__) for name, judge in _CHECKS.items()]


def judge_feed(state: FeedState, key: dg.AssetKey, settings: Settings) -> dict[dg.AssetCheckKey, Verdict]:
    return {dg.AssetCheckKey(key, name): Verdict(judge(state, settings)) for name, judge in _CHECKS.items()}
