"""Getting landings into the warehouse in order, by way of the disk when it is locked or full."""

import time
from collections.abc import Callable, Iterator, Sequence

import duckdb

from xlindy_dagster.errors import WarehouseBusyError, WarehouseError, XlindyError
from xlindy_dagster.ingestion.jobs import Outcome, State
from xlindy_dagster.ingestion.known import write_note
from xlindy_dagster.ingestion.waiting import batch_terms, load_batch, save_batch, waiting_batches
from xlindy_dagster.settings import MIB, Settings
from xlindy_dagster.warehouse.commit import Terms, commit
from xlindy_dagster.warehouse.connection import Connection, writing
from xlindy_dagster.warehouse.landing import Landing
from xlindy_dagster.warehouse.published_copy import publish_copy

_BATCH_BYTES = 192 * MIB
_BATCH_SECONDS = 60.0
_COMMITS_A_RUN = 12
_BRIEF_WAIT = 0.5  # long enough for a passing query
# Closing the file would checkpoint anyway. This way a large commit is written once, and not to the log first.
_CHECKPOINT_AT_COMMIT = "SET checkpoint_threshold = '1MiB'"
# For a run's last commit, and for reruns from stored cells. Merging their rows with those before would leave the old
# blocks in the file, unused.
_KEEP_ROW_GROUPS = "SET max_vacuum_tasks = 0"
_DISK_ERRORS = (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException)


class Committer:
    def __init__(
        self,
        settings: Settings,
        on_wait: Callable[[str], None] | None = None,
        count: int = 0,
        terms: Terms | None = None,
    ) -> None:
        """`count` is the number of landings to come."""
        self._settings, self._on_wait, self._terms = settings, on_wait, terms or Terms()
        # Each commit rewrites the tail of every table, so a long run makes fewer and larger ones.
        self._batch_size = max(settings.batch_size, count // _COMMITS_A_RUN)
        # The workers stand idle during the last commit, so a large batch is committed once more shortly before.
        self._to_come, self._near_end = count, count - int(0.75 * count)
        self._batch: list[Landing] = []
        self._batch_bytes, self._batch_started = 0, time.monotonic()
        self._unpublished: XlindyError | None = None
        self.obstacle = ""
        self.outcomes: dict[str, Outcome] = {}

    def add(self, landing: Landing) -> None:
        self._to_come -= 1
        self._batch.append(landing)
        self._batch_bytes += landing.byte_count
        is_large = self._batch_bytes > (_BATCH_BYTES / 4 if self._to_come == self._near_end else _BATCH_BYTES)
        is_due = time.monotonic() - self._batch_started > _BATCH_SECONDS
        if self._to_come and (is_due or is_large or len(self._batch) >= self._batch_size):
            self._flush(are_workers_busy=True)

    def finish(self, wait: float) -> None:
        """Commit what is left and whatever waits on disk, giving a holder of the warehouse `wait` seconds."""
        self._flush()
        self._commit_waiting(wait)
        if self._unpublished:
            raise self._unpublished

    def _commit_waiting(self, wait: float) -> None:
        if not waiting_batches(self._settings) or self._try_commit([], min(wait, _BRIEF_WAIT)):
            return
        if wait > 0:
            if self._on_wait:
                self._on_wait(self.obstacle)
            if self._try_commit([], wait):
                return
        reason = f"{self.obstacle} The batch waits on disk and lands with the next run."
        for path in waiting_batches(self._settings):
            for landing in load_batch(path, with_rows=False):
                self._record(landing, "waiting", reason)

    def _flush(self, are_workers_busy: bool = False) -> None:
        batch, self._batch, self._batch_bytes = self._batch, [], 0
        if batch and not self._try_commit(batch, min(self._settings.wait, _BRIEF_WAIT), are_workers_busy):
            try:
                save_batch(batch, self._settings, self._terms)
            except OSError as error:
                raise WarehouseError(
                    f"{self.obstacle} The batch cannot be kept in {self._settings.state_folder} either: "
                    f"{error.strerror}. Nothing is lost: the next run reads its files again."
                ) from error
            # Another process may commit it. If none does, `finish` corrects this.
            for landing in batch:
                self._record(landing, "failed" if landing.error else "ingested", landing.error)
        self._batch_started = time.monotonic()

    def _try_commit(self, batch: Sequence[Landing], wait: float, are_workers_busy: bool = False) -> bool:
        settings = self._settings
        try:
            with writing(settings.db, wait) as con:
                con.execute(_CHECKPOINT_AT_COMMIT)
                if are_workers_busy:  # more threads would only take turns on the same cores, at a cost
                    con.execute("SET threads = 1")
                elif batch and (self.outcomes or not batch[0].file):
                    con.execute(_KEEP_ROW_GROUPS)
                # Listed under the lock, so that no two processes commit the same batch.
                for path in waiting_batches(settings):
                    self._commit(con, load_batch(path), batch_terms(path))
                    path.unlink(missing_ok=True)
                self._commit(con, batch, self._terms)
                write_note(con, settings)
        except WarehouseBusyError as error:
            self.obstacle = str(error)
            return False
        except _DISK_ERRORS as error:
            self.obstacle = f"The warehouse {settings.db} cannot be written: {error}."
            return False
        self.obstacle = ""
        self._unpublished = None
        try:
            publish_copy(settings)
        except WarehouseBusyError:  # the next run publishes it
            pass
        except XlindyError as error:  # which must not keep the other batches from landing
            self._unpublished = error
        return True

    def _commit(self, con: Connection, landings: Sequence[Landing], terms: Terms) -> None:
        if not landings:
            return
        try:
            replaced, refused = commit(con, landings, self._settings, terms)
        except _DISK_ERRORS:
            raise
        except Exception as error:
            for part in _narrowed(landings, error):
                self._commit(con, part, terms)
            return
        for landing in (refused.get(landing.workbook_id, landing) for landing in landings):
            state: State = "failed" if landing.error else "ingested" if landing.workbook_id in replaced else "unchanged"
            self._record(landing, state, landing.error)

    def _record(self, landing: Landing, state: State, error: str | None) -> None:
        stage = "regions" if landing.stage == "corrections" else landing.stage
        count = len(landing.rows.get("extracted_tables", ())) if state == "ingested" else 0
        outcome = Outcome(landing.workbook_id, landing.source, landing.path, state, error, count, stage)
        self.outcomes[landing.workbook_id] = outcome


def _narrowed(landings: Sequence[Landing], error: Exception) -> Iterator[Sequence[Landing]]:
    """Halve a batch that cannot be stored until the workbook to blame fails alone."""
    if len(landings) > 1:
        yield landings[: len(landings) // 2]
        yield landings[len(landings) // 2 :]
        return
    landing = landings[0]
    if landing.error:
        raise WarehouseError(f"The warehouse takes no rows: {error}") from error
    yield [landing.crashed(f"could not be stored ({type(error).__name__}: {error}).")]
