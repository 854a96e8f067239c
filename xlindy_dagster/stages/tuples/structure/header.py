"""Where a table's header ends, and the path of headers above each column."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.stages.tuples.rules import RULES
from xlindy_dagster.stages.tuples.structure.header_edges import (
    end_of_preamble,
    end_of_series_facts,
    is_first_banner,
    is_unit_row,
)
from xlindy_dagster.stages.tuples.structure.look_alikes import settle_suffixes
from xlindy_dagster.text.readings import Form
from xlindy_dagster.text.units import UNITS_WORD, is_unit_name, read_unit
from xlindy_dagster.text.words import CAPTION, TOTAL
from xlindy_dagster.util.arrays import Bools, any_in_column

_BODY_SAMPLE = 40


@dataclass(frozen=True)
class Header:
    """Rows before `start` are captions that the box took in, and rows from `stop` on are the body."""

    start: int
    stop: int


def find_header(grid: Grid) -> Header:
    _read_scales_as_words(grid)
    settle_suffixes(grid)
    start = _after_captions(grid, 0)
    if stop := _declared_stop(grid):
        start = min(start, stop - 1)
    else:
        start = _after_captions(grid, end_of_preamble(grid, start))
        stop = max(_found_stop(grid, start), end_of_series_facts(grid, start))
    if stop > start and stop < len(grid.cells) and not grid.is_corrected[stop].any():
        stop += is_unit_row(grid, stop, stop + 1) and not is_first_banner(grid, stop)
    for row in range(start + 1, stop):
        if not grid.units and not any(top == row for top, _ in grid.spans) and is_unit_row(grid, row, stop):
            _note_units(grid, row)
    return Header(start, stop)


def _after_captions(grid: Grid, start: int) -> int:
    while start < min(len(grid.cells) - 1, RULES.max_header_rows) and _is_caption(grid, start):
        start += 1
    return start


def _found_stop(grid: Grid, start: int) -> int:
    stop = start
    for row in range(start, min(len(grid.cells), start + RULES.max_header_rows)):
        verdict = not (row > start and is_first_banner(grid, row)) and _is_header(grid, start, row)
        if verdict is False:
            break
        if verdict:
            stop = row + 1
    return stop


def _note_units(grid: Grid, row: int) -> None:
    """Those that name a currency or a scale are read with the rest of the header."""
    texts = {col: grid.text(row, col) for col in _cols(grid, row)}
    is_declared = UNITS_WORD.fullmatch(texts.get(0, ""))
    for col, text in texts.items():
        if (is_unit_name(text) or (is_declared and col)) and not any(read_unit(text)) and text.strip("()[]-–. "):
            grid.units[col] = text[1:-1] if text[0] + text[-1] in ("()", "[]") else text


def _read_scales_as_words(grid: Grid) -> None:
    """In a line of headers "(1,000)" is a scale, not minus a thousand."""
    is_scale = (grid.numbers == -1000) & (grid.reading_ids > 0)
    for row in np.flatnonzero(is_scale.any(axis=1)).tolist():
        if label_share(grid, row, Label.HEADER) > 0.5 and (is_scale[row] == (grid.forms[row] == Form.NUMBER)).all():
            cols = is_scale[row]
            grid.forms[row, cols], grid.numbers[row, cols], grid.reading_ids[row, cols] = Form.TEXT, np.nan, 0


def label_share(grid: Grid, row: int, label: Label) -> float:
    return np.count_nonzero(grid.labels[row] == int(label)) / np.count_nonzero(grid.filled[row])


def _is_caption(grid: Grid, row: int) -> bool:
    (cols,) = grid.filled[row].nonzero()
    width = grid.cells.shape[1]
    is_aside = grid.labels[row, cols] >= int(Label.TITLE)
    if grid.is_corrected[row, cols].all():
        return bool(is_aside.all())
    if len(cols) > 1 or width == 1 or grid.forms[row, cols[0]] != Form.TEXT:
        return False
    col = int(cols[0])
    row_stop, col_stop = grid.stops(row, col)
    if row_stop > row + 1:
        return False
    if col:
        return bool(CAPTION.match(grid.text(row, col)))
    return bool(is_aside[0] or (col_stop == width > 2) or CAPTION.match(grid.text(row, col)))


def _declared_stop(grid: Grid) -> int | None:
    """The end of the header of an Excel table or an autofilter that lies over the top of the grid."""
    for declared in () if grid.is_transposed else grid.sheet.table_objects:
        box = declared.box
        stop = int(grid.row_lines.searchsorted(box.first_row + declared.header_rows))
        is_over = np.count_nonzero((grid.col_lines >= box.first_col) & (grid.col_lines <= box.last_col))
        if not (declared.header_rows and 0 < stop <= 4 and 2 * is_over > len(grid.col_lines)):
            continue
        # A filter is often set on the first of several header rows, so it only counts where it agrees with the labels.
        is_cut_short = declared.is_autofilter and stop < len(grid.cells) and label_share(grid, stop, Label.HEADER) > 0.5
        if not grid.is_corrected[: stop + 1].any() and not is_cut_short and label_share(grid, stop - 1, Label.DATA) < 1:
            return stop
    return None


def _is_header(grid: Grid, start: int, row: int) -> bool | None:
    """None for a row that is part of the header only if a later one is."""
    filled = grid.filled[row]
    share = label_share(grid, row, Label.HEADER)
    if 2 * np.count_nonzero(grid.is_corrected[row]) > np.count_nonzero(filled):
        certain = grid.labels[row][grid.is_corrected[row]]
        if np.count_nonzero(certain == int(Label.HEADER)) * 2 >= len(certain):
            return True
        if row > start or np.count_nonzero(certain == int(Label.DATA)) * 2 > len(certain):
            return False
    unlike, alike = _compare_with_body(grid, row)
    if row == start:
        return _is_first_header(grid, row, share, unlike, alike)
    if _is_total_on_top(grid, row):
        return False
    is_bracketed = any(start <= above < row < stop for (above, _), (stop, _) in grid.spans.items())
    if not filled[1:].any():
        if is_bracketed or (share == 1 and len(filled) > 1 and not grid.filled[start:row, 0].any()):
            return grid.stops(row, 0)[1] == 1 or None
        return None if len(filled) > 1 else False
    is_new = filled & ~grid.filled[row - 1]  # columns that the row above leaves for this one to name
    is_open = is_bracketed or not filled[0] or is_new[1:].any() or (is_new[0] and share > 0.5)
    if share < 0.2 and filled[0] and not is_bracketed and grid.is_year[row].any() and not _is_series(grid, row):
        return False  # amounts that look like years
    if row == start + 1 and not alike and _is_second_row_of_a_survey(grid, row, unlike):
        return True
    if alike > unlike:
        is_numbering = _is_series(grid, row) and (is_bracketed or share > 0.5 or not filled[0])
        if is_open and (is_numbering or (is_bracketed and share > 0.5 and not filled[0])):
            return True
        # Facts about each column, such as a series' first date, are values too. Words further down show them up.
        return None if share > 0.9 else False
    if alike:
        return bool(is_open and (share > 0.5 or is_bracketed) and unlike > alike)
    if unlike:
        return bool(is_open or (share > 0.5 and (unlike > 1 or _looks_like(grid, row, row - 1))) or unlike > 2)
    return bool(is_bracketed or (share > 0.5 and (is_open or _looks_like(grid, row, row - 1))))


def _is_second_row_of_a_survey(grid: Grid, row: int, unlike: int) -> bool:
    """It has the answers under each question, or the questions under their codes."""
    is_open = ~grid.filled[row - 1]
    if (grid.forms[row] >= Form.NUMBER).any() or np.count_nonzero(grid.filled[row]) < 2:
        return False
    texts = [grid.text(row, col) for col in _cols(grid, row)]
    has_answers = is_open[1:].any() and grid.filled[row, is_open].all() and not grid.filled[row, 0]
    has_questions = unlike and grid.filled[row].all() and any(text.endswith("?") for text in texts)
    return bool(
        has_questions
        or (has_answers and grid.filled[row + 1 :, 0].all())
        or ("Response" in texts[1:] and not grid.filled[row, 0])
    )


def _is_first_header(grid: Grid, row: int, share: float, unlike: int, alike: int) -> bool:
    """It is, unless it holds values just like those beneath it and nothing sets it apart."""
    if unlike or not alike or not grid.filled[row, 0]:
        return True
    if _looks_like(grid, row, row) or (share >= 0.5 and _is_series(grid, row)):
        return share >= 0.5 or _is_series(grid, row)
    if share < 0.5:
        return _numbers_the_columns(grid, row)
    # Sizes, terms and bands can head columns, and they come in order.
    steps = np.diff(grid.numbers[row][grid.forms[row] == Form.NUMBER])
    is_ordered = len(steps) > 1 and bool((steps > 0).all() or (steps < 0).all())
    message = (
        f"The line that starts at {grid.address(row, 0)} may be a header, but holds values like those after it. "
        f"It was taken for {'the header' if is_ordered else 'data'}. If that is wrong, label it on the review page."
    )
    grid.report("uncertain_header", row, 0, message)
    return is_ordered


def _numbers_the_columns(grid: Grid, row: int) -> bool:
    """1, 2, 3 and on to the end, over rows that do not count so."""
    counted = np.arange(1, grid.cells.shape[1])
    is_counting = (grid.numbers[row : row + _BODY_SAMPLE, 1:] == counted).all(axis=1)
    return len(counted) > 3 and bool(is_counting[0]) and grid.forms[row, 0] != Form.NUMBER and is_counting.mean() < 0.5


def _is_total_on_top(grid: Grid, row: int) -> bool:
    """Figures under complete names, and "Grand total" after them, where no column is."""
    is_number = grid.forms[row] == Form.NUMBER
    if grid.is_transposed or not is_number.any() or not grid.filled[row - 1, is_number].all():
        return False
    line, sheet = int(grid.row_lines[row]), grid.sheet
    last = int(sheet.rows.searchsorted(line, "right")) - 1
    is_apart = sheet.cols[last] > grid.col_lines[any_in_column(grid.filled[row + 1 :])].max(initial=0)
    return bool(is_apart and TOTAL.search(sheet.text_at(last).lower()))


def _cols(grid: Grid, row: int) -> list[int]:
    cols: list[int] = grid.filled[row].nonzero()[0].tolist()
    return cols


def _compare_with_body(grid: Grid, row: int) -> tuple[int, int]:
    """How many of a row's cells name the values beneath them, and how many are such values themselves."""
    below = slice(row + 1, row + 1 + _BODY_SAMPLE)
    forms, body = grid.forms[row], grid.forms[below]
    values = (body >= Form.NUMBER).sum(axis=0)
    has_values = (values > 0) & (2 * values >= (body == Form.TEXT).sum(axis=0))
    is_like = (forms >= Form.NUMBER) & (((body == forms).sum(axis=0) * 2 >= values) | ~has_values)
    is_like |= (forms == Form.CODE) & (body == Form.CODE).any(axis=0)
    is_year = grid.is_year[row] & (grid.is_year[below].sum(axis=0) * 2 < np.maximum(values, 1))
    # Amounts near 2000 are no years, so years count only where the row has no other number.
    if not (is_like & ~grid.is_year[row]).any() or np.count_nonzero(is_year) > 2:
        is_like &= ~is_year
    is_unlike = has_values & ~is_like & ((forms == Form.TEXT) | (forms >= Form.NUMBER))
    return int(is_unlike.sum()), int(is_like.sum())


