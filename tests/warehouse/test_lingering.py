"""A run opens the warehouse seldom, and holds it only while it is using it."""

import subprocess
import sys

import pytest

from support.sheets import write_xlsx
from support.warehouses import sales, units
from xlindy_dagster.ingestion import changes, runs
from xlindy_dagster.warehouse import connection
from xlindy_dagster.warehouse.connection import reading, writing
from xlindy_dagster.warehouse.lingering import letting_go, lingering


def is_free(db):
    opens = [sys.executable, "-c", "import duckdb, sys; duckdb.connect(sys.argv[1])", str(db)]
    return subprocess.run(opens, capture_output=True).returncode == 0


def test_a_read_takes_over_the_connection_before_it_but_a_write_never_that_of_a_read(db):
    with lingering():
        with writing(db) as written:
            pass
        with reading(db) as con:
            assert con is written
        with letting_go(), reading(db) as con:
            assert con is not written
        with reading(db) as read:
            pass
        with writing(db) as con:
            con.execute("CREATE TABLE mine (x INTEGER)")
            assert con is not read
        assert not is_free(db)
    assert is_free(db)


def test_a_connection_that_met_an_error_is_not_used_again(db):
    with lingering():
        with pytest.raises(KeyError), writing(db) as con:
            con.execute("BEGIN; DELETE FROM _meta")
            raise KeyError
        with reading(db) as con:
            assert con.execute("SELECT count(*) FROM _meta").fetchall() == [(1,)]


def test_an_ingest_opens_the_file_twice_and_leaves_it_free_while_it_lists_and_works(
    drop, db, quick_settings, monkeypatch
):
    with writing(db):
        write_xlsx(drop / "a.xlsx", sales())
    openings, was_free = [], []
    attached, consider = connection.attached, changes._Search.consider
    monkeypatch.setattr(connection, "attached", lambda *given: openings.append(given[1]) or attached(*given))
    monkeypatch.setattr(changes._Search, "consider", lambda *given: was_free.append(is_free(db)) or consider(*given))
    runs.ingest([drop], quick_settings, runs.Progress(on_workbook=lambda: was_free.append(is_free(db))))
    assert openings == ["READ_ONLY", "READ_WRITE"]
    assert was_free == [True, True]
    assert units(db, "a.xlsx") == 42
