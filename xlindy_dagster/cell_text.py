"""The one spelling of a cell's value as text."""

import re
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xlindy_dagster.sheet import Kind, Sheet

EPOCH = datetime(1899, 12, 30)
_MILLISECONDS_A_DAY = 86_400_000
_ZERO_PADDED = re.compile(r"0{2,}")


def cell_texts(sheet: Sheet) -> pa.Array:
    """A string for each cell; null only for a formula with no cached value."""
    pieces = [pa.array(sheet.strings, pa.string())]
    ids = sheet.text_ids.astype(np.int64)
    unspelled = ids < 0
    for kind in Kind.NUMBER, Kind.DATE, Kind.TIME, Kind.DURATION, Kind.BOOLEAN:
        cells = np.flatnonzero(unspelled & (sheet.kinds == kind))
        if not len(cells):
            continue
        offset = sum(len(piece) for piece in pieces)
        if kind == Kind.NUMBER:
            pieces.append(pc.cast(pa.array(sheet.numbers[cells]), pa.string()))
            ids[cells] = offset + np.arange(len(cells))
        else:
            distinct, inverse = np.unique(sheet.numbers[cells], return_inverse=True)
            pieces.append(pa.array([spell(kind, number) for number in distinct.tolist()], pa.string()))
            ids[cells] = offset + inverse
    widths = np.array([len(s.number_format) if _ZERO_PADDED.fullmatch(s.number_format) else 0 for s in sheet.styles])
    size = np.abs(sheet.numbers)
    needs_care = ((size < 1e-4) & (size > 0)) | (size >= 1e10) | (widths[sheet.style_ids] > 0)
    cells = np.flatnonzero(needs_care & unspelled & (sheet.kinds == Kind.NUMBER))
    ids[cells] = sum(len(piece) for piece in pieces) + np.arange(len(cells))
    careful = map(_plain_digits, sheet.numbers[cells].tolist(), widths[sheet.style_ids[cells]].tolist())
    pieces.append(pa.array(list(careful), pa.string()))
    return pa.concat_arrays(pieces).take(pa.array(ids, mask=ids < 0))


def _plain_digits(number: float, width: int) -> str:
    if not 1e-30 < abs(number) < 1e30 and number:
        return repr(number)
    digits = np.format_float_positional(number, trim="-")
    return digits.zfill(width) if digits.isdigit() else digits


def spell(kind: Kind, number: float) -> str:
    """The text of a date, time, duration or boolean."""
    if kind == Kind.BOOLEAN:
        return "TRUE" if number else "FALSE"
    try:
        milliseconds = round(number * _MILLISECONDS_A_DAY)
        if kind != Kind.DATE:
            return _clock(milliseconds)
        days, rest = divmod(milliseconds, _MILLISECONDS_A_DAY)
        day = (EPOCH + timedelta(days)).date().isoformat()
    except (OverflowError, ValueError):
        return repr(number)
    return f"{day} {_clock(rest)}" if rest else day


def _clock(milliseconds: int) -> str:
    seconds, fraction = divmod(abs(milliseconds), 1000)
    clock = f"{'-' * (milliseconds < 0)}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{clock}.{fraction:03}" if fraction else clock
