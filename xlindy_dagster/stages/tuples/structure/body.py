"""The rows under the header: which are records, which columns label them, and which labels carry down."""

import re
from dataclasses import dataclass, field

import numpy as np

from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.stages.tuples.rules import RULES
from xlindy_dagster.stages.tuples.structure.continuations import join_continuations
from xlindy_dagster.stages.tuples.structure.header import Header, label_share
from xlindy_dagster.stages.tuples.structure.look_alikes import settle_look_alikes
from xlindy_dagster.stages.tuples.structure.row_labels import Wording, wording
from xlindy_dagster.text.readings import Form
from xlindy_dagster.text.units import AMOUNT, is_unit_name
from xlindy_dagster.text.words import IDENTIFIER, NOTE, PERIOD
from xlindy_dagster.util.arrays import Bools, Floats, Ints, any_in_row

_FOOTNOTE = re.compile(r"(?:[*†‡¹²³]+|[(\[]\w{1,2}[)\]]|\w[)/])\s*\w+\W+\w+")
_REMARK = re.compile(r"#+ (?!of )|\(\d+ (?:rows?|row\(s\))(?: affected)?\)$|\d+ rows? (?:selected|in set)")
_DITTOS = frozenset(['"', "''", "”", "“", "„", "〃", '-"-', '- " -'])


@dataclass(eq=False)
class Body:
    """Masks run over all the rows of the grid."""

    label_count: int  # the columns on the left that hold row labels
    is_record: Bools
    is_heading: Bools  # a label with no values, which may head the rows after it
    is_banner: Bools  # a heading that stands over the values rather than among the labels
    asides: list[int]  # cells that are neither header, label nor value: they become context
    guesses: dict[int, Bools] = field(default_factory=dict)  # by column: rows that take a label for being blank alone
    carries_down: bool = False  # some slot shows the cell of another row


def read_body(grid: Grid, header: Header) -> Body:
    is_record = np.arange(len(grid.cells)) >= header.stop
    asides: list[int] = [*grid.asides, *grid.cells[: header.start][grid.filled[: header.start]].tolist()]
    repeats = _repeated_headers(grid, header)
    is_record[repeats] = False
    asides += _take_out_told_cells(grid, is_record)
    for row in _remarks(grid, is_record):
        is_record[row] = False
        asides += grid.cells[row][grid.filled[row]].tolist()
    settle_look_alikes(grid, is_record)
    join_continuations(grid, is_record)
    label_count = _count_label_columns(grid, header, is_record)
    body = Body(label_count, is_record, np.zeros_like(is_record), np.zeros_like(is_record), asides)
    for row in repeats:
        # A section's name often takes the corner of its copy of the header.
        if grid.text(row, 0) not in ["", *(grid.text(top, 0) for top in range(header.stop))]:
            body.is_heading[row] = body.is_banner[row] = True
    _set_aside_inner_headers(grid, body)
    _set_aside_lone_cells(grid, body)
    return body


def _repeated_headers(grid: Grid, header: Header) -> list[int]:
    sheet, rows = grid.sheet, slice(header.stop, None)
    is_repeat = np.zeros(len(grid.cells) - header.stop, bool)
    for top in range(header.start, header.stop):
        (cols,) = grid.filled[top].nonzero()
        if len(cols) == 1 and header.stop - header.start == 1:
            continue
        probe = grid.cells[top, cols[-1]]
        keys = sheet.text_ids if sheet.text_ids[probe] >= 0 else sheet.numbers
        for offset in np.flatnonzero(grid.filled[rows, cols[-1]] & (keys[grid.cells[rows, cols[-1]]] == keys[probe])):
            row = header.stop + offset
            own, theirs = grid.cells[row, cols], grid.cells[top, cols]
            is_same = np.where(
                sheet.text_ids[theirs] >= 0,
                sheet.text_ids[own] == sheet.text_ids[theirs],
                sheet.numbers[own] == sheet.numbers[theirs],
            ) & (own >= 0)
            is_named_data = (grid.is_corrected[row] & (grid.labels[row] == int(Label.DATA))).any()
            has_more = (grid.filled[row, 1:] & ~grid.filled[top, 1:]).any()
            is_exact = is_same.all() or (is_same[1:].all() and len(cols) > 2 and not cols[0])
            is_repeat[offset] |= is_exact and not has_more and not is_named_data
    repeats: list[int] = (header.stop + np.flatnonzero(is_repeat)).tolist()
    return repeats