def _is_series(grid: Grid, row: int) -> bool:
    """Whether a row's numbers count up or down in even steps, as column numbers, ages and years do."""
    numbers = grid.numbers[row][grid.forms[row] == Form.NUMBER]
    steps = Counter(np.diff(numbers).tolist()).most_common(1)
    return len(numbers) > 1 and abs(steps[0][0]) in (1, 5) and steps[0][1] >= 0.6 * (len(numbers) - 1)


def _looks_like(grid: Grid, row: int, header_row: int) -> bool:
    """Whether a row is set in bold as the header is, and as the row after it is not."""

    def is_bold(index: int) -> bool:
        return bool(2 * np.count_nonzero(grid.is_bold[index]) > np.count_nonzero(grid.filled[index]))

    return is_bold(row) and is_bold(header_row) and not (row + 1 < len(grid.cells) and is_bold(row + 1))


def header_cells(grid: Grid, header: Header, label_count: int, has_body: Bools) -> list[list[int]]:
    """For each column, the cells that head it, outermost first."""
    width = grid.cells.shape[1]
    paths: list[list[int]] = [[] for _ in range(width)]
    taken = [0] * width  # the row down to which a merge from above covers each column
    for row in range(header.start, header.stop):
        cells = grid.cells[row].tolist()
        spans = {col: range(col, grid.stops(row, col)[1]) for col in _cols(grid, row)}
        if row < header.stop - 1:
            is_named = any_in_column(grid.filled[row + 1 : header.stop]).tolist()
            is_free = [named and until <= row for named, until in zip(is_named, taken, strict=True)]
            spans |= _unmerged_spans(grid, row, spans, paths, is_free, label_count, has_body)
        for col, span in spans.items():
            row_stop = grid.stops(row, col)[0]
            if not col and row > header.start and paths[0] and grid.units and UNITS_WORD.fullmatch(grid.text(row, 0)):
                continue  # it names its row
            for covered in span:
                paths[covered].append(cells[col])
                taken[covered] = row_stop
    return paths


