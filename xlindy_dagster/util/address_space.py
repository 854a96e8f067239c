"""Living under `ulimit -v`, which counts memory that is reserved and never used."""

import ctypes
import os
import sys
from contextlib import suppress

_M_ARENA_MAX = -8
_BYTES_A_THREAD = 1 << 30


def address_limit() -> int | None:
    if sys.platform != "linux":
        return None
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if limit == resource.RLIM_INFINITY else limit


def affordable_threads(limit: int) -> int:
    return max(min(limit // _BYTES_A_THREAD, os.cpu_count() or 1), 1)


def reserve_sparingly() -> None:
    """Call before Arrow is imported. Its allocator reserves 1 GiB at once, and glibc 64 MiB for each thread."""
    if limit := address_limit():
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        os.environ.setdefault("OMP_NUM_THREADS", str(affordable_threads(limit)))
        with suppress(AttributeError, OSError):
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
