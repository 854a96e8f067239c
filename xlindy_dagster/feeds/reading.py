"""One file as a delivery: accepted whole, or rejected whole."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from xlindy_dagster.feeds.delivery import Delivery, Finding, RejectedError, SourceSheet
from xlindy_dagster.feeds.headers import HeaderMatcher, header_patterns
from xlindy_dagster.feeds.locating import Found, Glimpse, Locator
from xlindy_dagster.feeds.model import Feed
from xlindy_dagster.feeds.patterns import PERIOD, PathPattern, loosened, matches_name, matches_text
from xlindy_dagster.feeds.periods import delivery_period
from xlindy_dagster.feeds.rivals import weigh_rivals
from xlindy_dagster.feeds.rules import Block, as_doubles, broken_rules
from xlindy_dagster.feeds.sections import Section, TypedTable, typed_constant
from xlindy_dagster.feeds.values import LostValueError, arrow_type
from xlindy_dagster.settings import Settings
from xlindy_dagster.text.periods import Period, split_period
from xlindy_dagster.util import ids

# The feed judges these itself, by its own types and bounds.
_JUDGED_HERE = (
    "data_outside_tables",
    "value_does_not_fit",
    "error_value",
    "mixed_types",
    "ambiguous_date",
    "ambiguous_number",
)
_EXAMPLES = {"day": "2026-03-31", "week": "2026-W14", "month": "2026-03", "quarter": "2026-Q1", "year": "2026"}


def read_delivery(
    feed: Feed, path: str, sha256: str | None, sheets: Sequence[SourceSheet], settings: Settings
) -> tuple[Delivery, pa.Table | None]:
    """The verdict on the file by itself and, unless it is rejected, its rows in the feed's schema."""
    own = {"day_first": feed.day_first, "decimal_mark": feed.decimal_mark}
    told = replace(settings, **{name: value for name, value in own.items() if value is not None})  # type: ignore[arg-type]
    reader = _Reader(feed, path, told)
    try:
        return reader.delivery, reader.read(sha256, sheets)
    except RejectedError as error:
        rejection = error.finding
    except MemoryError:
        raise
    except Exception as error:  # one feed's fault must cost neither the workbook nor the other feeds
        rejection = Finding("fault", f"Reading it met a fault in xlindy ({type(error).__name__}: {error}).")
    return replace(reader.delivery, rejection=rejection, row_count=None, notes=[]), None


def unread_delivery(feed: Feed, path: str, error: str, settings: Settings) -> Delivery:
    """For a version whose cells were never stored."""
    period, _ = delivery_period(feed, path, [], header_patterns(feed), settings.day_first)
    branch = PathPattern(feed.one_per).taken_from(path) if feed.one_per else None
    rejection = Finding("unreadable_file", error)
    return Delivery(feed.name, feed.digest, str(period) if period else None, branch, rejection=rejection)


