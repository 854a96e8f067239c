"""Acknowledging problems."""

from collections.abc import Iterable

from xlindy_dagster.corrections.acknowledgements import write_acknowledgement
from xlindy_dagster.errors import WarehouseBusyError
from xlindy_dagster.ingestion.decisions import record_decisions
from xlindy_dagster.settings import Settings
from xlindy_dagster.util.access import private_as
from xlindy_dagster.warehouse.problem_rows import ListedProblem
from xlindy_dagster.warehouse.published_copy import publish_copy


def acknowledge(problems: Iterable[ListedProblem], settings: Settings) -> None:
    with private_as(settings.db):
        for problem in problems:
            about = {"code": problem.code, "path": problem.path, "sheet": problem.sheet, "cell": problem.cell}
            write_acknowledgement(settings.corrections_folder, problem.problem_id, about)
    try:
        record_decisions(settings)
    except WarehouseBusyError as error:
        raise WarehouseBusyError(f"{error} The acknowledgement is saved, and shows after the next run.") from error
    publish_copy(settings)
