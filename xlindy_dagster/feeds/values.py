"""Exact text to a feed's types, refusing whatever a type would lose."""

from decimal import Decimal, InvalidOperation, localcontext

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xlindy_dagster.feeds.model import INTEGER_BITS, FeedColumn

_NOISE = Decimal("1e-14")  # of a double that formulas have added up, relative to its size
_LEAST_NOISE = Decimal("1e-10")
# TIME and INTERVAL stay text until DuckDB casts them.
_PLAIN = {"DOUBLE": pa.float64(), "DATE": pa.date32(), "TIMESTAMP": pa.timestamp("us"), "BOOLEAN": pa.bool_()}


class LostValueError(Exception):
    def __init__(self, index: int) -> None:
        self.index = index


def arrow_type(column: FeedColumn) -> pa.DataType:
    if column.type in INTEGER_BITS:
        return pa.int64()
    return pa.decimal128(*column.digits) if column.digits else _PLAIN.get(column.type, pa.string())


def typed(texts: pa.Array, column: FeedColumn) -> pa.Array:
    if column.digits:
        exact = _decimals(texts, *column.digits)
        if column.type not in INTEGER_BITS:
            return exact
        limit = pa.scalar(Decimal(2 ** (INTEGER_BITS[column.type] - 1) - 1), exact.type)
        _refuse(pc.greater(pc.abs(exact), limit))
        return exact.cast(pa.int64())
    if column.type == "DATE":
        _refuse(pc.greater(pc.utf8_length(texts), 10))
    if column.type == "DOUBLE":
        for index in _where(pc.match_substring_regex(texts, r"^-?\d{16,}$")):
            if (text := texts[index].as_py()) != np.format_float_positional(float(text), trim="-"):
                raise LostValueError(index)
    return texts.cast(arrow_type(column))


def fits_as_written(texts: pa.Array, column: FeedColumn) -> bool:
    """Whether no number has more decimals than the type, zeros too: in money, 1.000 is a thousand."""
    return not column.digits or not _where(pc.match_substring_regex(texts, rf"\.\d{{{column.digits[1] + 1}}}"))


def _where(flags: pa.Array) -> list[int]:
    indices: list[int] = pc.indices_nonzero(flags.fill_null(False)).to_pylist()
    return indices


def _refuse(is_lost: pa.Array) -> None:
    if pc.any(is_lost).as_py():
        raise LostValueError(pc.index(is_lost, True).as_py())


def _decimals(texts: pa.Array, precision: int, scale: int) -> pa.Array:
    whole = rf"\d{{1,{precision - scale}}}" if precision > scale else "0"
    fraction = rf"(\.\d{{1,{scale}}})?" if scale else ""
    is_odd = pc.invert(pc.match_substring_regex(texts, f"^-?{whole}{fraction}$")).fill_null(False)
    mended = [_without_noise(index, texts[index].as_py(), precision, scale) for index in _where(is_odd)]
    if mended:
        texts = pc.replace_with_mask(texts, is_odd, pa.array(mended, texts.type))
    return texts.cast(pa.decimal128(precision, scale))


def _without_noise(index: int, text: str, precision: int, scale: int) -> str:
    try:
        with localcontext(prec=precision):
            rounded = Decimal(text).quantize(Decimal(1).scaleb(-scale))
    except InvalidOperation:
        raise LostValueError(index) from None
    if abs(Decimal(text) - rounded) > min(max(abs(rounded) * _NOISE, _LEAST_NOISE), Decimal("0.01").scaleb(-scale)):
        raise LostValueError(index)
    return f"{rounded:f}"