def _unmerged_spans(
    grid: Grid,
    row: int,
    spans: dict[int, range],
    paths: list[list[int]],
    is_free: list[bool],
    label_count: int,
    has_body: Bools,
) -> dict[int, range]:
    """The columns that parents reach over without being merged."""
    if questions := _questions(grid, row, spans, is_free):
        return questions
    parents = [col for col in spans if col >= label_count]
    if not parents or any(len(spans[col]) > 1 for col in parents):
        return {}
    if blocks := _repeating_blocks(grid, row, parents, label_count):
        return blocks
    lines = grid.col_lines.tolist()
    is_gap = [False, *(right - left > 1 for left, right in pairwise(lines))]
    gaps_divide = 2 * sum(is_gap[label_count + 1 :]) < len(lines) - label_count
    reach = {}
    for col in (col for col, span in spans.items() if len(span) == 1):
        stop = col + 1
        while stop < len(lines) and stop not in spans and paths[stop] == paths[col]:
            if stop == label_count or (has_body[stop] and not is_free[stop]) or (is_gap[stop] and gaps_divide):
                break
            stop += 1
        reach[col] = range(col, stop if is_free[col] or not has_body[col] else col + 1)
    styles = grid.sheet.styles
    centred = [c for c in parents if styles[grid.sheet.style_ids[grid.cells[row, c]]].horizontal == "centerContinuous"]
    # Where most cells stand over one column, the row holds the first words of headers that go on beneath.
    stacked = sum(len(reach[col]) == 1 and is_free[col] for col in parents)
    return {col: reach[col] for col in (centred if 2 * stacked >= len(parents) else reach)}


