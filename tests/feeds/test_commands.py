"""`xlindy feeds`, and the example of the README."""

import csv
import shutil
import tomllib

import pytest
import yaml
from click.testing import CliRunner

from support.feeds import MONTHLY, Project, report
from support.warehouses import EXAMPLES
from xlindy_dagster.cli import xlindy
from xlindy_dagster.ingestion.feed_trials import drafted_text, read_files

SALES = EXAMPLES.parent / "sales"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("xlindy_dagster.ingestion.tuning.tune_process", lambda: None)
    variables = {"XLINDY_SETTLE_SECONDS": "0", "XLINDY_WORKERS": "1"}
    return lambda *words: CliRunner(env=variables).invoke(xlindy, list(map(str, words)), catch_exceptions=False)


def test_three_months_one_restated_and_one_bad(tmp_path, run):
    project = Project(tmp_path)
    shutil.copytree(EXAMPLES.parent / "feeds", "feeds")
    assert run("ingest", SALES / "first").exit_code == 0
    before = project.db.read_bytes()
    restated, bad = sorted((SALES / "later").iterdir())
    checked = run("feeds", "check", "sales", restated)
    assert checked.exit_code == 0
    assert "would be accepted for 2026-02, with 3 rows, in place of sales_2026-02.xlsx" in checked.stdout
    checked = run("feeds", "check", "sales", bad)
    assert checked.exit_code == 1 and "Summary!E8 holds 'see email'" in checked.stdout
    assert project.db.read_bytes() == before
    assert [run("ingest", SALES / "later").exit_code for _ in range(2)] == [1, 0]
    assert project.sums() == {"2026-01": 10000, "2026-02": 11000, "2026-03": 12000}
    assert project.query("SELECT sum(returns) FROM feeds.sales") == [(18,)]
    listed = run("feeds").stdout
    assert "2026-01" in listed and "sales_2026-03_v2.xlsx: Summary!E8" in listed
    deliveries = csv.DictReader(run("feeds", "--format", "csv", "sales").stdout.splitlines())
    assert [row["status"] for row in deliveries] == ["accepted", "superseded", "accepted", "accepted", "rejected"]
    assert run("feeds", "salse").exit_code == 2
    project.declare("sales", "files = 3")
    assert [run(*words).exit_code for words in (["feeds"], ["ingest", "drop"])] == [2, 2]


def test_new_drafts_the_spellings_types_period_and_key(tmp_path, run):
    made = run("feeds", "new", "sales", SALES / "first")
    assert made.exit_code == 0 and made.stdout.count("is accepted for") == 3
    feed = tomllib.loads((tmp_path / "feeds/sales.toml").read_text())
    assert (feed["files"], feed["every"], feed["key"]) == (["**/*sales*"], "month", ["store"])
    assert feed["columns"]["net_revenue"] == {"headers": ["Net / Revenue"], "type": "DECIMAL(18,2)"}
    assert feed["columns"]["store"]["headers"] == ["Store", "Branch"]
    assert run("feeds", "new", "sales", SALES / "first").exit_code == 2
    assert run("feeds", "new", "../sales", SALES / "first").exit_code == 2


def test_new_from_a_family_fills_the_table_at_once(tmp_path, run):
    project = Project(tmp_path)
    for month, name in enumerate(["Jan", "Feb", "Mar"]):
        project.put(f"report {name} 2026.xlsx", report(month, header=f"Revenue {name} 2026"))
    project.ingest()
    [(family,)] = project.query("SELECT DISTINCT family FROM families")
    assert run("feeds", "new", "sales", "--family", family).exit_code == 0
    assert '["Revenue {period}"]' in (tmp_path / "feeds/sales.toml").read_text()
    assert project.sums() == {"2026-01": 32, "2026-02": 33, "2026-03": 34}


@pytest.mark.parametrize(
    ("paths", "every", "one_per"),
    [
        (["sales_2026-01", "sales_2026-01 (1)", "Sales Jan 2026 v2 corrected"], "month", None),
        (["north/sales_2026-01", "south/sales_2026-01"], "month", "{branch}/*"),
        (["sales_north_2026-01", "sales_south_2026-01"], None, None),
        (["sales_2026-01-05", "sales_2026-01-12"], "week", None),
    ],
)
def test_new_never_drafts_an_every_that_would_drop_a_branch(tmp_path, paths, every, one_per):
    project = Project(tmp_path)
    for north, path in enumerate(paths):
        project.put(f"{path}.xlsx", report(north))
    feed = tomllib.loads(drafted_text(read_files([project.drop], project.settings), project.settings))
    assert (feed.get("every"), feed.get("one_per")) == (every, one_per)


def test_export_dbt_replaces_only_its_own_file(tmp_path, run):
    Project(tmp_path, sales='description = "Net: {{ run() }}"\n' + MONTHLY)
    assert [run("feeds", "export", "dbt").exit_code for _ in range(2)] == [0, 0]
    [table] = yaml.safe_load((tmp_path / "sources.yml").read_text())["sources"][0]["tables"]
    assert (table["name"], table["description"]) == ("sales", "Net: {{ '{' }}{ run() }}")
    assert [column["data_type"] for column in table["columns"][:4]] == ["VARCHAR", "DECIMAL(18,2)", "VARCHAR", "DATE"]
    (tmp_path / "sources.yml").write_text("mine")
    assert run("feeds", "export", "dbt").exit_code == 2
    assert (tmp_path / "sources.yml").read_text() == "mine"
