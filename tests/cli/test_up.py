"""`xlindy up` and `dagster dev`, with the real daemon. Starting one is slow, so each test tells a whole story."""

import shutil
import signal
import socket
import sys
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
import psutil
import pytest

from support.dagster_project import GREEN, PLUG_INS, RED, SALES_FEED, statuses, write_broken, write_sales
from support.dagster_servers import fetch, graphql, serving
from support.warehouses import COMMAND, environment, query, snapshot, xlindy
from xlindy_dagster.assets.cron import local_timezone
from xlindy_dagster.cli.up import REVIEW_PORT_OFFSET, choose_review_port
from xlindy_dagster.cli.up_instance import claimed_instance
from xlindy_dagster.cli.up_processes import any_free_port
from xlindy_dagster.errors import UsageError
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.connection import reading, writing

ROOT = Path(__file__).parents[2]
LOCATION = {"repositoryLocationName": "xlindy", "repositoryName": "__repository__"}


@pytest.fixture(autouse=True)
def no_dagster_home(monkeypatch):
    monkeypatch.delenv("DAGSTER_HOME", raising=False)


def users_environment(**settings):
    """The scripts of this Python environment are not on its PATH."""
    return environment(**PLUG_INS, **settings) | {"PATH": "/usr/bin:/bin"}


@contextmanager
def up(folder, *flags):
    port = any_free_port()
    with serving(
        [*COMMAND, "up", "drop", "--db", "w.duckdb", "--port", port, *flags],
        folder / "up.log",
        cwd=folder,
        env=users_environment(sensor_seconds=2),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),  # as in a shell's background
    ) as server:
        server.wait_for(lambda: "Stop with Ctrl-C" in server.output)
        with dg.DagsterInstance.from_config(str(folder / "w.duckdb.state" / "dagster")) as instance:
            yield server, port, instance


def sensor(port, name="drop_folder_sensor"):
    fields = "... on Sensor { sensorState { status ticks(limit: 20) { status timestamp } } }"
    question = f"query($s: SensorSelector!) {{ sensorOrError(sensorSelector: $s) {{ {fields} }} }}"
    return graphql(port, question, s=LOCATION | {"sensorName": name})["sensorState"]


def wait_until_idle(server, port, instance):
    """Until both sensors have looked again and found nothing."""
    for name in "drop_folder_sensor", "warehouse_sensor":
        server.wait_for(lambda: all(run.is_finished for run in instance.get_runs()))
        seen = max(tick["timestamp"] for tick in server.wait_for(lambda name=name: sensor(port, name)["ticks"]))
        server.wait_for(
            lambda name=name, seen=seen: any(
                tick["timestamp"] > seen and tick["status"] == "SKIPPED" for tick in sensor(port, name)["ticks"]
            )
        )


def materialisations(instance, asset="tuples"):
    return instance.fetch_materializations(dg.AssetKey(asset), 100).records


