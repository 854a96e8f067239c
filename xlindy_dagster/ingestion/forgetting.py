"""Taking workbooks out of the warehouse on request."""

from collections.abc import Collection, Sequence
from pathlib import Path

from xlindy_dagster.errors import UsageError, WarehouseBusyError
from xlindy_dagster.ingestion.committer import Committer
from xlindy_dagster.ingestion.known import Known, known_workbooks, write_note
from xlindy_dagster.ingestion.waiting import waiting_batches
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.commit import forget
from xlindy_dagster.warehouse.connection import writing
from xlindy_dagster.warehouse.published_copy import publish_copy


def forget_workbooks(targets: Sequence[str], source: str | None, settings: Settings) -> list[Known]:
    # A batch left waiting would bring a forgotten workbook back.
    committer = Committer(settings)
    committer.finish(settings.wait)
    if waiting_batches(settings):
        raise WarehouseBusyError(f"{committer.obstacle} Nothing was forgotten.")
    sources = {source, str(Path(source).resolve())} if source else None
    known = [workbook for workbook in known_workbooks(settings).values() if not sources or workbook.source in sources]
    chosen = {workbook.workbook_id: workbook for target in targets for workbook in _named_by(target, known, settings)}
    with writing(settings.db, settings.wait) as con:
        forget(con, list(chosen), settings)
        write_note(con, settings)
    publish_copy(settings)
    return list(chosen.values())


def _named_by(target: str, known: Collection[Known], settings: Settings) -> list[Known]:
    if not target:
        raise UsageError("An empty name matches no workbook.")
    places = Path(target).resolve(), Path(target).parent.resolve() / Path(target).name
    if on_disk := [w for w in known if any(Path(w.location).is_relative_to(place) for place in places)]:
        return on_disk
    named = [workbook for workbook in known if target in (workbook.workbook_id, workbook.path)]
    if not named:
        raise UsageError(f"{settings.db} has no workbook {target!r}. Nothing was forgotten.")
    if len(named) > 1:
        raise UsageError(f"{target!r} is in several sources: {', '.join(w.source for w in named)}. Add --source.")
    return named
