"""The kinds of run: one catches up with whatever is due, one redoes the partitions that it was given, one checks."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import dagster as dg

from xlindy_dagster.assets.backlog import Backlog
from xlindy_dagster.assets.report import Event, Report, from_stage
from xlindy_dagster.assets.scans import settle_scan
from xlindy_dagster.ingestion.changes import find_changes
from xlindy_dagster.ingestion.jobs import FILE_STAGES, STAGES, Job, Outcome
from xlindy_dagster.ingestion.known import known_workbooks
from xlindy_dagster.ingestion.runs import apply_corrections, commit_waiting, rerun, run_jobs
from xlindy_dagster.ingestion.waiting import waiting_batches
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.connection import reading
from xlindy_dagster.warehouse.summaries import summarise


def oldest_first(jobs: Sequence[Job]) -> list[Job]:
    """Of two files for one period the later run's counts, so a drop that takes several runs goes by age."""
    return sorted(jobs, key=lambda job: job.stamp.mtime_ns)


def catch_up(report: Report, jobs: Sequence[Job] | None, ends_scan: str | None = None) -> Iterator[Event]:
    """These files, or with None a batch of those in the folder. Then corrections, and what others have committed."""
    settings, is_from_tick = report.settings, bool(jobs)
    earlier = {outcome.workbook_id for outcome in commit_waiting(settings) if outcome.state == "waiting"}
    earlier -= report.planned.keys()
    if jobs is None:
        jobs = oldest_first(find_changes([settings.drop_folder], settings).jobs)[: settings.batch_size]
    elif jobs:  # another run may have come first
        landed = {(i, known.stamp) for i, known in known_workbooks(settings).items() if not known.error}
        jobs = [job for job in jobs if (job.workbook_id, job.stamp) not in landed]
    if jobs:
        yield dg.AssetObservation(report.installation.key("drop_folder"), metadata={"new or changed": len(jobs)})
    outcomes = run_jobs(jobs, settings) if jobs else []
    settle_scan(report.installation, settings, ends_scan)
    if waiting_batches(settings):
        yield from report.waiting([x for x in outcomes if x.state == "waiting" and x.workbook_id not in earlier])
        return

    corrected = apply_corrections(settings)
    backlog = report.backlog()
    own = {outcome.workbook_id for outcome in [*outcomes, *corrected]}
    due = sorted(backlog.unreported, key=lambda i: (i not in report.planned, i not in own))[: settings.batch_size]
    if report.planned or is_from_tick:  # only a run that plans a partition can turn it red: a later one
        due = [i for i in due if i in report.planned or not backlog.commits[i].has_failed]
    stages = {workbook_id: from_stage(backlog.first_new_stage(workbook_id)) for workbook_id in due}
    for workbook_id in report.planned:
        if workbook_id not in backlog.commits:  # it could not be had, and its key goes as a forgotten one's
            backlog.ledger.workbooks[workbook_id] = ""
        elif STAGES[0] not in stages.get(workbook_id, ()):  # another run came first
            stages[workbook_id] = [STAGES[0], *stages.get(workbook_id, ())]
    unread = [outcome for outcome in outcomes if outcome.state == "waiting"]  # being written, or its server is away
    for outcome in unread:
        stages.pop(outcome.workbook_id, None)
    yield from _settle(report, backlog, stages, unread + [x for x in corrected if x.state == "failed"])


def redo(report: Report, workbook_ids: Sequence[str], stage: str) -> Iterator[Event]:
    """`stage` and all that follow it, which share its commit."""
    wanted = set(workbook_ids)
    outcomes = [outcome for outcome in _rerun(report, workbook_ids, stage) if outcome.workbook_id in wanted]
    if waiting_batches(report.settings):
        yield from report.waiting([outcome for outcome in outcomes if outcome.state == "waiting"])
        return
    backlog = report.backlog()
    done = [outcome.workbook_id for outcome in outcomes if outcome.state in ("ingested", "unchanged")]
    failures = [outcome for outcome in outcomes if outcome.state in ("failed", "waiting")]
    if stage in FILE_STAGES:
        failed = {outcome.workbook_id for outcome in failures} & backlog.commits.keys()
        backlog.ledger.workbooks |= {workbook_id: backlog.commits[workbook_id].stamp for workbook_id in failed}
    stages = {i: STAGES if backlog.first_new_stage(i) == STAGES[0] else from_stage(stage) for i in done}
    yield from _settle(report, backlog, stages, failures)


def leave_as_they_are(report: Report) -> Iterator[Event]:
    """For a run that is refused, which would otherwise leave its healthy partitions red."""
    backlog, report.will_fail = report.backlog(), True
    told = (report.planned.keys() & backlog.commits.keys()) - set(backlog.unreported)
    yield from _settle(report, backlog, {i: report.selected for i in report.planned if i in told}, [])


def check(report: Report) -> Iterator[Event]:
    backlog, settings = report.backlog(), report.settings
    left = iter(report.planned or backlog.commits)
    while batch := list(islice(left, settings.batch_size)):
        with reading(settings.db, settings.wait) as con:
            report.count_cells(summarise(con, batch).values(), backlog)
    yield from report.checks(backlog)
    backlog.ledger.save(settings)


def _rerun(report: Report, ids: Sequence[str], stage: str) -> list[Outcome]:
    outcomes = {outcome.workbook_id: outcome for outcome in rerun(ids, stage, report.settings)}
    if stage in FILE_STAGES and (gone := _gone(outcomes, report.settings)):
        for workbook_id in gone:
            report.context.log.warning(f"{outcomes[workbook_id].path} has left its folder. Its stored cells are used.")
        outcomes |= {outcome.workbook_id: outcome for outcome in rerun(gone, "cell_features", report.settings)}
    return list(outcomes.values())


def _gone(outcomes: Mapping[str, Outcome], settings: Settings) -> list[str]:
    """A file that was not there to be read is the one failure that the warehouse does not record."""
    known = known_workbooks(settings)
    return [i for i, outcome in outcomes.items() if outcome.state == "failed" and i in known and not known[i].error]


def _settle(
    report: Report, backlog: Backlog, stages: Mapping[str, Sequence[str]], failures: Sequence[Outcome]
) -> Iterator[Event]:
    if not report.planned:  # a run's own range must not lose keys under it
        for workbook_id in backlog.forgotten:
            backlog.partitions.delete(workbook_id)
            del backlog.ledger.workbooks[workbook_id]
    yield from report.corrections(backlog)
    yield from report.committed(stages, backlog)
    for outcome in failures:
        yield from report.failed(outcome.workbook_id, outcome.path, outcome.error, backlog.partitions)
    yield from report.downstream(backlog)
    yield from report.checks(backlog)
    backlog.ledger.save(report.settings)
