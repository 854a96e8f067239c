"""Which cells to score. Deep inside a run of like rows or columns, a cell takes the label of the first one like it."""

from dataclasses import dataclass

import numpy as np

from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stages.cell_features import words
from xlindy_dagster.stages.cell_features.grid import MIXER, Grid, Runs, changes, row_wordings, shifted, stable_order
from xlindy_dagster.stages.cell_features.sums import looks_summed, row_evidence
from xlindy_dagster.stages.cell_features.survey import Content, Survey
from xlindy_dagster.util.arrays import Bools, Ints, id_type, index_type
from xlindy_dagster.util.memory import release_freed_memory


@dataclass(frozen=True)
class Thinning:
    min_cells: int = 150  # a smaller sheet is scored whole
    min_lines: int = 10  # and so are fewer rows or columns than this
    margin: int = 2  # lines scored on either side of one that stands out
    odd_share: float = 0.3  # of a line's cells that must differ from those before for it to stand out
    sparse_share: float = 0.6  # a line with no more than this share of its neighbours' cells stands out
    max_cells: int = 6000  # past this, lines that stand out in the same way and setting also share their labels
    head_lines: int = 40  # which the first lines never do


_LIMITS = Thinning()
# Gaps and errors stand among numbers without changing a row's role.
_TOKEN_OF_CONTENT = np.array([0, 1, 1, 2, 3, 1], np.int32)


def thin(sheet: Sheet, survey: Survey) -> tuple[Grid, Ints]:
    """The cells to score, and for each cell of the sheet the one among them whose label it takes."""
    evidence = row_evidence(sheet, survey.values)
    release_freed_memory(len(sheet))
    by_row, indices = Runs.of(sheet.rows), index_type(len(sheet))
    scored: Ints = np.arange(len(sheet), dtype=indices)
    stand_ins = scored
    if len(sheet) >= _LIMITS.min_cells:
        tokens = _tokens(sheet, survey)
        if len(by_row) >= _LIMITS.min_lines:
            is_marked = looks_summed(evidence) | _repeats_a_header(sheet, survey, by_row)
            is_marked |= _has_new_total(sheet, survey, by_row)
            is_kept, stand_ins = _thin_lines(sheet.rows, sheet.cols, tokens, by_row, is_marked)
            scored = np.flatnonzero(is_kept)
        scored, stand_ins = _thin_columns(sheet, tokens, scored, stand_ins)
        places = np.empty(len(sheet), id_type(len(scored)))
        places[scored] = np.arange(len(scored))
        stand_ins = places[stand_ins]
    last_rows, last_cols = sheet.far_corners
    rows, last_rows = _close_up(sheet.rows, last_rows, scored)
    cols, last_cols = _close_up(sheet.cols, last_cols, scored)
    sums = evidence[:, by_row.ids[scored]]
    return Grid(sheet, scored, survey.take(scored), sums, rows, cols, last_rows, last_cols), stand_ins


def _tokens(sheet: Sheet, survey: Survey) -> Ints:
    """A number for each cell, equal for cells that are alike."""
    looks: dict[object, int] = {}
    keys = ((s.is_bold, s.is_italic, s.font_size, s.fill_color, s.indent, s.border_top) for s in sheet.styles)
    look_of_style = np.array([looks.setdefault(key, len(looks)) for key in keys], np.int32)
    tokens = (look_of_style << 8)[sheet.style_ids] | _TOKEN_OF_CONTENT[survey.contents]
    tokens |= survey.says_total.view(np.uint8) << 2 | survey.is_indented.view(np.uint8) << 3
    if sheet.formulas:
        is_aggregate = words.matching(sheet.formulas, words.AGGREGATE_CALL)
        tokens |= np.append(np.where(is_aggregate, 32, 16), 0).astype(np.int32)[sheet.formula_ids]
    if sheet.merges:
        tokens |= (sheet.far_corners[1] > sheet.cols) << 6
    return tokens


def _has_new_total(sheet: Sheet, survey: Survey, by_row: Runs) -> Bools:
    """Rows with a total word, unless the rows on both sides have the same: there it is a category."""
    cells = np.flatnonzero(survey.says_total)
    said = np.bincount(by_row.ids[cells], sheet.text_ids[cells] + 1, len(by_row))
    is_new: Bools = (said > 0) & ((said != shifted(said, 1)) | (said != shifted(said, -1)))
    return is_new


def _repeats_a_header(sheet: Sheet, survey: Survey, by_row: Runs) -> Bools:
    """Rows with the very words of one that opens a block, which nothing else tells apart in a table of text."""
    is_text = survey.contents == Content.TEXT.value
    wording = row_wordings(sheet.text_ids, is_text, sheet.cols, by_row)
    row_numbers = sheet.rows[by_row.starts]
    opens = (row_numbers - shifted(row_numbers, 1) > 1) | (by_row.sizes > 2 * shifted(by_row.sizes, 1))
    is_wordy = 2 * by_row.sums(is_text) > by_row.sizes
    repeats: Bools = np.isin(wording, wording[opens & is_wordy]) & changes(wording) & is_wordy
    return repeats