def test_the_sensor_lands_good_files_beside_a_broken_one_and_only_once(tmp_path, drop):
    db, sent = tmp_path / "w.duckdb", tmp_path / "sent"
    write_sales(sent / "a.xlsx")
    write_broken(sent / "b.xlsx")
    write_sales(sent / "2024" / "c.xlsx", north=20)

    with writing(db):
        db.chmod(0o600)

    with up(tmp_path) as (server, port, instance):
        assert not instance.telemetry_enabled
        family = psutil.Process(server.process.pid).children(recursive=True)
        listening = {c.laddr.ip for p in family for c in p.net_connections() if c.status == psutil.CONN_LISTEN}
        assert {address.removeprefix("::ffff:") for address in listening} == {"127.0.0.1"}

        shutil.copytree(sent, tmp_path / "arriving")
        (tmp_path / "arriving").rename(drop / "in")
        expected = {"c_xlsx_2024_in": GREEN, "a_xlsx_in": GREEN, "b_xlsx_in": RED}
        server.wait_for(lambda: statuses(instance) == expected)
        with reading(db) as con:
            assert con.execute("SELECT sum(units) FROM (FROM a UNION ALL FROM c)").fetchall() == [(54,)]
        link = materialisations(instance)[0].asset_materialization.metadata["review"].value
        assert b"<html" in fetch(link)
        server.wait_for(lambda: "Workbooks materialised: 2." in server.output and "in/b.xlsx" in server.output)
        assert "Stack Trace" not in server.output

        with reading(db):  # keeps the sensor from writing, which would lock out the snapshot
            before = snapshot(db)
        shutil.copytree(sent, tmp_path / "again")
        for file in (tmp_path / "again").rglob("*.xlsx"):
            file.replace(drop / "in" / file.relative_to(tmp_path / "again"))
        wait_until_idle(server, port, instance)
        assert instance.get_runs_count() == 1
        assert snapshot(db) == before

        backfill = {
            "assetSelection": [{"path": [asset]} for asset in ("extracted_tables", "tuples", "families")],
            "partitionNames": instance.get_dynamic_partitions("workbooks"),
            "runConfigData": {"ops": {"stages": {"config": {"detector": "tirs"}}}},
        }
        launch = "mutation($b: LaunchBackfillParams!) { launchPartitionBackfill(backfillParams: $b) { __typename } }"
        assert graphql(port, launch, b=backfill) == {"__typename": "LaunchBackfillSuccess"}
        server.wait_for(lambda: len(materialisations(instance)) == 4)
        server.wait_for(lambda: all(backfill.backfill_end_timestamp for backfill in instance.get_backfills()))
        wait_until_idle(server, port, instance)
        assert [run.job_name for run in instance.get_runs()].count("ingest_workbooks") == 1
        families = '{path: ["families"]}'
        assert graphql(port, f"{{ assetNodes(assetKeys: [{families}]) {{ staleStatus }} }}") == [
            {"staleStatus": "FRESH"}
        ]
        question = f"{{ assetsLatestInfo(assetKeys: [{families}]) {{ latestRun {{ id status }} }} }}"
        run = graphql(port, question)[0]["latestRun"]
        assert run["status"] == "SUCCESS" or run["id"] == materialisations(instance, "families")[0].run_id

        state = tmp_path / "w.duckdb.state"
        assert [path for path in [state, state / "dagster", state / "reported"] if path.stat().st_mode & 0o077] == []

        second = xlindy("up", drop, "--db", db, "--port", any_free_port(), **PLUG_INS)
        assert second.returncode == 1
        assert "Another `xlindy up`" in second.stderr
        assert server.stop(signal.SIGINT) == (0, [])
        assert len(materialisations(instance, "cells")) == 2
    assert query(db, "SELECT DISTINCT settings ->> 'detector' FROM workbooks WHERE status = 'ingested'") == [("tirs",)]


def test_after_a_kill_only_the_schedule_ingests_and_a_new_feed_joins_the_graph(tmp_path, drop):
    write_sales(drop / "a.xlsx")
    under_way = dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED])
    with up(tmp_path) as (server, _, instance):
        server.wait_for(lambda: instance.get_runs(under_way) or statuses(instance))
        server.kill()

    with up(tmp_path, "--schedule", "* * * * *") as (server, port, instance):
        assert sensor(port)["status"] == "STOPPED"
        start = "mutation($s: SensorSelector!) { startSensor(sensorSelector: $s) { __typename } }"
        graphql(port, start, s=LOCATION | {"sensorName": "drop_folder_sensor"})
        server.wait_for(lambda: statuses(instance) == {"a_xlsx": GREEN})
        server.wait_for(lambda: all(run.is_finished for run in instance.get_runs()))
        server.wait_for(lambda: [tick for tick in sensor(port)["ticks"] if tick["status"] != "STARTED"])
        earlier = len(materialisations(instance))

        write_sales(tmp_path / "b.xlsx", north=20).rename(drop / "b.xlsx")
        server.wait_for(lambda: statuses(instance) == {"a_xlsx": GREEN, "b_xlsx": GREEN})

        (tmp_path / "feeds").mkdir()
        (tmp_path / "feeds" / "sales.toml").write_text(SALES_FEED.replace("sales*", "a.xlsx").replace("every", "#"))
        feed = {"assetKey": {"path": ["feeds", "sales"]}}
        server.wait_for(lambda: feed in graphql(port, "{ assetNodes { assetKey { path } } }"))
        server.wait_for(lambda: materialisations(instance, ["feeds", "sales"]))
        assert "Traceback" not in server.output
        assert server.stop(signal.SIGTERM) == (0, [])
        records = materialisations(instance)
        assert len(records) == earlier + 1
        assert instance.get_run_by_id(records[0].run_id).tags["xlindy/reason"] == "scheduled"
    assert query(tmp_path / "w.duckdb", "SELECT count(*), max(version) FROM workbook_history") == [(2, 1)]


