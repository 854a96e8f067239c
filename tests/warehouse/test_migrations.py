import shutil

import duckdb
import pytest

from support.warehouses import query, snapshot
from xlindy_dagster.errors import WarehouseError
from xlindy_dagster.warehouse import migrations
from xlindy_dagster.warehouse.connection import reading, writing


def add_column(con):
    con.execute("ALTER TABLE sheets ADD colour VARCHAR")


def test_an_older_warehouse_is_brought_up_to_date_with_its_rows(example_warehouse, db, monkeypatch):
    shutil.copy(example_warehouse, db)
    monkeypatch.setattr(migrations, "STEPS", [*migrations.STEPS, add_column])
    with reading(db) as con:
        assert con.execute("SELECT count(*), count(colour) FROM sheets").fetchall() == [(7, 0)]
    assert query(db, "FROM _meta") == [(len(migrations.STEPS),)]


def test_a_step_that_fails_leaves_the_warehouse_as_it_was(example_warehouse, db, monkeypatch):
    shutil.copy(example_warehouse, db)
    monkeypatch.setattr(migrations, "STEPS", [*migrations.STEPS, add_column, add_column])
    with pytest.raises(WarehouseError, match="cannot be brought to schema version"), writing(db):
        pass
    assert snapshot(db) == snapshot(example_warehouse)


def test_a_newer_warehouse_is_refused(example_warehouse, db):
    shutil.copy(example_warehouse, db)
    with duckdb.connect(str(db)) as con:
        con.execute("UPDATE _meta SET schema_version = 99")
    with pytest.raises(WarehouseError, match="Upgrade xlindy"), writing(db):
        pass


def test_a_file_that_is_no_database_is_refused_and_kept(db):
    db.write_text("Region,Units\n")
    with pytest.raises(WarehouseError, match="cannot be opened"), writing(db):
        pass
    assert db.read_text() == "Region,Units\n"
