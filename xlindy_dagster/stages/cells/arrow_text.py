"""Moving text and numbers between NumPy and Arrow by their buffers, which copies nothing and never imports pandas."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

from xlindy_dagster.util.arrays import Bools, Floats, Ints


def to_numpy(array: pa.Array, dtype: DTypeLike) -> NDArray[Any]:
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]


def to_bools(array: pa.Array) -> Bools:
    return to_numpy(pc.cast(array, pa.uint8()), np.bool_)


def take(array: pa.Array, indices: Ints) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(indices, np.int64))
    return array.take(pa.Array.from_buffers(pa.int64(), len(indices), [None, buffer]))


def slices(content: bytes, starts: Ints, stops: Ints) -> pa.Array:
    """Pieces of UTF-8 text, which must be in order and must not overlap."""
    offsets = np.zeros(2 * len(starts) + 1, np.int32)
    offsets[1::2], offsets[2::2] = starts, stops
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(content)]
    return take(pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers), np.arange(1, len(offsets), 2))


def from_strings(texts: list[str]) -> pa.Array:
    joined = "".join(texts)
    content = joined.encode()
    offsets = np.zeros(len(texts) + 1, np.int32)
    np.cumsum(np.fromiter(map(len, texts), np.int32, len(texts)), out=offsets[1:])
    if len(content) > len(joined):
        # From characters to bytes: each character starts at a byte that does not continue another.
        starts = np.flatnonzero(np.frombuffer(content + b" ", np.uint8) & 0xC0 != 0x80)
        offsets = starts[offsets].astype(np.int32)
    return pa.Array.from_buffers(pa.string(), len(texts), [None, pa.py_buffer(offsets), pa.py_buffer(content)])


def distinct(texts: pa.Array) -> tuple[list[str], Ints]:
    """Each text once, and which of them each element is."""
    encoded = pc.dictionary_encode(texts)
    return encoded.dictionary.to_pylist(), to_numpy(encoded.indices, np.int32)


def to_floats(texts: pa.Array) -> Floats:
    """Raises ValueError if one is not a number."""
    return to_numpy(pc.cast(texts, pa.float64()), np.float64)
