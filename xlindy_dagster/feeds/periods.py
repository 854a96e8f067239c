"""The period of a delivery."""

from collections.abc import Mapping, Sequence

import numpy as np

from xlindy_dagster.feeds.anchors import anchor_cells
from xlindy_dagster.feeds.delivery import SourceSheet
from xlindy_dagster.feeds.model import Feed
from xlindy_dagster.feeds.patterns import HeaderPattern
from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.text.file_periods import period_of_file
from xlindy_dagster.text.periods import Period, split_period

_MOST_CELLS_A_LINE = 8  # more are a row of another table
_MOST_LINES = 40


def lines_between(sheet: Sheet, first_row: int, last_row: int) -> list[str]:
    """The text of each row that could be a title."""
    if last_row < first_row:
        return []
    cells = sheet.cells_in(Box(first_row, 1, last_row, 1 << 20))
    _, starts, counts = np.unique(sheet.rows[cells], return_index=True, return_counts=True)
    short = np.flatnonzero(counts <= _MOST_CELLS_A_LINE)[:_MOST_LINES].tolist()
    return [" ".join(map(sheet.text_at, cells[starts[i] : starts[i] + counts[i]].tolist())) for i in short]


def delivery_period(
    feed: Feed,
    path: str,
    sheets: Sequence[SourceSheet],
    patterns: Mapping[str, Sequence[HeaderPattern]],
    day_first: bool | None,
) -> tuple[Period | None, Period | None]:
    """The period, and another that the titles give instead. One of the feed's own length goes before a day in it."""
    name, titles, headers = _surroundings(sheets, patterns)
    in_path, in_titles = period_of_file(path, day_first=day_first), period_of_file("", "", titles, day_first)
    year = str(in_path.year) if in_path and in_path.year else ""
    in_headers = {period for header in headers if (period := split_period(header, day_first)[0])}
    candidates = {
        "path": [in_path],
        "sheet": [period_of_file(year, name, day_first=day_first)],
        "title": [period_of_file(year, "", titles, day_first)],
        None: [period_of_file(path, "", titles, day_first), in_path, period_of_file(path, name, titles, day_first)],
    }[feed.period_from]
    if len(in_headers) == 1 and not feed.period_from and not feed.unpivot:
        candidates.append(period_of_file(path, "", [*titles, *headers], day_first))
    found = [period for period in candidates if period]
    if not feed.every:
        dated = [period for period in found if period.year]
        return next((period for period in dated if period.span != "year"), next(iter(dated or found), None)), None
    found.sort(key=lambda period: period.span != feed.every)
    period = next(filter(None, (period.coarsened(feed.every) for period in found)), None)
    is_contradicted = period and in_titles and in_titles.span == feed.every and in_titles.year and in_titles != period
    is_named_too = any(period_of_file("", "", [title], day_first) == period for title in titles)
    return period, in_titles if is_contradicted and not is_named_too and not feed.period_from else None


def _surroundings(
    sheets: Sequence[SourceSheet], patterns: Mapping[str, Sequence[HeaderPattern]]
) -> tuple[str, list[str], list[str]]:
    """The name, the titles and the header row of the sheet that has most of the feed's headers in one row."""
    best: tuple[int, Sheet, int] | None = None
    for source in sheets:
        sheet = source.sheet
        rows = [np.unique(sheet.rows[cells]) for cells in anchor_cells(sheet, patterns).values()]
        lines, counts = np.unique(np.concatenate(rows), return_counts=True)
        top = source.tables[0].box.first_row if source.tables else 1
        count, row = (int(counts.max()), int(lines[counts.argmax()])) if len(lines) else (0, top)
        if best is None or count > best[0]:
            best = count, sheet, row
        if count == len(patterns):
            break
    if best is None:
        return "", [], []
    _, sheet, row = best
    headers = [sheet.text_at(cell) for cell in sheet.cells_in(Box(row, 1, row, 1 << 20))[:200].tolist()]
    return sheet.name, lines_between(sheet, 1, row - 1), headers
