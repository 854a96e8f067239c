"""What, short of arithmetic, can be seen of a table's rows and columns."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.stages.tuples.structure.outline import Outline
from xlindy_dagster.stages.tuples.structure.row_labels import Wording, wording
from xlindy_dagster.stages.tuples.structure.senses import SENSE_OF_WORDING, Sense, read_senses, statistics_named
from xlindy_dagster.stages.tuples.totals.figures import Figures
from xlindy_dagster.stages.tuples.totals.lines import Derivation, Lines
from xlindy_dagster.stages.tuples.totals.scorer import Cue, Trait
from xlindy_dagster.stages.tuples.totals.sums import Amounts, spread
from xlindy_dagster.text.readings import Form
from xlindy_dagster.text.words import TOTAL
from xlindy_dagster.util.arrays import Bools, Ints, any_in_column, any_in_row, ranks

_ANY_TOTAL = Sense.TOTAL | Sense.HAS_TOTAL
_WORD_CUES = {  # a line has only the first that applies
    Cue.SAYS_TOTAL: Sense.TOTAL,
    Cue.SAYS_BALANCE: Sense.BALANCE,
    Cue.HAS_TOTAL: Sense.HAS_TOTAL,
    Cue.SAYS_STATISTIC: Sense.STATISTIC,
    Cue.SAYS_ALL: Sense.ALL,
    Cue.SAYS_RESULT: Sense.RESULT,
}
_MAX_STATISTICS = 500
_NEAR = -3, -2, -1, 1  # the entries whose fields a line may lack


def read_rows(outline: Outline, figures: Figures, is_entry: Bools, is_struck_out: Bools, is_data: Bools) -> Lines:
    grid, body, parents = outline.grid, outline.body, outline.parents
    entries = is_entry.nonzero()[0].astype(parents.dtype, copy=False)
    fields = _fields_of_records(outline, entries, (~figures.is_summable).nonzero()[0])
    places = spread((figures.is_summable & ~figures.is_running).nonzero()[0])
    amounts = Amounts(figures.amounts[:, places], figures.decimals[:, places], entries, figures.is_additive[places])
    label_senses = outline.labels.for_each(read_senses(outline.labels.texts))[outline.ids]
    senses = _row_senses(outline, label_senses, is_entry)
    # A heading between two levels of figures, such as "of which:", is passed over.
    above, has_figures = np.append(parents, np.int32(-1))[parents], np.append(is_entry, False)
    nearest = np.where(np.append(body.is_heading, False)[parents] & has_figures[above], above, parents)
    cues = _word_cues(senses) | _told(grid, body.is_record, figures) | _looks(outline, figures, is_entry)
    cues[Cue.TOLD_DATA] = cues[Cue.TOLD_DATA] | (is_data & ~cues[Cue.TOLD_DERIVED])
    cues[Cue.DECLARED], cues[Cue.NAMES_GROUP], cues[Cue.SAYS_PART] = np.zeros((3, len(is_entry)), bool)
    for box, _, total_rows, *_ in () if grid.is_transposed else grid.sheet.table_objects:
        if box.first_col <= grid.col_lines[-1] and box.last_col >= grid.col_lines[0]:
            cues[Cue.DECLARED] |= (grid.row_lines > box.last_row - total_rows) & (grid.row_lines <= box.last_row)
    for row in cues[Cue.HAS_TOTAL].nonzero()[0].tolist():
        cues[Cue.NAMES_GROUP][row] = _names_a_group(outline, row)
    if (says_part := np.append(any_in_row(label_senses & Sense.PART > 0), False)).any():
        first_parts = np.full(len(says_part), len(says_part))
        np.minimum.at(first_parts, nearest[says_part[:-1]], np.flatnonzero(says_part))
        follows_part = (first_parts[nearest] < np.arange(len(nearest))) & has_figures[nearest]
        cues[Cue.SAYS_PART][entries[1:]] = (says_part[:-1] | says_part[parents] | follows_part)[entries[1:]]
    if len(totals := (senses & _ANY_TOTAL).nonzero()[0]) == 1 and len(entries) > 4:
        stated, sums = amounts.stated(totals[0]), amounts.addends.sum(axis=0)
        is_double = (np.abs(np.abs(sums - 3.5 * stated) - np.abs(stated) / 2) < 1e-5 * np.abs(sums)) & (
            abs(stated) > 20
        )
        cues[Cue.IN_DOUBLE] = is_entry & (2 * is_double.sum() > np.count_nonzero(~np.isnan(stated)))
    if (says_all := cues[Cue.SAYS_ALL] & cues[Cue.AT_EDGE]).any() and len(entries) > 4:
        own, largest = amounts.addends[says_all], amounts.addends.max(axis=0)
        says_all[says_all] = ((own == largest) | (own == 0)).all(axis=1) & ((own > 0).sum(axis=1) > 2)
        cues[Cue.TOPS_ALL] = says_all
    is_foot = np.arange(len(is_entry)) == entries[-1]
    is_foot[entries[-1]] = (grid.filled == figures.is_amount)[entries[-1]].all()
    cues[Cue.BARE_FOOT] = is_foot & cues[Cue.UNNAMED] & (cues[Cue.BOLD] | cues[Cue.LABELLED])
    cues |= _record_cues(outline, figures, entries, fields, cues, senses[entries])
    formulas = _row_formulas(figures, is_entry, senses, cues)
    opens, starts = np.zeros((2, len(is_entry)), bool)
    before, after, outer, passed = entries[:-1], entries[1:], outline.ids[:, 0], (~body.is_record).cumsum()
    has_groups = outline.ids.shape[1] > 1 and 2 * np.count_nonzero(outer[after] == outer[before]) >= len(entries) - 2
    opens[entries[0]], opens[after] = True, passed[after] > passed[before]
    opens[after] |= has_groups & (outer[after] != outer[before]) & (senses[after] == 0) & (outer[after] > 0)
    starts[after] = (grid.row_lines[after] > grid.row_lines[before] + 1) | (parents[after] != parents[before])
    # The heading counts as one more label.
    keys = np.column_stack([np.append(outer * body.is_heading, np.int32(0))[parents], outline.ids])
    says_total = ((outline.labels.wordings > 0) & (outline.labels.wordings != Wording.AVERAGE))[keys]
    is_minor = is_struck_out | figures.is_rate_row | cues[Cue.SAYS_PART]
    named = (senses & Sense.STATISTIC).nonzero()[0][-_MAX_STATISTICS:].tolist()
    statistics = {row: statistics_named(int(senses[row])) for row in named}
    layout = keys, says_total, nearest, starts | opens, opens, is_minor
    return Lines(entries, amounts, cues, *layout, formulas, statistics)


def _row_senses(outline: Outline, label_senses: Ints, is_entry: Bools) -> Ints:
    """From its labels. Ledgers and invoices put the word beside the amount, in whichever column is there."""
    grid, count = outline.grid, outline.body.label_count
    found, is_text = np.zeros(grid.cells.shape, np.int16), (grid.forms == Form.TEXT) & outline.body.is_record[:, None]
    is_named = any_in_row(is_text[:, :count])
    is_text[:, :count] = False
    if is_text.any():
        distinct, which = ranks(grid.sheet.text_ids[grid.cells[is_text]])
        found[is_text] = read_senses([grid.sheet.strings[index] for index in distinct.tolist()])[which]
        # Beside a row's own name the word may be a remark.
        beside = (found != 0) & is_named[:, None]
        found[beside] = found[beside] & Sense.BALANCE | (found[beside] & _ANY_TOTAL > 0) * Sense.ALL
    found[:, :count] = label_senses[:, :count] * outline.body.is_record[:, None]
    # A word that nearly every row has, such as the measure "Total sales", singles out none.
    if np.count_nonzero(found) > (most := max(0.7 * len(outline.records), 2)):
        for sense in _ANY_TOTAL, Sense.ALL, Sense.BALANCE, Sense.STATISTIC:
            found[:, np.count_nonzero(found & sense, axis=0) > most] &= ~sense
    senses: Ints = np.bitwise_or.reduce(found, axis=1) * is_entry
    heads_totals = outline.body.is_heading & (outline.labels.wordings[outline.ids[:, 0]] > Wording.PHRASE)
    senses[np.append(heads_totals, False)[outline.parents] & is_entry & (senses == 0)] = Sense.ALL
    return senses


def _word_cues(senses: Ints) -> dict[Cue, Bools]:
    has = np.array(list(_WORD_CUES.values()), np.int16)[:, None] & senses != 0
    return dict(zip(_WORD_CUES, has & (has.cumsum(axis=0, dtype=np.int8) == 1), strict=True))


def _told(grid: Grid, is_record: Bools, figures: Figures) -> dict[Cue, Bools]:
    is_derived, counted = grid.labels == int(Label.DERIVED), grid.filled & figures.is_summable
    is_told = is_data = np.zeros_like(is_record)
    if grid.is_corrected.any():
        # A column that is derived in every row says nothing about any one, and nor does one called data throughout.
        says = grid.is_corrected & ~(is_derived | ~grid.filled)[is_record].all(axis=0)
        is_whole = (says | ~grid.filled)[is_record].all(axis=0)
        says &= ~(is_whole & ~any_in_column(is_derived & says) & (is_whole[any_in_column(counted)].mean() < 1))
        derived, data = says & is_derived, says & (grid.labels == int(Label.DATA))
        is_told = any_in_row(derived) & ((derived & counted).sum(axis=1) >= (data & counted).sum(axis=1))
        is_data = ~is_told & (any_in_row(data & counted) | (any_in_row(data) & ~any_in_row(says & counted)))
    is_labelled = 2 * (is_derived & counted).sum(axis=1) > counted.sum(axis=1)
    return {Cue.LABELLED: is_labelled, Cue.TOLD_DERIVED: is_told, Cue.TOLD_DATA: is_data}


def _looks(outline: Outline, figures: Figures, is_entry: Bools) -> dict[Cue, Bools]:
    grid, labels, count, is_amount = outline.grid, outline.labels, outline.body.label_count, figures.is_amount
    half, most = is_amount.sum(axis=1) // 2, 0.6 * np.count_nonzero(is_entry)
    tops, bottoms = np.array([(bool(s.border_top), bool(s.border_bottom)) for s in grid.sheet.styles]).T
    is_ruled, is_named, at_edge = grid.of_styles(tops), any_in_row(labels.ids > 0), np.zeros_like(is_entry)
    is_ruled[1:] |= is_amount[:-1] & grid.of_styles(bottoms)[:-1]
    at_edge[is_entry.nonzero()[0][[0, -1]]] = True

    def rare(has: Bools) -> Bools:
        return has & is_entry & (np.count_nonzero(has & is_entry) <= most)

    is_shouted = labels.for_each(np.array([len(text) > 5 and text.isupper() for text in labels.texts]))
    has_bold_label = any_in_row(grid.is_bold[:, :count]) & (grid.is_bold == grid.filled)[:, :count].all(axis=1)
    return {
        Cue.BOLD: rare((grid.is_bold & is_amount).sum(axis=1) > half) | rare(has_bold_label),
        Cue.RULED: rare((is_ruled & is_amount).sum(axis=1) > half),
        Cue.SHOUTED: rare(is_shouted[labels.ids.max(axis=1)]),
        Cue.UNNAMED: rare(~any_in_row(grid.filled & ~figures.is_summable)) | rare(~is_named),
        Cue.SET_OFF: rare(grid.follows_gap),
        Cue.AT_EDGE: at_edge,
    }


class _Fields(NamedTuple):
    """What each entry has beside its amounts."""

    counts: Ints
    is_dated: Bools
    recurs: Bools  # one of its texts stands in other entries too
    is_list: bool  # many entries repeat the one before


def _fields_of_records(outline: Outline, entries: Ints, cols: Ints) -> _Fields:
    grid, slots = outline.grid, (entries[:, None], cols)
    shown = (outline.sources[slots], cols) if outline.body.carries_down else slots
    texts, forms, is_own = grid.cells[shown], grid.forms[shown], grid.filled[slots]
    fields = (texts >= 0).sum(axis=1, dtype=np.int32)
    # A kind of record recurs in rows of its own, and is not one of a fixed round of names.
    is_written, is_dated = (forms == Form.TEXT) & is_own, any_in_row((forms == Form.DATE) & is_own)
    texts = np.where(is_written, grid.sheet.text_ids[texts], -1)
    counts = np.zeros(len(grid.sheet.strings) + 1, np.int32)
    np.add.at(counts, texts, np.int32(1))
    recurs = any_in_row((counts > 2)[texts] & is_written)
    is_list = 4 * np.count_nonzero((texts[1:] == texts[:-1]).all(axis=1) & recurs[1:]) > len(entries)
    return _Fields(fields, is_dated, recurs, bool(is_list))


def _record_cues(
    outline: Outline, figures: Figures, entries: Ints, found: _Fields, cues: dict[Cue, Bools], senses: Ints
) -> dict[Cue, Bools]:
    """A payout may equal the day's charges, and a journal's lines balance: they are still records."""
    fields, is_dated, recurs, is_list = found
    lacks = fields < np.maximum.reduce([fields.take(np.arange(by, len(fields) + by), mode="clip") for by in _NEAR])
    is_full = (is_dated & (recurs | ~lacks)) | (recurs & ~lacks & ((fields > 1) | is_list))
    is_marked = cues[Cue.BOLD] | cues[Cue.UNNAMED] | cues[Cue.NAMES_GROUP]
    is_marked[outline.parents[outline.parents >= 0]] = True
    # "Net sales" and "All Events Ltd" are names like any other in a list of records, and in a wide one "Total Gas" is.
    names = Sense.RESULT | Sense.ALL * is_dated | Sense.HAS_TOTAL * (is_dated & ~lacks & (fields > 3))
    is_marked = is_marked[entries] | (senses & ~names > 0)
    is_named, says_total = (fields > 1) & ~lacks & ~cues[Cue.BOLD][entries], cues[Cue.SAYS_TOTAL][entries]
    is_lone = is_named & says_total & (np.count_nonzero(says_total) < 3) & ~cues[Cue.AT_EDGE][entries]
    is_bare = figures.is_running.any() & ~any_in_row(figures.is_amount[entries] & ~figures.is_running)
    has = {
        Cue.LACKS_FIELDS: lacks & (np.count_nonzero(lacks) < 0.3 * len(lacks)),
        Cue.FULL_RECORD: is_full & ~is_marked,
        Cue.NAMED_RECORD: is_named & ~is_marked & (senses == 0),
        Cue.LONE_NAME: is_lone & any_in_row(outline.labels.wordings[outline.ids[entries]] > 0),
        Cue.ONLY_BALANCE: is_bare & lacks & (senses & _ANY_TOTAL == 0),
    }
    masks = np.zeros((len(has), len(outline.ids)), bool)
    masks[:, entries] = list(has.values())
    return dict(zip(has, masks, strict=True))


@lru_cache(maxsize=1 << 14)
def _gist(text: str) -> str:
    return re.sub(r"\W|\b(?:for|of)\b", "", TOTAL.sub(" ", text.lower()))


def _names_a_group(outline: Outline, row: int) -> bool:
    labels, above, parent = outline.labels, [row - 1], outline.parents[row - 1]
    while parent >= 0:
        above, parent = [*above, parent], outline.parents[parent]
    own = {_gist(labels.text(i)) for i in outline.ids[row].tolist() if labels.wordings[i] == Wording.PHRASE}
    others = outline.ids[above].ravel().tolist()
    return any(i and labels.wordings[i] < Wording.PHRASE and _gist(labels.text(i)) in own for i in others)


def _row_formulas(figures: Figures, is_entry: Bools, senses: Ints, cues: dict[Cue, Bools]) -> dict[int, Derivation]:
    """An author who sums a range means a total, whatever the row looks like, and takes what is typed in for data."""
    formulas, found, is_part = figures.formulas, {}, np.zeros_like(is_entry)
    where = (is_entry & ~cues[Cue.TOLD_DATA])[:, None] & figures.is_summable
    for row, cols in formulas.summing_cells(where, True).items():
        tried = (formulas.derivation(row, col, is_entry, True) for col in cols[:3])
        if written := min(filter(None, tried), key=lambda one: one.function != "sum", default=None):
            others = np.count_nonzero(np.abs(figures.amounts[row]) > 0) - len(cols)
            written.traits += Trait.TYPED_OVER.when(others > len(cols) and not senses[row])
            cues[Cue.FULL_RECORD][row] &= Trait.RANGE not in written.traits
            found[row], is_part[written.parts] = written, Trait.RANGE in written.traits
    cues[Cue.TYPED_PART] = is_part & ~any_in_row(formulas.is_formula) & ~cues[Cue.SAYS_TOTAL]
    return found


def read_columns(outline: Outline, figures: Figures, rows: Ints) -> Lines:
    """`rows` are those that are data."""
    grid, paths, rows = outline.grid, outline.paths, spread(rows)
    is_entry, half = figures.is_summable & ~figures.is_running, grid.filled[rows].sum(axis=0) / 2
    depth, texts = max(map(len, paths)) or 1, {"": 0}
    keys = np.array([[texts.setdefault(text, len(texts)) for text in ([""] * depth + path)[-depth:]] for path in paths])
    senses = np.array([SENSE_OF_WORDING.get(wording(text), 0) for text in texts])[keys]
    entries, (starts, opens, at_edge) = is_entry.nonzero()[0], np.zeros((3, len(paths)), bool)
    starts[entries[1:]] = any_in_row(keys[entries[1:], :-1] != keys[entries[:-1], :-1])
    at_edge[entries[[0, -1]]] = True
    is_derived, is_data = (grid.labels[rows] == int(label) for label in (Label.DERIVED, Label.DATA))
    cues = _word_cues(np.bitwise_or.reduce(senses, axis=1)) | {
        Cue.LABELLED: is_derived.sum(axis=0) > half,
        Cue.TOLD_DERIVED: (grid.is_corrected[rows] & is_derived).sum(axis=0) > half,
        Cue.TOLD_DATA: (grid.is_corrected[rows] & is_data).sum(axis=0) > half,
        Cue.AT_EDGE: at_edge,
    }
    where, formulas = np.zeros(grid.cells.shape, bool), {}
    where[rows] = is_entry & ~cues[Cue.TOLD_DATA]
    for col, own in figures.formulas.summing_cells(where, False).items():
        written = figures.formulas.derivation(col, own[len(own) // 2], is_entry, False)
        if written and len(written.parts) > 1 and len(own) >= half[col]:
            formulas[col] = written
    amounts = Amounts(figures.amounts[rows].T, figures.decimals[rows].T, entries, ~figures.is_rate_row[rows])
    layout = keys, senses > 0, np.full(len(paths), -1), starts, opens, is_entry & ~figures.is_additive
    return Lines(entries, amounts, cues, *layout, formulas, {}, needs_proof=True)
