"""The exact text of every field of a table, and a problem for each value that its column cannot hold."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xlindy_dagster.sheet import Kind, spell
from xlindy_dagster.stages.tuples.footnotes import without_mark
from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.stages.tuples.rules import RULES
from xlindy_dagster.stages.tuples.values.column_types import VARCHAR, ColumnType
from xlindy_dagster.stages.tuples.values.conventions import INEXACT, Spellings
from xlindy_dagster.text.readings import Form, read_text
from xlindy_dagster.util.arrays import Bools, Floats, Ints, ranks
from xlindy_dagster.util.memory import joined_texts

_TRUTHS = {"yes": "TRUE", "y": "TRUE", "1": "TRUE", "x": "TRUE", "no": "FALSE", "n": "FALSE", "0": "FALSE"}
_POWERS = 10.0 ** np.arange(RULES.max_exact_decimals + 1)
_LEADERS = re.compile(r"(?<=[^.…\s]) ?(?:\. ?\. ?\.|…)[ .…]+$")
_BLOCK_FIELDS = 1 << 16  # keeps the temporaries of a huge table small


def unless_ambiguous(grid: Grid, spellings: Spellings, types: Sequence[ColumnType]) -> list[ColumnType]:
    """The types, with text for each column that holds a value which reads two ways, unless a user typed it."""
    settled = list(types)
    if not spellings.is_ambiguous.any():
        return settled
    for form, code, setting in (
        (Form.NUMBER, "ambiguous_number", "decimal_mark"),
        (Form.DATE, "ambiguous_date", "day_first"),
    ):
        cols = [col for col in np.flatnonzero(spellings.is_ambiguous.any(axis=0)).tolist() if types[col].form == form]
        is_open = spellings.is_ambiguous[:, cols] & (grid.forms[:, cols] == form)
        slots = [(int(rows.argmax()), col) for col, rows in zip(cols, is_open.T, strict=True) if rows.any()]
        for row, col in slots:
            reading, is_chosen = grid.readings[grid.reading_ids[row, col]], types[col].is_chosen
            if is_chosen and types[col].decimals == 0:
                continue  # only one of its readings is whole
            settled[col], outcome = (
                (types[col], "such values are NULL") if is_chosen else (VARCHAR, "its column is text")
            )
            message = (
                f"{grid.address(row, col)} ({grid.text(row, col)!r}) may be {reading.first} or {reading.second}, "
                f"and nothing in the file tells which, so {outcome}. Give the setting {setting} to read it."
            )
            grid.report(code, row, col, message, "error" if is_chosen else "warning")
    return settled


class _Fields:
    """The fields of the records: each cell's own text, until it is replaced."""

    def __init__(self, grid: Grid, slots: Ints) -> None:
        self.cells = grid.cells.ravel()[slots]
        self.pieces = [pc.utf8_trim_whitespace(grid.sheet.texts_at(self.cells.ravel()))]
        self.ids = np.arange(slots.size).reshape(slots.shape)

    def replace(self, where: Bools, texts: pa.Array, ids: Ints | None = None) -> None:
        self.ids[where] = sum(map(len, self.pieces)) + (np.arange(len(texts)) if ids is None else ids)
        self.pieces.append(texts)

    def finish(self, is_kept: Bools) -> pa.Array:
        return pa.concat_arrays(self.pieces).take(pa.array(self.ids.ravel(), mask=~is_kept.ravel()))


