"""Acknowledging problems, and keeping the warehouse in step with the files that record it."""

from collections.abc import Iterable

from xlindy_dagster.corrections.acknowledgements import acknowledged_ids, write_acknowledgement
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.connection import reading, transaction, writing
from xlindy_dagster.warehouse.problem_rows import ListedProblem, record_acknowledgements, recorded_acknowledgements
from xlindy_dagster.warehouse.published_copy import publish_copy


def acknowledge(problems: Iterable[ListedProblem], settings: Settings) -> None:
    for problem in problems:
        about = {"code": problem.code, "path": problem.path, "sheet": problem.sheet, "cell": problem.cell}
        write_acknowledgement(settings.corrections_folder, problem.problem_id, about)
    apply_acknowledgements(settings)


def apply_acknowledgements(settings: Settings) -> bool:
    """Whether any was added or withdrawn."""
    in_files = acknowledged_ids(settings.corrections_folder)
    if in_files is None:
        return False
    with reading(settings.db, settings.wait) as con:
        if recorded_acknowledgements(con) == in_files:
            return False
    with writing(settings.db, settings.wait) as con, transaction(con):
        record_acknowledgements(con, in_files)
    publish_copy(settings)
    return True
