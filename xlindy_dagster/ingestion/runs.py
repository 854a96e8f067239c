"""Whole runs. The CLI, the Dagster assets and the review page all go through these."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from xlindy_dagster import plugins
from xlindy_dagster.errors import UsageError, WarehouseBusyError
from xlindy_dagster.feeds.folder import load_feeds
from xlindy_dagster.ingestion.changes import Changes, find_changes
from xlindy_dagster.ingestion.committer import Committer
from xlindy_dagster.ingestion.decisions import corrections_in_force, record_decisions, with_kept_corrections
from xlindy_dagster.ingestion.executors import Executor
from xlindy_dagster.ingestion.family_decisions import apply_family_decisions, are_family_decisions_due
from xlindy_dagster.ingestion.feeding import apply_feeds
from xlindy_dagster.ingestion.jobs import FILE_STAGES, STAGES, Job, Outcome, State
from xlindy_dagster.ingestion.known import known_workbooks, write_note
from xlindy_dagster.ingestion.leftovers import finish_for_killed_runs
from xlindy_dagster.ingestion.recipe import recipe
from xlindy_dagster.ingestion.tasks import FileUnavailableError, OpenArchive, task_from_file, tasks_from_warehouse
from xlindy_dagster.ingestion.work import Context, Task, pipeline_for
from xlindy_dagster.models.model import Model
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.commit import Terms
from xlindy_dagster.warehouse.connection import create_if_missing, reading, transaction, writing
from xlindy_dagster.warehouse.correction_rows import changed_corrections, record_corrections, stale_workbooks
from xlindy_dagster.warehouse.kept_decisions import are_decisions_behind
from xlindy_dagster.warehouse.lingering import letting_go, lingering
from xlindy_dagster.warehouse.published_copy import publish_copy
from xlindy_dagster.warehouse.suggestions import due_suggestions


@dataclass
class Progress:
    on_start: Callable[[int], object] = lambda count: None  # with the number of workbooks to work on
    on_workbook: Callable[[], object] = lambda: None
    on_wait: Callable[[str], None] = lambda obstacle: None


@lingering()
def ingest(
    paths: Sequence[Path | str], settings: Settings, progress: Progress | None = None, force: bool = False
) -> list[Outcome]:
    """Land what is new or changed under these paths. An outcome for every file, and for other work that was due.

    `force` runs unchanged files too, and takes a version that has lost its data.
    """
    load_feeds(settings.feeds_folder).refuse_mistakes()
    context, progress = _context(settings), progress or Progress()
    changes = _settled_changes(paths, settings, progress)
    outcomes = {job.workbook_id: _as_known(job, changes) for job in changes.unchanged}
    for job in changes.unsettled:
        outcomes[job.workbook_id] = _waiting(job, f"{job.path} is still being written. It lands once it is stable.")
    jobs = changes.unchanged + changes.jobs if force else changes.jobs
    outcomes |= {x.workbook_id: x for x in _run_files(jobs, context, force, progress, takes_losses=force)}
    with suppress(WarehouseBusyError):  # corrections are safe in their files, and the next run applies them
        if not settings.db.exists():
            with writing(settings.db, settings.wait) as con:
                write_note(con, settings)
        if not any(outcome.state == "waiting" for outcome in outcomes.values()):
            for outcome in apply_corrections(settings):
                if outcome.workbook_id not in outcomes or outcomes[outcome.workbook_id].state != "failed":
                    outcomes[outcome.workbook_id] = outcome
            finish_for_killed_runs(settings)
    return list(outcomes.values())


def run_jobs(
    jobs: Sequence[Job], settings: Settings, progress: Progress | None = None, force: bool = False
) -> list[Outcome]:
    """Every stage for these files. The outcomes include those of earlier batches that were waiting.

    Bytes that have landed already with these settings are `unchanged`, unless `force` is set.
    """
    return _run_files(jobs, _context(settings), force, progress)


def rerun(workbook_ids: Sequence[str], stage: str, settings: Settings) -> list[Outcome]:
    """A stage and all that follow it, in one commit. From `cell_features` on, the files are not needed."""
    if stage not in STAGES:
        raise UsageError(f"There is no stage {stage!r}. The stages are {', '.join(STAGES)}.")
    if stage not in FILE_STAGES:
        return _run(tasks_from_warehouse(workbook_ids, stage, settings), len(workbook_ids), _context(settings))
    known = known_workbooks(settings)
    unknown = [
        Outcome(i, "", i, "failed", f"The warehouse has no workbook {i}.") for i in workbook_ids if i not in known
    ]
    return run_jobs([known[i].job for i in workbook_ids if i in known], settings, force=True) + unknown


def commit_waiting(settings: Settings) -> list[Outcome]:
    """Commit the batches that wait on disk, if the warehouse is free now."""
    committer = Committer(settings)
    committer.finish(0)
    with suppress(WarehouseBusyError):
        finish_for_killed_runs(settings)
    return list(committer.outcomes.values())


@lingering()
def apply_corrections(settings: Settings) -> list[Outcome]:
    """Run again, from stored labels, the workbooks that a change in corrections or in their families bears on."""
    if not settings.db.exists():
        return []
    outcomes = _apply_correction_files(settings)
    if settings.detector == Settings.detector and all(outcome.state != "waiting" for outcome in outcomes):
        outcomes += _apply_suggestions(settings)
    return list({outcome.workbook_id: outcome for outcome in outcomes}.values())


def _apply_suggestions(settings: Settings) -> list[Outcome]:
    with reading(settings.db, settings.wait) as con:
        due = due_suggestions(con)
    tasks = tasks_from_warehouse(list(due), "corrections", settings)
    offered = (replace(task, suggestions=due[task.landing.workbook_id]) for task in tasks)
    return _run(offered, len(due), _context(settings)) if due else []


def _apply_correction_files(settings: Settings) -> list[Outcome]:
    apply_feeds(settings)
    with reading(settings.db, settings.wait) as con:
        are_families_behind = are_family_decisions_due(con, settings)
        is_behind = are_decisions_behind(con, settings.corrections_folder)
        corrections = with_kept_corrections(con, settings)
        is_changed, stale = bool(changed_corrections(con, corrections)), stale_workbooks(con, corrections)
    if are_families_behind:
        apply_family_decisions(settings)
    if is_behind:
        record_decisions(settings)
        if not is_changed:
            publish_copy(settings)
    if not is_changed:
        return []
    outcomes = []
    if stale:
        context = Context(settings, Model.load(settings.model), corrections)
        outcomes = _run(tasks_from_warehouse(stale, "corrections", settings), len(stale), context)
    # What was held back for want of other corrections stays due.
    if not any(x.state == "waiting" or (x.state == "failed" and corrections.is_lacking) for x in outcomes):
        with writing(settings.db, settings.wait) as con, transaction(con):
            record_corrections(con, corrections)
        publish_copy(settings)
    return outcomes


def _context(settings: Settings) -> Context:
    context = Context(settings, Model.load(settings.model), corrections_in_force(settings))
    pipeline_for(settings, context.model)  # a wrong name fails the call and not each workbook
    plugins.readers()
    return context


def _settled_changes(paths: Sequence[Path | str], settings: Settings, progress: Progress) -> Changes:
    """A file copied in just now gets the time to prove stable."""
    deadline = time.monotonic() + 1.5 * settings.settle_seconds
    while True:
        changes = find_changes(paths, settings, refresh=True, on_wait=progress.on_wait)
        if not changes.unsettled or time.monotonic() >= deadline:
            return changes
        time.sleep(settings.settle_seconds / 8)


def _as_known(job: Job, changes: Changes) -> Outcome:
    known = changes.known[job.workbook_id]
    return Outcome(job.workbook_id, job.source, job.path, "failed" if known.error else "unchanged", known.error)


def _waiting(job: Job, reason: str) -> Outcome:
    return Outcome(job.workbook_id, job.source, job.path, "waiting", reason)


def _run_files(
    jobs: Sequence[Job], context: Context, force: bool, progress: Progress | None, takes_losses: bool = False
) -> list[Outcome]:
    current = recipe(context.settings, context.model)
    unavailable = []

    def tasks() -> Iterator[Task]:
        archive: OpenArchive = {}
        for job in {job.workbook_id: job for job in jobs}.values():
            try:
                yield task_from_file(job, context.settings, current, force, archive)
            except FileUnavailableError as error:
                state: State = "waiting" if error.will_pass else "failed"
                unavailable.append(Outcome(job.workbook_id, job.source, job.path, state, str(error)))

    return _run(tasks(), len(jobs), context, progress, takes_losses) + unavailable


def _run(
    tasks: Iterable[Task], count: int, context: Context, progress: Progress | None = None, takes_losses: bool = False
) -> list[Outcome]:
    settings, progress = context.settings, progress or Progress()
    committer = Committer(settings, progress.on_wait, count, Terms(takes_losses, context.corrections.is_lacking))
    if count:
        with letting_go():
            landings = _make_executor(settings, count).run(context, _making_room(tasks, settings.db))
            for number, landing in enumerate(landings):
                if number == 0:  # not before: a progress bar's thread would keep the workers from being forked
                    progress.on_start(count)
                committer.add(landing)
                progress.on_workbook()
    committer.finish(settings.wait)
    return list(committer.outcomes.values())


def _making_room(tasks: Iterable[Task], db: Path) -> Iterator[Task]:
    """A new warehouse is made once the first task is under way, and not when its result is waiting."""
    for task in tasks:
        yield task
        create_if_missing(db)


def _make_executor(settings: Settings, task_count: int) -> Executor:
    if settings.dask_address:
        from xlindy_dagster.ingestion.dask_executor import DaskExecutor

        return DaskExecutor(settings.dask_address, settings.limits)
    from xlindy_dagster.ingestion.local_executor import LocalExecutor, core_count

    return LocalExecutor(max(min(settings.workers or core_count(), task_count), 1), settings.limits)
