"""Which of a table's columns are a feed's."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import accumulate, pairwise

from xlindy_dagster.feeds.model import Feed
from xlindy_dagster.feeds.patterns import PERIOD, HeaderPattern, Match, is_own_period, loosened, with_period_marked
from xlindy_dagster.stages.tuples.results import Column
from xlindy_dagster.text.periods import Period


@dataclass
class Mapping:
    """For each column of the feed that was found, its line in the sheet under each column period.

    A column that is not unpivoted has the one period None.
    """

    lines: dict[str, dict[Period | None, int]] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)  # required, and not found
    tie: tuple[str, Column, Column] | None = None

    @property
    def taken(self) -> set[int]:
        return {line for lines in self.lines.values() for line in lines.values()}


def header_patterns(feed: Feed) -> dict[str, list[HeaderPattern]]:
    return {name: list(map(HeaderPattern, column.headers)) for name, column in feed.columns.items() if column.headers}


def _suits(column: Column, is_number: bool) -> bool:
    """Of two columns with one header, the row labels are the text and the amounts are the number."""
    is_text = column.data_type == "VARCHAR"
    return not (is_text and column.is_row_label) if is_number else is_text or column.is_row_label


class HeaderMatcher:
    """For one delivery, since {period} is its own."""

    def __init__(self, feed: Feed, period: Period | None, day_first: bool | None) -> None:
        self.feed, self.period, self.day_first = feed, period, day_first
        self.patterns = header_patterns(feed)

    def map(self, columns: Sequence[Column]) -> Mapping:
        found = {name: self._matches(name, columns) for name in self.patterns}
        mapping = Mapping()
        for name, matches in found.items():
            by_period: dict[Period | None, list[tuple[Match, Column]]] = {}
            for index, match in matches.items():
                # "Returns*" leaves "Returns value" to the column that names it.
                if not any(index in other and other[index].rank > match.rank for other in found.values()):
                    by_period.setdefault(match.period, []).append((match, columns[index]))
            for period, rivals in by_period.items():
                is_number = self.feed.columns[name].is_number
                fits = [((match.rank, _suits(column, is_number)), column) for match, column in rivals]
                best = max(fit for fit, _ in fits)
                first, *others = (column for fit, column in fits if fit == best)
                if others:
                    mapping.tie = mapping.tie or (name, first, others[0])
                mapping.lines.setdefault(name, {})[period] = first.line
            if not by_period and self.feed.columns[name].required:
                mapping.missing.append(name)
        return mapping

    def _matches(self, name: str, columns: Sequence[Column]) -> dict[int, Match]:
        matches: dict[int, Match] = {}
        for index, column in enumerate(columns):
            for pattern in self.patterns[name]:
                match = pattern.match(column.header_path, column.is_row_label or not index, self.day_first)
                if match and match.period and name not in self.feed.unpivot:
                    match = Match(match.rank, None) if is_own_period(match.period, self.period) else None
                if match and (index not in matches or match.rank > matches[index].rank):
                    matches[index] = match
        return self._finest(matches) if name in self.feed.unpivot and matches else matches

    def _finest(self, matches: dict[int, Match]) -> dict[int, Match]:
        """Quarters and years among months are their totals. Months without a year get the delivery's."""
        spans = {match.period.span for match in matches.values() if match.period}
        finest = next(span for span in ("day", "week", "month", "quarter", "half", "year") if span in spans)
        periods = {i: match.period for i, match in matches.items() if match.period and match.period.span == finest}
        yearless = [index for index, period in periods.items() if not period.year]
        starts = [periods[index].start for index in yearless]
        if self.period and self.period.year and len(set(starts)) == len(starts):
            turns = list(accumulate((a > b for a, b in pairwise(starts)), initial=0))
            own = self.period._replace(year=0)
            turn = next((turns[at] for at, index in enumerate(yearless) if periods[index] == own), None)
            if turn is not None or not any(turns):  # in April to March, which year is the file's cannot be told
                for at, index in enumerate(yearless):
                    periods[index] = periods[index]._replace(year=self.period.year + turns[at] - (turn or 0))
        return {index: Match(matches[index].rank, period) for index, period in periods.items()}

    def closest(self, name: str, columns: Sequence[Column], mapping: Mapping) -> tuple[float, Column, str] | None:
        """The free column most like a missing one: how like it, and a pattern that would take it."""
        wants_number, best = self.feed.columns[name].is_number, None
        for column in columns:
            if column.line in mapping.taken or not (column.header_path or column.is_row_label):
                continue
            text = self.pattern_for(column, columns)
            words = [loosened(pattern.text.replace(PERIOD, "")) for pattern in self.patterns[name]]
            likeness = max(SequenceMatcher(None, word, loosened(text.replace(PERIOD, ""))).ratio() for word in words)
            holds_numbers = column.data_type.startswith(("BIGINT", "DECIMAL", "DOUBLE"))
            score = likeness - 0.3 * (holds_numbers != wants_number)
            if best is None or score > best[0]:
                best = score, column, text
        return best

    def pattern_for(self, column: Column, columns: Sequence[Column]) -> str:
        """As few of its levels as tell it from the others."""
        path = column.header_path
        others = [other.header_path for other in columns if other is not column]
        depths = range(1, len(path) + 1)
        depth = next((n for n in depths if not any(other[-n:] == path[-n:] for other in others)), len(path))
        marked = [(level, *with_period_marked(level)) for level in path[len(path) - depth :]]
        return " / ".join(
            dated if period and is_own_period(period, self.period) else level for level, dated, period in marked
        )
