"""The asset graph, materialising by hand, metadata and checks."""

import dagster as dg
import pytest

from support.dagster_project import (
    GREEN,
    failure,
    findings,
    materialised,
    shown,
    verdicts,
    write_broken,
    write_sales,
)
from support.sheets import write_xlsx
from xlindy_dagster.assets import markdown
from xlindy_dagster.assets.partitions import new_keys, workbook_id_of
from xlindy_dagster.definitions import defs
from xlindy_dagster.ingestion.acknowledging import acknowledge
from xlindy_dagster.ingestion.jobs import STAGES
from xlindy_dagster.warehouse.connection import reading, writing
from xlindy_dagster.warehouse.problem_rows import list_problems

DETECTORS = "SELECT settings ->> 'detector' FROM workbooks ORDER BY path"


def test_lineage_runs_from_the_drop_folder_to_the_families():
    specs = {spec.key.path[0]: spec for spec in defs.resolve_all_asset_specs()}
    assert {name: sorted(dep.asset_key.path[0] for dep in spec.deps) for name, spec in specs.items()} == {
        "drop_folder": [],
        "corrections": [],
        "workbooks": ["drop_folder"],
        "cells": ["workbooks"],
        "cell_features": ["cells"],
        "cell_labels": ["cell_features", "corrections"],
        "regions": ["cell_labels"],
        "region_edges": ["regions"],
        "extracted_tables": ["region_edges"],
        "tuples": ["extracted_tables"],
        "families": ["tuples"],
    }
    assert {name for name, spec in specs.items() if spec.partitions_def} == set(STAGES)
    assert specs["tuples"].partitions_def.name == "workbooks"
    assert set(defs.resources) == {"drop_folder", "warehouse", "model", "executor"}


def test_a_partition_key_is_readable_and_safe():
    assert new_keys({"abc123": "Q|R.../Verkäufe\n.xlsx"}) == {"abc123": "verkaufe_xlsx_q_r-abc123"}
    assert workbook_id_of(new_keys({"abc123": "-|-"})["abc123"]) == "abc123"


@pytest.mark.parametrize(
    "paths",
    [
        ["sales-2026-01.xlsx", "sales-2026-02.xlsx", "sales-2027-01.xlsx"],
        ["2026/01/monthly sales.xlsx", "2026/02/monthly sales.xlsx"],
        ["Quarterly sales report North.xlsx", "Quarterly sales report South.xlsx", "Quarterly sales report West.xlsx"],
        [f"stock_levels_{region}_2026-{month}.csv" for region in ("north", "south") for month in ("01", "02")],
        ["account_12345678_January.csv", "account_12345678_February.csv", "account_12345678_March.csv"],
    ],
)
def test_keys_differ_in_the_ten_characters_that_the_ui_leaves(paths):
    at_once = new_keys(dict(enumerate(paths))).values()
    one_by_one = [new_keys({0: path}, paths[:number])[0] for number, path in enumerate(paths)]
    for keys in at_once, one_by_one:
        assert len({key[:10] for key in keys}) == len(paths), keys


def test_another_detector_runs_from_stored_labels_and_the_next_tick_keeps_it(project):
    write_sales(project.drop / "a.xlsx")
    file = write_sales(project.drop / "b.xlsx", north=20)
    project.tick_and_run()
    content = file.read_bytes()
    file.unlink()

    result = project.materialise(["extracted_tables"], "b_xlsx", detector="tirs")
    assert materialised(result) == [("extracted_tables", "b_xlsx"), ("tuples", "b_xlsx"), ("families", None)]
    file.write_bytes(content)
    assert project.is_idle()
    assert project.query(DETECTORS) == [("rac",), ("tirs",)]


def test_a_choice_is_carried_out_whichever_stage_is_selected(project):
    write_sales(project.drop / "a.xlsx")
    write_sales(project.drop / "b.xlsx", north=20)
    project.tick_and_run()

    assert project.materialise(["tuples"], "a_xlsx", detector="tirs").success
    assert project.query(DETECTORS) == [("tirs",), ("rac",)]
    assert project.run(dg.RunRequest(run_config={"ops": {"stages": {"config": {"detector": "tirs"}}}})).success
    assert project.query(DETECTORS) == [("tirs",), ("tirs",)]
    assert project.is_idle()


def test_a_wrong_choice_is_refused_and_leaves_the_partition_green(project):
    write_sales(project.drop / "a.xlsx")
    project.tick_and_run()

    for wrong in {"detector": "lerned"}, {"classifier": "rulez"}, {"revisers": ["pattern"]}:
        with pytest.raises(dg.DagsterInvalidConfigError, match="not in enum"):
            project.materialise(["extracted_tables"], "a_xlsx", **wrong)
    assert len(project.instance.get_run_records()) == 1
    assert "no effect" in failure(project.materialise(["tuples"], "a_xlsx", options={"genetic": {"seed": 1}}))
    assert "cannot be set up" in failure(project.materialise(["tuples"], "a_xlsx", options={"rac": {"nope": 1}}))
    assert project.statuses() == {"a_xlsx": GREEN}


