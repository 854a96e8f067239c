"""What the sensors and the schedule start, and what those runs leave behind."""

import os

import dagster as dg
import pytest

from support.dagster_project import (
    GREEN,
    RED,
    RED_WITH_OLD_ROWS,
    failure,
    findings,
    materialised,
    shown,
    write_broken,
    write_correction,
    write_sales,
)
from support.warehouses import analyst
from xlindy_dagster.assets.partitions import RANGE_END, RANGE_START
from xlindy_dagster.assets.turns import turn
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
    assert observation.partition_key == project.key("b_xlsx")
    assert observation.asset_observation.metadata["error"].value.startswith("b.xlsx is ")
    assert project.is_idle()

    write_sales(project.drop / "b.xlsx", north=30)
    assert project.tick_and_run().success
    assert project.statuses()["b_xlsx"] == GREEN

    write_broken(project.drop / "a.xlsx")
    assert materialised(project.tick_and_run()) == []
    assert project.is_idle()
    assert project.statuses() == {"a_xlsx": RED_WITH_OLD_ROWS, "b_xlsx": GREEN, "c_xlsx": GREEN}


def test_scattered_changes_share_a_run_and_a_touch_starts_none(project):
    for name in "abcde":
        write_sales(project.drop / f"{name}.xlsx")
    project.tick_and_run()

    (project.drop / "b.xlsx").touch()
    (project.drop / "d.xlsx").write_bytes((project.drop / "d.xlsx").read_bytes())
    assert project.is_idle()

    write_broken(project.drop / "a.xlsx")
    for name in "ce":
        write_sales(project.drop / f"{name}.xlsx", north=99)
    changed = [slug for asset, slug in materialised(project.tick_and_run()) if asset == "tuples"]
    assert changed == ["c_xlsx", "e_xlsx"]
    assert project.statuses() == {"a_xlsx": RED_WITH_OLD_ROWS} | {f"{name}_xlsx": GREEN for name in "bcde"}
    assert project.is_idle()


def test_of_a_large_batch_only_the_files_that_fail_are_planned(project, monkeypatch):
    monkeypatch.setattr("xlindy_dagster.assets.ticks.MOST_PLANNED", 1)
    write_sales(project.drop / "a.xlsx")
    write_broken(project.drop / "b.xlsx")
    assert "b.xlsx" in findings(project.tick_and_run())["every_file_landed"][1]
    assert len(project.instance.fetch_materializations(dg.AssetKey("workbooks"), 5).records) == 1

    assert "b.xlsx" in failure(project.tick_and_run("warehouse_sensor"))
    assert project.statuses() == {"a_xlsx": GREEN, "b_xlsx": RED}
    assert project.is_idle()


def test_keys_keep_their_order_while_another_run_has_a_range_of_them(project):
    for name in "abc":
        write_sales(project.drop / f"{name}.xlsx")
    project.tick_and_run()
    keys = project.instance.get_dynamic_partitions("workbooks")
    backfill = project.defs.resolve_implicit_global_asset_job_def()
    project.instance.create_run_for_job(backfill, tags={RANGE_START: keys[0], RANGE_END: keys[-1]})

    for name in "ac":
        write_sales(project.drop / f"{name}.xlsx", north=99)
    for slug in "a_xlsx", "c_xlsx":
        assert [key for asset, key in materialised(project.tick_and_run()) if asset == "tuples"] == [slug]
    assert project.instance.get_dynamic_partitions("workbooks") == keys


def test_a_file_that_leaves_before_its_run_leaves_no_partition(project):
    file = write_sales(project.drop / "a.xlsx")
    write_sales(project.drop / os.fsdecode(b"caf\xe9.xlsx"))
    request = project.tick()
    file.unlink()
    assert project.run(request).success
    project.tick_and_run("warehouse_sensor")
    assert list(project.statuses().values()) == [GREEN]
    assert project.is_idle()


@pytest.mark.parametrize("schedule", [None, "0 6 * * *"])
@pytest.mark.usefixtures("on_disk")
def test_a_listing_that_outlasts_a_tick_goes_on_at_the_next(make_project, monkeypatch, schedule):
    monkeypatch.setattr("xlindy_dagster.assets.ticks.LISTING_SECONDS", 0)
    project = make_project(schedule=schedule)
    for name in "abc":
        write_sales(project.drop / name / f"{name}.xlsx")

    project.tick_and_run("drop_folder_schedule" if schedule else "drop_folder_sensor")
    assert 0 < len(project.statuses()) < 3
    for _ in range(12):
        if not isinstance(answer := project.tick("warehouse_sensor" if schedule else "drop_folder_sensor"), str):
            project.run(answer)
    assert list(project.statuses().values()) == [GREEN] * 3
    assert project.tick("warehouse_sensor") == "Dagster is up to date with the warehouse."


