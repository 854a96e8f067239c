"""What the sensors and the schedule start, and what those runs leave behind."""

import dagster as dg
import pytest

from support.dagster_project import (
    GREEN,
    RED,
    failure,
    materialised,
    shown,
    write_broken,
    write_correction,
    write_sales,
)
from support.warehouses import analyst
from xlindy_dagster.assets.turns import TURN_TAG, turn
from xlindy_dagster.ingestion.jobs import STAGES
from xlindy_dagster.ingestion.runs import ingest
from xlindy_dagster.warehouse.commit import forget
from xlindy_dagster.warehouse.connection import writing


def test_a_broken_file_fails_alone_and_is_left_until_it_changes(project):
    assert project.is_idle()
    write_sales(project.drop / "a.xlsx")
    write_broken(project.drop / "b.xlsx")
    write_sales(project.drop / "c.xlsx", north=20)

    assert "b.xlsx" in failure(project.tick_and_run())
    assert project.statuses() == {"a_xlsx": GREEN, "b_xlsx": RED, "c_xlsx": GREEN}
    (observation,) = project.instance.fetch_observations(dg.AssetKey("workbooks"), 5).records
    [(error,)] = project.query("SELECT error FROM workbooks WHERE status = 'failed'")
    assert observation.asset_observation.metadata["error"].value == error
    assert project.is_idle()

    write_sales(project.drop / "b.xlsx", north=30)
    assert project.tick_and_run().success
    assert project.statuses()["b_xlsx"] == GREEN

    write_broken(project.drop / "a.xlsx")
    project.tick_and_run()
    assert project.statuses() == {"a_xlsx": RED, "b_xlsx": GREEN, "c_xlsx": GREEN}


def test_scattered_changes_share_a_run_and_a_touch_starts_none(project):
    for name in "abcde":
        write_sales(project.drop / f"{name}.xlsx")
    project.tick_and_run()

    (project.drop / "b.xlsx").touch()
    (project.drop / "d.xlsx").write_bytes((project.drop / "d.xlsx").read_bytes())
    assert project.is_idle()

    for name in "ace":
        write_sales(project.drop / f"{name}.xlsx", north=99)
    changed = [slug for asset, slug in materialised(project.tick_and_run()) if asset == "tuples"]
    assert changed == ["a_xlsx", "c_xlsx", "e_xlsx"]
    assert project.is_idle()


def test_a_file_that_is_being_copied_is_left(project, monkeypatch):
    monkeypatch.setenv("XLINDY_SETTLE_SECONDS", "3600")
    (project.drop / "half.csv").write_text("Region,Units\nNor")
    assert "Being written: 1" in project.tick()


def test_a_missing_folder_is_named(project):
    project.drop.rmdir()
    assert f"{project.drop} does not exist" in project.tick()
    assert f"{project.drop} does not exist" in project.tick("drop_folder_schedule")


def test_sensor_and_schedule_at_the_same_moment_ingest_a_file_once(project):
    write_sales(project.drop / "a.xlsx")
    requests = project.tick(), project.tick("drop_folder_schedule")
    first, second = map(project.run, requests)
    assert ("tuples", "a_xlsx") in materialised(first)
    assert second.success
    assert materialised(second) == []
    assert project.tick("drop_folder_schedule") == "No file is new or changed."


def test_one_tick_of_the_schedule_empties_the_folder_in_batches(project, monkeypatch):
    monkeypatch.setenv("XLINDY_BATCH_SIZE", "2")
    for name in "abc":
        write_sales(project.drop / f"{name}.xlsx")
    assert isinstance(project.tick("warehouse_sensor"), str)

    project.tick_and_run("drop_folder_schedule")
    assert list(project.statuses()) == ["a_xlsx", "b_xlsx"]
    project.tick_and_run("warehouse_sensor")
    assert project.statuses() == {"a_xlsx": GREEN, "b_xlsx": GREEN, "c_xlsx": GREEN}

    write_sales(project.drop / "after_the_tick.xlsx")
    assert isinstance(project.tick("warehouse_sensor"), str)


