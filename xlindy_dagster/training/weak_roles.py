"""Roles inferred for sheets that have only table boxes, or some roles beside. Doubtful cells stay unlabelled."""

import numpy as np

from xlindy_dagster.corpus.labelled import UNLABELLED, LabelledSheet
from xlindy_dagster.geometry import Box
from xlindy_dagster.stage_results import CellFeatures, Label
from xlindy_dagster.stages.cell_features.grid import Columns, Runs
from xlindy_dagster.stages.cell_features.survey import Content
from xlindy_dagster.util.arrays import Bools, Ints


def weak_roles(labelled: LabelledSheet, features: CellFeatures) -> Ints:
    """A `Label` or UNLABELLED for each scored cell."""
    of: Columns = dict(zip(features.names, features.matrix.T, strict=True))
    roles = np.full(len(features.scored), UNLABELLED, np.int8)
    rows = labelled.sheet.rows[features.scored]
    coarse = _ranges(labelled, features, "coarse_roles")
    partial = _ranges(labelled, features, "partial_roles")
    is_inside = np.zeros(len(rows), bool)
    for box in labelled.tables or []:
        cells = np.flatnonzero(_inside(labelled, features, [box]))
        if len(cells):
            own, by_row = {name: values[cells] for name, values in of.items()}, Runs.of(rows[cells])
            if "data" in coarse and "header" in coarse:
                roles[cells] = _from_coarse(own, by_row, coarse["data"][cells], coarse["header"][cells])
            elif partial:
                roles[cells] = _under_header(own, by_row, partial.get("header", np.zeros_like(is_inside))[cells])
            else:
                roles[cells] = _from_box(own, by_row)
            is_inside[cells] = True
    for role, is_marked in partial.items():
        roles[is_marked] = Label[role.upper()]
    if is_inside.any() and not partial:
        is_line = ~is_inside & (of["row_cells"] <= 2) & _is_text(of)
        is_above, is_below = rows < rows[is_inside].min(), rows > rows[is_inside].max()
        roles[is_line & is_below & ((of["value_length"] > 20) | bool(coarse))] = Label.NOTE
        if not coarse:
            if is_inside.mean() > 0.6:  # or else what lies outside may be tables that were not marked
                roles[~is_inside & (roles == UNLABELLED) & _is_jotted(of, is_inside, rows)] = Label.OTHER
            roles[is_line & is_above & (of["row_cells"] == 1) & (of["rows_above"] < 3)] = Label.TITLE
        elif "title" in coarse:
            roles[coarse["title"] & ~is_inside] = Label.TITLE
    return roles


def _ranges(labelled: LabelledSheet, features: CellFeatures, key: str) -> dict[str, Bools]:
    return {
        role: _inside(labelled, features, [Box.from_a1(reference) for reference in references])
        for role, references in labelled.record.get(key, {}).items()
    }


def _inside(labelled: LabelledSheet, features: CellFeatures, boxes: list[Box]) -> Bools:
    inside = np.zeros(len(labelled.sheet), bool)
    for box in boxes:
        inside[labelled.sheet.cells_in(box)] = True
    return inside[features.scored]


def _is_text(of: Columns) -> Bools:
    return np.asarray(of["content_type"] == Content.TEXT)


def _is_jotted(of: Columns, is_inside: Bools, rows: Ints) -> Bools:
    """In a row that has a figure outside the tables."""
    by_row = Runs.of(rows)
    return (by_row.sums(~is_inside & (of["content_type"] == Content.NUMBER)) > 0)[by_row.ids]


def _from_coarse(of: Columns, by_row: Runs, is_data: Bools, is_header: Bools) -> Ints:
    """The coarse `header` also covers row labels and group headers, which position tells apart."""
    has_data = by_row.sums(is_data) > 0
    is_in_head = is_header & (has_data.cumsum() == 0)[by_row.ids]
    is_alone = (by_row.sizes == 1)[by_row.ids]
    leads_values = (by_row.ids > 0) & (of["row_start"] <= 1) & (of["rows_until_values"] <= 1) & _is_text(of)
    roles = np.full(len(is_data), UNLABELLED)
    roles[is_in_head & (~is_alone | (of["row_start"] > 0))] = Label.HEADER
    roles[is_header & is_alone & leads_values] = Label.GROUP_HEADER
    return np.where(has_data[by_row.ids] & (is_data | is_header), _body_roles(of), roles)


def _under_header(of: Columns, by_row: Runs, is_header: Bools) -> Ints:
    """A row of words alone may be a record or a repeated header, unless most of the table's rows are such."""
    has_values = (by_row.sums(~_is_text(of) & (of["is_year_range"] == 0)) > 0) & (by_row.sizes > 1)
    is_wide = (2 * by_row.sizes > by_row.sizes.max()) & (by_row.sizes > 1)
    is_body = has_values if 2 * has_values.sum() >= is_wide.sum() else is_wide
    is_body &= by_row.sums(is_header | (of["row_first_seen_at"] >= 0)) == 0
    return np.select([is_body[by_row.ids], _heads_group(of, by_row)], [_body_roles(of), Label.GROUP_HEADER], UNLABELLED)


def _heads_group(of: Columns, by_row: Runs) -> Bools:
    is_set_off = (of["row_start"] == 0) & _is_text(of) & ((of["is_bold"] > 0) | (of["blank_rows_above"] > 0))
    return np.asarray((by_row.sizes == 1)[by_row.ids] & (of["rows_until_values"] == 1) & is_set_off)


def _from_box(of: Columns, by_row: Runs) -> Ints:
    has_values = (by_row.means(~_is_text(of) & (of["is_year_range"] == 0)) > 0.25) & (by_row.sizes > 1)
    is_wide = (2 * by_row.sizes > by_row.sizes.max()) & (by_row.sizes > 1)
    is_before_values, wide_before = has_values.cumsum() == 0, is_wide.cumsum() - is_wide
    is_header = is_before_values & (by_row.sizes > 1) & ((wide_before == 0) | (0 < has_values.argmax() <= 3))
    is_body = has_values & (wide_before > 0) if has_values.any() else is_wide & (wide_before > 2)
    is_group = _heads_group(of, by_row) & ~is_before_values[by_row.ids]
    rules = [is_header[by_row.ids], is_body[by_row.ids], is_group]
    return np.select(rules, [Label.HEADER, _body_roles(of), Label.GROUP_HEADER], UNLABELLED)


def _body_roles(of: Columns) -> Ints:
    """A row is a total on two kinds of evidence, data on none, and doubtful on one."""
    digits, shares = (
        np.max([values for name, values in of.items() if name.startswith("sum_") and name.endswith(measure)], axis=0)
        for measure in ("digits", "share")
    )
    adds_up = (digits >= 3) & (shares >= 0.5)
    has_formulas, word = of["row_column_formula_share"] > 0.3, of["row_total_word"]
    is_total = (has_formulas & (adds_up | (word > 0))) | (adds_up & (word >= 2))
    may_be_total = adds_up | has_formulas | (word > 0) | (of["row_first_contains_summary_word"] > 0)
    return np.select([is_total, may_be_total], [Label.DERIVED, UNLABELLED], Label.DATA)
