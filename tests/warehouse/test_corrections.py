"""Corrections on their way into a real warehouse."""

from dataclasses import replace

import pytest

from support.review import PLAIN, Office, freight, ingest, markup, stored_boxes
from support.sheets import write_xlsx
from support.warehouses import query, sales
from xlindy_dagster.ingestion import runs
from xlindy_dagster.settings import Settings
from xlindy_dagster.stage_results import Label
from xlindy_dagster.warehouse.connection import reading
from xlindy_dagster.warehouse.correction_rows import corrected_sheets


@pytest.fixture
def settings(tmp_path):
    write_xlsx(tmp_path / "drop" / "january.xlsx", freight("January", 3))
    write_xlsx(tmp_path / "drop" / "february.xlsx", freight("February", 6).replace("Amt", "Charge"))
    write_xlsx(tmp_path / "drop" / "sales.xlsx", sales())
    return ingest(tmp_path)


def run_again(settings):
    return sorted(outcome.path for outcome in runs.apply_corrections(settings))


def problems(settings, code):
    return query(settings.db, "SELECT path FROM problems LEFT JOIN workbooks USING (workbook_id) WHERE code = ?", code)


def test_a_correction_reruns_what_it_bears_on_when_added_broken_and_removed(settings, tmp_path):
    correction_id = Office(tmp_path).desk(freight("January", 3)).save(markup("A3:D6", names={4: "cost"}), "family")
    assert run_again(settings) == ["february.xlsx", "january.xlsx"]
    assert run_again(settings) == []
    assert stored_boxes(settings.db, "january.xlsx") == ["A3:D6"]
    assert problems(settings, "correction_does_not_fit") == [("february.xlsx",)]
    with reading(settings.db) as con:
        [learned] = corrected_sheets(con)
    assert (learned.file, learned.tables[0].a1, learned.roles[-1]) == ("january.xlsx", "A3:D6", Label.OTHER)

    file = settings.corrections_folder / f"{correction_id}.toml"
    file.write_text("<<<<<<< HEAD")
    assert run_again(settings) == ["february.xlsx", "january.xlsx"]
    assert stored_boxes(settings.db, "january.xlsx") == ["A3:D8"]
    assert problems(settings, "correction_does_not_fit") == []
    assert problems(settings, "unreadable_correction") == [(None,)]

    file.unlink()
    assert run_again(settings) == []
    assert problems(settings, "unreadable_correction") == []


def test_corrections_and_approvals_survive_a_rebuilt_warehouse(settings, tmp_path):
    desk = Office(tmp_path).desk(freight("January", 3))
    desk.save(markup("A3:D6"), "sheet")
    desk.approve()
    rebuilt = replace(settings, db=tmp_path / "rebuilt.duckdb")
    runs.ingest([tmp_path / "drop"], rebuilt)
    assert query(rebuilt.db, "SELECT first_row, last_row FROM extracted_tables WHERE is_approved") == [(3, 6)]


def test_an_approval_lets_a_doubtful_table_into_its_family(tmp_path):
    for month, north in ("01", 10), ("02", 20):
        write_xlsx(tmp_path / "drop" / f"sales-2026-{month}.xlsx", sales(north))
    settings = Settings(db=tmp_path / "xlindy.duckdb", min_confidence=1.0, workers=1, **PLAIN)
    runs.ingest([tmp_path / "drop"], settings)
    assert len(problems(settings, "table_held_back")) == 2
    Office(tmp_path).desk(sales(20), "sales-2026-02.xlsx").approve()
    runs.apply_corrections(settings)
    assert problems(settings, "table_held_back") == [("sales-2026-01.xlsx",)]
    [(relation,)] = query(settings.db, "SELECT relation FROM families")
    assert query(settings.db, f"SELECT sum(units) FROM {relation}") == [(52,)]
