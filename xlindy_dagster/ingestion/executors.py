"""The one interface through which workbooks fan out."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Protocol, TypeVar

from xlindy_dagster.settings import MIB

if TYPE_CHECKING:
    from xlindy_dagster.ingestion.work import Context, Task
    from xlindy_dagster.warehouse.landing import Landing

Pending = TypeVar("Pending")
_TASKS_AHEAD = 250  # a worker; enough to keep busy while a batch is committed
_BYTES_AHEAD = 32 * MIB


class Executor(Protocol):
    def run(self, context: "Context", tasks: Iterable["Task"]) -> Iterator["Landing"]:
        """`work.process` of each task, in order. One that breaks a limit gives `task.landing.crashed(...)`."""


def submitted_ahead(
    tasks: Iterable["Task"], submit: Callable[["Task"], Pending], workers: int
) -> Iterator[tuple["Task", Pending]]:
    """Each task with what `submit` gave for it, in order, while later ones are under way but memory stays flat."""
    under_way: deque[tuple[Task, Pending]] = deque()
    weight = 0
    for task in tasks:
        under_way.append((task, submit(task)))
        weight += task.weight
        while len(under_way) > workers and (weight > _BYTES_AHEAD or len(under_way) > _TASKS_AHEAD * workers):
            weight -= under_way[0][0].weight
            yield under_way.popleft()
    while under_way:
        yield under_way.popleft()
