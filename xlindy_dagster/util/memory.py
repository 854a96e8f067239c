"""Keeping the memory of a long sheet down."""

import ctypes
import sys
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa

from xlindy_dagster.util.arrays import MANY_CELLS, Ints


def release_freed_memory(cells: int) -> None:
    """After work on so many cells. Allocators keep what small arrays have freed, and large arrays cannot use it."""
    if cells <= MANY_CELLS:
        return
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux":
        with suppress(AttributeError, OSError):  # only glibc has it
            ctypes.CDLL(None).malloc_trim(0)


def take_texts(texts: pa.Array, indices: Ints) -> pa.Array:
    """Arrow's own `take` needs the memory of its result twice."""
    if len(indices) <= MANY_CELLS:
        return texts.take(indices)
    return joined_texts(map(texts.take, np.array_split(indices, 16)))


def joined_texts(blocks: Iterable[pa.Array]) -> pa.Array:
    """Like `pa.concat_arrays`, which needs all the blocks in memory beside their copy."""
    content, offsets, is_set = bytearray(), bytearray(4), bytearray()
    for block in blocks:
        ends = np.frombuffer(block.buffers()[1], np.int32, len(block) + 1, 4 * block.offset)
        if len(content) + int(ends[-1]) >= 1 << 31:
            raise pa.ArrowCapacityError("a sheet holds more than 2 GiB of text")
        offsets += (ends[1:] - ends[0] + len(content)).data
        content += memoryview(block.buffers()[2])[ends[0] : ends[-1]]
        is_set += block.is_valid().to_numpy(zero_copy_only=False).data
    validity = np.packbits(np.frombuffer(is_set, bool), bitorder="little")
    return pa.Array.from_buffers(pa.string(), len(is_set), [*map(pa.py_buffer, (validity, offsets, content))])
