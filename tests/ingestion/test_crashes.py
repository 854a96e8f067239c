"""After a kill or a full disk the warehouse opens, holds whole workbooks only, and the next run completes it."""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.sheets import write_xlsx
from support.warehouses import COMMAND, environment, query, sales, snapshot, xlindy

SETTINGS = {"batch_size": 2, "workers": 1}
PER_WORKBOOK = """
    SELECT path, sha256, count(*), sum(hash(c.text, label, value_number, row_path, t.name))
    FROM workbooks LEFT JOIN sheets USING (workbook_id) LEFT JOIN cells c USING (sheet_id)
    LEFT JOIN cell_labels USING (sheet_id, row_no, col_no) LEFT JOIN extracted_tables t USING (sheet_id)
    LEFT JOIN tuples USING (table_id, row_no, col_no) GROUP BY ALL
"""
COMMIT_AND_DIE = """
import os, sys, duckdb
con = duckdb.connect(sys.argv[1])
con.execute("CREATE TABLE last_commit AS SELECT 1")
os.kill(os.getpid(), 9)
"""


class Scene:
    """A warehouse with two workbooks, and a drop that changes one and adds four."""

    def __init__(self, folder):
        self.drop, self.before = folder / "drop", folder / "before.duckdb"
        for number in range(2):
            write_xlsx(self.drop / f"{number}.xlsx", sales(number))
        xlindy("ingest", self.drop, "--db", self.before, **SETTINGS)
        for number in range(1, 6):
            write_xlsx(self.drop / f"{number}.xlsx", sales(100 + number))
        self.after = after = shutil.copy(self.before, folder / "after.duckdb")
        started = time.monotonic()
        assert xlindy("ingest", self.drop, "--db", after, **SETTINGS).returncode == 0
        self.seconds = time.monotonic() - started
        self.undisturbed = snapshot(after)
        self.whole_workbooks = set(query(self.before, PER_WORKBOOK) + query(after, PER_WORKBOOK))

    def start(self, db, **options):
        command = [*COMMAND, "ingest", self.drop, "--db", db]
        return subprocess.Popen(command, env=environment(**SETTINGS), start_new_session=True, text=True, **options)

    def assert_whole(self, db):
        assert set(query(db, PER_WORKBOOK)) <= self.whole_workbooks

    def assert_recovers(self, db):
        self.assert_whole(db)
        assert xlindy("ingest", self.drop, "--db", db, **SETTINGS).returncode == 0
        self.assert_undisturbed(db)

    def assert_undisturbed(self, db):
        assert not Path(f"{db}.wal").exists()
        assert snapshot(db) == self.undisturbed


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return Scene(tmp_path_factory.mktemp("scene"))


@pytest.mark.parametrize("seed", range(10))
def test_kill_9_at_five_moments(scene, db, seed):
    """Ten seeds of five kills. Each run takes up where the last was killed, or starts over if that one got through."""
    moments, kills, seconds = random.Random(seed), 0, scene.seconds
    shutil.copy(scene.before, db)
    is_afresh = True
    while kills < 5:
        process, started = scene.start(db, stdout=subprocess.DEVNULL), time.monotonic()
        try:
            process.wait(seconds * moments.uniform(0.3, 1.0) * moments.choice([1, 1, 1, 0.2]))
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            kills += 1
            scene.assert_whole(db)
        else:
            assert process.returncode == 0
            if is_afresh:  # the machine's load has changed, and further runs would get through too
                seconds = time.monotonic() - started
            scene.assert_undisturbed(db)
            shutil.copy(scene.before, db)
        is_afresh = process.returncode == 0
    scene.assert_recovers(db)


def test_a_run_with_nothing_to_do_folds_the_log_that_a_kill_left(scene, db, tmp_path):
    shutil.copy(scene.after, db)
    subprocess.run([sys.executable, "-c", COMMIT_AND_DIE, db])
    assert Path(f"{db}.wal").exists()
    assert xlindy("ingest", scene.drop, "--db", db, **SETTINGS).returncode == 0
    assert query(shutil.copy(db, tmp_path / "backup.duckdb"), "FROM last_commit") == [(1,)]


@pytest.mark.parametrize("room", [1_000, 60_000, 3_000_000])
def test_writes_refused_past_a_size(scene, db, room):
    shutil.copy(scene.before, db)
    process = scene.start(
        db, stderr=subprocess.PIPE, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    errors = process.communicate()[1]
    assert "Traceback" not in errors
    assert process.returncode == 0 or "File too large" in errors
    scene.assert_recovers(db)


def test_a_full_disk(scene, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    size = scene.before.stat().st_size + 16_384
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        db = shutil.copy(scene.before, disk / "w.duckdb")
        run = xlindy("ingest", scene.drop, "--db", db, **SETTINGS)
        assert (run.returncode, "No space left" in run.stderr, "Traceback" in run.stderr) == (1, True, False)
        scene.assert_whole(db)
        subprocess.run(["mount", "-o", "remount,size=200m", disk], check=True)
        scene.assert_recovers(db)
    finally:
        subprocess.run(["umount", disk], check=True)