def test_a_file_that_is_being_copied_is_left(make_project):
    project = make_project(settle_seconds=3600)
    (project.drop / "half.csv").write_text("Region,Units\nNor")
    assert "Being written: 1" in project.tick()


@pytest.mark.usefixtures("on_disk")
def test_a_missing_folder_is_named(project):
    project.drop.rmdir()
    assert f"{project.drop} does not exist" in project.tick()
    assert f"{project.drop} does not exist" in project.tick("drop_folder_schedule")


@pytest.mark.usefixtures("on_disk")
def test_sensor_and_schedule_at_the_same_moment_ingest_a_file_once(project):
    write_sales(project.drop / "a.xlsx")
    requests = project.tick(), project.tick("drop_folder_schedule")
    first, second = map(project.run, requests)
    assert ("tuples", "a_xlsx") in materialised(first)
    assert second.success
    assert ("tuples", "a_xlsx") not in materialised(second)
    assert project.tick("drop_folder_schedule").startswith("No file is new or changed.")


@pytest.mark.usefixtures("on_disk")
def test_one_tick_of_the_schedule_empties_the_folder_in_batches(make_project):
    project = make_project(batch_size=2, schedule="0 6 * * *")
    for name in "abc":
        write_sales(project.drop / f"{name}.xlsx")
    assert "on the schedule 0 6 * * *" in project.tick()  # even if someone has turned the sensor on
    assert project.is_idle()

    request = project.tick("drop_folder_schedule")
    assert project.is_idle()  # no second run while the schedule's own is on its way
    project.run(request)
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
        result = project.tick_and_run()
        assert f"PID {holder.pid}" in failure(result)
        assert f"PID {holder.pid}" in findings(result)["every_file_landed"][1]
        assert project.statuses() == {"a_xlsx": GREEN, "b_xlsx": RED}
        assert project.is_idle()
        assert f"PID {holder.pid}" in project.tick("warehouse_sensor")

    (project.drop / "b.xlsx").unlink()  # the batch on disk is enough
    result = project.tick_and_run("warehouse_sensor")
    assert result.success
    assert not findings(result, "workbooks")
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
    run = project.instance.create_run_for_job(project.job, status=dg.DagsterRunStatus.STARTED)
    assert "under way" in project.tick()
    with turn(run.run_id, project.settings):
        assert "under way" in project.tick()
    assert project.tick_and_run().success  # as kill -9 leaves it: still started, and the lock free


def test_runs_that_cannot_work_are_retried_ever_more_slowly(make_project, monkeypatch):
    project = make_project(options={"rac": {"misspelt": 1}})
    write_sales(project.drop / "a.xlsx")
    for _ in range(2):
        assert "misspelt" in failure(project.tick_and_run())
    assert project.statuses() == {"a_xlsx": RED}
    (observation,) = project.instance.fetch_observations(dg.AssetKey("workbooks"), 1).records
    assert "misspelt" in observation.asset_observation.metadata["error"].value
    monkeypatch.setattr("xlindy_dagster.assets.ticks._FIRST_RETRY_SECONDS", 900)
    assert "The last 2 runs left this work undone" in project.tick()


def test_an_instance_of_the_first_release_keeps_its_keys_and_is_not_told_twice(project):
    write_sales(project.drop / "sales-2026-01.xlsx")
    [outcome] = ingest([project.drop], project.settings)
    key = f"sales_2026_01_xlsx-{outcome.workbook_id}"
    project.instance.add_dynamic_partitions("workbooks", [key])
    project.instance.report_runless_asset_event(dg.AssetMaterialization("families"))
    assert project.is_idle()

    write_sales(project.drop / "sales-2026-01.xlsx", north=20)
    assert project.tick_and_run().success
    assert project.instance.get_dynamic_partitions("workbooks") == [key]


def test_an_instance_that_was_wiped_is_told_everything_again(project):
    write_sales(project.drop / "a.xlsx")
    project.tick_and_run()
    project.instance.wipe_assets(project.instance.get_asset_keys())
    assert ("tuples", "a_xlsx") in materialised(project.tick_and_run("warehouse_sensor"))
    assert project.is_idle()
