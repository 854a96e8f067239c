from pathlib import Path

import dagster as dg
import duckdb

SALES = dg.AssetKey(["finance", "feeds", "sales"])
# A reader of the published copy never keeps a delivery waiting, nor waits for one.
PUBLISHED = Path(__file__).parents[2] / "finance" / "published.duckdb"


@dg.asset(deps=[SALES])
def revenue_by_month() -> dg.MaterializeResult:
    with duckdb.connect(PUBLISHED, read_only=True) as con:
        months = con.execute("SELECT _period, sum(revenue)::DOUBLE FROM feeds.sales GROUP BY 1 ORDER BY 1").fetchall()
    return dg.MaterializeResult(metadata=dict(months))


@dg.asset_sensor(
    asset_key=SALES,
    job=dg.define_asset_job("revenue", selection=[revenue_by_month]),
    minimum_interval_seconds=5,
    default_status=dg.DefaultSensorStatus.RUNNING,
)
def when_sales_change() -> dg.RunRequest:
    return dg.RunRequest()
