"""What, short of arithmetic, suggests that a row is a total."""

from dataclasses import dataclass

import numpy as np

from xlindy_dagster.geometry import column_letters
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.tuples.array_tools import any_in_row, ranks
from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.stages.tuples.rules import RULES
from xlindy_dagster.stages.tuples.structure.body import Body
from xlindy_dagster.stages.tuples.structure.outline import Outline
from xlindy_dagster.stages.tuples.structure.row_labels import RowLabels, Wording, wording
from xlindy_dagster.stages.tuples.totals.formulas import ALONG_COLUMN, ALONG_ROW, Formulas
from xlindy_dagster.text.readings import Form
from xlindy_dagster.util.arrays import Bools, Ints


@dataclass(eq=False)
class Cues:
    """Arrays run over all the rows of the grid."""

    is_candidate: Bools
    has_amounts: Bools
    wordings: Ints
    is_told: Bools  # a user labelled it derived
    is_data: Bools  # a user labelled it data
    is_labelled: Bools  # the classifier did
    stands_out: Bools  # bold among plain rows, or the one with no label
    is_parent: Bools
    is_under_total: Bools  # its heading, or the label of its group, says "total"
    formula_members: dict[int, Ints]  # the rows that its formulas add up
    has_groups: bool  # the outermost label is shared by runs of rows
    first: int
    last: int


def read_cues(outline: Outline, has_amounts: Bools, formulas: Formulas) -> Cues:
    grid, body, labels = outline.grid, outline.body, outline.labels
    ids, parents, records = outline.ids, outline.parents, outline.records
    counted = grid.filled & (np.arange(grid.cells.shape[1]) >= body.label_count)
    is_derived = grid.labels == int(Label.DERIVED)
    is_told, is_data = _told(grid, body, counted, is_derived)
    is_labelled = 2 * (is_derived & counted).sum(axis=1) > counted.sum(axis=1)
    wordings = _wordings(grid, body, labels, ids, has_amounts)
    is_parent = np.zeros(len(parents) + 1, bool)
    is_parent[parents] = True
    is_under_total = np.append(body.is_heading & (labels.wordings[ids].max(axis=1) >= Wording.TOTAL), False)[parents]
    stands_out = _is_rare(2 * (grid.is_bold & grid.filled).sum(axis=1) > grid.filled.sum(axis=1), records)
    is_shouted = np.zeros_like(stands_out)
    if body.label_count:
        stands_out |= _is_rare(any_in_row(grid.is_bold[:, : body.label_count]), records)
        stands_out |= _is_rare(~any_in_row(labels.ids > 0), records)
        if len(records) <= RULES.max_scanned_rows:
            shouts = np.array([len(text) > 5 and text.isupper() for text in labels.texts])
            is_shouted = _is_rare(shouts[labels.ids[:, 0]], records)
    members = _formula_members(grid, body, formulas, wordings)
    is_candidate = is_labelled | stands_out | is_parent[:-1] | (wordings > Wording.NONE) | is_under_total
    is_candidate |= is_shouted
    first, last = (int(records[0]), int(records[-1])) if len(records) else (0, 0)
    is_candidate[list(members)] = True
    is_candidate &= has_amounts | (wordings >= Wording.TOTAL)
    is_candidate = (is_candidate | is_told) & body.is_record & ~is_data
    outer = ids[records, 0]
    has_groups = ids.shape[1] > 1 and 2 * np.count_nonzero(outer[1:] == outer[:-1]) >= len(outer) - 1 - wordings.any()
    return Cues(
        is_candidate,
        has_amounts,
        wordings,
        is_told,
        is_data,
        is_labelled,
        stands_out,
        is_parent[:-1],
        is_under_total,
        members,
        bool(has_groups),
        first,
        last,
    )


def _told(grid: Grid, body: Body, counted: Bools, is_derived: Bools) -> tuple[Bools, Bools]:
    """Rows that a user called totals, and rows that a user called data."""
    if not grid.is_corrected.any():
        return np.zeros_like(body.is_record), np.zeros_like(body.is_record)
    # A column that is derived in every row says nothing about any one of them.
    says = grid.is_corrected & ~(is_derived | ~grid.filled)[body.is_record].all(axis=0)
    derived, data = says & is_derived, says & (grid.labels == int(Label.DATA))
    is_told = derived.any(axis=1) & ((derived & counted).sum(axis=1) >= (data & counted).sum(axis=1))
    return is_told, ~is_told & ((data & counted).any(axis=1) | (data.any(axis=1) & ~(says & counted).any(axis=1)))


def _is_rare(has: Bools, records: Ints) -> Bools:
    return has & (2 * np.count_nonzero(has[records]) <= len(records))


def _wordings(grid: Grid, body: Body, labels: RowLabels, ids: Ints, has_amounts: Bools) -> Ints:
    own = labels.wordings[ids] * body.is_record[:, None]
    # A word that nearly every row has, such as the measure "Total sales", singles out none.
    own *= (own >= Wording.PHRASE).sum(axis=0) <= max(0.7 * np.count_nonzero(body.is_record), 1)
    wordings: Ints = own.max(axis=1)
    # Ledgers put the word beside the amount, in whichever column is there.
    is_text = (grid.forms[:, ids.shape[1] :] == Form.TEXT) & (has_amounts & ~labels.ids.any(axis=1))[:, None]
    if is_text.any():
        distinct, which = ranks(grid.sheet.text_ids[grid.cells[:, ids.shape[1] :][is_text]])
        found = np.array([wording(grid.sheet.strings[index]) for index in distinct.tolist()], np.uint8)
        np.maximum.at(wordings, is_text.nonzero()[0], found[which])
    if not has_amounts.any():
        wordings *= any_in_row(grid.forms == Form.UNCALCULATED)
    return wordings


def _formula_members(grid: Grid, body: Body, formulas: Formulas, wordings: Ints) -> dict[int, Ints]:
    """For each row whose formulas sum up other rows of their own column, those rows."""
    rows, cols = np.nonzero(formulas.is_formula & body.is_record[:, None])
    if not len(rows):
        return {}
    names = [str(line) if grid.is_transposed else column_letters(line) for line in grid.col_lines.tolist()]
    texts = map(grid.sheet.formulas.__getitem__, formulas.ids[rows, cols].tolist())
    summing: dict[int, list[int]] = {}
    for index, match in enumerate(map(ALONG_ROW if grid.is_transposed else ALONG_COLUMN, texts)):
        if match and match[1] == names[cols[index]]:
            summing.setdefault(int(rows[index]), []).append(int(cols[index]))
    typed_in = ((grid.forms == Form.NUMBER) & ~formulas.is_formula)[:, body.label_count :].sum(axis=1)
    members: dict[int, Ints] = {}
    for row, own in summing.items():
        formula = formulas.parse(row, own[0])
        is_worded = wordings[row] >= Wording.PHRASE
        if not formula or (typed_in[row] > len(own) and not is_worded):
            continue
        if any(term.cols != slice(own[0], own[0] + 1) for term in formula.terms if term.rows.start < term.rows.stop):
            continue
        read = np.concatenate([np.arange(term.rows.start, term.rows.stop) for term in formula.terms])
        # A difference of plain rows, such as a margin, is news. One that draws on a total counts rows twice.
        is_sum = all(term.sign > 0 for term in formula.terms) or any(other in members for other in read[:50].tolist())
        if (is_sum or is_worded) and len(read):
            members[row] = read[body.is_record[read] & (read != row)]
    return members
