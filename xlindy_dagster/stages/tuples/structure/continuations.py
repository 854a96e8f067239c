"""Records that run over several rows, as a bank statement's descriptions do."""

import re

import numpy as np

from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.text.readings import Form
from xlindy_dagster.text.words import NOTE, TOTAL
from xlindy_dagster.util.arrays import Bools, Ints, any_in_row

_PROSE = re.compile(
    r"descri|detail|narrat|memo|particular|remark|comment|payee|address|\btext|reference|libell|désignation|verwendung"
    r"|beschreibung|bezeichnung|buchungstext|concepto|hist[oó]rico|causale|omschrijving|mededeling"
)
_LONGEST = 12  # rows of one record


def join_continuations(grid: Grid, is_record: Bools) -> None:
    """Gather each such record in the row that has its amounts. Its other rows are records no more."""
    if is_record.sum() < 3 or grid.filled[is_record].all():
        return
    filled = grid.filled & is_record[:, None]
    is_typed = 2 * (filled & (grid.forms >= Form.NUMBER)).sum(axis=0) > filled.sum(axis=0)
    is_dated = 2 * (filled & (grid.forms == Form.DATE)).sum(axis=0) > filled.sum(axis=0)
    is_timed = is_dated | (2 * (filled & (grid.forms == Form.TIME)).sum(axis=0) > filled.sum(axis=0))
    key = int(any_in_row(filled[any_in_row(filled[:, is_typed])].T).argmax())
    is_amount = is_typed & ~is_timed & (np.arange(len(is_typed)) > key)
    has_amounts, has_key = any_in_row(filled[:, is_amount]), filled[:, key]
    is_tail = is_record & ~any_in_row(filled[:, : key + 1]) & ~any_in_row(filled[:, is_typed])
    is_head = has_key & ~has_amounts & (grid.forms[:, key] == Form.DATE) & (filled.sum(axis=1) > 1)
    if not has_amounts.any() or not (is_tail.any() or is_head.any()):
        return
    is_prose = np.array([bool(_PROSE.search(grid.heading(col, is_record))) for col in range(len(is_typed))])
    is_statement = bool(is_dated[key] and is_prose.any())
    keyless = np.flatnonzero(has_amounts & ~has_key)
    # Where keys are simply missing, or the first row is such a line, these lines are sparse records or headings.
    if not is_statement and (
        is_tail[is_record.argmax()] or not all(_is_closing(grid, row) for row in keyless.tolist())
    ):
        return
    is_free = ~any_in_row(grid.is_corrected) & ~grid.follows_gap
    is_tail &= is_free & ~any_in_row(grid.is_bold & ~np.roll(grid.is_bold, 1, axis=0))
    groups = _groups(grid, is_tail, is_head & is_statement, has_amounts, has_amounts & ~has_key & is_free)
    groups = [(rows, home) for rows, home in groups if _goes_on(grid, rows, home, is_statement)]
    starts_small = [_starts_small(grid, rows[1]) for rows, _ in groups]
    # A heading would start with a capital, come seldom, and never end the table.
    is_no_heading = (
        any(starts_small) or 4 * len(groups) >= has_amounts.sum() or is_tail[has_key.nonzero()[0][-1] :].any()
    )
    if is_dated[key] or all(starts_small) or (is_no_heading and is_prose[any_in_row(filled[is_tail].T)].any()):
        _gather(grid, is_record, groups)


def _texts(grid: Grid, row: int) -> list[str]:
    return [grid.text(row, col) for col in np.flatnonzero(grid.filled[row]).tolist()]


def _is_closing(grid: Grid, row: int) -> bool:
    return any(TOTAL.search(text.lower()) for text in _texts(grid, row)) or Form.TEXT not in grid.forms[row]


def _starts_small(grid: Grid, row: int) -> bool:
    return _texts(grid, row)[0][:1].islower()


def _groups(grid: Grid, is_tail: Bools, is_head: Bools, has_amounts: Bools, may_end: Bools) -> list[tuple[range, int]]:
    """The rows of each record, and the one with its amounts: the first, or on some statements the last."""
    others = np.append(np.flatnonzero(~is_tail), len(is_tail))
    starts, stops = others[:-1], others[1:]
    ends = np.append(may_end, False)[stops]
    opens = is_head[starts] & ends
    pairs = zip(starts[opens].tolist(), stops[opens].tolist(), strict=True)
    groups = [(range(start, stop + 1), stop) for start, stop in pairs if not _is_closing(grid, stop)]
    has_amounts_last = bool(groups)
    has_tails = (stops > starts + 1) & (has_amounts | is_head)[starts] & ~opens
    for start, stop, is_ended in np.column_stack([starts, stops, ends])[has_tails].tolist():
        if has_amounts_last and is_ended:
            groups.append((range(start + 1, stop + 1), stop))
        elif not has_amounts_last or not may_end[start]:
            groups.append((range(start, stop), start))
    return groups


def _goes_on(grid: Grid, rows: range, home: int, is_statement: bool) -> bool:
    others = [row for row in rows if row != home]
    if len(rows) > _LONGEST or any(NOTE.match(_texts(grid, row)[0]) for row in others):
        return False
    # A heading stands in a column that the records leave blank.
    is_under_text = (grid.filled[home] | ~grid.filled[others]).all()
    return bool(is_under_text or (is_statement and grid.filled[home].sum() > 2) or home > rows[0])


def _gather(grid: Grid, is_record: Bools, groups: list[tuple[range, int]]) -> None:
    moves = []
    for rows, home in groups:
        block = grid.filled[rows.start : rows.stop]
        is_record[rows.start : rows.stop], is_record[home] = False, True
        for col in np.flatnonzero(block.sum(axis=0) > grid.filled[home]).tolist():
            own: Ints = rows.start + np.flatnonzero(block[:, col])
            moves.append((own[0], col, home))
            if len(own) > 1:
                grid.joined[home, col] = " ".join(grid.text(row, col) for row in own.tolist())
    if moves:
        grid.copy_slots(*np.array(moves).T)