@pytest.mark.parametrize("read_only", [True, False])
def test_a_partition_turns_green_only_once_its_rows_are_committed(project, read_only):
    write_sales(project.drop / "a.xlsx")
    project.tick_and_run()
    write_sales(project.drop / "b.xlsx", north=20)

    with analyst(project.settings.db, read_only) as holder:
        assert f"PID {holder.pid}" in failure(project.tick_and_run())
        assert project.statuses() == {"a_xlsx": GREEN, "b_xlsx": RED}
        assert project.is_idle()
        assert f"PID {holder.pid}" in project.tick("warehouse_sensor")

    (project.drop / "b.xlsx").unlink()  # the batch on disk is enough
    assert project.tick_and_run("warehouse_sensor").success
    assert project.statuses() == {"a_xlsx": GREEN, "b_xlsx": GREEN}
    assert project.query("SELECT count(*) FROM workbooks") == [(2,)]
    assert project.is_idle()


def test_partitions_follow_what_other_commands_commit_and_forget(project, tmp_path):
    write_sales(tmp_path / "elsewhere" / "a.xlsx")
    write_broken(tmp_path / "elsewhere" / "b.xlsx")
    ingest([tmp_path / "elsewhere"], project.settings)
    before = project.query("SELECT ingested_at FROM workbooks ORDER BY path")
    write_sales(project.drop / "not_this_sensors_business.xlsx")

    project.tick_and_run("warehouse_sensor")
    assert project.statuses() == {"a_xlsx": GREEN, "b_xlsx": RED}
    assert project.query("SELECT ingested_at FROM workbooks ORDER BY path") == before

    with writing(project.settings.db) as con:
        forget(con, [project.key("b_xlsx").split("-")[1]], project.settings)
    assert project.tick_and_run("warehouse_sensor").success
    assert project.statuses() == {"a_xlsx": GREEN}
    assert isinstance(project.tick("warehouse_sensor"), str)


def test_a_saved_correction_rematerialises_only_what_it_affects(project):
    write_sales(project.drop / "a.xlsx")
    write_sales(project.drop / "b.xlsx", north=20)
    project.tick_and_run()
    write_correction(project.settings.corrections_folder, "b.xlsx", "Sales", "A1:B4")

    result = project.tick_and_run("warehouse_sensor")
    assert materialised(result) == [("corrections", None), *((s, "b_xlsx") for s in STAGES[3:]), ("families", None)]
    assert shown(result, "corrections")["dagster/row_count"] == 1
    widths = "SELECT last_col FROM extracted_tables JOIN sheets USING (sheet_id) JOIN workbooks USING (workbook_id)"
    assert project.query(f"{widths} ORDER BY path") == [(3,), (2,)]
    assert project.is_idle()


def test_a_run_under_way_is_waited_for_and_a_dead_one_is_not(project):
    write_sales(project.drop / "a.xlsx")
    job = project.defs.resolve_job_def("ingest_workbooks")
    run = project.instance.create_run_for_job(job, status=dg.DagsterRunStatus.STARTED)
    assert "under way" in project.tick()
    with turn(project.instance, run.run_id, project.settings):
        assert "under way" in project.tick()

    project.instance.add_run_tags(run.run_id, {TURN_TAG: "working"})  # as kill -9 leaves it, with the lock free
    assert project.tick_and_run().success
    assert project.instance.get_run_by_id(run.run_id).is_failure


def test_runs_that_cannot_work_are_retried_ever_more_slowly(project, monkeypatch):
    monkeypatch.setenv("XLINDY_DETECTOR", "misspelt")
    write_sales(project.drop / "a.xlsx")
    for _ in range(2):
        assert "no detector named 'misspelt'" in failure(project.tick_and_run())
    monkeypatch.setattr("xlindy_dagster.assets.automation._FIRST_RETRY_SECONDS", 900)
    assert "The last 2 runs left this work undone" in project.tick()