def _thin_columns(sheet: Sheet, tokens: Ints, scored: Ints, stand_ins: Ints) -> tuple[Ints, Ints]:
    cells = scored[stable_order(sheet.cols[scored])]
    by_column = Runs.of(sheet.cols[cells])
    if len(by_column) < _LIMITS.min_lines:
        return scored, stand_ins
    unmarked = np.zeros(len(by_column), bool)
    is_kept, sources = _thin_lines(sheet.cols[cells], sheet.rows[cells], tokens[cells], by_column, unmarked)
    onward = np.empty(len(sheet), index_type(len(sheet)))
    onward[cells] = cells[sources]
    return np.sort(cells[is_kept]), onward[stand_ins]


def _thin_lines(lines: Ints, across: Ints, tokens: Ints, by_line: Runs, is_marked: Bools) -> tuple[Bools, Ints]:
    """For cells sorted by line: those of the lines to score, and the cell whose label each takes."""
    order = stable_order(across)
    keys = tokens[order].astype(np.int64) << 24 | across[order]
    is_odd = np.empty(len(keys), bool)
    is_odd[order] = changes(keys) & np.append([True, True], keys[2:] != keys[:-2])  # two back, for banded rows
    numbers = lines[by_line.starts]
    gaps = numbers - shifted(numbers, 1)
    stands_out = is_marked | _differs(by_line, is_odd, gaps)
    is_near = _widen(stands_out)

    # Lines that share a setting share labels. Each run of plain lines is one setting, and any other line its own.
    settings = (is_near | changes(is_near)).cumsum()
    if by_line.sizes[is_near].sum() > _LIMITS.max_cells:
        firsts = by_line.starts
        has_text = np.minimum.reduceat(tokens & 3, firsts) == 0
        breadth = np.where(stands_out, np.log2(by_line.sizes).astype(int) + 1, 0)
        leads = tokens[firsts].astype(np.int64) << 24 | across[firsts]
        traits = leads, np.minimum(gaps, 3), is_marked, has_text, breadth
        settings = _recurring_settings(traits, settings, is_near)

    keys += (settings * MIXER)[by_line.ids[order]]
    starts = changes(keys).nonzero()[0]
    heads = order[starts]
    _, first_heads, head_kinds = np.unique(keys[starts], return_index=True, return_inverse=True)
    sources = np.empty_like(order)
    sources[order] = heads[first_heads][head_kinds].repeat(np.diff(starts, append=len(keys)))
    is_source = np.zeros(len(by_line), bool)
    is_source[by_line.ids[heads[first_heads]]] = True
    is_scored = is_source[by_line.ids]
    sources[is_scored] = np.flatnonzero(is_scored)
    return (is_source | (_widen(is_source & is_near) & is_near))[by_line.ids], sources


def _differs(by_line: Runs, is_odd: Bools, gaps: Ints) -> Bools:
    sizes = by_line.sizes
    differs: Bools = is_odd[by_line.starts] | (by_line.sums(is_odd) >= _LIMITS.odd_share * sizes)
    differs |= sizes <= _LIMITS.sparse_share * np.maximum(shifted(sizes, 1), shifted(sizes, -1))
    differs |= (gaps > 1) & changes(gaps)
    differs[-1] = True
    return differs


def _widen(flags: Bools) -> Bools:
    wider = flags.copy()
    for distance in range(1, _LIMITS.margin + 1):
        wider[distance:] |= flags[:-distance]
        wider[:-distance] |= flags[distance:]
    return wider


def _recurring_settings(traits: tuple[Ints | Bools, ...], settings: Ints, is_near: Bools) -> Ints:
    """A hash of the traits of each line and its neighbours, so that 10,000 like subtotals are scored once."""
    own = np.zeros(len(settings), np.int64)
    for trait in traits:
        own = (own + trait) * MIXER
        own ^= own >> 29
    hashed: Ints = own * 3 + shifted(own, 1) * 5 + shifted(own, -1) * 7 + is_near
    hashed ^= hashed >> 31
    hashed[: _LIMITS.head_lines] = settings[: _LIMITS.head_lines]
    hashed[-_LIMITS.min_lines :] = settings[-_LIMITS.min_lines :]
    return hashed


def _close_up(lines: Ints, last_lines: Ints, scored: Ints) -> tuple[Ints, Ints]:
    """The first and last line of each scored cell, once each unscored line and the gap before it are taken out."""
    firsts, lasts = lines[scored].astype(np.int64), last_lines[scored].astype(np.int64)
    if len(scored) == len(lines):
        return firsts, lasts
    used = np.flatnonzero(np.bincount(lines))
    removed = used - shifted(used, 1, 0)
    removed[used.searchsorted(firsts)] = 0
    shifts = removed.cumsum()
    return firsts - shifts[used.searchsorted(firsts)], lasts - shifts[used.searchsorted(lasts, "right") - 1]
