"""The two kinds of run: one catches up with whatever is due, the other redoes the partitions that it was given."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import dagster as dg

from xlindy_dagster.assets.backlog import Backlog
from xlindy_dagster.assets.ledger import Ledger, scan_owed, settle_scan
from xlindy_dagster.assets.partitions import PARTITIONS_NAME, has_partitions, partition_key, workbook_id_of
from xlindy_dagster.assets.report import Event, Report
from xlindy_dagster.assets.turns import turn
from xlindy_dagster.errors import XlindyError
from xlindy_dagster.ingestion.changes import find_changes
from xlindy_dagster.ingestion.jobs import FILE_STAGES, STAGES, Outcome
from xlindy_dagster.ingestion.known import known_workbooks
from xlindy_dagster.ingestion.runs import apply_corrections, commit_waiting, rerun, run_jobs
from xlindy_dagster.ingestion.waiting import waiting_batches
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.connection import reading
from xlindy_dagster.warehouse.summaries import summarise


@contextmanager
def at_work(context: dg.AssetExecutionContext, settings: Settings) -> Iterator[None]:
    """This run's turn, in which an error meant for the user fails it with that message."""
    try:
        with turn(context.instance, context.run.run_id, settings):
            yield
    except XlindyError as error:
        context.log.error(str(error))
        raise dg.Failure(str(error)) from None


def catch_up(context: dg.AssetExecutionContext, settings: Settings, scans_folder: bool) -> Iterator[Event]:
    """Finds its work once it has the turn, so it never repeats another run's. What exceeds a batch is the next's."""
    report = Report(context, settings)
    earlier = {outcome.workbook_id for outcome in commit_waiting(settings) if outcome.state == "waiting"}
    outcomes: list[Outcome] = []
    if scans_folder:
        owed = scan_owed(context.instance)
        changes = find_changes([settings.drop_folder], settings)
        counts = {"new or changed": changes.jobs, "unchanged": changes.unchanged, "being written": changes.unsettled}
        yield dg.AssetObservation("drop_folder", metadata={name: len(jobs) for name, jobs in counts.items()})
        outcomes = run_jobs(changes.jobs[: settings.batch_size], settings)
        if len(changes.jobs) <= settings.batch_size:
            settle_scan(context.instance, owed)

    if waiting_batches(settings):
        yield from _waiting(context, report, [o for o in outcomes if o.workbook_id not in earlier])
    else:
        corrected = apply_corrections(settings)
        backlog = Backlog.of(context.instance, settings)
        own = {outcome.workbook_id for outcome in [*outcomes, *corrected]}
        due = sorted(backlog.unreported, key=lambda workbook_id: workbook_id not in own)[: settings.batch_size]
        yield from _settle(context, report, backlog, {i: backlog.first_new_stage(i) for i in due})
        for outcome in corrected:
            if outcome.state == "failed":
                yield from report.failed(_key(outcome), "cell_labels", str(outcome.error))
    report.raise_if_any_failed()


def redo(context: dg.AssetExecutionContext, settings: Settings, keys: Sequence[str], stage: str) -> Iterator[Event]:
    """`stage` and all that follow it, which share its commit."""
    report = Report(context, settings)
    key_by_id = {workbook_id_of(key): key for key in keys}
    outcomes = [o for o in _rerun(context, settings, list(key_by_id), stage) if o.workbook_id in key_by_id]
    failures = {outcome.workbook_id: str(outcome.error) for outcome in outcomes if outcome.state == "failed"}
    yield from _waiting(context, report, outcomes, stage)
    if any(outcome.state != "waiting" for outcome in outcomes):
        backlog = Backlog.of(context.instance, settings)
        for workbook_id, error in failures.items():
            yield from report.failed(key_by_id[workbook_id], stage, error)
            if stage in FILE_STAGES and workbook_id in backlog.stamps:
                backlog.ledger.workbooks[workbook_id] = backlog.stamps[workbook_id]
        done = [outcome.workbook_id for outcome in outcomes if outcome.state in ("ingested", "unchanged")]
        first_stages = {i: STAGES[0] if backlog.first_new_stage(i) == STAGES[0] else stage for i in done}
        yield from _settle(context, report, backlog, first_stages)
    report.raise_if_any_failed()


def check(context: dg.AssetExecutionContext, settings: Settings, keys: Sequence[str]) -> Iterator[Event]:
    with reading(settings.db, settings.wait) as con:
        found = summarise(con, [workbook_id_of(key) for key in keys])
    landed = {partition_key(i, workbook.path): workbook for i, workbook in found.items() if workbook.sha256}
    yield from Report(context, settings).checks(landed)


def _rerun(context: dg.AssetExecutionContext, settings: Settings, ids: list[str], stage: str) -> list[Outcome]:
    if stage not in FILE_STAGES:
        return rerun(ids, stage, settings)
    known = known_workbooks(settings)
    gone = [i for i in ids if i in known and not known[i].error and not Path(known[i].location).exists()]
    for workbook_id in gone:
        context.log.warning(f"{known[workbook_id].path} is no longer in its folder. Its stored cells are used.")
    from_stored = rerun(gone, "cell_features", settings) if gone else []
    outcomes = from_stored + rerun([i for i in ids if i not in gone], stage, settings)
    return list({outcome.workbook_id: outcome for outcome in outcomes}.values())


def _waiting(
    context: dg.AssetExecutionContext, report: Report, outcomes: Sequence[Outcome], stage: str = STAGES[0]
) -> Iterator[Event]:
    """Red for now. Struck from the ledger, they are reported whole once their rows are committed."""
    waiting = [outcome for outcome in outcomes if outcome.state == "waiting"]
    if not waiting:
        return
    ledger = Ledger.load(context.instance)
    for outcome in waiting:
        ledger.workbooks.pop(outcome.workbook_id, None)
    ledger.save(context.instance)
    for outcome in waiting:
        yield from report.failed(_key(outcome), stage, f"{outcome.path}: {outcome.error}")


def _settle(
    context: dg.AssetExecutionContext, report: Report, backlog: Backlog, first_stages: dict[str, str]
) -> Iterator[Event]:
    if not has_partitions(context):  # a run's own range must not lose keys under it
        for key in backlog.forgotten_keys:
            context.instance.delete_dynamic_partition(PARTITIONS_NAME, key)
        backlog.ledger.workbooks = {i: stamp for i, stamp in backlog.ledger.workbooks.items() if i in backlog.stamps}
    yield from report.corrections(backlog)
    yield from report.committed(first_stages, backlog)
    if first_stages or backlog.families_stamp != backlog.ledger.families:
        yield from report.families(backlog)
    backlog.ledger.save(context.instance)


def _key(outcome: Outcome) -> str:
    return partition_key(outcome.workbook_id, outcome.path)
