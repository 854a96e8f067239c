"""The assets that span all workbooks. A run of the stages reports them too, when its commit has changed them."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from xlindy_dagster.assets.backlog import Backlog
from xlindy_dagster.assets.checks import NO_DRIFT, judge_drift
from xlindy_dagster.assets.metadata import corrections_metadata, families_metadata
from xlindy_dagster.assets.runs import at_work
from xlindy_dagster.assets.stages import GROUP
from xlindy_dagster.ingestion.runs import apply_corrections
from xlindy_dagster.resources.settings import RESOURCES, settings_of


@dg.asset(group_name=GROUP, kinds={"toml"}, required_resource_keys=set(RESOURCES))
def corrections(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
    """What people corrected on the review page: a text file each."""
    settings = settings_of(context.resources)
    with at_work(context, settings):
        apply_corrections(settings)  # the warehouse sensor reports the partitions that this changes
        backlog = Backlog.of(context.instance, settings)
        backlog.ledger.corrections = backlog.corrections_stamp
        backlog.ledger.save(context.instance)
    return dg.MaterializeResult(metadata=corrections_metadata(backlog.corrections))


@dg.asset(
    deps=["tuples"],
    group_name=GROUP,
    kinds={"duckdb"},
    metadata={"dagster/table_name": "families"},
    check_specs=[NO_DRIFT],
    required_resource_keys=set(RESOURCES),
)
def families(context: dg.AssetExecutionContext) -> Iterator[Any]:
    """Sheets of one layout, and a relation that stacks each table that recurs in them."""
    settings = settings_of(context.resources)
    with at_work(context, settings):
        backlog = Backlog.of(context.instance, settings)  # every commit has brought them up to date
        backlog.ledger.families = backlog.families_stamp
        backlog.ledger.save(context.instance)
    yield dg.MaterializeResult(metadata=families_metadata(backlog.families))
    passed, description, metadata = judge_drift(backlog.families)
    yield dg.AssetCheckResult(
        passed=passed, description=description, metadata=metadata, severity=dg.AssetCheckSeverity.WARN
    )