def test_materialising_everything_copes_with_a_broken_and_a_removed_file(project):
    write_sales(project.drop / "a.xlsx")
    write_broken(project.drop / "b.xlsx")
    write_sales(project.drop / "c.xlsx", north=20)
    project.tick_and_run()
    (project.drop / "c.xlsx").unlink()

    result = project.materialise([*STAGES, "corrections", "families"], "a_xlsx", "c_xlsx")
    assert "b.xlsx" in failure(result)
    assert {slug for asset, slug in materialised(result) if asset == "tuples"} == {"a_xlsx", "c_xlsx"}
    assert project.statuses() == {"a_xlsx": GREEN, "b_xlsx": ("FAILED", "FAILED"), "c_xlsx": GREEN}
    assert project.is_idle()

    # Its own step does not start, and `families` must not look failed for that.
    result = project.materialise(["regions", "tuples", "families"], "b_xlsx")
    assert "b.xlsx" in failure(result)
    assert materialised(result) == [("families", None)]
    assert verdicts(result)["no_drift"].passed
    assert project.is_idle()
    assert project.materialise([*STAGES, "families"], "a_xlsx").success
    assert materialised(project.materialise(["families"])) == [("families", None)]


def test_metadata_has_counts_schemas_a_preview_and_sql_that_runs(make_project):
    project = make_project(previews=True)
    write_sales(project.drop / "it's.xlsx")
    result = project.tick_and_run()
    [(workbook_id,)] = project.query("SELECT workbook_id FROM workbooks")

    for stage in STAGES:
        metadata = shown(result, stage)
        rows = project.query(metadata["sql"].strip("`").removeprefix("sql"))
        assert metadata["dagster/partition_row_count"] == len(rows) > 0
        assert len(metadata["dagster/column_schema"].columns) == len(rows[0])
        assert metadata["review"] == f"http://127.0.0.1:4000/?workbook={workbook_id}"
    tables = shown(result, "extracted_tables")
    assert "| region | units | returns |\n| --- | --- | --- |\n| North | 10 | 1 |" in tables["preview"]
    assert len(project.query(tables["preview"].split("```sql")[1].strip("`"))) == 3
    columns = [(column.name, column.type) for column in tables["columns of it_s"].columns]
    assert columns == project.query("SELECT name, data_type FROM table_columns ORDER BY position")


def test_users_text_stays_text_in_markdown():
    assert markdown.table(["a|b"], [["![x](y) <b>\n# z"], [None]]).split("\n") == [
        r"| a\|b |",
        "| --- |",
        r"| \!\[x\]\(y\) \<b\> \# z |",
        "|  |",
    ]
    assert markdown.escaped("x://www.y").split("\N{WORD JOINER}") == ["x", r"\:\/\/www", r"\.y"]
    assert markdown.sql_block("FROM '```'") == "````sql\nFROM '```'\n````"


def acknowledge_all(project):
    with reading(project.settings.db) as con:
        problems = list_problems(con, "warning")
    acknowledge(problems, project.settings)


def test_a_check_names_the_file_and_fails_until_it_is_mended_or_acknowledged(project):
    write_sales(project.drop / "wrong.xlsx", total=32)
    write_xlsx(project.drop / "cover.xlsx", "Annual report")
    write_broken(project.drop / "torn.xlsx")
    project.tick_and_run()

    write_sales(project.drop / "right.xlsx")
    result = project.tick_and_run()
    found = findings(result)
    assert found["totals_reconcile"] == ("WARN", "wrong.xlsx Sales!B5: total_disagrees")
    assert found["table_found"] == ("WARN", "cover.xlsx: has no table")
    assert found["every_file_landed"][0] == "ERROR"
    assert found["every_file_landed"][1].startswith("torn.xlsx: is ")
    link = f"http://127.0.0.1:4000/?workbook={workbook_id_of(project.key('wrong_xlsx'))}"
    assert link in verdicts(result)["totals_reconcile"].description

    acknowledge_all(project)
    result = project.tick_and_run("warehouse_sensor")
    assert result.success
    assert all(verdicts(result)[name].passed for name in ("totals_reconcile", "every_file_landed"))
    assert project.is_idle()


def test_a_check_run_alone_notices_a_lost_cell(project):
    write_sales(project.drop / "a.xlsx")
    project.tick_and_run()
    with writing(project.settings.db) as con:
        con.execute("DELETE FROM _cell_labels WHERE row_no = 2 AND col_no = 2")

    check = dg.AssetCheckKey(dg.AssetKey("tuples"), "every_cell_accounted_for")
    job = project.defs.resolve_implicit_global_asset_job_def().get_subset(asset_check_selection={check})
    result = job.execute_in_process(instance=project.instance)
    assert findings(result) == {"every_cell_accounted_for": ("ERROR", "a.xlsx: cells without a label: 1")}
    assert materialised(result) == []


def test_the_drift_check_follows_severity_and_the_files_that_acknowledge(project):
    def write_month(month, price="Price"):
        rows = [f"{item} | {month * n} | {n} | {price and 4}" for n, item in enumerate(["Nut", "Bolt", "Pin"], 1)]
        header = f"*Item* | *Quantity* | *Weight* | {price and f'*{price}*'}"
        write_xlsx(project.drop / f"stock_2024-0{month}.xlsx", "\n".join([header, *rows]), name="Stock")

    write_month(1)
    write_month(2)
    result = project.tick_and_run()
    assert shown(result, "families")["sheets in families"] == 2
    assert verdicts(result)["no_drift"].passed

    write_month(3, price="")
    severity, found = findings(project.tick_and_run())["no_drift"]
    assert (severity, found.split()[0]) == ("WARN", "stock_2024-03.xlsx")

    acknowledge_all(project)
    assert verdicts(project.tick_and_run("warehouse_sensor"))["no_drift"].passed
    for file in (project.settings.corrections_folder / "acknowledged").iterdir():
        file.unlink()
    assert "no_drift" in findings(project.tick_and_run("warehouse_sensor"))
    assert project.is_idle()
