"""Which files are taken, and which workbook each one is."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from support.warehouses import environment, query, units
from xlindy_dagster.ingestion.changes import find_changes
from xlindy_dagster.ingestion.runs import ingest
from xlindy_dagster.settings import Settings


def report(path, north=10):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"Region,Units\nNorth,{north}\nSouth,7\n")


def totals(db):
    return {path: units(db, path) for (path,) in query(db, "SELECT path FROM workbooks")}


@pytest.mark.parametrize(
    ("first", "second", "is_first_deleted", "north"),
    [("jan", "feb", False, 20), ("jan", "feb", True, 10), ("north", "south", True, 20)],
)
def test_two_folders_of_one_source_keep_their_files(
    tmp_path, db, quick_settings, first, second, is_first_deleted, north
):
    settings = replace(quick_settings, source="finance")
    report(tmp_path / first / "report.csv")
    ingest([tmp_path / first], settings)
    if is_first_deleted:
        shutil.rmtree(tmp_path / first)
    report(tmp_path / second / "report.csv", north)
    ingest([tmp_path / second], settings)
    assert totals(db) == {"report.csv": 17, f"{second}/report.csv": north + 7}

    report(tmp_path / second / "report.csv", 300)
    ingest([tmp_path / second], settings)
    assert totals(db) == {"report.csv": 17, f"{second}/report.csv": 307}


@pytest.mark.parametrize(
    ("source", "names", "is_copied"), [(None, "abc", True), ("finance", "a", False), (None, "ab", False)]
)
def test_a_folder_that_has_moved_keeps_its_workbooks(tmp_path, drop, db, quick_settings, source, names, is_copied):
    settings, moved = replace(quick_settings, source=source), tmp_path / "elsewhere"
    for north, name in enumerate(names):
        report(drop / f"{name}.csv", north)
    ingest([drop], settings)
    before = query(db, "SELECT workbook_id, source, path FROM workbooks ORDER BY path")
    if is_copied:
        shutil.copytree(drop, moved)
        shutil.rmtree(drop)
    else:
        drop.rename(moved)
    report(moved / "a.csv", 500)

    assert [outcome.path for outcome in ingest([moved], settings) if outcome.state != "unchanged"] == ["a.csv"]
    assert query(db, "SELECT workbook_id, source, path FROM workbooks ORDER BY path") == before
    assert (units(db, "a.csv"), find_changes([moved], settings).jobs) == (507, [])


@pytest.mark.parametrize(
    ("include", "ignore", "taken"),
    [
        (("*.CSV",), (), ["a.csv", "old/b.csv", "sales/old/d.csv"]),
        ((), ("old",), ["a.csv", "notes.pdf", "sales/c.xlsx"]),
        (("sales/**",), ("**/old/*",), ["sales/c.xlsx"]),
        ((), ("/old/", "*.pdf"), ["a.csv", "sales/c.xlsx", "sales/old/d.csv"]),
    ],
)
def test_include_and_ignore(drop, quick_settings, include, ignore, taken):
    for name in "a.csv", "notes.pdf", "old/b.csv", "sales/c.xlsx", "sales/old/d.csv":
        report(drop / name)
    changes = find_changes([drop], replace(quick_settings, include=include, ignore=ignore))
    assert [job.path for job in changes.jobs] == taken


def test_a_listing_that_runs_out_of_time_goes_on_where_it_stopped(drop, quick_settings):
    names = ["a/x.csv", "a/y/z.csv", "a-b.csv", "a.csv", "b/x.csv"]
    for name in names:
        report(drop / name)
    steps = [find_changes([drop], quick_settings, seconds=0)]
    while steps[-1].resume_after:
        steps.append(find_changes([drop], quick_settings, after=steps[-1].resume_after, seconds=0))
    assert [[job.path for job in step.jobs] for step in steps] == [*([name] for name in names), []]


@pytest.mark.parametrize("mode", [0o444, 0o000])
def test_a_closed_folder_is_an_error_until_it_opens(drop, db, mode):

    # Root passes every permission, unless it gives up these rights.
    as_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    command = [*as_user, sys.executable, "-m", "xlindy_dagster", "ingest", drop, "--db", db, "--workers", "1"]
    report(drop / "closed" / "a.csv")
    (drop / "closed").chmod(mode)
    run = subprocess.run(command, env=environment(), capture_output=True, text=True)
    (drop / "closed").chmod(0o755)
    assert (run.returncode, "closed" in run.stderr, "Permission denied" in run.stderr) == (1, True, True)

    ingest([drop], Settings(db=db, settle_seconds=0, workers=1))
    assert query(db, "SELECT path, status FROM workbooks") == [("closed/a.csv", "ingested")]
