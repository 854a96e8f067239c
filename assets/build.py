"""Everything that Dagster needs for one drop folder and its warehouse."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import dagster as dg

from xlindy_dagster.assets.automation import automation
from xlindy_dagster.assets.choices import require_installed
from xlindy_dagster.assets.feeds import declared_feeds
from xlindy_dagster.assets.installation import Installation
from xlindy_dagster.assets.shared import corrections_asset, families_asset, feed_asset
from xlindy_dagster.assets.stages import drop_folder_asset, stage_assets
from xlindy_dagster.resources.terminal import terminal


def build_definitions(
    key_prefix: str | Sequence[str] | None = None,
    *,
    config: str | PathLike[str] | None = None,
    standalone: bool = False,
    **settings: Any,
) -> dg.Definitions:
    """Assets, checks, a job, sensors, a schedule and resources, to merge into a project's own definitions.

    Args:
        key_prefix: Goes before each asset key, and before every other name that Dagster needs to be unique.
        config: A settings file, in place of `xlindy.toml`.
        standalone: For a code location that holds nothing else: resources with plain names, and a brief logger.
        settings: Any of the settings, such as `db` and `drop_folder`. They override the file and the environment.
    """
    prefix = key_prefix.split("/") if isinstance(key_prefix, str) else key_prefix or ()
    keywords = settings | {"config": config and Path(config)}
    installation = Installation(tuple(filter(None, prefix)), keywords, standalone)
    loaded = installation.settings()
    require_installed(loaded)
    own = dg.Definitions(
        assets=[
            drop_folder_asset(installation),
            corrections_asset(installation),
            stage_assets(installation, loaded),
            families_asset(installation),
            *(feed_asset(installation, name, feed) for name, feed in declared_feeds(loaded).items()),
        ],
        resources=installation.resources,
        loggers={"terminal": terminal, "console": dg.colored_console_logger} if standalone else None,
    )
    return dg.Definitions.merge(own, automation(installation, loaded))
