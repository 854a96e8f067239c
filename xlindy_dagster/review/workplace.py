"""What the page's calls share: the warehouse, the open sheets, and decisions that the warehouse has yet to show."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from xlindy_dagster.review.catch_up import CatchUp
from xlindy_dagster.review.open_sheets import OpenSheets
from xlindy_dagster.review.queue import Doubt, read_doubts
from xlindy_dagster.review.warehouse_reads import WAIT_SECONDS, Warehouse
from xlindy_dagster.settings import Settings

Settles = Callable[[Doubt], bool]


class Workplace:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.warehouse = Warehouse(settings)
        self.sheets = OpenSheets(settings, self.warehouse)
        self.catch_up = CatchUp(settings)
        self.saving = threading.Lock()
        self._lock = threading.Lock()
        self._settled: dict[str, tuple[int, Settles]] = {}  # by sheet or problem, with the catch-up that will show it

    def decided(self, settled: dict[str, Settles]) -> None:
        """A decision's files are written. What it settles leaves the queue now, and the warehouse follows."""
        with self._lock:
            request_no = self.catch_up.request()
            self._settled |= {key: (request_no, settles) for key, settles in settled.items()}

    @contextmanager
    def writing(self) -> Iterator[None]:
        """For a decision that is applied to the warehouse from this process."""
        with self.saving, self.warehouse.let_go():
            yield
        self.warehouse.latest("doubts", read_doubts, patience=WAIT_SECONDS)

    def doubts(self) -> tuple[list[Doubt], bool]:
        """Those that are left, and whether the warehouse was read for them. It is not while the catch-up needs it."""
        with self._lock:
            settled, finished = dict(self._settled), self.catch_up.finished
        doubts, is_fresh = self.warehouse.last("doubts") if self.catch_up.is_running else None, False
        if doubts is None:
            doubts, is_fresh = self.warehouse.latest("doubts", read_doubts)
        with self._lock:
            if is_fresh:
                self._settled = {key: one for key, one in self._settled.items() if one[0] > finished}
            settled = dict(self._settled) if is_fresh else settled | self._settled

        def is_settled(doubt: Doubt) -> bool:
            return any(settled[key][1](doubt) for key in (doubt.sheet_id, doubt.problem_id) if key and key in settled)

        return [doubt for doubt in doubts if not is_settled(doubt)] if settled else doubts, is_fresh