def _take_out_told_cells(grid: Grid, is_record: Bools) -> list[int]:
    """Figures that a user called a note or the like, in rows that are otherwise data."""
    is_told = grid.is_corrected & (grid.labels >= int(Label.TITLE)) & is_record[:, None]
    if not is_told.any():
        return []
    is_told &= (2 * is_told.sum(axis=1) <= grid.filled.sum(axis=1))[:, None] & (grid.forms == Form.NUMBER)
    cells: list[int] = grid.cells[is_told].tolist()
    grid.clear(is_told)
    return cells


def _remarks(grid: Grid, is_record: Bools) -> list[int]:
    """Lines that a program wrote among its records: a # comment, or the count of rows."""
    is_bare = is_record & (grid.forms[:, 0] == Form.TEXT) & ~any_in_row(grid.filled[:, 1:]) & ~grid.is_corrected[:, 0]
    rows = np.flatnonzero(is_bare).tolist() if grid.cells.shape[1] > 1 else []
    return [row for row in rows if _REMARK.match(grid.text(row, 0))]


def _count_label_columns(grid: Grid, header: Header, is_record: Bools) -> int:
    width = grid.cells.shape[1]
    if width == 1:
        return 0
    is_full = is_record & (grid.filled[:, 0] | (grid.filled.sum(axis=1) > 1) | any_in_row(grid.forms >= Form.NUMBER))
    forms = grid.forms[is_full]  # a lone text may be a banner
    words = ((forms == Form.TEXT) | (forms == Form.CODE)).sum(axis=0)
    amounts = ((forms >= Form.NUMBER) & (forms != Form.DATE)).sum(axis=0)
    dates, marks = (forms == Form.DATE).sum(axis=0), (forms == Form.PLACEHOLDER).sum(axis=0)
    is_amount = ((amounts > words) | ((amounts > 0) & (amounts + marks > 2 * words))).tolist()
    for col in np.flatnonzero((amounts == words) & (words > 0) & (words <= RULES.max_stray_words)).tolist():
        is_amount[col] |= bool(AMOUNT.search(grid.heading(col, is_record)))
    is_wordy = ((words + dates > 0) & ~np.array(is_amount)).tolist()
    if not any(is_amount[1:]):
        # With nothing measured, the first column names the row, and so does each that divides a group before it.
        count = 1
        while count < width - 1 and _is_written_once(grid.filled[is_record, count - 1]):
            count += 1
        return count if not is_amount[0] or _is_key(grid, header, is_record, 0, True) else 0
    count = 0
    for col in range(width - 1):
        if is_amount[col] and not _is_key(grid, header, is_record, col, is_wordy[col + 1]):
            break
        if not any(is_amount[col + 1 :]):
            break
        if is_amount[col] or is_wordy[col] or not col or any(is_wordy[col + 1 : col + 2]):
            count = col + 1
    return count


def _is_key(grid: Grid, header: Header, is_record: Bools, col: int, words_follow: bool) -> bool:
    """Whether a column of numbers names its rows: years, codes, a running number."""
    is_number = is_record & (grid.forms[:, col] == Form.NUMBER)
    numbers = grid.numbers[is_number, col]
    if not len(numbers):
        return col == 0
    if _is_added_up(grid, np.flatnonzero(is_number), numbers):
        return False
    name = grid.text(header.stop - 1, col).lower().replace("_", " ").replace("i.d.", "id") if header.stop else ""
    is_unnamed = header.stop > header.start and not grid.filled[header.start : header.stop, col].any()
    if (numbers != np.floor(numbers)).any():
        return col == 0 and (is_unnamed or bool(words_follow and IDENTIFIER.search(name)))
    is_period = bool(PERIOD.fullmatch(name))
    if grid.is_year[is_number, col].all() and (col == 0 or is_period or (len(numbers) > 3 and words_follow)):
        return True
    if col:
        return (is_period and numbers.max() <= 53) or bool(words_follow and IDENTIFIER.search(name))
    steps = np.diff(numbers)
    counts_up = len(steps) > 1 and np.count_nonzero(steps == 1) >= 0.7 * len(steps)
    has_words = (grid.forms[is_record, col] == Form.TEXT).sum() > 1
    return bool(is_unnamed or words_follow or counts_up or is_period or has_words or IDENTIFIER.search(name))


