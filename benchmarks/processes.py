"""Wall time, CPU time and peak memory of a whole process, its children included. For Linux and macOS."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float  # of all processes and threads
    mib: float  # of the largest process

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.2f} s of CPU, {self.mib:,.0f} MiB"

    def against(self, other: "Cost") -> str:
        return (
            f"{self.seconds / other.seconds:.2f} x the wall time, {self.cpu_seconds / other.cpu_seconds:.2f} x the CPU"
        )


def measure(command: Sequence[object], before: Callable[[], object] = lambda: None, runs: int = 1) -> Cost:
    """The median times and the highest memory of some runs. `before` prepares each, untimed."""
    costs = []
    for _ in range(runs):
        before()
        costs.append(_measure_once([str(part) for part in command]))
    seconds, cpu_seconds, mib = zip(*costs, strict=True)
    return Cost(statistics.median(seconds), statistics.median(cpu_seconds), max(mib))


def _measure_once(command: list[str]) -> Cost:
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)  # with the children that it has waited for
    if process.returncode:
        raise SystemExit(f"This failed, so nothing was measured: {' '.join(command[:6])}")
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * _RSS_UNIT / 2**20)
