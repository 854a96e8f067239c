"""What a killed run leaves undone or lying about, even when there is nothing to ingest."""

from xlindy_dagster.ingestion.forgetting import finish_forgetting
from xlindy_dagster.ingestion.scratch import remove_scratch_files
from xlindy_dagster.settings import Settings
from xlindy_dagster.util.access import narrow
from xlindy_dagster.warehouse.connection import fold_log
from xlindy_dagster.warehouse.published_copy import publish_copy


def finish_for_killed_runs(settings: Settings) -> None:
    remove_scratch_files(settings)
    narrow(settings.state_folder, settings.db)
    finish_forgetting(settings)
    publish_copy(settings)
    fold_log(settings.db, 0)
