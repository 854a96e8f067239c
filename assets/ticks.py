"""What a tick does: it only decides whether there is work. Each look gives a run to start, or the reason for none."""

import json
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import dagster as dg

from xlindy_dagster.assets.backlog import Backlog
from xlindy_dagster.assets.choices import require_installed
from xlindy_dagster.assets.installation import Installation
from xlindy_dagster.assets.partitions import RANGE_END, RANGE_START, Partitions
from xlindy_dagster.assets.run_files import job_to_text
from xlindy_dagster.assets.runs import oldest_first
from xlindy_dagster.assets.scans import ask_for_scan, scan_owed, settle_scan
from xlindy_dagster.assets.turns import is_a_range_in_use, is_a_run_under_way
from xlindy_dagster.errors import XlindyError
from xlindy_dagster.ingestion.changes import Changes, find_changes
from xlindy_dagster.ingestion.feeding import feeds_have_changed
from xlindy_dagster.ingestion.waiting import load_batch, waiting_batches
from xlindy_dagster.util.ids import digest
from xlindy_dagster.warehouse.connection import writing

LISTING_SECONDS = 20.0  # of the 60 that Dagster gives a tick
MOST_PLANNED = 50  # planning costs two events a file, so of a larger batch only those that fail are, afterwards
_TICK_WAIT = 1.0  # for the warehouse; the next tick is never far off
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 30, 900
_BUSY = "A run is under way. What it leaves is picked up after it."


@dataclass
class _Cursor:
    after: str = ""  # where the listing of a large folder goes on
    scan: str = ""  # the schedule's tick that this listing is for
    has_found: bool = False  # whether this listing has met work so far
    work: str = ""  # what the last run was asked for, how often, and when
    tries: int = 0
    at: float = 0.0