def _is_added_up(grid: Grid, rows: Ints, numbers: Floats) -> bool:
    """Whether a row that says "total" holds the sum of the numbers above it. Nobody adds up keys."""
    above = numbers.cumsum()[1:-1]
    sums = rows[2:][np.abs(numbers[2:] - above) <= 1e-8 + 1e-9 * np.abs(above)][:3]
    slots = ((row, col) for row in sums.tolist() for col in np.flatnonzero(grid.forms[row] == Form.TEXT).tolist())
    return any(wording(grid.text(row, col).strip()) >= Wording.TOTAL for row, col in slots)


def _is_written_once(filled: Bools) -> bool:
    return bool(len(filled) and filled[0] and filled.mean() <= RULES.max_group_label_share)


def _set_aside_inner_headers(grid: Grid, body: Body) -> None:
    """Rows that name the columns anew, part of the way down."""
    values = slice(body.label_count, None)
    is_header = (grid.labels[:, values] == int(Label.HEADER)).sum(axis=1)
    counts = grid.filled[:, values].sum(axis=1)
    rows = np.flatnonzero(body.is_record & (2 * is_header > counts))
    if not len(rows):
        return
    is_value = (grid.forms[:, values] >= Form.NUMBER) & ~grid.is_year[:, values]
    holds_values = 2 * is_value[body.is_record].sum(axis=0) > grid.filled[body.is_record, values].sum(axis=0)
    is_name = ((grid.forms[:, values] == Form.TEXT) | grid.is_year[:, values]) & holds_values
    is_clear = (is_name.sum(axis=1) > 1) & ~is_value.any(axis=1)
    is_corrected = (grid.is_corrected & (grid.labels == int(Label.HEADER))).any(axis=1) & (counts > 1)
    slots = []
    for row in rows[(is_clear | is_corrected)[rows]].tolist():
        body.is_record[row] = False
        body.is_heading[row] = body.is_banner[row] = bool(body.label_count and grid.filled[row, 0])
        body.asides += grid.cells[row][grid.filled[row]].tolist()
        slots.append((row, body.label_count + int(grid.filled[row, values].argmax())))
    message = (
        "Another header starts inside the table at {cells}. It is kept in context, and the rows after it keep the "
        "first header's column names. If it starts another table, split the box."
    )
    is_told = all(is_corrected[row] for row, _ in slots)
    grid.report_cells("inner_header", slots, message, "info" if is_told else "warning")


def _set_aside_lone_cells(grid: Grid, body: Body) -> None:
    """Rows without values: headings, banners, notes, or records whose values are missing."""
    counts = grid.filled.sum(axis=1)
    has_values = any_in_row(grid.filled[:, body.label_count :])
    is_lone = body.is_record & ((counts == 1) | (~has_values & (counts <= 2)))
    is_told = body.is_record & (2 * (grid.is_corrected & (grid.labels >= int(Label.TITLE))).sum(axis=1) > counts)
    for row in np.flatnonzero(is_told).tolist():
        _make_aside(grid, body, row)
    full = np.flatnonzero(body.is_record & ~is_lone)
    if not len(full):
        return
    leads = grid.filled.argmax(axis=1)
    rows = np.flatnonzero(is_lone & ~is_told)
    is_data = grid.is_corrected[rows, leads[rows]] & (grid.labels[rows, leads[rows]] == int(Label.DATA))
    rows = rows[
        ~is_data & (~has_values[rows] | (grid.forms[rows, leads[rows]] == Form.TEXT) | _merged(grid, rows, leads))
    ]
    holds_values = 2 * (grid.forms[full] >= Form.NUMBER).sum(axis=0) > grid.filled[full].sum(axis=0)
    may_have_banners = any_in_row(grid.filled[full, : body.label_count]).all() and has_values[rows].sum() > 1
    for row, col in zip(rows.tolist(), leads[rows].tolist(), strict=True):
        is_wide = grid.stops(row, col)[1] > max(col, body.label_count) + 1
        if _is_note(grid, row, col, row > full[-1], is_wide):
            _make_aside(grid, body, row)
        elif (
            col < body.label_count
            or is_wide
            or (holds_values[col] and (may_have_banners or _is_no_datum(grid, row, col)))
        ):
            body.is_record[row], body.is_heading[row], body.is_banner[row] = False, True, col >= body.label_count


def _is_no_datum(grid: Grid, row: int, col: int) -> bool:
    return label_share(grid, row, Label.DATA) < 1 or is_unit_name(grid.text(row, col))


def _merged(grid: Grid, rows: Ints, leads: Ints) -> Bools:
    if not grid.spans:
        return np.zeros(len(rows), bool)
    return np.array([slot in grid.spans for slot in zip(rows.tolist(), leads[rows].tolist(), strict=True)], bool)


