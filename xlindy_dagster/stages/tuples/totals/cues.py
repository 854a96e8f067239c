"""What, short of arithmetic, can be seen of a table's rows and columns."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.tuples.array_tools import any_in_column, any_in_row, ranks
from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.stages.tuples.structure.outline import Outline
from xlindy_dagster.stages.tuples.structure.row_labels import WORDING_HINT, Wording, wording
from xlindy_dagster.stages.tuples.totals.figures import Figures
from xlindy_dagster.stages.tuples.totals.lines import Derivation, Lines
from xlindy_dagster.stages.tuples.totals.scorer import Cue, Trait
from xlindy_dagster.stages.tuples.totals.sums import Amounts, spread
from xlindy_dagster.text import words
from xlindy_dagster.text.readings import Form
from xlindy_dagster.util.arrays import Bools, Ints

_SENSES = [words.BALANCE, words.RESULT, words.OF_WHICH, *words.STATISTIC_NAMES.values()]
_SEARCHES = [pattern.match if pattern.pattern[0] == "^" else pattern.search for pattern in _SENSES]
_TOTAL, _HAS_TOTAL, _ALL, _BALANCE, _RESULT, _PART, _STATISTIC = (1 << bit for bit in range(7))
_SAID = {Wording.EVERYTHING: _ALL, Wording.PHRASE: _HAS_TOTAL, Wording.TOTAL: _TOTAL, Wording.BARE: _TOTAL}
# For Arrow, whose word boundaries know only ASCII.
_ANY_SENSE = "|".join([r"[^ -~]", WORDING_HINT, *(pattern.pattern for pattern in _SENSES)])
_MAX_LABEL = 100  # characters; more are prose
_MANY_TEXTS = 2000


def read_rows(outline: Outline, figures: Figures, is_entry: Bools, is_struck_out: Bools) -> Lines:
    grid, body, parents = outline.grid, outline.body, outline.parents
    entries = np.flatnonzero(is_entry)
    places = spread(np.flatnonzero(figures.is_summable & ~figures.is_running))
    counted = grid.filled & figures.is_summable
    senses = _row_senses(outline, is_entry)
    cues = _word_cues(senses) | _told(grid, body.is_record, counted) | _looks(outline, figures, is_entry)
    cues[Cue.DECLARED] = _declared(grid)
    # A heading between two levels of figures, such as "of which:", is passed over.
    above = np.append(parents, -1)[parents]
    is_passed = np.append(body.is_heading, False)[parents] & np.append(is_entry, False)[above]
    nearest = np.where(is_passed, above, parents)
    says_part = np.append(any_in_row(_senses(outline.labels.texts)[outline.ids] & _PART > 0), False)
    first_parts = np.full(len(says_part), len(says_part))
    np.minimum.at(first_parts, nearest[says_part[:-1]], np.flatnonzero(says_part))
    follows_part = (first_parts[nearest] < np.arange(len(nearest))) & np.append(is_entry, False)[nearest]
    cues[Cue.SAYS_PART] = (says_part[:-1] | says_part[parents] | follows_part) & (is_entry.cumsum() > 1) & is_entry
    cues[Cue.NAMES_GROUP] = np.zeros_like(is_entry)
    for row in np.flatnonzero(cues[Cue.HAS_TOTAL]).tolist():
        cues[Cue.NAMES_GROUP][row] = _names_a_group(outline, row)
    cues |= _record_cues(outline, figures, entries, cues, senses)
    if len(totals := np.flatnonzero(senses & (_TOTAL | _HAS_TOTAL))) == 1 and len(entries) > 4:
        stated, sums = figures.amounts[totals[0], places], np.nansum(figures.amounts[:, places], axis=0)
        is_double = (np.isclose(sums, 3 * stated) | np.isclose(sums, 4 * stated)) & (np.abs(stated) > 20)
        cues[Cue.IN_DOUBLE] = is_entry & (2 * is_double.sum() > np.count_nonzero(~np.isnan(stated)))
    opens, starts = np.zeros_like(is_entry), np.zeros_like(is_entry)
    outer = outline.ids[entries, 0]
    has_groups = outline.ids.shape[1] > 1 and 2 * np.count_nonzero(outer[1:] == outer[:-1]) >= len(outer) - 2
    opens[entries] = np.diff((~body.is_record).cumsum()[entries], prepend=-1) > 0
    opens[entries[1:]] |= has_groups & (outer[1:] != outer[:-1]) & (senses[entries[1:]] == 0) & (outer[1:] > 0)
    starts[entries[1:]] = (np.diff(grid.row_lines[entries]) > 1) | (np.diff(parents[entries]) != 0)
    # The heading counts as one more label.
    keys = np.column_stack([np.append(outline.ids[:, 0] * body.is_heading, 0)[parents], outline.ids])
    names = list(words.STATISTIC_NAMES)
    return Lines(
        entries,
        Amounts(figures.amounts[:, places], figures.decimals[:, places], entries, figures.is_additive[places]),
        cues,
        keys,
        np.isin(outline.labels.wordings, (Wording.EVERYTHING, Wording.PHRASE, Wording.TOTAL, Wording.BARE))[keys],
        nearest,
        starts | opens,
        opens,
        is_struck_out | figures.is_rate_row | cues[Cue.SAYS_PART],
        _row_formulas(figures, is_entry, senses, cues[Cue.TOLD_DATA]),
        {row: names[int(senses[row] // _STATISTIC).bit_length() - 1] for row in _some(senses >= _STATISTIC)},
    )


def _some(mask: Bools) -> list[int]:
    lines: list[int] = np.flatnonzero(mask)[-500:].tolist()
    return lines


@lru_cache(maxsize=1 << 14)
def _sense(text: str) -> int:
    text = words.tidy(text).lower()
    if len(text) > _MAX_LABEL:
        return 0
    found = sum(_BALANCE << bit for bit, search in enumerate(_SEARCHES) if search(text))
    return (_TOTAL if words.AVERAGE.fullmatch(text.rstrip(":")) else _SAID.get(wording(text), 0)) | found


def _senses(texts: Sequence[str]) -> Ints:
    found, worth = np.zeros(len(texts), np.int16), np.arange(len(texts))
    if len(texts) > _MANY_TEXTS:
        worth = pc.indices_nonzero(pc.match_substring_regex(pc.ascii_lower(pa.array(texts)), _ANY_SENSE)).to_numpy()
    found[worth] = [_sense(texts[index]) for index in worth.tolist()]
    return found


def _row_senses(outline: Outline, is_entry: Bools) -> Ints:
    """From its labels. Ledgers and invoices put the word beside the amount, in whichever column is there."""
    grid, count = outline.grid, outline.body.label_count
    found = np.zeros(grid.cells.shape, np.int16)
    is_text = (grid.forms == Form.TEXT) & is_entry[:, None]
    is_text[:, :count] = False
    distinct, which = ranks(grid.sheet.text_ids[grid.cells[is_text]])
    found[is_text] = _senses([grid.sheet.strings[index] for index in distinct.tolist()])[which]
    found[:, :count] = _senses(outline.labels.texts)[outline.ids[:, :count]] * is_entry[:, None]
    is_named = any_in_row(grid.forms[:, :count] == Form.TEXT)
    found[is_named, count:] &= _BALANCE
    # A word that nearly every row has, such as the measure "Total sales", singles out none.
    for sense in _TOTAL | _HAS_TOTAL, _ALL, _BALANCE, -_STATISTIC:
        found[:, np.count_nonzero(found & sense, axis=0) > max(0.7 * np.count_nonzero(is_entry), 2)] &= ~sense
    senses: Ints = np.bitwise_or.reduce(found, axis=1)
    is_under_total = np.append(
        outline.body.is_heading & (outline.labels.wordings[outline.ids[:, 0]] > Wording.PHRASE), False
    )
    senses[is_under_total[outline.parents] & is_entry & (senses == 0)] = _ALL
    return senses


def _word_cues(senses: Ints) -> dict[Cue, Bools]:
    """Each line has only the strongest."""
    cues, is_taken = {}, np.zeros(len(senses), bool)
    for cue, sense in (
        (Cue.SAYS_TOTAL, _TOTAL),
        (Cue.SAYS_BALANCE, _BALANCE),
        (Cue.HAS_TOTAL, _HAS_TOTAL),
        (Cue.SAYS_STATISTIC, -_STATISTIC),
        (Cue.SAYS_ALL, _ALL),
        (Cue.SAYS_RESULT, _RESULT),
    ):
        cues[cue] = (senses & sense != 0) & ~is_taken
        is_taken |= cues[cue]
    return cues


def _told(grid: Grid, is_record: Bools, counted: Bools) -> dict[Cue, Bools]:
    is_derived = grid.labels == int(Label.DERIVED)
    cues = {Cue.LABELLED: 2 * (is_derived & counted).sum(axis=1) > counted.sum(axis=1)}
    if not grid.is_corrected.any():
        return cues | dict.fromkeys((Cue.TOLD_DERIVED, Cue.TOLD_DATA), np.zeros_like(is_record))
    # A column that is derived in every row says nothing about any one of them, and nor does one called data throughout.
    says = grid.is_corrected & ~(is_derived | ~grid.filled)[is_record].all(axis=0)
    is_whole = (says | ~grid.filled)[is_record].all(axis=0)
    says &= ~(is_whole & ~any_in_column(is_derived & says) & (is_whole[any_in_column(counted)].mean() < 1))
    derived, data = says & is_derived, says & (grid.labels == int(Label.DATA))
    is_told = any_in_row(derived) & ((derived & counted).sum(axis=1) >= (data & counted).sum(axis=1))
    is_data = ~is_told & (any_in_row(data & counted) | (any_in_row(data) & ~any_in_row(says & counted)))
    return cues | {Cue.TOLD_DERIVED: is_told, Cue.TOLD_DATA: is_data}


def _looks(outline: Outline, figures: Figures, is_entry: Bools) -> dict[Cue, Bools]:
    grid, labels, count = outline.grid, outline.labels, outline.body.label_count
    entries, is_amount = np.flatnonzero(is_entry), ~np.isnan(figures.amounts)
    is_ruled = grid.filled & (grid.facts.of_styles("border_top") != "")[grid.sheet.style_ids[grid.cells]]
    is_ruled[1:] |= (
        is_amount[:-1] & (grid.facts.of_styles("border_bottom") != "")[grid.sheet.style_ids[grid.cells[:-1]]]
    )
    shouts = np.array([len(text) > 5 and text.isupper() for text in labels.texts[:_MANY_TEXTS]] + [False])

    def rare(has: Bools) -> Bools:
        return has & is_entry & (np.count_nonzero(has[entries]) <= 0.6 * len(entries))

    def mostly(has: Bools) -> Bools:
        return rare(2 * (has & is_amount).sum(axis=1) > is_amount.sum(axis=1))

    at_edge = np.zeros_like(is_entry)
    at_edge[entries[[0, -1]]] = True
    return {
        Cue.BOLD: mostly(grid.is_bold)
        | rare(any_in_row(grid.is_bold[:, :count]) & (grid.is_bold | ~grid.filled)[:, :count].all(axis=1)),
        Cue.RULED: mostly(is_ruled),
        Cue.SHOUTED: rare(shouts[np.minimum(labels.ids.max(axis=1), len(shouts) - 1)]),
        Cue.UNNAMED: rare(~any_in_row(grid.filled & ~figures.is_summable)) | rare(~any_in_row(labels.ids > 0)),
        Cue.SET_OFF: rare(grid.follows_gap),
        Cue.AT_EDGE: at_edge,
    }


def _record_cues(
    outline: Outline, figures: Figures, entries: Ints, cues: dict[Cue, Bools], senses: Ints
) -> dict[Cue, Bools]:
    """A payout may equal the day's charges, and a journal's lines balance: they are still records."""
    grid, size = outline.grid, len(senses)
    cells = np.take_along_axis(grid.cells, outline.sources, axis=0)[entries][:, ~figures.is_summable]
    forms = np.take_along_axis(grid.forms, outline.sources, axis=0)[entries][:, ~figures.is_summable]
    fields = np.pad((cells >= 0).sum(axis=1), (3, 1))
    own = fields[3:-1]
    lacks = own < np.max([fields[shift : shift + len(own)] for shift in (0, 1, 2, 4)], axis=0)
    # A kind of record recurs in rows of its own, and is not one of a fixed round of names.
    is_written = (forms == Form.TEXT) & grid.filled[entries][:, ~figures.is_summable]
    texts = np.where(is_written, grid.sheet.text_ids[cells] + 1, 0)
    recurs = any_in_row((np.bincount(texts.ravel(), minlength=1)[texts] > 2) & is_written)
    is_list = 4 * np.count_nonzero((texts[1:] == texts[:-1]).all(axis=1) & recurs[1:]) > len(own)
    is_dated = any_in_row((forms == Form.DATE) & grid.filled[entries][:, ~figures.is_summable])
    is_full = (is_dated & (recurs | ~lacks)) | (recurs & ~lacks & ((own > 1) | is_list))
    # "Net sales" and "All Events Ltd" are names like any other in a list of records.
    is_marked = (
        (senses & ~(_RESULT | _ALL | _HAS_TOTAL) > 0) | cues[Cue.BOLD] | cues[Cue.UNNAMED] | cues[Cue.NAMES_GROUP]
    )
    is_marked[entries] |= (senses[entries] & _ALL > 0) & ~is_dated
    is_marked[entries] |= (senses[entries] & _HAS_TOTAL > 0) & (~is_dated | lacks | (own < 4))
    is_marked[outline.parents[outline.parents >= 0]] = True
    is_named, says_total = (own > 1) & ~lacks & ~cues[Cue.BOLD][entries], cues[Cue.SAYS_TOTAL][entries]
    is_lone = is_named & says_total & (np.count_nonzero(says_total) < 3) & ~cues[Cue.AT_EDGE][entries]
    has_entry = any_in_row(~np.isnan(figures.amounts[entries]) & ~figures.is_running)
    found = {
        Cue.LACKS_FIELDS: lacks & (lacks.mean() < 0.3),
        Cue.FULL_RECORD: is_full & ~is_marked[entries],
        Cue.NAMED_RECORD: is_named & ~is_marked[entries] & (senses[entries] == 0),
        Cue.LONE_NAME: is_lone & (outline.labels.wordings[outline.ids[entries]] > 0).sum(axis=1).astype(bool),
        Cue.ONLY_BALANCE: figures.is_running.any()
        & lacks
        & ~has_entry
        & (senses[entries] & (_TOTAL | _HAS_TOTAL) == 0),
    }
    return {cue: np.bincount(entries[has], minlength=size) > 0 for cue, has in found.items()}


def _declared(grid: Grid) -> Bools:
    is_total = np.zeros(len(grid.cells), bool)
    for box, _, total_rows, *_ in () if grid.is_transposed else grid.sheet.table_objects:
        if box.first_col <= grid.col_lines[-1] and box.last_col >= grid.col_lines[0]:
            is_total |= (grid.row_lines > box.last_row - total_rows) & (grid.row_lines <= box.last_row)
    return is_total


@lru_cache(maxsize=1 << 14)
def _gist(text: str) -> str:
    return re.sub(r"\W|\b(?:for|of)\b", "", words.TOTAL.sub(" ", text.lower()))


def _names_a_group(outline: Outline, row: int) -> bool:
    labels, above, parent = outline.labels, [row - 1], outline.parents[row - 1]
    while parent >= 0:
        above, parent = [*above, parent], outline.parents[parent]
    own = {_gist(labels.texts[i]) for i in outline.ids[row].tolist() if labels.wordings[i] == Wording.PHRASE}
    others = outline.ids[above].ravel().tolist()
    return any(i and labels.wordings[i] < Wording.PHRASE and _gist(labels.texts[i]) in own for i in others)


def _row_formulas(figures: Figures, is_entry: Bools, senses: Ints, is_data: Bools) -> dict[int, Derivation]:
    formulas, found = figures.formulas, {}
    for row, cols in formulas.summing_cells((is_entry & ~is_data)[:, None] & figures.is_summable, True).items():
        tried = (formulas.derivation(row, col, is_entry, True) for col in cols[:3])
        if written := min(filter(None, tried), key=lambda one: one.function != "sum", default=None):
            others = np.count_nonzero(np.nan_to_num(figures.amounts[row])) - len(cols)
            written.traits += Trait.TYPED_OVER.when(others > len(cols) and not senses[row])
            found[row] = written
    return found


def read_columns(outline: Outline, figures: Figures, rows: Ints) -> Lines:
    """`rows` are those that are data."""
    grid, paths, rows = outline.grid, outline.paths, spread(rows)
    amounts, is_entry = figures.amounts[rows].T, figures.is_summable & ~figures.is_running
    filled, labels, is_corrected = grid.filled[rows], grid.labels[rows], grid.is_corrected[rows]

    def mostly(has: Bools) -> Bools:
        return np.asarray(is_entry & (2 * has.sum(axis=0) > filled.sum(axis=0)))

    texts: dict[str, int] = {"": 0}
    depth = max(map(len, paths)) or 1
    keys = np.array(
        [[texts.setdefault(text, len(texts)) for text in [*[""] * depth, *path][-depth:]] for path in paths]
    )
    senses = np.array([_SAID.get(wording(text), 0) for text in texts])[keys]
    entries, starts, at_edge = np.flatnonzero(is_entry), np.zeros_like(is_entry), np.zeros_like(is_entry)
    starts[entries[1:]] = any_in_row(np.diff(keys[entries, :-1], axis=0) != 0)
    at_edge[entries[:1]] = at_edge[entries[-1:]] = True
    cues = _word_cues(np.bitwise_or.reduce(senses, axis=1)) | {
        Cue.LABELLED: mostly(labels == int(Label.DERIVED)),
        Cue.TOLD_DERIVED: mostly(is_corrected & (labels == int(Label.DERIVED))),
        Cue.TOLD_DATA: mostly(is_corrected & (labels == int(Label.DATA))),
        Cue.AT_EDGE: at_edge,
    }
    where, formulas = np.zeros(grid.cells.shape, bool), {}
    where[rows] = is_entry & ~cues[Cue.TOLD_DATA]
    for col, own in figures.formulas.summing_cells(where, False).items():
        written = figures.formulas.derivation(col, own[len(own) // 2], is_entry, False)
        if written and len(written.parts) > 1 and 2 * len(own) >= np.count_nonzero(filled[:, col]):
            formulas[col] = written
    nothing, parents = np.zeros_like(is_entry), np.full(len(paths), -1)
    places = Amounts(amounts, figures.decimals[rows].T, entries, ~figures.is_rate_row[rows])
    layout = keys, senses > 0, parents, starts, nothing, is_entry & ~figures.is_additive
    return Lines(entries, places, cues, *layout, formulas, {}, needs_proof=True)
