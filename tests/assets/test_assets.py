"""The asset graph, materialising by hand, metadata and checks."""

import dagster as dg

from support.dagster_project import GREEN, RED, failure, materialised, shown, verdicts, write_broken, write_sales
from support.sheets import write_xlsx
from xlindy_dagster.assets import markdown
from xlindy_dagster.assets.partitions import partition_key, workbook_id_of
from xlindy_dagster.definitions import defs
from xlindy_dagster.ingestion.jobs import STAGES
from xlindy_dagster.warehouse.connection import writing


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


def test_a_partition_key_is_readable_and_safe():
    assert partition_key("abc123", "Q1|Q2.../Verkäufe\n-2024.xlsx") == "verkaufe_2024_xlsx_q1_q2-abc123"
    assert workbook_id_of(partition_key("abc123", "-|-")) == "abc123"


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
    assert project.query("SELECT settings ->> 'detector' FROM workbooks ORDER BY path") == [("rac",), ("tirs",)]


def test_materialising_everything_copes_with_a_broken_and_a_removed_file(project):
    write_sales(project.drop / "a.xlsx")
    write_broken(project.drop / "b.xlsx")
    write_sales(project.drop / "c.xlsx", north=20)
    project.tick_and_run()
    (project.drop / "c.xlsx").unlink()

    result = project.materialise([*STAGES, "corrections", "families"], "a_xlsx", "c_xlsx")
    assert "b.xlsx" in failure(result)
    assert {slug for asset, slug in materialised(result) if asset == "tuples"} == {"a_xlsx", "c_xlsx"}
    assert project.statuses() == {"a_xlsx": GREEN, "b_xlsx": RED, "c_xlsx": GREEN}
    assert project.is_idle()

    assert "b.xlsx" in failure(project.materialise(["regions"], "b_xlsx"))
    assert project.materialise([*STAGES, "families"], "a_xlsx").success
    assert materialised(project.materialise(["families"])) == [("families", None)]


def test_metadata_has_counts_schemas_a_preview_and_sql_that_runs(project):
    write_sales(project.drop / "it's.xlsx")
    result = project.tick_and_run()
    [(workbook_id,)] = project.query("SELECT workbook_id FROM workbooks")

    for stage in STAGES:
        metadata = shown(result, stage)
        rows = project.query(metadata["sql"].strip("`").removeprefix("sql"))
        assert metadata["dagster/partition_row_count"] == len(rows) > 0
        assert len(metadata["dagster/column_schema"].columns) == len(rows[0])
        assert metadata["review"] == f"http://127.0.0.1:3001/?workbook={workbook_id}"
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


def test_checks_judge_each_workbook_by_itself(project):
    write_sales(project.drop / "right.xlsx")
    write_sales(project.drop / "wrong.xlsx", total=32)
    write_xlsx(project.drop / "cover.xlsx", "Annual report")

    found = verdicts(project.tick_and_run())
    assert {key for key, verdict in found.items() if not verdict.passed} == {
        ("table_found", "cover_xlsx"),
        ("totals_reconcile", "wrong_xlsx"),
    }
    assert len(found) == 3 * 3 + 1
    assert r"| Sales | B5 | 32\.0 | 22\.0 |" in found["totals_reconcile", "wrong_xlsx"].metadata["totals"].value
    wanted = dg.AssetRecordsFilter(dg.AssetKey("tuples"), asset_partitions=[project.key("right_xlsx")])
    (record,) = project.instance.fetch_materializations(wanted, 1).records
    assert found["totals_reconcile", "right_xlsx"].target_materialization_data.storage_id == record.storage_id


def test_a_check_run_alone_notices_a_lost_cell(project):
    write_sales(project.drop / "a.xlsx")
    project.tick_and_run()
    with writing(project.settings.db) as con:
        con.execute("DELETE FROM _cell_labels WHERE row_no = 2 AND col_no = 2")

    check = dg.AssetCheckKey(dg.AssetKey("tuples"), "every_cell_accounted_for")
    job = project.defs.get_implicit_global_asset_job_def().get_subset(asset_check_selection={check})
    result = job.execute_in_process(instance=project.instance, partition_key=project.key("a_xlsx"))
    verdict = verdicts(result)["every_cell_accounted_for", "a_xlsx"]
    assert (verdict.passed, verdict.metadata["without a label"].value) == (False, 1)
    assert materialised(result) == []


def test_a_report_that_changes_shape_fails_the_drift_check(project):
    def write_month(month, extra=""):
        rows = [f"{item} | {month * n} | {n}{extra and ' | 4'}" for n, item in enumerate(["Nut", "Bolt", "Pin"], 1)]
        header = f"*Item* | *Quantity* | *Price*{extra}"
        write_xlsx(project.drop / f"stock_2024-0{month}.xlsx", "\n".join([header, *rows]), name="Stock")

    write_month(1)
    write_month(2)
    result = project.tick_and_run()
    assert shown(result, "families")["sheets in families"] == 2
    assert verdicts(result)["no_drift", None].passed

    write_month(3, extra=" | *Discount*")
    verdict = verdicts(project.tick_and_run())["no_drift", None]
    assert not verdict.passed
    assert r"| stock\_2024\-03\.xlsx | column\_added |" in verdict.metadata["latest"].value
