"""Taking workbooks out of the warehouse on request, and their text out of every file of ours."""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from xlindy_dagster.corrections.decision_files import read_decisions
from xlindy_dagster.errors import UsageError, WarehouseBusyError, WarehouseError
from xlindy_dagster.ingestion.committer import Committer
from xlindy_dagster.ingestion.known import Known, known_workbooks, write_note
from xlindy_dagster.ingestion.scratch import remove_scratch_files
from xlindy_dagster.ingestion.storage import is_url
from xlindy_dagster.ingestion.waiting import waiting_batches
from xlindy_dagster.settings import Settings
from xlindy_dagster.util.files import flush_to_disk
from xlindy_dagster.warehouse.commit import forget
from xlindy_dagster.warehouse.connection import Connection, writing
from xlindy_dagster.warehouse.lingering import letting_go
from xlindy_dagster.warehouse.published_copy import claim_copy, publish_every_copy
from xlindy_dagster.warehouse.rewriting import rewrite


class Forgotten(NamedTuple):
    workbooks: list[Known]  # none if an earlier call had removed them, and was killed before it ended
    quoting: list[Path]  # the user's corrections, which are left alone


def forget_workbooks(targets: Sequence[str], source: str | None, settings: Settings) -> Forgotten:
    # A batch left waiting would bring a forgotten workbook back.
    committer = Committer(settings)
    committer.finish(settings.wait)
    if waiting_batches(settings):
        raise WarehouseBusyError(f"{committer.obstacle} Nothing was forgotten.")
    sources = {source, str(Path(source).resolve())} if source else None
    known = [w for w in known_workbooks(settings).values() if not sources or sources & {w.source, w.root}]
    named = {target: _named_by(target, known) for target in targets}
    if unknown := [target for target in targets if not named[target]]:
        if finish_forgetting(settings) and len(unknown) == len(targets):
            return Forgotten([], [])
        raise UsageError(f"{settings.db} has no workbook {unknown[0]!r}. Nothing was forgotten.")
    chosen = {workbook.workbook_id: workbook for workbooks in named.values() for workbook in workbooks}
    quoting = _quoting(chosen.values(), settings.corrections_folder)
    claim_copy(settings)  # while the warehouse still shows that the copy is of it
    with writing(settings.db, settings.wait) as con:
        _mark_unfinished(settings)
        forget(con, list(chosen), settings, quoting)
        _erase(con, settings)
    _publish(settings)
    return Forgotten(list(chosen.values()), [settings.corrections_folder / name for name in quoting])


def finish_forgetting(settings: Settings) -> bool:
    """Whether a `forget` had been cut short."""
    if not _mark(settings).exists() or not settings.db.exists():
        return False
    with letting_go(), writing(settings.db, settings.wait) as con:
        _erase(con, settings)
    _publish(settings)
    return True


def _mark(settings: Settings) -> Path:
    return settings.state_folder / "forgetting"


def _mark_unfinished(settings: Settings) -> None:
    try:
        settings.state_folder.mkdir(exist_ok=True)
        _mark(settings).touch()
    except OSError as error:
        raise WarehouseError(
            f"{settings.state_folder} cannot be written: {error.strerror}. Nothing was forgotten."
        ) from error
    with suppress(OSError):
        flush_to_disk(settings.state_folder)


def _erase(con: Connection, settings: Settings) -> None:
    remove_scratch_files(settings)
    (settings.state_folder / "known.json").unlink(missing_ok=True)  # `write_note` may fail and leave the old one
    write_note(con, settings)
    rewrite(con, settings.db)


def _publish(settings: Settings) -> None:
    publish_every_copy(settings)
    _mark(settings).unlink(missing_ok=True)


def _named_by(target: str, known: Collection[Known]) -> list[Known]:
    """A folder or an archive stands for all that lies in it."""
    if not target:
        raise UsageError("An empty name matches no workbook.")
    given = Path(target)
    places = [given] if is_url(target) else [given.resolve(), given.parent.resolve() / given.name]
    on_disk = [
        w
        for w in known
        if any(Path(w.location).is_relative_to(p) or Path(w.root, w.path).is_relative_to(p) for p in places)
    ]
    if on_disk:
        return on_disk
    inside = target.rstrip("/") + "/"
    named = [w for w in known if target in (w.workbook_id, w.path) or w.path.startswith(inside)]
    if len(sources := sorted({workbook.source for workbook in named})) > 1:
        raise UsageError(f"{target!r} is in several sources: {', '.join(sources)}. Add --source.")
    return named


def _quoting(workbooks: Collection[Known], folder: Path) -> list[str]:
    """By text, so that a file that cannot be parsed is found too."""
    names = [name for workbook in workbooks for name in (workbook.path, workbook.workbook_id)]
    quoted = [text.encode() for name in names for text in (json.dumps(name, ensure_ascii=False), f"'{name}'")]
    return [name for name, content in read_decisions(folder).items() if any(text in content for text in quoted)]
