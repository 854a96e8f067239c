"""examples/project under `dg dev`: the real daemon on a stock instance, and its UI in real Chromium."""

import re
import shutil
import sys
from pathlib import Path

import dagster as dg
import pytest
from playwright.sync_api import expect, sync_playwright

from support.dagster_project import GREEN, RED, statuses, write_broken
from support.dagster_servers import PATIENCE, graphql, serving
from support.warehouses import environment
from xlindy_dagster.cli.up_processes import any_free_port

EXAMPLE = Path(__file__).parents[2] / "examples" / "project"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [
    "--disable-gpu",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
FINANCE = {"sales_2026_01_csv": GREEN, "sales_2026_02_csv": GREEN, "sales_2026_03_csv": GREEN, "budget_xlsx": RED}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """With one more month, whose revenue is missing, and a file that cannot be read."""
    folder = tmp_path_factory.mktemp("example")
    project, home, port = folder / "project", folder / "home", any_free_port()
    shutil.copytree(EXAMPLE, project, ignore=shutil.ignore_patterns("*.duckdb*", ".tmp*"))
    (project / "finance/drop/sales-2026-03.csv").write_text("Store,Units,Refunds\nHarbour,3,12.5\nStation,1,8.25\n")
    write_broken(project / "finance/drop/budget.xlsx")
    home.mkdir()
    shutil.copy(EXAMPLE / "dagster.yaml", home)  # it only turns telemetry off
    variables = {"DAGSTER_HOME": str(home), "DAGSTER_DG_UPDATE_CHECK_ENABLED": "0"}
    command = [Path(sys.executable).with_name("dg"), "dev", "--host", "127.0.0.1", "--port", port]
    with (
        dg.DagsterInstance.from_config(str(home)) as instance,
        serving(command, folder / "dev.log", cwd=project, env=environment(workers=1) | variables) as server,
    ):
        server.wait_for(lambda: instance.get_latest_materialization_event(dg.AssetKey("revenue_by_month")))
        server.wait_for(lambda: statuses(instance, ["hr"]) == {"headcount_csv": GREEN})
        server.wait_for(lambda: all(run.is_finished for run in instance.get_runs()))
        yield instance, port


def test_both_folders_land_and_the_projects_own_asset_follows_the_feed(running):
    instance, port = running
    assert statuses(instance, ["finance"]) == FINANCE
    revenue = instance.get_latest_materialization_event(dg.AssetKey("revenue_by_month")).asset_materialization
    assert {month: entry.value for month, entry in revenue.metadata.items()} == {"2026-01": 2410.75, "2026-02": 2631.25}
    runs = [run for run in instance.get_runs() if run.tags.get("xlindy/reason") != "a feed's file changed"]
    assert sorted(run.job_name for run in runs) == ["finance_ingest_workbooks", "hr_ingest_workbooks", "revenue"]
    nodes = graphql(port, "{ assetNodes { assetKey { path } staleStatus } }")
    stale = {"/".join(node["assetKey"]["path"]): node["staleStatus"] for node in nodes}
    assert [stale[key] for key in ("finance/families", "finance/feeds/sales", "revenue_by_month")] == ["FRESH"] * 3


@pytest.mark.skipif(CHROMIUM is None, reason="this test needs `chromium` on PATH")
def test_a_failed_deliverys_file_and_cause_are_two_clicks_from_the_asset_graph(running):
    _, port = running
    site, patience = f"http://127.0.0.1:{port}", PATIENCE * 1000
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page = browser.new_page(viewport={"width": 2400, "height": 1000})
        page.set_default_timeout(patience)

        def shows(text):
            expect(page.get_by_text(re.compile(text)).first).to_be_visible(timeout=patience)

        for asset, check, file_and_cause in [
            ("sales", "no_rejections", r"sales-2026-03\.csv.* the column revenue is missing"),
            ("workbooks", "every_file_landed", r"budget\.xlsx: is \w+"),
        ]:
            page.goto(f"{site}/asset-groups?expanded=global@global:finance_xlindy")
            page.locator("foreignObject").get_by_text(asset, exact=True).click()
            page.get_by_role("link", name=check).click()
            shows(file_and_cause)
            expect(page.get_by_role("link", name="Review", exact=True)).to_have_attribute(
                "href", re.compile("workbook=")
            )

        page.goto(f"{site}/assets/finance/workbooks?view=partitions")
        for month in "01", "02":
            shows(f"^2026_{month}")
        page.get_by_text(re.compile("^budget_")).first.click()
        shows(r"budget\.xlsx is \w+")
        browser.close()
