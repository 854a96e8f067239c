"""Wall time and peak memory of a whole process, its children included."""

import itertools
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import psutil

_SAMPLE_SECONDS = 0.05


class Cost(NamedTuple):
    seconds: float
    mib: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mib:,.0f} MiB"


def measure(command: Sequence[object], before: Callable[[], object] = lambda: None, runs: int = 1) -> Cost:
    """The median time and the highest memory of some runs. `before` prepares each, untimed."""
    costs = []
    for _ in range(runs):
        before()
        costs.append(_measure_once([str(part) for part in command]))
    return Cost(statistics.median(cost.seconds for cost in costs), max(cost.mib for cost in costs))


def _measure_once(command: list[str]) -> Cost:
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    family: list[psutil.Process] = [process]
    for sample in itertools.count():
        with suppress(psutil.Error):
            if sample % 5 == 0:  # finding children reads every process of the machine
                family = [process, *process.children(recursive=True)]
            # Pages shared with a forked worker count twice, so this errs on the high side.
            peak = max(peak, sum(member.memory_info().rss for member in family))
        with suppress(psutil.TimeoutExpired):
            if process.wait(_SAMPLE_SECONDS):
                raise SystemExit(f"This failed, so nothing was measured: {' '.join(command[:6])}")
            break
    return Cost(time.perf_counter() - started, peak / 2**20)
