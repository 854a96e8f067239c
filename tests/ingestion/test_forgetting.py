"""After `forget`, the text is in no file of ours, and nothing else is lost."""

import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace

import duckdb
import pytest

from support.warehouses import analyst, environment, query, xlindy
from xlindy_dagster.errors import UsageError
from xlindy_dagster.ingestion.forgetting import forget_workbooks
from xlindy_dagster.ingestion.runs import commit_waiting, ingest
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.published_copy import publish_copy

SECRET = """Staff pay,,,,
Confidential to Xylophonia board,,,,
,,,,
Name,Account,Grade,Salary,Quokka bonus
Zebediah Quillfeather,GB29NWBK60161331926819,A,918273.64,1
Ottoline Vandersloot,GB33BUKB20201555555555,B,564738.29,2
Barnaby Thistlewood,GB94BARC10201530093459,C,102938.47,3
"""
WORDS = "zebediah quillfeather vandersloot thistlewood gb29nwbk 918273.64 xylophonia quokka pay_2026-01 pay_2026-04"
OWN = """
    CREATE SCHEMA mine; CREATE TYPE mine.mood AS ENUM ('up', 'down'); CREATE SEQUENCE mine.ids START 5;
    CREATE TABLE mine.teams (id INTEGER PRIMARY KEY DEFAULT nextval('mine.ids'), mood mine.mood, twice AS (id * 2));
    INSERT INTO mine.teams (mood) VALUES ('up'), ('down');
    CREATE TABLE mine.people (id INTEGER PRIMARY KEY, boss INTEGER REFERENCES mine.people (id),
        team INTEGER REFERENCES mine.teams (id));
    INSERT INTO mine.people VALUES (1, NULL, 5); INSERT INTO mine.people VALUES (2, 1, 6);
    CREATE INDEX by_team ON mine.people (team); CREATE MACRO gross(x) AS x * 2;
    CREATE VIEW files AS SELECT path FROM main.workbooks; COMMENT ON VIEW files IS 'A view of mine';
    COMMENT ON TABLE mine.teams IS 'My teams'; COMMENT ON COLUMN mine.teams.mood IS 'Today';
"""
DIE_AT = """
import os, sys
from xlindy_dagster.cli import main
sys.addaudithook(lambda event, args: event == "os.rename" and str(args[1]).endswith(target) and os.kill(os.getpid(), 9))
target = sys.argv.pop(1)
main()
"""


def pay(month):
    rows = "".join(f"Clerk {letter}{letter}{letter},DE{month}0{n},A,{month}0{n}.50\n" for n, letter in enumerate("abc"))
    return f"Staff pay,,,\n,,,\nName,Account,Grade,Salary\n{rows}"


def settings_in(folder):
    db, copy = folder / "w.duckdb", folder / "copy.duckdb"
    return Settings(db=db, published_copy=copy, settle_seconds=0, wait=0, workers=1)


def traces(folder):
    contents = {file: file.read_bytes().lower() for file in folder.rglob("*") if file.is_file()}
    return {(file.name, word) for file in contents for word in WORDS.split() if word.encode() in contents[file]}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """The workbook to forget founded a family."""
    drop, folder = tmp_path_factory.mktemp("drop"), tmp_path_factory.mktemp("original")
    for month in 1, 2, 3:
        (drop / f"pay_2026-0{month}.csv").write_text(SECRET if month == 1 else pay(month))
    ingest([drop], replace(settings_in(folder), source="pay"))
    with duckdb.connect(folder / "w.duckdb") as con:
        con.execute(OWN)
    assert query(folder / "w.duckdb", "SELECT count(DISTINCT family), count(*) FROM family_members") == [(1, 3)]
    assert {word for _, word in traces(folder)} >= {"xylophonia", "quokka", "pay_2026-01"}
    return folder


@pytest.fixture
def settings(original, tmp_path):
    return settings_in(shutil.copytree(original, tmp_path / "ours"))


