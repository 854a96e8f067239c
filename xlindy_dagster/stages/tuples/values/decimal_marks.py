"""Whether 3.459 is three or three thousand, in a table whose every separator has three digits after it."""

import re

import numpy as np

from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.text.readings import Form
from xlindy_dagster.text.units import AMOUNT, PER_UNIT, PRICE
from xlindy_dagster.util.arrays import Bools, Ints

_ENOUGH = 2  # evidence, by which one convention must lead
_SURE = 10
_SAMPLE = 200
_COUNTED_IN_THOUSANDTHS = frozenset(["KWD", "BHD", "OMR", "JOD", "TND"])


def likely_marks(grid: Grid, is_record: Bools, is_open: Bools, is_settled: Bools) -> Ints:
    """For each column: 1 for a decimal point, -1 for a decimal comma, 0 if it cannot be told.

    `is_open` are the numbers that read two ways, and `is_settled` those that read one way under both conventions.
    """
    marks = np.zeros(is_open.shape[1], np.int64)
    of_table = _evidence_of_table(grid, is_record, is_settled)
    for col in np.flatnonzero(is_open.any(axis=0)).tolist():
        evidence = of_table + _evidence_of_column(grid, is_record, np.flatnonzero(is_open[:, col])[:_SAMPLE], col)
        marks[col] = np.sign(evidence) * (abs(evidence) >= _ENOUGH)
    # One author wrote the table, so a column that is sure speaks for those that are not.
    told = set(marks[marks != 0].tolist())
    return np.where(marks == 0, told.pop() if len(told) == 1 else 0, marks)


def _evidence_of_table(grid: Grid, is_record: Bools, is_settled: Bools) -> int:
    sheet = grid.sheet
    stored = grid.numbers[is_settled & (grid.reading_ids == 0)]
    # A text file stores no numbers: its fractions were written with a point.
    is_text_file = sheet.delimiter or len({style._replace(number_format="") for style in sheet.styles}) == 1
    if is_text_file and (stored != np.floor(stored)).any():
        return _SURE
    dates = np.argwhere((grid.forms[is_record][:20] == Form.DATE) & (grid.reading_ids[is_record][:20] > 0))[:5]
    rows = np.flatnonzero(is_record)
    has_dotted_dates = any(re.match(r"\d+\.\d+\.\d", grid.text(rows[row], col)) for row, col in dates.tolist())
    of_delimiter = {",": 1, ";": -1}.get(sheet.delimiter, 0)
    return of_delimiter + {".": 2, ",": -2, "": 0}[sheet.decimal_mark] - has_dotted_dates


def _evidence_of_column(grid: Grid, is_record: Bools, rows: Ints, col: int) -> int:
    """For a decimal point, or below zero for a decimal comma."""
    texts = [grid.text(row, col) for row in rows.tolist()]
    parts = [match.groups() for text in texts if (match := re.search(r"(\d+)([.,٫٬])(\d{3})", text))]
    separators = {separator for _, separator, _ in parts}
    if len(separators) != 1:
        return 0
    is_point = separators == {"."}
    readings = [grid.readings[index] for index in np.unique(grid.reading_ids[rows, col]).tolist()]
    units, heading = {reading.unit for reading in readings} - {""}, grid.heading(col, is_record)
    leans = [reading.lean for reading in readings]
    for_point = max(leans) * (max(leans) > 0) + min(leans) * (min(leans) < 0)
    shown = {grid.facts.formats[index].decimals for index in np.unique(grid.sheet.style_ids[grid.cells[rows, col]])}
    if is_point and (grid.sheet.delimiter == "," or shown == {3}):
        for_point += 2 if units else _SURE

    is_plain = is_record & (grid.forms[:, col] == Form.NUMBER)
    is_plain &= np.array([reading.first == reading.second for reading in grid.readings])[grid.reading_ids[:, col]]
    beside = np.abs(grid.numbers[is_plain, col])
    is_priced_finely = PRICE.search(heading) and all(len(whole) == 1 and rest[2] != "0" for whole, _, rest in parts)
    for_fraction = (
        _SURE * ("%" in units)
        + 4 * bool(units & _COUNTED_IN_THOUSANDTHS)
        + 3 * bool(PER_UNIT.search(heading))
        + 2 * bool(is_priced_finely and not PER_UNIT.search(heading))
        - bool(units)  # money seldom has a third decimal
        - bool(units and max(leans) < 3 and AMOUNT.search(heading) and not PER_UNIT.search(heading))
        - bool(units and all(rest.endswith("00") for _, _, rest in parts))
        # Beside 148, which has no decimals, 1,662 has none either.
        - 4 * bool(((beside >= 10) & (beside < 1000) & (beside == np.floor(beside))).any())
    )
    return int(for_point + (for_fraction if is_point else -for_fraction))