def _is_note(grid: Grid, row: int, col: int, is_at_foot: bool, is_wide: bool) -> bool:
    if grid.is_corrected[row, col]:
        return False
    text = grid.text(row, col)
    is_labelled = grid.labels[row, col] >= int(Label.NOTE)
    if NOTE.match(text):
        return True
    if is_at_foot:
        return bool(_FOOTNOTE.match(text) or is_wide or (is_labelled and (len(text) > 30 or grid.follows_gap[row])))
    return bool(is_labelled and (_FOOTNOTE.match(text) or (len(text) > 60 and text.endswith("."))))


def _make_aside(grid: Grid, body: Body, row: int) -> None:
    body.is_record[row] = False
    body.asides += grid.cells[row][grid.filled[row]].tolist()


def carry_labels_down(grid: Grid, body: Body, says_total: Bools) -> Ints:
    """For each slot, the row whose cell it shows: its own, or the one above that is merged or written once a group.

    `says_total` marks the labels that do: they name no group, unless other labels follow them in their row.
    """
    height, width = grid.cells.shape
    own = np.arange(height, dtype=np.int32)
    sources = np.repeat(own[:, None], width, axis=1)
    for (row, col), (row_stop, _) in grid.spans.items():
        # An amount that is merged over several rows is still one amount.
        if row_stop > row + 1 and (body.is_record[row] or body.is_heading[row]):
            is_amount = col >= body.label_count and grid.forms[row, col] in (Form.NUMBER, Form.DURATION)
            sources[row:row_stop, col] = own[row:row_stop] if is_amount else row
    is_live = body.is_record | (body.is_heading & ~body.is_banner)
    restarts = np.zeros(height, bool)
    for col in range(body.label_count):
        written = grid.filled[:, col] & is_live
        shown = grid.filled[sources[:, col], col]
        if shown[body.is_record].all():
            restarts |= written & (col == 0 or not written[body.is_record].all())
            continue
        has_inner = any_in_row(grid.filled[:, col + 1 : body.label_count])
        closes = says_total[:, col] & ~has_inner
        if _groups_rows(grid, body, col, written & ~closes, has_inner):
            last = np.maximum.accumulate(np.where(written | restarts, own, 0))
            takes = is_live & ~shown & written[last] & ~(closes & body.is_record)[last]
            takes &= has_inner if col < body.label_count - 1 else body.is_record & ~body.is_heading[last]
            sources[takes, col], body.guesses[col] = last[takes], takes
            restarts |= written
    _follow_dittos(grid, body, sources)
    body.carries_down = bool((sources != own[:, None]).any())
    return sources if body.carries_down else np.broadcast_to(own[:, None], sources.shape)


def _follow_dittos(grid: Grid, body: Body, sources: Ints) -> None:
    is_mark = (grid.forms[:, : body.label_count] == Form.PLACEHOLDER) & body.is_record[:, None]
    for row, col in np.argwhere(is_mark).tolist():
        if row and body.is_record[row - 1] and grid.text(row, col) in _DITTOS:
            sources[row, col] = sources[row - 1, col]


def _groups_rows(grid: Grid, body: Body, col: int, written: Bools, has_inner: Bools) -> bool:
    """Whether a column's blanks mean "as above" rather than "none"."""
    is_innermost = col == body.label_count - 1
    rows = body.is_record if is_innermost else has_inner & body.is_record
    if not rows.any() or not written[: rows.argmax() + 1].any():
        return False
    if is_innermost:
        return col == 0 and bool(written[rows].mean() <= 0.5)
    if col and len(np.unique(grid.sheet.text_ids[grid.cells[rows & grid.filled[:, 0], 0]])) > 0.9 * rows.sum():
        return False  # each row has a name of its own, and this is one of its attributes
    keys = grid.sheet.text_ids[grid.cells[written, col]]
    # Whoever writes a label twice running does not leave it out to say "the same".
    repeats = np.count_nonzero((keys[1:] == keys[:-1]) & (keys[1:] >= 0))
    # Names that each occur once are groups even if most have a single row. Codes may simply be missing.
    names = [grid.sheet.strings[key] for key in keys[:50].tolist() if key >= 0]
    are_names = col == 0 and len(set(names)) == len(keys) and not re.search(r"\d", "".join(names))
    return bool(
        written[rows].mean() <= (0.9 if are_names else RULES.max_group_label_share) and repeats <= len(keys) // 10
    )
