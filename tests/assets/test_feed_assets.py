"""A feed as an asset."""

import os
from datetime import date

import dagster as dg
import pytest

from support.dagster_project import SALES_FEED, failure, findings, materialised, shown, verdicts, write_sales
from xlindy_dagster.assets.installation import Installation

SALES = ("sales", None)


def test_a_feed_is_materialised_only_when_its_rows_change(project, make_project):
    @dg.asset(deps=[dg.AssetKey(["feeds", "sales"])], automation_condition=dg.AutomationCondition.eager())
    def mine():
        pass

    def requested(cursor=None):
        return dg.evaluate_automation_conditions(
            project.defs, project.instance, dg.AssetSelection.assets(mine), cursor=cursor
        )

    project.write_feed("sales")
    project = make_project(beside=dg.Definitions([mine]))
    before = requested()
    write_sales(project.drop / "sales-2026-01.xlsx")
    (project.drop / "letter.pdf").write_bytes(b"%PDF-1.7\n")
    metadata = shown(project.tick_and_run(), "sales")
    assert metadata["dagster/row_count"] == 3
    columns = [(column.name, column.type) for column in metadata["dagster/column_schema"].columns]
    assert columns == [row[:2] for row in project.query("DESCRIBE feeds.sales")]
    lineage = metadata["dagster/column_lineage"].deps_by_column["units"]
    assert {(dep.asset_key.path[0], dep.column_name) for dep in lineage} == {("tuples", "Units"), ("tuples", "Sold")}
    assert requested(before.cursor).total_requested == 1  # the failed partition of another file is no obstacle

    write_sales(project.drop / "other.xlsx", north=11)
    write_sales(project.drop / "sales-2026-01.xlsx", units="Sold")
    assert SALES not in materialised(project.tick_and_run())
    write_sales(project.drop / "sales-2026-01.xlsx", north=20)
    assert SALES in materialised(project.tick_and_run())
    assert project.is_idle()
    assert materialised(project.materialise(["feeds/sales", "mine"])) == [SALES, ("mine", None)]


@pytest.mark.usefixtures("on_disk")
def test_checks_name_a_rejection_a_gap_and_a_late_delivery(make_project):
    project = make_project(schedule="0 6 * * *")
    project.write_feed("sales", "due = 5\n" + SALES_FEED)
    year = date.today().year - 2
    for month, units in ("01", "Units"), ("03", "Units"), ("04", "Refunds"):
        write_sales(project.drop / f"sales-{year}-{month}.xlsx", north=int(month), units=units)

    found = findings(project.tick_and_run("drop_folder_schedule"), "sales")
    assert {name: severity for name, (severity, _) in found.items()} == {
        "no_rejections": "ERROR",
        "no_gaps": "WARN",
        "not_late": "WARN",
    }
    assert found["no_rejections"][1].startswith(f"sales-{year}-04.xlsx")
    assert "the column units is missing" in found["no_rejections"][1]
    assert f"{year}-02" in found["no_gaps"][1]
    assert project.is_idle()

    for month in "02", "04":
        write_sales(project.drop / f"sales-{year}-{month}.xlsx", north=int(month))
    assert list(findings(project.tick_and_run("drop_folder_schedule"), "sales")) == ["not_late"]


def test_feed_files_are_followed_while_running_and_a_mistake_fails_that_feed_alone(project, make_project):
    write_sales(project.drop / "sales-2026-01.xlsx")
    project.tick_and_run()
    project.write_feed("sales")
    project.write_feed("my stock", SALES_FEED.replace("headers", "haeders"))

    result = project.tick_and_run("warehouse_sensor")
    assert result.success
    assert materialised(result) == [SALES]
    assert verdicts(result, "sales")["valid_definition"].passed
    stock = Installation((), {}).key("my stock").path[0]
    assert stock.startswith("my_stock_")
    assert "haeders" in findings(result, stock)["valid_definition"][1]
    assert project.is_idle()

    project.write_feed("sales", SALES_FEED.replace("BIGINT", "DOUBLE"))
    assert materialised(project.tick_and_run("warehouse_sensor")) == [SALES]

    result = make_project().materialise(["feeds/sales", f"feeds/{stock}"])
    assert "haeders" in failure(result)
    assert materialised(result) == [SALES]
    assert list(findings(result, stock)) == ["valid_definition"]


def test_the_latest_file_of_a_period_counts_also_when_a_drop_takes_several_runs(make_project):
    project = make_project(batch_size=1)
    project.write_feed("sales")
    os.utime(write_sales(project.drop / "a" / "sales-2026-01.xlsx", north=20), (1.1e9, 1.1e9))
    os.utime(write_sales(project.drop / "b" / "sales-2026-01.xlsx", north=10), (1e9, 1e9))
    project.tick_and_run()
    project.tick_and_run()
    assert project.query("SELECT sum(units) FROM feeds.sales") == [(32,)]