class _Reader:
    def __init__(self, feed: Feed, path: str, settings: Settings) -> None:
        self.feed, self.path, self.settings = feed, path, settings
        self.delivery = Delivery(feed.name, feed.digest)
        self.period: Period | None = None
        self.file = f"{feed.name}.toml"

    def read(self, sha256: str | None, all_sheets: Sequence[SourceSheet]) -> pa.Table:
        feed, delivery = self.feed, self.delivery
        sheets = [s for s in all_sheets if any(matches_name(glob, s.sheet.name) for glob in feed.sheets or ["**"])]
        filled = [source for source in sheets if len(source.sheet) and not source.has_no_table]
        self._place(sha256, filled)
        if not sheets:
            names = ", ".join(repr(source.sheet.name) for source in all_sheets[:12])
            message = (
                f"No sheet is named like {_listed(feed.sheets)}. It has {names}. Add one to sheets in {self.file}."
            )
            raise RejectedError(Finding("no_table", message))
        tables = self._of_own_period(self._tables(filled))
        sections = self._under_titles([section for table in tables for section in table.sections()])
        groups = [list(self._blocks(section)) for section in sections]
        delivery.notes += weigh_rivals(feed, [group[0] for group in groups])
        blocks = [block for group in groups for block in group]
        rows = pa.concat_tables(block.rows for block in blocks)
        for finding in broken_rules(feed, blocks, rows):
            if finding.severity == "error":
                raise RejectedError(finding)
            delivery.notes.append(replace(finding, code="feed_rule"))
        delivery.notes += [note for table in tables for note in self._doubts(table)]
        delivery.row_count, delivery.units = len(rows), tables[0].units
        watched = [name for name, column in feed.columns.items() if column.max_change]
        delivery.sums = {name: pc.sum(as_doubles(rows[name])).as_py() or 0.0 for name in watched}
        return rows.combine_chunks()

    def _note(self, message: str, source: SourceSheet | None = None, place: Sequence[int] = ()) -> None:
        row_no, col_no = place or (None, None)
        sheet_id = source.sheet_id if source else None
        self.delivery.notes.append(Finding("delivery_doubt", message, sheet_id, row_no, col_no, "warning"))

    def _place(self, sha256: str | None, sheets: Sequence[SourceSheet]) -> None:
        """Its period and its branch."""
        feed, delivery = self.feed, self.delivery
        self.period, other = delivery_period(feed, self.path, sheets, header_patterns(feed), self.settings.day_first)
        delivery.period = str(self.period) if self.period else None
        if feed.one_per:
            delivery.branch = PathPattern(feed.one_per).taken_from(self.path)
            if delivery.branch is None:
                message = f"Its path does not fit one_per, {feed.one_per!r}. Rename the file, or mend {self.file}."
                raise RejectedError(Finding("no_branch", message))
        if feed.every and not self.period:
            where = f"its {feed.period_from}" if feed.period_from else "its path, its sheet's name or its titles"
            message = (
                f"It has no period: no {feed.every} with its year is named in {where}. "
                f"Put one in the file's name, as in {_EXAMPLES[feed.every]}."
            )
            raise RejectedError(Finding("no_period", message))
        if other:
            self._note(
                f"It counts for {self.period}, but its title says {other}. If the title is right, rename the file, "
                f'or add period_from = "title" to {self.file}.'
            )
        patterns = [column.from_path for column in feed.columns.values() if column.from_path]
        filled = [PathPattern(pattern).taken_from(self.path) for pattern in patterns]
        same = [loosened(delivery.branch or "")] if feed.every else [sha256, *filled]
        delivery.slot = ids.digest(delivery.period, *same)

    def _tables(self, sheets: Sequence[SourceSheet]) -> list[TypedTable]:
        matcher = HeaderMatcher(self.feed, self.period, self.settings.day_first)
        upright = [Locator(source, matcher, self.settings) for source in sheets]
        found = {locator: locator.tables() for locator in upright}
        for locator in upright:
            has_turned = any(table.is_transposed for table in locator.source.tables)
            has_anchors = any(map(len, locator.anchors.values()))
            if not found[locator] and (has_turned or (has_anchors and not any(found[other] for other in upright))):
                turned = Locator(locator.source, matcher, self.settings, is_turned=True)
                found[turned] = turned.tables()
        if not any(found.values()):
            raise RejectedError(self._why_not_found(list(found)))
        tables = [TypedTable(locator, one, own) for locator, own in found.items() for one in own]
        for table in tables:
            self._refuse_tie(table.locator, table.found)
        for locator, own in found.items():
            taken = [locator.unturned(table.box) for table in tables if table.source is locator.source]
            for glimpse in locator.near_misses(taken, is_thorough=False):
                self._weigh_near_miss(locator, glimpse, tables[0].found.glimpse, is_alone=not own)
        return tables

    def _refuse_tie(self, locator: Locator, found: Found) -> None:
        if tie := found.glimpse.mapping.tie:
            name, *columns = tie
            places = [locator.position(found.head.last_row, column.line) for column in columns]
            one, other = (
                f"{locator.source.place(*place)} ({' / '.join(column.header_path)!r})"
                for place, column in zip(places, columns, strict=True)
            )
            message = (
                f"{one} and {other} match the column {name} equally well. "
                f'In {self.file}, name one with the level above it, as in "Net / Revenue", or rename one in the sheet.'
            )
            raise RejectedError(Finding("ambiguous_column", message, locator.source.sheet_id, *places[0], column=name))

    def _why_not_found(self, locators: Sequence[Locator]) -> Finding:
        misses = [(locator, glimpse) for locator in locators for glimpse in locator.near_misses([], is_thorough=True)]
        misses = [(locator, glimpse) for locator, glimpse in misses if glimpse.mapping.missing]
        if not misses:
            wanted = _listed([c.headers[0] for c in self.feed.columns.values() if c.required and c.headers])
            return Finding("no_table", f"It has no table with the headers {wanted}. Send the report again.")

        def promise(miss: tuple[Locator, Glimpse]) -> tuple[int, bool, float]:
            locator, glimpse = miss
            closest = locator.matcher.closest(glimpse.mapping.missing[0], glimpse.table.columns, glimpse.mapping)
            return len(glimpse.mapping.lines), glimpse.detected is not None, closest[0] if closest else -1

        return self._missing(*max(misses, key=promise))

    def _missing(self, locator: Locator, glimpse: Glimpse) -> Finding:
        name, *others = glimpse.mapping.missing
        headers, source = self.feed.columns[name].headers, locator.source
        own = f" for {self.period or 'its period, which it does not name'}" if any(PERIOD in h for h in headers) else ""
        message = (
            f"The column {name} is missing: on the sheet {source.sheet.name!r} no header is {_listed(headers)}{own}."
        )
        message += f" So {'is' if len(others) == 1 else 'are'} {', '.join(others)}." if others else ""
        box = glimpse.table.box
        closest = locator.matcher.closest(name, glimpse.table.columns, glimpse.mapping)
        if closest is None:
            message += f" Send the file again with it, or add required = false under [columns.{name}] in {self.file}."
            return Finding("missing_column", message, source.sheet_id, *locator.position(*box[:2]), column=name)
        _, column, pattern = closest
        cells = locator.sheet.cells_in(box._replace(first_col=column.line, last_col=column.line))
        last = loosened(column.header_path[-1]) if column.header_path else None
        heads = (cell for cell in cells.tolist() if loosened(locator.sheet.text_at(cell)) == last)
        place = locator.position(next((locator.sheet.rows[cell] for cell in heads), box.first_row), column.line)
        message += (
            f" The closest is {' / '.join(column.header_path)!r}, at {source.place(*place)}. If that is it, write "
            f"under [columns.{name}] in {self.file}: headers = {json.dumps([*headers, pattern], ensure_ascii=False)}"
        )
        return Finding("missing_column", message, source.sheet_id, *place, column=name, closest_header=pattern)

    def _weigh_near_miss(self, locator: Locator, glimpse: Glimpse, model: Glimpse, is_alone: bool) -> None:
        """A table that is the feed's but for one header: one branch's sheet with a column renamed, or gone."""
        missing = glimpse.mapping.missing
        own, theirs = ({loosened("/".join(c.header_path)) for c in g.table.columns} for g in (glimpse, model))
        if len(missing) != 1 or len(own - theirs) > 1 or len(theirs - own) > 1 or not len(glimpse.table.record_lines):
            return
        if any(PERIOD in header for header in self.feed.columns[missing[0]].headers) or self.feed.titles:
            return  # another month's
        closest = locator.matcher.closest(missing[0], glimpse.table.columns, glimpse.mapping)
        finding = self._missing(locator, glimpse)
        if is_alone and (self.feed.sheets or (closest and closest[0] >= 0.75)):
            raise RejectedError(finding)
        if closest and closest[0] >= (0 if self.feed.columns[missing[0]].is_number else 0.75):
            message = f"A table like the feed's is left out. {finding.message}"
            self.delivery.notes.append(replace(finding, code="delivery_doubt", message=message, severity="warning"))

    def _of_own_period(self, tables: list[TypedTable]) -> list[TypedTable]:
        """Of a workbook with a sheet for each month, the sheet of its own."""
        tabs = {table: split_period(table.source.sheet.name, self.settings.day_first)[0] for table in tables}
        named = {table: tab for table, tab in tabs.items() if tab and tab.span == self.feed.every}
        if len(set(named.values())) < 2:
            return tables
        stated, _ = delivery_period(self.feed, self.path, [], {}, self.settings.day_first)
        own = [table for table, tab in named.items() if stated and stated == tab._replace(year=tab.year or stated.year)]
        if not own or stated != self.period:
            message = (
                f"Its sheets are for {', '.join(map(str, dict.fromkeys(named.values())))}, and a delivery has one "
                f"{self.feed.every}. Name it in the file's name, or drop every from {self.file} and fill a column "
                "with from_sheet."
            )
            raise RejectedError(Finding("no_period", message))
        self.delivery.notes.clear()  # the titles were another sheet's
        return own

    def _under_titles(self, sections: list[Section]) -> list[Section]:
        if not self.feed.titles:
            return sections
        chosen, is_chosen = [], False
        for section in sections:
            goes_on = section.header_row in section.table.found.extent.repeats and not section.has_title
            if not goes_on:
                is_chosen = any(
                    matches_text(title, text) for title in self.feed.titles for text in [*section.titles, ""]
                )
            chosen += [section] * is_chosen
        if not chosen:
            message = (
                f"No table with the feed's headers is titled {_listed(self.feed.titles)}. See titles in {self.file}."
            )
            raise RejectedError(Finding("no_table", message, sections[0].source.sheet_id, *sections[0].corner))
        return chosen

    def _blocks(self, section: Section) -> Iterator[Block]:
        feed, table, records = self.feed, section.table, section.records
        count, notes = len(records), self.delivery.notes

        def values(name: str, period: Period | None) -> pa.Array:
            if not feed.columns[name].headers:
                return pa.repeat(self._filled(name, section)[0], count)
            if (line := table.lines.get(name, {}).get(period)) is None:
                return pa.nulls(count, arrow_type(feed.columns[name]))
            return table.values(name, line, records, self.period, notes)

        def constant(value: object, kind: pa.DataType = pa.string()) -> pa.Array:  # noqa: B008
            return pa.repeat(pa.scalar(value, kind), count)

        lines = pa.array(table.table.record_lines[records], pa.int32())
        shared = {name: values(name, None) for name in feed.columns if name not in feed.unpivot} | {
            "_period": constant(self.delivery.period),
            "_period_start": constant(self.period and self.period.first_day, pa.date32()),
            "_period_end": constant(self.period and self.period.last_day, pa.date32()),
            "_path": constant(self.path),
            "_sheet": constant(section.source.sheet.name),
            "_row_no": pa.nulls(count, pa.int32()) if table.locator.is_turned else lines,
            "_row_path": table.table.row_paths.take(records).cast(pa.list_(pa.string())),
            "_table_id": constant(table.table_id),
        }
        for period in dict.fromkeys(p for name in feed.unpivot for p in table.lines.get(name, ())) or [None]:
            columns = shared | {name: values(name, period) for name in feed.unpivot}
            columns["_column_period"] = constant(str(period) if period else None)
            yield Block(section, period, pa.table({name: columns[name] for name, _, _ in feed.schema}))

    def _filled(self, name: str, section: Section) -> pa.Array:
        column, source = self.feed.columns[name], section.source
        if column.from_path:
            text, lack = PathPattern(column.from_path).taken_from(self.path), f"its path is not {column.from_path!r}"
        elif column.from_sheet:
            text = PathPattern(column.from_sheet).taken_from(source.sheet.name)
            lack = f"the sheet's name {source.sheet.name!r} is not {column.from_sheet!r}"
        else:
            text = section.keyed_value(column.from_cell)
            lack = f"no line above {source.place(*section.corner)} gives {_listed(column.from_cell)}"
        if text is None and not column.required:
            return pa.nulls(1, arrow_type(column))
        code, message = "missing_column", f"The column {name} is missing: {lack}."
        if text is not None:
            try:
                return typed_constant(text, column, self.settings)
            except LostValueError:
                code, message = "value_lost", f"The {column.type} column {name} cannot take {text[:60]!r} without loss."
        message += f" Mend the file, or [columns.{name}] in {self.file}."
        raise RejectedError(Finding(code, message, source.sheet_id, *section.corner, column=name))

    def _doubts(self, table: TypedTable) -> Iterator[Finding]:
        source, sheet = table.source, table.locator.sheet
        if (cell := table.found.extent.left_out) is not None:
            place = table.locator.position(sheet.rows[cell], sheet.cols[cell])
            message = (
                f"{source.place(*place)} stands in a column of the feed, apart from the table at {table.box.a1}, and "
                "is not taken. If it belongs to the table, draw the box on the review page."
            )
            yield Finding("delivery_doubt", message, source.sheet_id, *place, "warning")
        if all(detected.box != table.box for detected in source.tables):  # else they are that table's own problems
            for problem in table.table.problems:
                if problem.severity != "info" and problem.code not in _JUDGED_HERE:
                    yield Finding(
                        "delivery_doubt", problem.message, source.sheet_id, problem.row_no, problem.col_no, "warning"
                    )


def _listed(texts: Sequence[str]) -> str:
    return " or ".join(map(repr, texts))
