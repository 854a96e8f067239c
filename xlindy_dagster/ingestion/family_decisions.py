"""Saving a user's decisions about families, and keeping the warehouse in step with their files."""

from collections.abc import Callable
from contextlib import suppress

from xlindy_dagster.corrections.decision_files import write_decision
from xlindy_dagster.errors import XlindyError
from xlindy_dagster.families.decisions import Decision
from xlindy_dagster.settings import Settings
from xlindy_dagster.util.access import private_as
from xlindy_dagster.warehouse.connection import Connection, reading, transaction, writing
from xlindy_dagster.warehouse.families.decisions import Decisions
from xlindy_dagster.warehouse.families.edits import Edit, Editor
from xlindy_dagster.warehouse.families.update import update_families
from xlindy_dagster.warehouse.kept_decisions import keep_decisions
from xlindy_dagster.warehouse.problem_rows import refresh_needs_review
from xlindy_dagster.warehouse.published_copy import publish_copy


def decide(settings: Settings, make: Callable[[Editor], Edit]) -> Decision:
    """Save a decision and apply it, as in `decide(settings, lambda editor: editor.rename("sales", "shops"))`."""
    folder = settings.corrections_folder
    with reading(settings.db, settings.wait):
        pass  # refuses a warehouse that is not there, which writing would create
    with writing(settings.db, settings.wait) as con, transaction(con), private_as(settings.db):
        decision, outdated = make(Editor(con, folder))
        try:
            _save_unsaved(con, settings)
            write_decision(folder, decision.file_name, decision.to_toml().encode())
            keep_decisions(con, folder)
            for name in set(outdated) - {decision.file_name}:
                (folder / name).unlink(missing_ok=True)
        except OSError as error:
            raise XlindyError(f"The decision cannot be saved in {folder}: {error.strerror}.") from error
        _apply(con, settings)
    publish_copy(settings)
    return decision


def are_family_decisions_behind(con: Connection, settings: Settings) -> bool:
    return Decisions(con, settings.corrections_folder).are_behind


def are_family_decisions_due(con: Connection, settings: Settings) -> bool:
    decisions = Decisions(con, settings.corrections_folder)
    return decisions.are_behind or bool(decisions.unsaved)


def apply_family_decisions(settings: Settings) -> None:
    with writing(settings.db, settings.wait) as con, transaction(con), private_as(settings.db):
        with suppress(OSError):  # they stay in force, and in the warehouse
            _save_unsaved(con, settings)
        _apply(con, settings)
    publish_copy(settings)


def _save_unsaved(con: Connection, settings: Settings) -> None:
    """Those that the first release kept in the warehouse."""
    for name, text in Decisions(con, settings.corrections_folder).unsaved.items():
        write_decision(settings.corrections_folder, name, text.encode())
        con.execute("UPDATE _family_decisions SET unsaved = NULL WHERE name = ?", [name])


def _apply(con: Connection, settings: Settings) -> None:
    keep_decisions(con, settings.corrections_folder)
    update_families(con, [], settings)
    refresh_needs_review(con)
