"""Process-wide settings that speed up ingestion. Only for processes that xlindy owns."""

import atexit
import ctypes
import gc
import sys
from contextlib import suppress
from typing import Any

from xlindy_dagster.settings import MIB
from xlindy_dagster.util.address_space import reserve_sparingly

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_process() -> None:
    reserve_sparingly()
    gc.set_threshold(700_000, 20, 20)  # the stages make many objects and almost no cycles
    atexit.register(gc.freeze)  # or Python's last act is to search them all for cycles
    sys.setswitchinterval(0.0005)  # or a commit keeps the threads that feed the workers waiting
    _keep_freed_memory()
    _keep_arrow_from_importing_pandas()


def _keep_freed_memory() -> None:
    """By default glibc hands large temporary arrays back to the kernel, and pays page faults for the next."""
    if sys.platform == "linux":
        with suppress(AttributeError, OSError):
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(_M_MMAP_THRESHOLD, 4 * MIB)
            mallopt(_M_TRIM_THRESHOLD, 64 * MIB)


class _NoPandas:
    def find_spec(self, name: str, *_: Any) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def _keep_arrow_from_importing_pandas() -> None:
    """Arrow's first array imports pandas only to ask whether it was given a Series, at 0.3 s a process.

    Told once that there is no pandas, it stops asking, and still imports it when a conversion needs it.
    """
    import pyarrow as pa

    finder: Any = _NoPandas()
    sys.meta_path.insert(0, finder)
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(finder)
