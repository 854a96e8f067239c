"""No reader sees half a delivery, or a period with none while it is being replaced."""

import shutil
import subprocess
import sys

import pytest

from support.feeds import MONTHLY, Project, report
from support.warehouses import environment

# Kills its own process right after a step of the commit, where a clock would seldom hit.
INGEST_AND_DIE = """
import os, pydoc, sys
from xlindy_dagster.cli import main
owner, _, name = sys.argv.pop(1).rpartition(".")
owner = pydoc.locate(f"xlindy_dagster.warehouse.{owner}")
step = getattr(owner, name)
setattr(owner, name, lambda *arguments: (step(*arguments), os.kill(os.getpid(), 9)))
main()
"""
BEFORE = {"2026-01": 33, "2026-02": 34, "2026-03": 35}
AFTER = {"2026-01": 133, "2026-02": 134, "2026-03": 35}


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """January is overwritten, February is restated under another name, and a bad March overwrites the good one."""
    project = Project(tmp_path_factory.mktemp("kills"), sales=MONTHLY)
    for month in 1, 2, 3:
        project.put(f"sales_2026-0{month}.xlsx", report(month))
    project.ingest()
    before = shutil.copy(project.db, project.folder / "before.duckdb")
    project.put("sales_2026-01.xlsx", report(101))
    project.put("sales_2026-02 restated.xlsx", report(102))
    project.put("sales_2026-03.xlsx", report("oops"))
    return project, before


@pytest.mark.parametrize(
    ("step", "edits", "seen"),
    [
        ("feeds.relations.RowStore.delete", "", BEFORE),
        ("feeds.definitions.drop_relations", "minimum = 0", BEFORE),
        ("commit.commit", "", AFTER),
    ],
)
def test_a_kill_leaves_every_period_whole(scene, step, edits, seen):
    project, before = scene
    shutil.copy(before, project.db)
    project.declare("sales", MONTHLY + edits)
    command = [sys.executable, "-c", INGEST_AND_DIE, step, "ingest", project.drop, "--db", project.db]
    assert subprocess.run(command, env=environment(workers=1), stdout=subprocess.DEVNULL).returncode == -9
    assert project.sums() == seen
    assert ("rejected" in project.statuses().values()) == (seen == AFTER)
    project.ingest()
    assert project.sums() == AFTER
    assert sorted(project.statuses().values()) == ["accepted", "accepted", "rejected", "superseded"]