class Tick:
    def __init__(
        self, instance: dg.DagsterInstance, installation: Installation, resources: Any, cursor: str | None = None
    ) -> None:
        self._instance, self._installation = instance, installation
        self._settings = replace(installation.settings(resources), wait=_TICK_WAIT)
        self._state = _Cursor(**json.loads(cursor or "{}"))
        self.arrivals: list[dg.AssetObservation | dg.AssetMaterialization | dg.AssetCheckEvaluation] = []

    @property
    def cursor(self) -> str:
        return json.dumps(asdict(self._state))

    def at_folder(self) -> dg.RunRequest | str:
        if schedule := self._settings.schedule:  # Dagster remembers a sensor that was once turned on by hand
            return f"Files land on the schedule {schedule}. Remove the setting schedule to have them land at once."
        return _BUSY if self._is_busy() else self._look_at_folder(None)

    def on_schedule(self) -> dg.RunRequest | str:
        """What it cannot finish, `at_warehouse` does."""
        scan = ask_for_scan(self._installation, self._settings)
        return _BUSY if self._is_busy() else self._look_at_folder(scan)

    def at_warehouse(self) -> dg.RunRequest | str:
        if self._is_busy():
            return _BUSY
        idle = "Dagster is up to date with the warehouse."
        if scan := scan_owed(self._installation, self._settings):
            try:
                answer = self._look_at_folder(scan)
            except XlindyError as error:  # a folder that is away must not hold up corrections
                answer = str(error)
            if isinstance(answer, dg.RunRequest):
                return answer
            idle = answer
        return self._look_at_warehouse() or idle

    def _is_busy(self) -> bool:
        return is_a_run_under_way(self._instance, self._installation, self._settings)

    def _look_at_folder(self, scan: str | None) -> dg.RunRequest | str:
        settings, state = self._settings, self._state
        require_installed(settings)
        if state.scan != (scan or ""):
            state.after, state.scan, state.has_found = "", scan or "", False
        changes = find_changes([settings.drop_folder], settings, after=state.after, seconds=LISTING_SECONDS)
        jobs = oldest_first(changes.jobs)[: settings.batch_size]
        if not jobs:
            if not changes.resume_after and not state.has_found:  # else once more: an earlier run may have died
                settle_scan(self._installation, settings, scan)
            self._go_on(changes)
            state.work = ""
            rest = " The listing goes on at the next tick." if changes.resume_after else ""
            counts = f"Files unchanged: {len(changes.unchanged):,}. Being written: {len(changes.unsettled):,}."
            return f"No file is new or changed. {counts}{rest}"
        if pause := self._pause([(job.workbook_id, job.stamp) for job in jobs]):
            self._go_on(changes)
            return pause
        planned: dict[str, str] = {}
        if len(jobs) <= MOST_PLANNED:
            others = [known.path for known in changes.known.values()] + [job.path for job in changes.jobs]
            planned = self._plan({job.workbook_id: job.path for job in jobs}, others)
            jobs = [job for job in jobs if job.workbook_id in planned]
        config: dict[str, Any] = {"files": list(map(job_to_text, jobs))}
        if len(jobs) == len(changes.jobs):
            if scan and not state.after and not changes.resume_after:
                config["ends_scan"] = scan
            self._go_on(changes)
        state.has_found = bool(state.after)
        return self._request("scheduled" if scan else "files are new or changed", planned, config)

    def _go_on(self, changes: Changes) -> None:
        self._state.after = changes.resume_after
        self._state.has_found &= bool(changes.resume_after)

    def _look_at_warehouse(self) -> dg.RunRequest | str | None:
        settings, batches = self._settings, waiting_batches(self._settings)
        are_feeds_edited = not batches and feeds_have_changed(settings)
        if batches or are_feeds_edited:
            self._require_writable()
        backlog = Backlog(self._instance, self._installation, settings)
        if backlog.has_unapplied_decisions:
            self._require_writable()
        due = {"batches can be committed": batches, "a feed's file changed": are_feeds_edited}
        reasons = [reason for reason, is_due in due.items() if is_due] + backlog.reasons
        if not reasons:
            self._state.work = self._state.work if self._state.scan else ""
            return None
        unreported = backlog.unreported[: settings.batch_size]
        stamps = [backlog.commits[workbook_id].stamp for workbook_id in unreported[:1]]
        if pause := self._pause([reasons, stamps, [batch.name for batch in batches], backlog.decisions_stamp]):
            return pause
        failed = {i: backlog.commits[i].path for i in unreported if backlog.commits[i].has_failed}
        failed |= {x.workbook_id: x.path for batch in batches for x in load_batch(batch, with_rows=False) if x.error}
        return self._request(", ".join(reasons), self._plan(failed, backlog.paths.values()), {"files": []})

    def _require_writable(self) -> None:
        """Raises, naming the holder, for as long as a run would be in vain."""
        with writing(self._settings.db, self._settings.wait):
            pass

    def _plan(self, paths: Mapping[str, str], others: Iterable[str]) -> dict[str, str]:
        """Of these workbooks, the keys by id that the run's range is to have. Only those can turn red."""
        if not paths:
            return {}
        partitions = Partitions(self._instance, self._installation)
        added = partitions.register(paths, others)
        # The UI shows a partition's metadata only from a materialisation on, so without this one it could not say
        # why a new file failed.
        self.arrivals += [
            dg.AssetMaterialization(
                self._installation.key("workbooks"),
                description="Arrived, and not read yet.",
                partition=key,
                metadata={"file": paths[workbook_id], "status": "arrived"},
            )
            for workbook_id, key in added.items()
        ]
        may_move = not is_a_range_in_use(self._instance, self._installation, partitions)
        return {i: partitions.key_by_id[i] for i in partitions.as_range(list(paths), may_move)}

    def _request(self, reason: str, planned: Mapping[str, str], config: dict[str, Any]) -> dg.RunRequest:
        keys = list(planned.values())
        run_config: dict[str, Any] = {"ops": {self._installation.name("stages"): {"config": config}}}
        return dg.RunRequest(
            run_config=run_config | ({"loggers": {"terminal": {}}} if self._installation.is_standalone else {}),
            tags={"xlindy/reason": reason} | ({RANGE_START: keys[0], RANGE_END: keys[-1]} if keys else {}),
        )

    def _pause(self, work: Sequence[object]) -> str | None:
        """The same work again means that its run died or did not start. The first retry is at once, later ones wait."""
        state = self._state
        tries = state.tries if state.work == digest(work) else 0
        if tries >= 2:
            pause = min(_FIRST_RETRY_SECONDS * 2 ** min(tries - 2, 10), _LONGEST_RETRY_SECONDS)
            if time.time() < state.at + pause:
                return f"The last {tries} runs left this work undone. The next starts within {pause} s."
        state.work, state.tries, state.at = digest(work), tries + 1, time.time()
        return None
