"""Several tables with a feed's headers: pages and branches add up, but this month and the year to date do not."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from itertools import combinations, islice, pairwise

import numpy as np
import pyarrow.compute as pc

from xlindy_dagster.feeds.delivery import Finding, RejectedError
from xlindy_dagster.feeds.model import Feed
from xlindy_dagster.feeds.rules import Block, as_doubles
from xlindy_dagster.feeds.sections import Section
from xlindy_dagster.text.slugs import fold

_ALIKE = 0.8  # of two tables' row labels, for them to be two views of the same things
_COMPARED_ROWS = 200
_MOST_PAIRS = 2000
_PAGING = re.compile(r"\b(?:page|seite|pagina|blatt)\b[\s\d/]*(?:(?:of|von|de|sur)\s*\d+)?|\bcont\w*|fortsetzung|suite")


def weigh_rivals(feed: Feed, blocks: Sequence[Block]) -> list[Finding]:
    """Rejects what would count twice, and warns where it might. `blocks` has one for each section."""
    if len(blocks) < 2:
        return []
    filled = [name for name, column in feed.columns.items() if not column.headers]
    numbers = [name for name, column in feed.columns.items() if column.headers and column.is_number]
    alike: dict[str, list[Block]] = {}
    for block in blocks:
        if len(block.rows):
            alike.setdefault(repr([block.period, *(block.rows[name][0].as_py() for name in filled)]), []).append(block)
    doubts: list[Finding] = []
    for group in alike.values():
        _refuse_twins(feed, group, numbers)
        sums = [pc.sum(as_doubles(block.rows[numbers[0]])).as_py() or 0.0 for block in group] if numbers else []
        doubts += [*_summaries(feed, group, sums), *_strangers(feed, group, sum(sums))]
    return doubts[:1]


def _place(section: Section) -> str:
    return section.source.place(*section.corner)


def _choice(section: Section) -> str:
    return f"titles = [{json.dumps(section.titles[0], ensure_ascii=False)}]" if section.titles else "titles"


def _refuse_twins(feed: Feed, blocks: Sequence[Block], numbers: list[str]) -> None:
    named = [name for name, column in feed.columns.items() if column.headers and not column.is_number] or ["_row_path"]
    labels = {block: set(map(repr, block.rows.select(named).slice(0, _COMPARED_ROWS).to_pylist())) for block in blocks}
    for one, other in islice(combinations(blocks, 2), _MOST_PAIRS):
        counts = [len(labels[one]), len(labels[other])]
        are_unique = counts == [min(len(block.rows), _COMPARED_ROWS) for block in (one, other)]
        are_alike = are_unique and len(labels[one] & labels[other]) >= max(_ALIKE * max(counts), 2)
        is_copy = len(one.rows) > 1 and one.rows.select(named + numbers) == other.rows.select(named + numbers)
        share_a_sheet = one.section.source is other.section.source
        if is_copy or (are_alike and share_a_sheet):
            message = (
                f"The tables at {_place(one.section)} and {_place(other.section)} match equally well and have the same "
                f"rows, which would count twice. In {feed.name}.toml, choose one with "
                f"{_choice(one.section) if share_a_sheet else 'sheets'}, or tell them apart by a column with from_cell "
                "or from_sheet."
            )
            section = other.section
            raise RejectedError(Finding("ambiguous_table", message, section.source.sheet_id, *section.corner))


def _doubt(section: Section, message: str) -> Finding:
    return Finding("delivery_doubt", message, section.source.sheet_id, *section.corner, "warning")


def _summaries(feed: Feed, blocks: Sequence[Block], sums: Sequence[float]) -> Iterator[Finding]:
    if np.count_nonzero(sums) > 2 and math.isclose(2 * max(sums, key=abs), sum(sums), rel_tol=1e-9):
        section = blocks[int(np.abs(sums).argmax())].section
        yield _doubt(
            section,
            f"The table at {_place(section)} adds up to as much as the others together. If it sums them up, it counts "
            f"twice: choose with sheets or titles in {feed.name}.toml.",
        )


def _strangers(feed: Feed, blocks: Sequence[Block], total: float) -> Iterator[Finding]:
    """Tables of one sheet that nothing shows to be parts of a whole: not a total over all, nor being pages."""
    stated = (check.stated for block in blocks[-1:] for check in block.section.table.table.total_checks)
    if feed.titles or (total and any(math.isclose(value, total, rel_tol=1e-9) for value in stated)):
        return
    for one, other in pairwise(block.section for block in blocks):
        is_retitled = not _title_words(other) <= _title_words(one) | _title_words(blocks[0].section)
        if one.source is other.source and (one.table is not other.table or is_retitled or one.ends_in_total):
            yield _doubt(
                other,
                f"The tables at {_place(one)} and {_place(other)} both have the feed's headers, and both are taken. "
                f'In {feed.name}.toml, choose with {_choice(one)}, or write titles = ["*"] if they do add up.',
            )


def _title_words(section: Section) -> set[str]:
    return set(re.findall(r"\w+", _PAGING.sub(" ", fold(" ".join(section.titles)))))
