"""`xlindy problems`, acknowledgements, `--fail-on` and `needs_review`."""

import json
import lzma
import shutil
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from support.warehouses import analyst, query
from xlindy_dagster.cli import xlindy
from xlindy_dagster.ingestion.runs import commit_waiting, ingest
from xlindy_dagster.ingestion.waiting import waiting_batches
from xlindy_dagster.warehouse.connection import reading


def report(units_total=99, returns_total=15):
    """The right totals are 42 and 15."""
    return f"Region,Units,Returns\nNorth,10,2\nSouth,7,9\nEast,25,4\nTotal,{units_total},{returns_total}\n"


@pytest.fixture
def run(db, monkeypatch):
    monkeypatch.setattr("xlindy_dagster.ingestion.tuning.tune_process", lambda: None)  # it would outlast the test
    settings = {"XLINDY_DB": str(db), "XLINDY_SETTLE_SECONDS": "0", "XLINDY_WORKERS": "1", "XLINDY_WAIT": "0"}
    return lambda *words: CliRunner().invoke(xlindy, list(map(str, words)), env=settings, catch_exceptions=False)


def listed(run, *options):
    return json.loads(run("problems", "--format", "json", *options).stdout)


def needs_review(db):
    return query(db, "SELECT needs_review FROM extracted_tables")[0][0]


def test_an_acknowledgement_holds_for_its_cause_and_place_only(run, drop, db):
    (drop / "sales.csv").write_text(report())
    assert run("ingest", drop, "--fail-on", "warning").exit_code == 1
    assert run("ingest", drop, "--fail-on", "warning").exit_code == 0  # this run raised nothing
    [problem] = listed(run)
    assert (problem["severity"], problem["cell"], needs_review(db)) == ("warning", "B5", True)
    assert listed(run, "--severity", "error") == []

    assert run("problems", "--ack", problem["problem_id"], "nonsense").exit_code == 2
    assert run("problems", "--ack", problem["problem_id"]).exit_code == 0
    (drop / "sales.csv").write_text(report(units_total=98))
    assert run("ingest", drop, "--fail-on", "warning").exit_code == 0
    assert (listed(run), len(listed(run, "--all")), needs_review(db)) == ([], 1, False)

    (drop / "sales.csv").write_text(report(units_total=42, returns_total=17))
    assert run("ingest", drop).exit_code == 0
    assert ([problem["cell"] for problem in listed(run)], needs_review(db)) == (["C5"], True)


def test_acknowledgements_survive_a_rebuild_and_a_missing_folder_but_not_their_deletion(run, drop, db, tmp_path):
    (drop / "sales.csv").write_text(report())
    (drop / "broken.xlsx").write_text(report(42))
    run("ingest", drop)
    (drop / "broken.xlsx").write_bytes(b"PK\3\4\0\0")
    assert [run("ingest", drop, "--fail-on", level).exit_code for level in ("never", "error")] == [0, 1]
    run("problems", "--ack", "broken.xlsx")
    shutil.rmtree(tmp_path / "corrections")
    assert run("ingest", drop).exit_code == 0
    run("problems", "--ack", "sales.csv")
    assert listed(run) == []

    db.unlink()
    drop = drop.rename(tmp_path / "moved")
    assert run("ingest", drop, "--fail-on", "warning").exit_code == 0

    [error] = listed(run, "--all", "--severity", "error")
    (tmp_path / "corrections" / "acknowledged" / f"{error['problem_id']}.toml").unlink()
    assert run("ingest", drop).exit_code == 1
    assert [problem["path"] for problem in listed(run)] == ["broken.xlsx"]


def test_an_acknowledgement_does_not_reach_the_same_path_of_another_source(run, drop):
    (drop / "sales.csv").write_text(report())
    run("ingest", drop, "--source", "north")
    run("problems", "--ack", "all")
    (drop / "sales.csv").write_text(report(98))
    assert run("ingest", drop, "--source", "south", "--fail-on", "warning").exit_code == 1
    assert [problem["cell"] for problem in listed(run)].count("B5") == 1


def test_a_warehouse_of_the_first_release_gets_severities(db):
    db.write_bytes(
        lzma.decompress((Path(__file__).parents[1] / "warehouse/released/1/warehouse.duckdb.xz").read_bytes())
    )
    codes = {"unclosed_quote": "error", "total_disagrees": "warning", "missing_value": "info"}
    with analyst(db, read_only=False) as first_release:
        insert = "INSERT INTO _problems (code, message, stage) SELECT unnest({}), 'old', 'tuples'"
        first_release.communicate(insert.format(list(codes)) + "\n")
    with reading(db) as con:
        assert dict(con.execute("SELECT code, severity FROM problems WHERE message = 'old'").fetchall()) == codes
        assert con.execute("FROM extracted_tables WHERE needs_review IS NULL").fetchall() == []


def test_a_waiting_batch_of_the_first_release_gets_severities(drop, db, quick_settings):
    ingest([], quick_settings)
    (drop / "sales.csv").write_text(report().replace(",9\n", ",n/a\n"))
    with analyst(db, read_only=True):
        ingest([drop], quick_settings)
    [batch] = waiting_batches(quick_settings)
    with zipfile.ZipFile(batch) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    rows = json.loads(members["0/rows.json"])
    for problem in rows["_problems"]:
        del problem["severity"]
    with zipfile.ZipFile(batch, "w") as archive:
        for name, content in (members | {"0/rows.json": json.dumps(rows)}).items():
            archive.writestr(name, content)

    commit_waiting(quick_settings)
    severities = dict(query(db, "SELECT code, severity FROM problems"))
    assert (severities["missing_value"], severities["total_disagrees"], needs_review(db)) == ("info", "warning", True)
