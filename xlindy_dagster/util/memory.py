"""Giving freed memory back to the system."""

import ctypes
import sys
from contextlib import suppress

import pyarrow as pa


def release_freed_memory() -> None:
    """Allocators keep what many small arrays have freed, and large arrays cannot use it."""
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux":
        with suppress(AttributeError, OSError):  # only glibc has it
            ctypes.CDLL(None).malloc_trim(0)