def test_dagster_dev_loads_the_workspace_with_telemetry_off(tmp_path):
    for name in "workspace.yaml", "dagster.yaml":
        shutil.copy(ROOT / name, tmp_path)
    port = any_free_port()
    command = [sys.executable, "-m", "dagster", "dev", "-w", "workspace.yaml", "--port", port]
    with serving(
        command,
        tmp_path / "dev.log",
        cwd=tmp_path,
        env=users_environment(),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # even if the tests run in the background
    ) as server:
        assets = server.wait_for(lambda: graphql(port, "{ assetNodes { assetKey { path } } }"))
        assert len(assets) == 11
        assert b'"telemetryEnabled": false' in fetch(f"http://127.0.0.1:{port}/")
        assert server.stop(signal.SIGINT)[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "nowhere is not a folder"),
        ([".", "--port", "{busy}"], "Port {busy} is in use"),
        ([".", "--port", "{free}", "--review-port", "{busy}"], "Choose another with --review-port"),
        ([".", "--port", "{free}", "--schedule", "daily"], "'daily' is not a cron expression"),
    ],
)
def test_a_wrong_call_is_refused_before_anything_starts(tmp_path, arguments, message):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ports = {"busy": taken.getsockname()[1], "free": any_free_port()}
        result = xlindy("up", *(argument.format(**ports) for argument in arguments), cwd=tmp_path)
    assert result.returncode == 2
    assert message.format(**ports) in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_the_first_releases_event_log_is_taken_out_of_its_instance(db, monkeypatch):
    for name in "DAGSTER_HOME", "DAGSTER_DISABLE_TELEMETRY":  # so that they are put back
        monkeypatch.setenv(name, "")
    file = Settings(db=db).state_folder / "dagster" / "dagster.yaml"
    file.parent.mkdir(parents=True)
    before, after = "telemetry:\n  enabled: false\n", "# mine\nrun_queue:\n  max_concurrent_runs: 2\n"
    former = "event_log_storage:\n  module: xlindy_dagster.resources.event_log\n  class: EventLog\n"
    former += '  config:\n    home: "/a"\n'
    file.write_text(before + former + after)
    with claimed_instance(Settings(db=db)):
        assert file.read_text() == before + after


def test_the_review_page_keeps_clear_of_a_neighbours_ports():
    with socket.create_server(("127.0.0.1", 0)) as neighbour:
        taken = neighbour.getsockname()[1]
        port = taken - REVIEW_PORT_OFFSET
        assert choose_review_port(None, port, Settings()) not in (taken, port)
    assert choose_review_port(None, port, Settings()) == taken
    assert choose_review_port(None, 1, Settings(review_url=f"http://localhost:{taken}")) == taken


def test_cron_times_are_local_and_an_unknown_zone_is_refused(monkeypatch):
    monkeypatch.setenv("TZ", "no such zone")
    with pytest.raises(UsageError, match="Set TZ"):
        local_timezone()
    monkeypatch.setenv("TZ", ":Europe/Berlin")
    assert local_timezone() == "Europe/Berlin"