def table_values(
    grid: Grid, spellings: Spellings, types: Sequence[ColumnType], sources: Ints, is_total: Bools, label_count: int
) -> pa.Array:
    """`sources` gives, for each record and column, the row of the grid to take the value from."""
    step = max(_BLOCK_FIELDS // len(types), 1)
    is_misfit = np.zeros(sources.shape, bool)

    def block(start: int) -> pa.Array:
        rows = slice(start, start + step)
        fields, is_misfit[rows] = _block_values(grid, spellings, types, sources[rows], label_count)
        return fields

    values = joined_texts(map(block, range(0, len(sources), step))) if len(sources) > step else block(0)
    is_misfit &= ~is_total[:, None]
    if is_misfit.any():
        is_ambiguous = np.take_along_axis(spellings.is_ambiguous, sources, axis=0)
        is_told = np.array([column.form for column in types]) == np.take_along_axis(grid.forms, sources, axis=0)
        _report_misfits(grid, types, sources, is_misfit & ~(is_ambiguous & is_told))
    for col in (col for col, column in enumerate(types) if column.is_chosen):
        records = np.flatnonzero(~is_total)
        fields = values.take(records * len(types) + col).to_pylist()
        rows = (
            int(sources[record, col])
            for record, text in zip(records, fields, strict=True)
            if text and types[col].loses(text)
        )
        message = f"The type {types[col].name} drops part of {{cells}}. Choose a wider type to keep it."
        grid.report_cells("value_rounded", [(row, col) for row in rows], message)
    return values


def _block_values(
    grid: Grid, spellings: Spellings, types: Sequence[ColumnType], sources: Ints, label_count: int
) -> tuple[pa.Array, Bools]:
    """The fields of some records, and which of them are NULL though their cell holds something."""
    slots = sources.astype(np.int64) * len(types) + np.arange(len(types))
    forms, numbers, decimals, spelling_ids = (
        array.ravel()[slots] for array in (grid.forms, grid.numbers, spellings.decimals, spellings.ids)
    )
    wanted = np.array([column.form for column in types], np.uint8)
    is_typed = wanted != Form.TEXT
    fits = (forms == wanted) | ((forms == Form.TIME) & (wanted == Form.DURATION))
    fits &= is_typed & ~spellings.is_unreadable.ravel()[slots] & ~spellings.is_ambiguous.ravel()[slots]
    limits, most = np.array([column.limit for column in types]), np.array([column.decimals for column in types])
    fits &= (wanted != Form.NUMBER) | ((np.abs(numbers) < limits) & (decimals <= most))
    fields = _Fields(grid, slots)
    if (is_written := fits & (spelling_ids > 1)).any():
        distinct, which = ranks(spelling_ids[is_written])
        texts = [spellings.texts[index] for index in distinct.tolist()]
        fields.replace(is_written, pa.array(texts, pa.string()), which)
    _round_off_noise(fields, fits & (spelling_ids < 2) & (decimals < INEXACT), numbers, decimals, grid)
    _tidy_labels(fields, grid, ~is_typed[:label_count])
    _join_lines(fields, grid, sources, ~is_typed)
    is_misfit = is_typed & ~fits & (forms != Form.EMPTY) & (forms != Form.UNCALCULATED)
    if is_misfit.any():
        fits |= _convert(fields, grid, types, is_misfit)
    return fields.finish(fits | (~is_typed & (forms != Form.EMPTY))), is_misfit & ~fits


def _join_lines(fields: _Fields, grid: Grid, sources: Ints, is_text: Bools) -> None:
    for col in np.flatnonzero(is_text).tolist() if grid.joined else []:
        texts = [grid.joined.get((row, col)) for row in sources[:, col].tolist()]
        where = np.zeros(sources.shape, bool)
        where[:, col] = list(map(bool, texts))
        fields.replace(where, pa.array(filter(None, texts), pa.string()))


def _round_off_noise(fields: _Fields, is_stored: Bools, numbers: Floats, decimals: Ints, grid: Grid) -> None:
    """0.30000000000000004 becomes 0.3. Spellings of whole numbers, such as 3.00 and 1e3, become plain."""
    powers = _POWERS[decimals * is_stored]
    rounded = np.rint(numbers * powers) / powers
    is_spelled = (decimals == 0) & (grid.sheet.text_ids[fields.cells] >= 0)
    needs_care = is_stored & ~np.isnan(numbers) & ((rounded != numbers) | is_spelled) & (np.abs(numbers) < 1e15)
    is_plain = needs_care & (np.abs(rounded) >= 1e-4) & (np.abs(rounded) < 1e10)  # where Arrow writes no exponent
    if is_plain.any():
        fields.replace(is_plain, pa.array(rounded[is_plain]).cast(pa.string()))
    if (rest := needs_care & ~is_plain).any():
        pairs = zip(rounded[rest].tolist(), decimals[rest].tolist(), strict=True)
        fields.replace(rest, pa.array([f"{number:.{places}f}" for number, places in pairs], pa.string()))


def _tidy_labels(fields: _Fields, grid: Grid, is_text_label: Bools) -> None:
    """Labels lose their footnote marks, and the dots that lead to their figures, so that they group as they read."""
    sheet, marks = grid.sheet, grid.facts.footnote_marks
    first_labels = fields.cells[:12, : len(is_text_label)].ravel().tolist()
    has_leaders = any(_LEADERS.search(sheet.strings[i]) for i in sheet.text_ids[first_labels].tolist() if i >= 0)
    if not (has_leaders or marks or sheet.superscript_tails):
        return
    where = np.zeros(fields.cells.shape, bool)
    where[:, : len(is_text_label)] = is_text_label
    where &= fields.cells >= 0
    where[where] = sheet.text_ids[fields.cells[where]] >= 0
    distinct, which = ranks(sheet.text_ids[fields.cells[where]])
    if len(distinct):
        texts = (without_mark(sheet, text_id, marks) for text_id in distinct.tolist())
        fields.replace(where, pa.array([_LEADERS.sub("", text).strip() for text in texts], pa.string()), which)


def _convert(fields: _Fields, grid: Grid, types: Sequence[ColumnType], is_misfit: Bools) -> Bools:
    """In a column that a user typed, values of another form that have an evident meaning in it."""
    converted = np.zeros(is_misfit.shape, bool)
    for col, column in enumerate(types):
        if column.is_chosen:
            rows = np.flatnonzero(is_misfit[:, col])
            texts = [_converted(grid, cell, column) for cell in fields.cells[rows, col].tolist()]
            where = np.zeros(is_misfit.shape, bool)
            where[rows, col] = [text is not None for text in texts]
            fields.replace(where, pa.array([text for text in texts if text is not None], pa.string()))
            converted |= where
    return converted


def _converted(grid: Grid, cell: int, column: ColumnType) -> str | None:
    text, number = grid.facts.text(cell), float(grid.sheet.numbers[cell])
    is_digits = text.isascii() and text.isdigit() and len(text) < 39
    if column.form == Form.BOOLEAN:
        return _TRUTHS.get(text.lower())
    if column.form == Form.NUMBER:
        return str(int(text)) if is_digits and int(text) < column.limit else _sole_number(text, column)
    if column.form == Form.DATE and is_digits and len(text) == 8:
        return read_text(f"{text[:4]}-{text[4:6]}-{text[6:]}").first
    days = {Form.DATE: (1, 2_958_465), Form.TIME: (0, 1 - 1e-8), Form.DURATION: (0, 1e5)}[column.form]
    if grid.sheet.kinds[cell] == Kind.NUMBER and days[0] <= number < days[1]:
        return spell(Kind.DATE if column.form == Form.DATE else Kind.DURATION, number)
    return None


def _sole_number(text: str, column: ColumnType) -> str | None:
    """The one reading of a text that a column can hold. One with a side has lost its sign here."""
    reading = read_text(text)
    spelled = {reading.first, reading.second} if reading.form == Form.NUMBER and not reading.side else set()
    if column.decimals == 0:
        spelled = {one for one in spelled if one and "." not in one}
    fitting = [one for one in spelled if one]
    return fitting[0] if len(fitting) == 1 and abs(float(fitting[0])) < column.limit else None


def _report_misfits(grid: Grid, types: Sequence[ColumnType], sources: Ints, is_misfit: Bools) -> None:
    forms = np.take_along_axis(grid.forms, sources, axis=0)
    is_mark, is_error = is_misfit & (forms == Form.PLACEHOLDER), is_misfit & (forms == Form.ERROR)

    def slots(where: Bools, cols: list[int]) -> list[tuple[int, int]]:
        records, places = np.nonzero(where[:, cols])
        found = np.array(cols, np.int64)[places]
        return list(zip(sources[records, found].tolist(), found.tolist(), strict=True))

    is_stray = is_misfit & ~is_mark & ~is_error
    cols = np.flatnonzero(is_stray.any(axis=0)).tolist()
    for group in [cols] if len(cols) > RULES.max_reported_columns else [[col] for col in cols]:
        wanted = f"are no {types[group[0]].name}" if len(group) == 1 else "do not fit their columns"
        message = f"Values that {wanted} are NULL: {{cells}}. Their text is in cells. Mend them, or retype the column."
        grid.report_cells("value_does_not_fit", slots(is_stray, group), message)
    every = list(range(len(types)))
    grid.report_cells("error_value", slots(is_error, every), "Errors are NULL: {cells}. Mend their formulas.")
    message = "Marks for a missing value are NULL: {cells}. They are in cells."
    grid.report_cells("missing_value", slots(is_mark, every), message, "info")
