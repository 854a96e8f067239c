import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace

from support.sheets import write_xlsx
from support.warehouses import environment, query, sales, snapshot, units, xlindy
from xlindy_dagster.ingestion.changes import find_changes
from xlindy_dagster.ingestion.runs import ingest
from xlindy_dagster.settings import Limits


def states(outcomes):
    return {outcome.path: outcome.state for outcome in outcomes}


def test_lock_files_and_unfinished_downloads_are_skipped(drop, quick_settings):
    for name in "~$a.xlsx", ".~lock.a.xlsx#", ".hidden.xlsx", "a.xlsx.part", "a.crdownload", ".git/b.xlsx", "a.xlsx":
        write_xlsx(drop / name, sales())
    os.mkfifo(drop / "pipe.csv")
    assert [job.path for job in find_changes([drop], quick_settings).jobs] == ["a.xlsx"]


def test_a_warehouse_inside_the_drop_folder_is_not_taken_for_a_workbook(drop, quick_settings):
    settings = replace(quick_settings, db=drop / "data.db")
    write_xlsx(drop / "a.xlsx", sales())
    ingest([drop], settings)
    assert states(ingest([drop], settings)) == {"a.xlsx": "unchanged"}


def test_a_file_still_being_copied_is_left_until_it_is_stable(drop, db):
    with (drop / "growing.csv").open("w") as file:
        file.write("Region,Units\n")
        command = [sys.executable, "-m", "xlindy_dagster", "ingest", drop, "--db", db]
        process = subprocess.Popen(command, env=environment(settle_seconds=3), stderr=subprocess.PIPE, text=True)
        rows = 0
        while process.poll() is None:
            rows += 1
            print(f"Shop {rows},2", file=file, flush=True)
            time.sleep(0.1)
    assert process.returncode == 1
    assert "growing.csv is still being written" in process.communicate()[1]
    assert query(db, "SELECT count(*) FROM workbooks") == [(0,)]

    assert xlindy("ingest", drop, "--db", db, settle_seconds=1).returncode == 0
    assert units(db, "growing.csv") == 2 * rows


def test_half_a_file_fails_and_is_tried_again_when_it_changes(drop, db, quick_settings):
    whole = write_xlsx(drop / "a.xlsx", sales()).read_bytes()
    (drop / "a.xlsx").write_bytes(whole[:2000])
    assert states(ingest([drop], quick_settings)) == {"a.xlsx": "failed"}
    assert find_changes([drop], quick_settings).jobs == []
    assert states(ingest([drop], quick_settings)) == {"a.xlsx": "failed"}

    (drop / "a.xlsx").write_bytes(whole)
    assert states(ingest([drop], quick_settings)) == {"a.xlsx": "ingested"}
    assert query(db, "SELECT version, status FROM workbook_history") == [(1, "failed"), (2, "ingested")]


def test_a_file_sent_again_or_touched_adds_nothing_and_is_not_opened_twice(drop, db, quick_settings, monkeypatch):
    path = write_xlsx(drop / "a.xlsx", sales())
    ingest([drop], quick_settings)
    before = snapshot(db), query(db, "SELECT ingested_at FROM workbooks")
    path.write_bytes(path.read_bytes())
    assert find_changes([drop], quick_settings).jobs == []

    opened, real_open = [], type(path).open
    monkeypatch.setattr(type(path), "open", lambda self, *a, **k: opened.append(self) or real_open(self, *a, **k))
    assert states(ingest([drop], quick_settings)) == {"a.xlsx": "unchanged"}
    assert path not in opened
    assert (snapshot(db), query(db, "SELECT ingested_at FROM workbooks")) == before


def test_a_change_that_keeps_size_and_date_is_noticed(drop, db, quick_settings):
    path = drop / "a.csv"
    path.write_text("Region,Units\nNorth,10\nSouth,7\n")
    ingest([drop], quick_settings)
    status = path.stat()
    path.write_text("Region,Units\nNorth,90\nSouth,7\n")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    ingest([drop], quick_settings)
    assert units(db, "a.csv") == 97


