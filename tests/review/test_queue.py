"""What is in the queue, and what takes it off, through the page's calls in this process."""

import shutil
from dataclasses import replace

import pytest

from support.review import ingest
from support.sheets import write_xlsx
from support.warehouses import analyst, sales
from xlindy_dagster.review.open_sheets import OutdatedError
from xlindy_dagster.review.queue_calls import Problems, QueueCalls, QueueSearch
from xlindy_dagster.review.sheet_calls import Approvals, OnSheet, Place, Save, SheetCalls
from xlindy_dagster.review.workplace import Workplace
from xlindy_dagster.warehouse.connection import writing


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("queue")
    for no, name in enumerate(["alone", "doubtful", "north", "south", "sure"]):
        write_xlsx(folder / "drop" / f"{name}.xlsx", sales(no), name=name)
    settings = ingest(folder)
    with writing(settings.db) as con:
        con.execute("""
            UPDATE sheets SET family = CASE WHEN name IN ('north', 'south') THEN 'regions' END;
            UPDATE extracted_tables t SET confidence = if(s.name = 'doubtful', 0.3, 0.99), needs_review = true
            FROM sheets s WHERE s.sheet_id = t.sheet_id;
            DELETE FROM _problems;
            INSERT INTO _problems (workbook_id, sheet_id, code, message, row_no, col_no, stage, severity)
            SELECT workbook_id, sheet_id, code, 'It is odd. Look at it.', 3, 2, 'cells', severity
            FROM sheets JOIN (VALUES ('alone', 'odd', 'warning'), ('north', 'odd', 'warning'),
                ('south', 'odd', 'warning'), ('south', 'lost', 'error'), ('sure', 'remark', 'info')
            ) AS raised(name, code, severity) USING (name)""")
    return settings


@pytest.fixture
def workplace(template, tmp_path, monkeypatch):
    """Its warehouse never follows a decision, so what leaves the queue has left it at once."""
    workplace = Workplace(replace(template, db=shutil.copy(template.db, tmp_path / "xlindy.duckdb")))
    monkeypatch.setattr(workplace.catch_up, "request", lambda: 1)
    return workplace


def entries(workplace, **asked):
    return QueueCalls(workplace).queue(QueueSearch(**asked))["entries"]


def listed(workplace, **asked):
    return [(entry["code"], *(place["name"] for place in entry["places"])) for entry in entries(workplace, **asked)]


def on_sheet(workplace, name):
    [place, *_] = (place for entry in entries(workplace) for place in entry["places"] if place["name"] == name)
    return {"sheet": place["sheet"], "version": place["version"]}


def test_errors_come_first_and_like_causes_in_a_family_are_one_entry(workplace):
    assert listed(workplace) == [
        ("lost", "south"),
        ("odd", "alone"),
        ("odd", "north", "south"),
        ("doubtful_box", "doubtful"),
    ]
    first, *_, last = entries(workplace)
    assert (first["reason"], first["places"][0]["cell"], last["places"][0]["cell"]) == ("It is odd.", "B3", "A1:C4")


def test_a_search_narrows_it_and_the_open_sheets_entries_are_listed_beyond_the_page(workplace):
    assert listed(workplace, search="REGIONS") == [("lost", "south"), ("odd", "north", "south")]
    doubtful = on_sheet(workplace, "doubtful")["sheet"]
    assert listed(workplace, count=1, sheet=doubtful) == [("lost", "south"), ("doubtful_box", "doubtful")]


def test_an_approval_ends_warnings_and_doubtful_boxes_and_no_error(workplace):
    sheets = tuple(OnSheet(**on_sheet(workplace, name)) for name in ("south", "doubtful"))
    SheetCalls(workplace).approve_all(Approvals(sheets))
    assert listed(workplace) == [("lost", "south"), ("odd", "alone"), ("odd", "north")]


def test_an_entry_comes_back_if_the_warehouse_has_not_taken_the_decision(workplace):
    QueueCalls(workplace).acknowledge(Problems((entries(workplace)[0]["places"][0]["problem"],)))
    assert ("lost", "south") not in listed(workplace)
    workplace.catch_up.finished = 1
    assert ("lost", "south") in listed(workplace)


def test_a_prepared_sheet_opens_and_the_queue_answers_while_a_writer_has_the_warehouse(workplace):
    calls, place, before = SheetCalls(workplace), Place(on_sheet(workplace, "alone")["sheet"]), listed(workplace)
    calls.prepare(place)
    with analyst(workplace.settings.db, read_only=False):
        workplace.settings.db.touch()
        assert (calls.open(place)["name"], listed(workplace)) == ("alone", before)


def test_a_version_that_is_still_in_memory_is_not_approved(workplace):
    calls, alone = SheetCalls(workplace), on_sheet(workplace, "alone")
    calls.open(Place(alone["sheet"]))
    with writing(workplace.settings.db) as con:
        con.execute("UPDATE _workbooks SET sha256 = 'other'")
    with pytest.raises(OutdatedError):
        calls.save(Save(**alone, approve=True))
    assert not workplace.settings.corrections_folder.exists()
