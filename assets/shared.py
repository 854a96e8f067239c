"""The assets that span all workbooks. A run of the stages reports them too, when its commit has changed them."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import dagster as dg

from xlindy_dagster.assets.backlog import Backlog, check_name
from xlindy_dagster.assets.causes import explained
from xlindy_dagster.assets.checks import check_specs
from xlindy_dagster.assets.feeds import definition_metadata, feed_check_specs, feed_metadata
from xlindy_dagster.assets.installation import Installation
from xlindy_dagster.assets.metadata import corrections_metadata, families_metadata
from xlindy_dagster.assets.turns import turn
from xlindy_dagster.errors import UsageError
from xlindy_dagster.feeds.model import Feed
from xlindy_dagster.ingestion.runs import apply_corrections
from xlindy_dagster.settings import Settings
from xlindy_dagster.util.ids import digest

Result: TypeAlias = "dg.MaterializeResult[Any]"


def corrections_asset(installation: Installation) -> dg.AssetsDefinition:
    def result(backlog: Backlog, settings: Settings) -> Result:
        backlog.ledger.corrections = backlog.corrections_stamp
        return dg.MaterializeResult(metadata=corrections_metadata(backlog.corrections, settings))

    spec = dg.AssetSpec(
        installation.key("corrections"),
        description="The files that the review page saves. Materialising applies those that are new or changed.",
        kinds={"toml"},
    )
    return _asset(installation, "corrections", spec, [], result)


def families_asset(installation: Installation) -> dg.AssetsDefinition:
    def result(backlog: Backlog, settings: Settings) -> Result:
        backlog.ledger.families = backlog.families_stamp
        return dg.MaterializeResult(metadata=families_metadata(backlog.families, settings), tags=backlog.ledger.tags())

    spec = dg.AssetSpec(
        installation.key("families"),
        deps=[_on_tuples(installation)],
        description="Sheets of one layout, and a relation that stacks each table that recurs in them.",
        kinds={"duckdb"},
        metadata={"dagster/table_name": "families"},
    )
    return _asset(installation, "families", spec, check_specs(installation, "families"), result)


def feed_asset(installation: Installation, name: str, feed: Feed | None) -> dg.AssetsDefinition:
    def result(backlog: Backlog, settings: Settings) -> Result:
        state = backlog.feeds.get(name)
        if state is None:
            raise UsageError(f"There is no feed {name} in {settings.feeds_folder}, or no warehouse yet.")
        if state.error:
            raise UsageError(state.error)
        backlog.ledger.feeds[name] = state.stamp
        return dg.MaterializeResult(
            metadata=feed_metadata(state, installation), data_version=dg.DataVersion(state.stamp)
        )

    spec = dg.AssetSpec(
        installation.key("feeds", name),
        deps=[_on_tuples(installation)],
        description=(feed and feed.description) or "The accepted deliveries of a declared report.",
        kinds={"duckdb"},
        metadata=definition_metadata(feed, installation) if feed else {},
    )
    step = f"feed_{name}" if name.isascii() and name.isidentifier() else f"feed_{digest(name)}"
    return _asset(installation, step, spec, feed_check_specs(spec.key), result)


def _on_tuples(installation: Installation) -> dg.AssetDep:
    """They share the commit of each partition, and so wait for none: none makes them "unsynced" or holds them up."""
    return dg.AssetDep(installation.key("tuples"), partition_mapping=dg.SpecificPartitionsPartitionMapping([]))


def _asset(
    installation: Installation,
    step: str,
    spec: dg.AssetSpec,
    checks: list[dg.AssetCheckSpec],
    result: Callable[[Backlog, Settings], Result],
) -> dg.AssetsDefinition:
    def report(context: dg.AssetExecutionContext, settings: Settings) -> Iterator[Any]:
        if context.selected_asset_keys:
            apply_corrections(settings)
        backlog = Backlog(context.instance, installation, settings)
        if context.selected_asset_keys:
            try:
                yield result(backlog, settings)
            except UsageError:  # or its checks would show as broken themselves
                yield from judged(context, backlog, settings)
                raise
        yield from judged(context, backlog, settings)

    def judged(context: dg.AssetExecutionContext, backlog: Backlog, settings: Settings) -> Iterator[Any]:
        for key, verdict in backlog.verdicts.items():
            if key.asset_key == spec.key:
                is_output = key in context.selected_asset_check_keys
                yield verdict.result(key, settings) if is_output else verdict.evaluation(key, settings)
                backlog.ledger.checks[check_name(key)] = verdict.stamp
        backlog.ledger.save(settings)

    @dg.multi_asset(
        name=installation.name(step),
        specs=[spec.replace_attributes(group_name=installation.group, skippable=True)],
        check_specs=checks,
        can_subset=True,
        required_resource_keys=set(installation.resources),
    )
    def asset(context: dg.AssetExecutionContext) -> Iterator[Any]:
        settings = installation.settings(context.resources)
        with turn(context.run.run_id, settings):
            try:
                yield from report(context, settings)
                return
            except Exception as error:  # Dagster would log its message, and with it any cell that it quotes
                fault = explained(error, settings)
        raise dg.Failure(fault)

    return asset