def _questions(grid: Grid, row: int, spans: dict[int, range], is_free: list[bool]) -> dict[int, range]:
    """A survey writes each question once, over the first of its answers."""
    texts = [grid.text(row, col) for col in spans]
    below = {grid.text(row + 1, col) for col in spans}
    ticked = (col for col in range(len(is_free)) if col not in spans and grid.forms[row + 1, col] == Form.TEXT)
    is_survey = any(text.endswith("?") for text in texts) or below & {"Response", "Open-Ended Response"}
    if any(len(span) > 1 for span in spans.values()) or not (
        is_survey or any(_repeats_its_name(grid, row + 1, col) for col in ticked)
    ):
        return {}
    reach = {}
    for col in spans:
        stop = col + 1
        while is_free[col] and stop < len(is_free) and stop not in spans and is_free[stop]:
            stop += 1
        reach[col] = range(col, stop)
    return reach


def _repeats_its_name(grid: Grid, row: int, col: int) -> bool:
    """As the column of one choice does, in the rows of those who ticked it."""
    cells = grid.cells[row : row + _BODY_SAMPLE, col]
    text_ids = grid.sheet.text_ids[cells[cells >= 0]]
    return len(text_ids) > 1 and bool((text_ids == text_ids[0]).all())


def _repeating_blocks(grid: Grid, row: int, parents: list[int], label_count: int) -> dict[int, range]:
    """Where the headers beneath repeat, once for each parent, each repeat belongs to the parent that stands in it."""
    if len(parents) < 2:
        return {}
    period = parents[1] - parents[0]
    if period < 2 or any(right - left != period for left, right in pairwise(parents)):
        return {}
    below = [grid.text(row + 1, col) for col in range(grid.cells.shape[1])]
    for first in range(parents[0], max(label_count - 1, parents[0] - period), -1):
        block = below[first : first + period]
        if all(block) and below[first : first + period * len(parents)] == block * len(parents):
            return {col: range(first + n * period, first + (n + 1) * period) for n, col in enumerate(parents)}
    return {}
