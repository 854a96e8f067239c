"""The key and the optional rules of a feed, tried on one delivery."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xlindy_dagster.feeds.delivery import Finding
from xlindy_dagster.feeds.model import Feed, FeedColumn, Rule
from xlindy_dagster.feeds.sections import Section, TypedTable
from xlindy_dagster.text.periods import Period


@dataclass(eq=False)
class Block:
    """The rows that one section gives for one column period."""

    section: Section
    period: Period | None
    rows: pa.Table

    def finding(self, code: str, index: int, name: str, message: str) -> Finding:
        table = self.section.table
        lines = table.lines.get(name, {})
        line = lines.get(self.period, lines.get(None, table.found.head.first_col))
        return table.finding(code, int(self.section.records[index]), line, message, name)


def _finding(blocks: Sequence[Block], code: str, index: int, name: str, message: str) -> Finding:
    starts = np.cumsum([0, *(len(block.rows) for block in blocks)])
    at = int(starts.searchsorted(index, "right")) - 1
    return blocks[at].finding(code, index - int(starts[at]), name, message)


def broken_rules(feed: Feed, blocks: Sequence[Block], rows: pa.Table) -> Iterator[Finding]:
    if feed.key and (repeat := _repeated_key(feed, blocks, rows)):
        yield repeat
    for name, column in feed.columns.items():
        for code, rule, is_broken, complaint in _column_rules(column, rows[name]):
            if count := pc.sum(is_broken.fill_null(False)).as_py():
                index = pc.index(is_broken, True).as_py()
                value = rows[name][index].as_py()
                held = "has no value" if value is None else f"holds {str(value)[:60]!r}"
                more = f" So do {count - 1:,} more." if count > 1 else ""
                message = f"{held}, but {name} {complaint}.{more} Mend the file, or the rule {code} of the feed."
                yield replace(_finding(blocks, code, index, name, message), severity=rule.severity)
    if feed.min_rows and len(rows) < feed.min_rows.value:
        message = f"Its row count is {len(rows):,}, and min_rows is {feed.min_rows.value:,}. Send the whole report."
        yield Finding("min_rows", message, severity=feed.min_rows.severity)
    if feed.totals_agree and feed.totals_agree.value:
        tables = list(dict.fromkeys(block.section.table for block in blocks))
        for finding in filter(None, (_disagreement(feed, table) for table in tables)):
            yield replace(finding, severity=feed.totals_agree.severity)


def _column_rules(column: FeedColumn, values: pa.ChunkedArray) -> Iterator[tuple[str, Rule, pa.ChunkedArray, str]]:
    if column.not_null and column.not_null.value:
        yield "not_null", column.not_null, values.is_null(), "must have one"
    for code, rule, beyond in ("minimum", column.minimum, pc.less), ("maximum", column.maximum, pc.greater):
        if rule:
            is_broken = beyond(_comparable(values, column), _bound(rule.value))
            yield code, rule, is_broken, f"has the {code} {rule.value}"
    if column.allowed:
        allowed = set(map(_spelled, column.allowed.value))
        others = [value for value in pc.unique(values).drop_null().to_pylist() if _spelled(value) not in allowed]
        listed = ", ".join(map(str, column.allowed.value[:12])) + ", ..." * (len(column.allowed.value) > 12)
        yield "allowed", column.allowed, pc.is_in(values, pa.array(others, values.type)), f"allows only {listed}"


def as_doubles(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """By way of text, so that the DECIMAL 0.10 is the 0.1 of a feed file."""
    return values.cast(pa.string()).cast(pa.float64())


def _comparable(values: pa.ChunkedArray, column: FeedColumn) -> pa.ChunkedArray:
    return as_doubles(values) if column.is_number else values.cast(pa.date32(), safe=False)


def _bound(value: float | date) -> float | date:
    return value.date() if isinstance(value, datetime) else value if isinstance(value, date) else float(value)


def _spelled(value: object) -> str:
    text = str(value)
    return text.rstrip("0").rstrip(".") if not isinstance(value, str | date) and "." in text else text


def _repeated_key(feed: Feed, blocks: Sequence[Block], rows: pa.Table) -> Finding | None:
    names = list(dict.fromkeys([*feed.key, *["_column_period"] * bool(feed.unpivot)]))
    keys = pa.table({str(at): rows[name] for at, name in enumerate(names)} | {"row": np.arange(len(rows))})
    groups = keys.group_by(keys.column_names[:-1], use_threads=False).aggregate([("row", "min"), ("row", "max")])
    firsts, lasts = groups["row_min"].to_numpy(), groups["row_max"].to_numpy()
    repeated = np.flatnonzero(firsts != lasts)
    if not len(repeated):
        return None
    at = repeated[firsts[repeated].argmin()]
    first = _finding(blocks, "", int(firsts[at]), feed.key[0], "").message.strip()
    key = ", ".join(f"{name} {str(rows[name][int(firsts[at])].as_py() or '')[:60]!r}" for name in feed.key)
    message = f"repeats the key of {first}: {key}. Remove one of the rows, or add a column to the feed's key."
    return _finding(blocks, "repeated_key", int(lasts[at]), feed.key[0], message)


def _disagreement(feed: Feed, table: TypedTable) -> Finding | None:
    source = table.source
    names = {
        line: name for name, lines in table.lines.items() if feed.columns[name].is_number for line in lines.values()
    }
    totals = set(table.table.record_lines[table.table.record_is_derived].tolist())
    placed = [(check, *table.locator.position(check.row_no, check.col_no)) for check in table.table.total_checks]
    checks = [(check, names[line]) for check, record, line in placed if line in names and record in totals]
    for check, name in checks:
        if check.outcome == "disagrees":
            message = (
                f"{source.place(check.row_no, check.col_no)} states the total {check.stated:,.15g}, but its rows of "
                f"{name} add up to {check.recomputed or 0:,.15g}. Mend the file and send it again."
            )
            return Finding("totals_agree", message, source.sheet_id, check.row_no, check.col_no, column=name)
    if any(check.outcome == "agrees" for check, _ in checks):
        return None
    message = (
        f"The table at {source.sheet.name}!{table.box.a1} states no total that can be checked, so it may be cut short. "
        "Send the whole report, or remove the rule totals_agree from the feed."
    )
    return Finding("totals_agree", message, source.sheet_id, *table.box[:2])
