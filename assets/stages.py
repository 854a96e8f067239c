"""The per-workbook assets. They are one step, because a workbook's stages are computed and committed together."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from xlindy_dagster.assets import runs
from xlindy_dagster.assets.causes import explained
from xlindy_dagster.assets.checks import check_specs
from xlindy_dagster.assets.choices import StagesConfig, choices_in, first_stage_chosen
from xlindy_dagster.assets.installation import Installation
from xlindy_dagster.assets.report import Event, Report
from xlindy_dagster.assets.run_files import job_from_text
from xlindy_dagster.assets.turns import turn
from xlindy_dagster.errors import UsageError
from xlindy_dagster.ingestion.jobs import STAGES
from xlindy_dagster.ingestion.work import pipeline_for
from xlindy_dagster.models.model import Model
from xlindy_dagster.settings import Settings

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


def drop_folder_asset(installation: Installation) -> dg.AssetSpec:
    return dg.AssetSpec(
        installation.key("drop_folder"),
        description="The folder that workbooks arrive in.",
        group_name=installation.group,
        kinds={"excel"},
    )


def stage_assets(installation: Installation, settings: Settings) -> dg.AssetsDefinition:
    specs = [
        dg.AssetSpec(
            installation.key(stage),
            deps=[installation.key(upstream) for upstream in _UPSTREAM[stage]],
            description=_DESCRIPTIONS[stage],
            partitions_def=installation.partitions,
            group_name=installation.group,
            kinds={"duckdb"},
            metadata={"dagster/table_name": stage},
            skippable=True,
        )
        for stage in STAGES
    ]

    @dg.multi_asset(
        name=installation.name("stages"),
        specs=specs,
        check_specs=check_specs(installation, *STAGES),
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.multi_run(settings.batch_size),
        required_resource_keys=set(installation.resources),
    )
    def stages(context: dg.AssetExecutionContext, config: StagesConfig) -> Iterator[Any]:
        report = Report(context, installation, installation.settings(context.resources, **choices_in(config)))
        fault = None
        with turn(context.run.run_id, report.settings):
            try:
                yield from _run(report, config)
            except Exception as error:  # Dagster would log its message, and with it any cell that it quotes
                fault = explained(error, report.settings)
        yield from report.end(fault)

    return stages


def _run(report: Report, config: StagesConfig) -> Iterator[Event]:
    settings, choices = report.settings, choices_in(config)
    try:
        chosen = first_stage_chosen(choices, settings)
        if choices:
            pipeline_for(settings, Model.load(settings.model))
    except UsageError:
        yield from runs.leave_as_they_are(report)
        raise
    first = min(filter(None, [*report.selected, chosen]), key=STAGES.index, default=None)
    if first is None:
        yield from runs.check(report)
    elif config.files is not None and not chosen:
        yield from runs.catch_up(report, [job_from_text(text) for text in config.files], config.ends_scan)
    elif report.planned:
        yield from runs.redo(report, list(report.planned), first)
    else:
        if first == STAGES[0]:
            yield from runs.catch_up(report, None if config.scan_folder else [])
        if stage := chosen if first == STAGES[0] else first:
            commits = report.backlog().commits
            rest = [i for i, commit in commits.items() if i not in report.settled and not commit.has_failed]
            yield from runs.redo(report, rest, stage)
