"""Large tables and families are copied into typed columns. Here a few rows count as large."""

import lzma
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from support.families_warehouse import Warehouse, report
from support.warehouses import snapshot
from xlindy_dagster.warehouse import large
from xlindy_dagster.warehouse.connection import reading, writing
from xlindy_dagster.warehouse.families import typed_rows
from xlindy_dagster.warehouse.rewriting import rewrite

RELEASED = Path(__file__).parent / "released/1/warehouse.duckdb.xz"


def count_as_large(monkeypatch):
    monkeypatch.setattr(large, "FEWEST_ROWS", 3)
    monkeypatch.setattr(large, "_FEWEST_VALUES", 3)
    monkeypatch.setattr(typed_rows, "_PIECE_ROWS", 8)


def sales(north, headers="Region | Units | Amount"):
    rows = f"North | {north} | 100", "South | 7 | 230", "East | 25 | 310", f"*Total* | {north + 32} | 640"
    return report(headers, *rows)


def stock(*months):
    rows = (
        " | ".join([item, *(str(len(item) * ord(m[1]) + len(months[0])) for m in months)])
        for item in ("Pump", "Valve", "Filter")
    )
    return report(" | ".join(["Item", *(f"{month} 2025" for month in months)]), *rows, title="Stock")


def contents(con):
    """Every relation's types, and its rows in their order."""
    relations = con.execute(
        """SELECT relation, relation FROM families UNION ALL SELECT name, relation FROM extracted_tables
        UNION ALL SELECT 'all of ' || name, all_rows FROM extracted_tables"""
    ).fetchall()
    return {name: (con.execute(f"FROM {sql}").description, con.fetchall()) for name, sql in relations}


def copies(con):
    query = (
        "SELECT table_name FROM duckdb_tables() WHERE table_name SIMILAR TO '_(records_of|family_piece)_[a-z2-7]{12}'"
    )
    return con.execute(query).fetchall()


STEPS = [
    lambda w: w.land({f"sales_2025-0{month}.xlsx": sales(month) for month in (2, 3, 5, 6)}),
    lambda w: w.land({"sales_2025-07.xlsx": sales(7)}),
    lambda w: w.land({"sales_2025-04.xlsx": sales(4), "sales_2025-03.xlsx": sales(33)}),
    lambda w: w.land({"sales_2025-05 corrected.xlsx": sales(55)}),
    lambda w: w.forget("sales_2025-07.xlsx", "sales_2025-05 corrected.xlsx"),
    lambda w: w.land({"sales_2025-08.xlsx": sales(8.5, "Region | Units | Amount (thousands)")}),
    lambda w: w.land(
        {"stock_2025-02.xlsx": stock("January", "February"), "stock_2025-03.xlsx": stock("February", "March")}
    ),
    lambda w: w.forget("sales_2025-02.xlsx", "stock_2025-03.xlsx"),
]


def test_typed_copies_show_what_the_stored_text_does_through_every_change(tmp_path, monkeypatch):
    def states(warehouse):
        for step in STEPS:
            step(warehouse)
            yield contents(warehouse.con)

    with writing(tmp_path / "text.duckdb") as con:
        expected = list(states(Warehouse(con, max_view_columns=9)))
        assert not copies(con)
    count_as_large(monkeypatch)
    with writing(db := tmp_path / "typed.duckdb") as con:
        assert list(states(Warehouse(con, max_view_columns=9))) == expected
        assert "stock_long" in expected[-2]
        assert (
            "UNION ALL" in con.execute("SELECT sql FROM duckdb_views() WHERE view_name = 'sales_all'").fetchall()[0][0]
        )
        rewrite(con, db)
    with writing(db) as con:
        assert contents(con) == expected[-1]
        Warehouse(con).forget(*(path for (path,) in con.execute("SELECT path FROM workbooks").fetchall()))
        assert (copies(con), con.execute("FROM _family_piece_members").fetchall()) == ([], [])


@pytest.fixture
def first_release(db):
    db.write_bytes(lzma.decompress(RELEASED.read_bytes()))
    return db


def documented(con):
    relations = [name for (name,) in con.execute("SELECT name FROM extracted_tables").fetchall()]
    cells = "(SELECT sheet_id, row_no, col_no, text FROM cells)"
    return {
        relation: con.execute(f"FROM {relation} ORDER BY ALL").fetchall()
        for relation in (*relations, cells, "cell_features", "tuples", "lineage", "expenses_all")
    }


def test_an_upgrade_that_is_killed_changes_nothing_and_the_next_keeps_every_row(first_release, monkeypatch):
    with duckdb.connect(str(shutil.copy(first_release, first_release.with_name("copy.duckdb")))) as con:
        rows = documented(con)
    before = snapshot(first_release)
    killed_in_the_last_part = """
import os, pathlib, sys
from xlindy_dagster.warehouse.connection import writing
from xlindy_dagster.warehouse.version_2 import p95_large_tables
p95_large_tables.upgrade = lambda con: os._exit(9)
writing(pathlib.Path(sys.argv[1])).__enter__()"""
    assert subprocess.run([sys.executable, "-c", killed_in_the_last_part, first_release]).returncode == 9
    assert snapshot(first_release) == before

    count_as_large(monkeypatch)
    with reading(first_release) as con:
        assert documented(con) == rows
        assert len(copies(con)) == len(con.execute("FROM extracted_tables WHERE row_count >= 3").fetchall()) > 0
