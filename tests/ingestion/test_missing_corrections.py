"""A corrections folder that is missing, or made anew, withdraws nothing. Deleting a file from it does."""

import shutil
from dataclasses import replace

import pytest

from support.review import Office, freight, ingest, markup, stored_boxes
from support.sheets import write_xlsx
from support.warehouses import analyst, query
from xlindy_dagster.ingestion import runs
from xlindy_dagster.warehouse.connection import writing


@pytest.fixture(scope="module")
def corrected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corrected")
    write_xlsx(folder / "drop" / "january.xlsx", freight("January", 3))
    Office(folder).desk(freight("January", 3)).save(markup("A3:D6", names={4: "cost"}), "family")
    return ingest(folder)


@pytest.fixture
def moved(corrected, db):
    """The warehouse alone, in another folder."""
    shutil.copy(corrected.db, db)
    return replace(corrected, db=db, wait=0)


def costs(settings):
    return query(settings.db, "SELECT count(*) FROM table_columns WHERE name = 'cost'")[0][0]


def notices(settings):
    return query(settings.db, "SELECT severity FROM problems WHERE code = 'corrections_missing'")


def states(drop, settings, **options):
    return {outcome.path: outcome.state for outcome in runs.ingest([drop], settings, **options)}


def test_corrections_stay_in_force_on_old_resent_and_new_files(corrected, moved, drop):
    write_xlsx(drop / "february.xlsx", freight("February", 6))
    assert states(drop, moved) == {"february.xlsx": "ingested"}
    assert states(corrected.db.parent / "drop", moved, force=True) == {"january.xlsx": "ingested"}
    assert (costs(moved), notices(moved)) == (2, [("warning",)])
    assert not moved.corrections_folder.exists()

    moved.corrections_folder.mkdir()
    runs.apply_corrections(moved)
    assert (costs(moved), notices(moved)) == (0, [])


def test_a_save_that_makes_the_folder_anew_brings_the_others_back(corrected, moved, tmp_path):
    office = Office(tmp_path)
    assert office.desk(freight("May", 4), "may.xlsx").matcher().corrections.folder == moved.corrections_folder
    office.desk(freight("May", 4), "may.xlsx").save(markup("A3:D7"), "sheet")
    runs.apply_corrections(moved)
    assert (costs(moved), notices(moved)) == (1, [])

    [original] = corrected.corrections_folder.iterdir()
    assert (moved.corrections_folder / original.name).read_bytes() == original.read_bytes()
    (moved.corrections_folder / original.name).unlink()
    runs.apply_corrections(moved)
    assert costs(moved) == 0


def test_a_sheets_correction_finds_its_source_from_the_new_place(tmp_path):
    home = tmp_path / "home"
    write_xlsx(home / "drop" / "january.xlsx", freight("January", 3))
    Office(home).desk(freight("January", 3)).save(markup("A3:D6"), "sheet")
    settings = ingest(home)
    (tmp_path / "far" / "away").mkdir(parents=True)
    settings = replace(settings, db=settings.db.rename(tmp_path / "far" / "away" / "w.duckdb"))
    write_xlsx(home / "drop" / "january.xlsx", freight("January", 4))
    assert states(home / "drop", settings) == {"january.xlsx": "ingested"}
    assert stored_boxes(settings.db, "january.xlsx") == ["A3:D7"]


@pytest.mark.parametrize("cause", ["no text was kept", "the warehouse is held"])
def test_a_file_is_held_back_while_its_corrections_cannot_be_had(corrected, moved, drop, cause):
    write_xlsx(drop / "february.xlsx", freight("February", 6))
    if cause == "no text was kept":  # as in a warehouse of the first release
        with writing(moved.db) as con:
            con.execute("DELETE FROM _kept_decisions")
        runs.ingest([drop], moved)
    else:
        with analyst(moved.db, read_only=False):
            assert states(drop, moved) == {"february.xlsx": "waiting"}
        runs.commit_waiting(moved)
    [(message,)] = query(moved.db, "SELECT message FROM problems WHERE severity = 'error'")
    assert "february.xlsx is held back" in message and costs(moved) == 1

    shutil.copytree(corrected.corrections_folder, moved.corrections_folder)
    assert states(drop, moved) == {"february.xlsx": "ingested"}
    assert (costs(moved), notices(moved)) == (2, [])


def test_a_sheets_correction_holds_when_the_whole_project_has_moved(tmp_path):
    write_xlsx(tmp_path / "old" / "drop" / "january.xlsx", freight("January", 3))
    Office(tmp_path / "old").desk(freight("January", 3)).save(markup("A3:D6"), "sheet")
    settings = ingest(tmp_path / "old")
    home = (tmp_path / "old").rename(tmp_path / "new")
    settings = replace(settings, db=home / settings.db.name)
    assert states(home / "drop", settings) == {"january.xlsx": "unchanged"}
    write_xlsx(home / "drop" / "january.xlsx", freight("January", 4))
    assert states(home / "drop", settings) == {"january.xlsx": "ingested"}
    assert stored_boxes(settings.db, "january.xlsx") == ["A3:D7"]