def test_the_text_is_in_no_file_and_the_users_own_things_survive(settings, drop):
    publish_copy(settings)
    (drop / "pay_2026-04.csv").write_text(SECRET + "Waiting Quillfeather,GB00,A,1.5,4\n")
    with analyst(settings.db, read_only=True):
        assert [outcome.state for outcome in ingest([drop], replace(settings, source="pay"))] == ["waiting"]
    settings.db.chmod(0o640)

    # The copy is found even where the call does not name it.
    forget_workbooks(["pay_2026-01.csv", "pay_2026-04.csv"], None, replace(settings, published_copy=None))

    assert traces(settings.db.parent) == set()
    assert settings.db.stat().st_mode & 0o777 == 0o640
    assert query(settings.published_copy, "FROM files ORDER BY 1") == [("pay_2026-02.csv",), ("pay_2026-03.csv",)]
    [(relation,)] = query(settings.db, "SELECT relation FROM families")
    assert query(settings.db, f"SELECT sum(salary) FROM {relation}") == [(1509,)]
    with duckdb.connect(settings.db) as con:
        con.execute("INSERT INTO mine.teams (mood) VALUES ('up')")
        assert con.execute("SELECT id, gross(twice) FROM mine.teams").fetchall() == [(5, 20), (6, 24), (7, 28)]
        assert con.execute("FROM mine.people").fetchall() == [(1, None, 5), (2, 1, 6)]
        assert con.execute("SELECT index_name FROM duckdb_indexes()").fetchall() == [("by_team",)]
        comments = " UNION ".join(f"SELECT comment FROM duckdb_{kind}()" for kind in ("tables", "views", "columns"))
        assert {("A view of mine",), ("My teams",), ("Today",)} <= set(con.execute(comments).fetchall())
        assert con.execute("SELECT tags FROM duckdb_databases() WHERE path IS NOT NULL").fetchall() == [
            ({"storage_version": "v1.0.0+"},)
        ]


def test_a_kill_loses_nothing_else_and_the_next_run_finishes(settings):
    others = """SELECT path, sum(value_number), (SELECT count(*) FROM mine.people)
        FROM tuples JOIN lineage USING (table_id, row_no, col_no) GROUP BY 1 ORDER BY 1"""
    expected = query(settings.db, others)[1:]
    for about_to_replace in "w.duckdb", "copy.duckdb":
        command = [sys.executable, "-c", DIE_AT, about_to_replace, "forget", "pay_2026-01.csv", "--db", settings.db]
        assert subprocess.run(command, env=environment(published_copy=settings.published_copy)).returncode == -9
        assert query(settings.db, others) == expected
        assert len(list(settings.db.parent.glob(".*.part"))) == 1

    commit_waiting(settings)
    assert traces(settings.db.parent) == set()
    assert not list(settings.db.parent.glob(".*"))
    with pytest.raises(UsageError, match="has no workbook"):
        forget_workbooks(["pay_2026-01.csv"], None, settings)


def test_it_names_the_corrections_that_quote_the_workbook_and_keeps_no_copy_of_them(settings, tmp_path):
    settings = replace(settings, corrections=tmp_path / "corrections")
    settings.corrections.mkdir()
    for name, month, column in ("january", 1, "quokka"), ("february", 2, "amount"):
        (settings.corrections / f"{name}.toml").write_text(
            f'format_version = 1\nscope = "sheet"\nsource = "pay"\npath = "pay_2026-0{month}.csv"\nsheet = "Sheet1"\n'
            f'[[cells.tables]]\nrange = "A3:D6"\n[[cells.tables.columns]]\nline = 4\nname = "{column}"\n'
        )
    ingest([], settings)
    assert query(settings.db, "SELECT count(*) FROM corrections WHERE sheet_ids <> []") == [(2,)]

    run = xlindy("forget", "pay_2026-01.csv", "--db", settings.db, corrections=settings.corrections)
    assert (run.returncode, "january.toml" in run.stdout, "february.toml" in run.stdout) == (0, True, False)
    ingest([], settings)
    assert traces(settings.db.parent) == set()


@pytest.mark.parametrize("is_by_location", [False, True])
def test_an_archive_stands_for_its_members(drop, quick_settings, is_by_location):
    with zipfile.ZipFile(drop / "mail.zip", "w") as archive:
        archive.writestr("jan/pay.csv", SECRET)
        archive.writestr("feb/pay.csv", pay(2))
    (drop / "mail.zip.csv").write_text(pay(3))
    ingest([drop], quick_settings)
    forget_workbooks([str(drop / "mail.zip") if is_by_location else "mail.zip"], None, quick_settings)
    assert query(quick_settings.db, "SELECT path FROM workbooks") == [("mail.zip.csv",)]
