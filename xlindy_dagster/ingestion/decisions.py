"""Between the corrections folder and the warehouse, where a missing folder is no deletion."""

from dataclasses import replace

from xlindy_dagster.corrections import Corrections, load_corrections
from xlindy_dagster.corrections.acknowledgements import acknowledged_ids
from xlindy_dagster.corrections.decision_files import is_whole
from xlindy_dagster.errors import WarehouseBusyError
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.connection import Connection, reading, transaction, writing
from xlindy_dagster.warehouse.kept_decisions import absent_decisions, absent_without_text, keep_decisions, kept_names
from xlindy_dagster.warehouse.migrations import version_of
from xlindy_dagster.warehouse.problem_rows import record_acknowledgements

_BRIEF_WAIT = 1.0


def corrections_in_force(settings: Settings) -> Corrections:
    """The warehouse is opened only if the folder is not whole."""
    folder = settings.corrections_folder
    if not is_whole(folder) and settings.db.exists():
        try:
            with reading(settings.db, min(settings.wait, _BRIEF_WAIT), or_blank=True) as con:
                if version_of(con, settings.db):
                    return with_kept_corrections(con, settings)
        except WarehouseBusyError:
            return replace(load_corrections(folder), is_lacking=True)
    return load_corrections(folder)


def with_kept_corrections(con: Connection, settings: Settings) -> Corrections:
    folder = settings.corrections_folder
    corrections = load_corrections(folder, absent_decisions(con, folder))
    return replace(corrections, is_lacking=bool(absent_without_text(con, folder)))


def record_decisions(settings: Settings) -> None:
    """Bring the warehouse's copy of the folder up to date, and with it what is acknowledged."""
    with writing(settings.db, settings.wait) as con, transaction(con):
        keep_decisions(con, settings.corrections_folder)
        record_acknowledgements(con, acknowledged_ids(kept_names(con)))
