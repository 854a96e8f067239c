"""Where a killed process may have left half a file."""

from xlindy_dagster.settings import Settings
from xlindy_dagster.util.files import remove_abandoned


def remove_scratch_files(settings: Settings) -> None:
    corrections, state = settings.corrections_folder, settings.state_folder
    folders = {
        settings.db.parent,
        (settings.published_copy or settings.db).parent,
        state,
        state / "waiting",
        state / "reported",
    }
    for folder in folders | {corrections.parent, corrections, *corrections.glob("[!.]*/")}:
        remove_abandoned(folder)
