"""The per-workbook assets. They are one step, because a workbook's stages are computed and committed together."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
from pydantic import Field

from xlindy_dagster.assets import runs
from xlindy_dagster.assets.checks import WORKBOOK_CHECKS
from xlindy_dagster.assets.partitions import has_partitions, registered_keys, workbook_partitions
from xlindy_dagster.ingestion.jobs import STAGES
from xlindy_dagster.resources.settings import RESOURCES, settings_of
from xlindy_dagster.settings import Settings

GROUP = "xlindy"
_DESCRIPTIONS = {
    "workbooks": "A row for each file, with the status of its last attempt.",
    "cells": "Every non-empty cell, with its value, formula and style.",
    "cell_features": "What the classifier sees of each cell.",
    "cell_labels": "The role of each cell: data, header, derived, group header, title, note or other.",
    "regions": "Rectangles of cells that have the same role.",
    "region_edges": "Each region's nearest neighbours.",
    "extracted_tables": "The tables found, each with a typed relation to select from.",
    "tuples": "The long form: each value with its row path and column path.",
}
_UPSTREAM = {stage: [before] for before, stage in zip(("drop_folder", *STAGES), STAGES, strict=False)}
_UPSTREAM["cell_labels"].append("corrections")

drop_folder = dg.AssetSpec(
    "drop_folder", description="The folder that workbooks arrive in.", group_name=GROUP, kinds={"excel"}
)


class StagesConfig(dg.Config):
    """Choices for this run alone. Those left unset come from the settings."""

    classifier: str | None = Field(default=None, description="The cell classifier, by name.")
    revisers: list[str] | None = Field(default=None, description="The label revisers, by name and in order.")
    detector: str | None = Field(default=None, description="The table detector, by name.")
    options: dict[str, Any] | None = Field(default=None, description="Options for plug-ins, by the plug-in's name.")
    scan_folder: bool = Field(default=True, description="Whether a run without partitions looks for new files.")


@dg.multi_asset(
    specs=[
        dg.AssetSpec(
            stage,
            deps=_UPSTREAM[stage],
            description=_DESCRIPTIONS[stage],
            partitions_def=workbook_partitions,
            group_name=GROUP,
            kinds={"duckdb"},
            metadata={"dagster/table_name": stage},
            skippable=True,
        )
        for stage in STAGES
    ],
    check_specs=[check.spec for check in WORKBOOK_CHECKS],
    can_subset=True,
    backfill_policy=dg.BackfillPolicy.multi_run(Settings.batch_size),
    required_resource_keys=set(RESOURCES),
)
def stages(context: dg.AssetExecutionContext, config: StagesConfig) -> Iterator[Any]:
    settings = settings_of(context.resources, **config.model_dump(exclude={"scan_folder"}))
    first = next((stage for stage in STAGES if dg.AssetKey(stage) in context.selected_asset_keys), None)
    with runs.at_work(context, settings):
        if first == STAGES[0] and not has_partitions(context):
            yield from runs.catch_up(context, settings, config.scan_folder)
            return
        keys = context.partition_keys if has_partitions(context) else registered_keys(context.instance)
        yield from runs.redo(context, settings, keys, first) if first else runs.check(context, settings, keys)