def test_a_changed_file_replaces_its_predecessor_unless_it_is_unreadable(drop, db, quick_settings):
    for north in 10, 100:
        write_xlsx(drop / "a.xlsx", sales(north))
        ingest([drop], quick_settings)
    good = query(db, "SELECT sha256 FROM workbooks")
    (drop / "a.xlsx").write_bytes(b"")
    ingest([drop], quick_settings)

    assert units(db, "a.xlsx") == 132
    assert query(db, "SELECT count(*) FROM cells") == [(12,)]
    assert query(db, "SELECT sha256 FROM workbooks WHERE status = 'failed' AND error LIKE '%empty%'") == good
    assert query(db, "SELECT code FROM problems") == [("unreadable_file",)]
    assert query(db, "SELECT list(status ORDER BY version) FROM workbook_history") == [(["ingested"] * 2 + ["failed"],)]


def test_the_same_bytes_under_another_name_are_noted(drop, db, quick_settings):
    shutil.copy(write_xlsx(drop / "a.xlsx", sales()), drop / "b.xlsx")
    ingest([drop], quick_settings)
    assert query(db, "SELECT path, code FROM problems JOIN workbooks USING (workbook_id)") == [
        ("b.xlsx", "duplicate_file")
    ]


def test_a_removed_file_stays_until_it_is_forgotten(drop, db, quick_settings):
    write_xlsx(drop / "a.xlsx", sales())
    ingest([drop], quick_settings)
    (drop / "a.xlsx").unlink()
    ingest([drop], quick_settings)
    assert units(db, "a.xlsx") == 42

    assert xlindy("forget", "b.xlsx", "--db", db).returncode == 2
    assert xlindy("forget", drop / "a.xlsx", "--db", db).stdout == "a.xlsx\nForgot 1 workbook.\n"
    left = snapshot(db)
    assert "a" not in left
    assert {name for name, state in left.items() if isinstance(state, tuple) and state[0] and "famil" not in name} == {
        "_meta"
    }


def test_odd_names_are_distinct_workbooks_and_files_are_left_alone(drop, db, quick_settings):
    names = ["jan/report.xlsx", "feb/report.xlsx", 'it\'s "q1"; DROP TABLE cells.xlsx', "売上 報告.xlsx", "select.xlsx"]
    for north, name in enumerate(names):
        write_xlsx(drop / name, sales(north), name="x'); --")
    write_xlsx(drop / os.fsdecode(b"caf\xe9.xlsx"), sales(9))
    before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in drop.rglob("*.xlsx")}
    ingest([drop], quick_settings)

    assert [units(db, name) for name in [*names, "caf\\xe9.xlsx"]] == [32, 33, 34, 35, 36, 41]
    assert {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in drop.rglob("*") if path.is_file()} == before


def test_identity_is_source_and_path(drop, db, quick_settings):
    for folder in "jan", "feb", "mar/late":
        write_xlsx(drop / folder / "report.xlsx", sales(len(folder)))
    ingest([drop / "jan" / "report.xlsx", drop / "feb"], quick_settings)
    ingest([drop / "mar"], replace(quick_settings, source="post"))
    again = ingest([drop / "mar" / "late" / "report.xlsx", drop], quick_settings)

    assert {outcome.state for outcome in again} == {"unchanged"}
    assert query(db, "SELECT source, path FROM workbooks ORDER BY ALL") == [
        (str(drop / "feb"), "report.xlsx"),
        (str(drop / "jan"), "report.xlsx"),
        ("post", "late/report.xlsx"),
    ]
    together = find_changes([drop / "jan", drop / "feb"], replace(quick_settings, source="one"))
    assert [job.path for job in together.jobs] == ["report.xlsx", "feb/report.xlsx"]


def test_a_file_past_the_size_limit_lands_once_the_limit_is_raised(drop, quick_settings):
    write_xlsx(drop / "a.xlsx", sales())
    [refused] = ingest([drop], replace(quick_settings, limits=Limits(max_file_mb=0.001)))
    assert "limits.max_file_mb" in refused.error
    assert states(ingest([drop], quick_settings)) == {"a.xlsx": "ingested"}
