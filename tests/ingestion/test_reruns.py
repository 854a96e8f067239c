import shutil
from dataclasses import replace

import pytest

from support.warehouses import EXAMPLES, query, snapshot
from xlindy_dagster.ingestion.changes import find_changes
from xlindy_dagster.ingestion.runs import ingest, rerun

DETECTORS = "SELECT DISTINCT settings ->> 'detector' FROM workbooks"


@pytest.fixture
def workbook_ids(drop, quick_settings):
    for name in "hardware_sales.xlsx", "regional_budget.xlsx", "lagerbestand.csv":
        shutil.copy(EXAMPLES / name, drop)
    return [outcome.workbook_id for outcome in ingest([drop], quick_settings)]


def test_a_stage_run_from_stored_rows_gives_what_the_file_gave(drop, db, quick_settings, workbook_ids):
    before = snapshot(db)
    shutil.rmtree(drop)
    for stage in "cell_features", "extracted_tables":
        assert {outcome.state for outcome in rerun(workbook_ids, stage, quick_settings)} == {"ingested"}
        assert snapshot(db) == before


def test_a_detector_chosen_for_one_rerun_stays(drop, db, quick_settings, workbook_ids):
    rerun(workbook_ids, "extracted_tables", replace(quick_settings, detector="rac"))
    rerun(workbook_ids, "tuples", quick_settings)
    assert find_changes([drop], quick_settings, refresh=True).jobs == []
    assert query(db, DETECTORS) == [("rac",)]


def test_ingest_with_other_settings_runs_unchanged_files_again(drop, db, quick_settings, workbook_ids):
    outcomes = ingest([drop], replace(quick_settings, detector="rac"))
    assert {outcome.state for outcome in outcomes} == {"ingested"}
    assert query(db, DETECTORS) == [("rac",)]
    assert query(db, "SELECT count(*) FROM workbook_history") == [(len(workbook_ids),)]
