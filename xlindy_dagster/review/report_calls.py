"""What the page can ask of a family or a feed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from xlindy_dagster.errors import UsageError, WarehouseBusyError
from xlindy_dagster.families.decisions import Counts
from xlindy_dagster.feeds.folder import load_feeds
from xlindy_dagster.feeds.headers import HeaderMatcher
from xlindy_dagster.ingestion import feeding
from xlindy_dagster.ingestion.family_decisions import decide
from xlindy_dagster.ingestion.feed_trials import feed_from_family
from xlindy_dagster.review import strips
from xlindy_dagster.review.open_sheets import NotFoundError
from xlindy_dagster.review.queue import Doubt
from xlindy_dagster.review.sheet_view import Json
from xlindy_dagster.review.warehouse_reads import WAIT_SECONDS
from xlindy_dagster.review.workplace import Workplace
from xlindy_dagster.settings import Settings
from xlindy_dagster.stages.tuples.results import Table
from xlindy_dagster.text.periods import Period

_FEED_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,62}")


@dataclass(frozen=True)
class Draft:
    relation: str


@dataclass(frozen=True)
class NewFeed:
    name: str
    text: str


@dataclass(frozen=True)
class OnProblem:
    problem: str


@dataclass(frozen=True)
class Answer(OnProblem):
    answer: str


@dataclass(frozen=True)
class CountsAnswer(OnProblem):
    answer: Counts


class ReportCalls:
    def __init__(self, workplace: Workplace) -> None:
        self._workplace, self._warehouse = workplace, workplace.warehouse
        self._settings = replace(workplace.settings, wait=min(workplace.settings.wait, WAIT_SECONDS))

    def strip(self, asked: strips.Choice) -> Json:
        return self._warehouse.latest(asked, partial(strips.strip, choice=asked), patience=1)[0]

    def draft_feed(self, asked: Draft) -> Json:
        with self._warehouse.let_go():
            return {
                "text": feed_from_family(asked.relation, self._settings),
                "folder": str(self._settings.feeds_folder),
            }

    def make_feed(self, asked: NewFeed) -> Json:
        if not _FEED_NAME.fullmatch(asked.name):
            raise UsageError("A feed's name is a letter, then letters, digits and _, such as monthly_sales.")
        with self._editing_feeds() as settings:
            feeding.save_feed(asked.name, asked.text, settings)
        return {}

    def headers(self, asked: OnProblem) -> Json:
        """Those of a rejected delivery that no column of its feed takes, as patterns, the likeliest first."""
        doubt = self._doubt(asked, "header")
        feed = load_feeds(self._settings.feeds_folder).by_name.get(doubt.feed or "")
        found = {} if doubt.closest_header is None else {doubt.closest_header: doubt.cell}
        if feed and doubt.sheet_id:
            desk = self._workplace.sheets.current(doubt.sheet_id)[0].desk
            day_first = self._settings.day_first if feed.day_first is None else feed.day_first
            matcher = HeaderMatcher(feed, Period.parse(doubt.period or ""), day_first)
            for table in desk.preview(desk.matcher().standing().markup).extraction.tables:
                taken = matcher.map(table.columns).taken
                for column in table.columns:
                    if column.line and column.header_path and column.line not in taken:
                        found[matcher.pattern_for(column, table.columns)] = _range_of(table, column.line)
        return {"headers": [{"header": header, "range": cells} for header, cells in found.items()]}

    def add_header(self, asked: Answer) -> Json:
        doubt = self._doubt(asked, "header")
        with self._editing_feeds() as settings:
            feeding.add_header(doubt.feed or "", doubt.missing_column or "", asked.answer, settings)
        return {}

    def set_counts(self, asked: CountsAnswer) -> Json:
        doubt = self._doubt(asked, "counts")
        with self._workplace.writing():
            decide(self._settings, lambda editor: editor.counts(doubt.workbook_id or "", asked.answer, doubt.sheet))
        return {}

    def set_period(self, asked: Answer) -> Json:
        doubt = self._doubt(asked, "period")
        with self._workplace.writing():
            decide(self._settings, lambda editor: editor.period(doubt.workbook_id or "", asked.answer, doubt.sheet))
        return {}

    def _doubt(self, asked: OnProblem, question: str) -> Doubt:
        for doubt in self._workplace.doubts()[0]:
            if doubt.problem_id == asked.problem and doubt.question == question:
                return doubt
        raise NotFoundError("That problem has been settled in the meantime.")

    @contextmanager
    def _editing_feeds(self) -> Iterator[Settings]:
        """An edit that is written while the warehouse is busy is evaluated once it is free."""
        with self._workplace.writing():
            before = load_feeds(self._settings.feeds_folder).stamp
            try:
                yield self._settings
            except WarehouseBusyError:
                if load_feeds(self._settings.feeds_folder).stamp == before:
                    raise
                self._workplace.decided({})


def _range_of(table: Table, line: int) -> str:
    if table.is_transposed:
        return table.box._replace(first_row=line, last_row=line).a1
    return table.box._replace(first_col=line, last_col=line).a1
