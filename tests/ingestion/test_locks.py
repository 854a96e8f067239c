import select
import shutil
import subprocess

import pytest

from support.sheets import write_xlsx
from support.warehouses import COMMAND, analyst, environment, query, sales, units, xlindy


def start_ingest(*arguments, **settings):
    command = [*COMMAND, "ingest", *map(str, arguments)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, env=environment(**settings), stdout=pipe, stderr=pipe, text=True)


@pytest.mark.parametrize("read_only", [True, False])
def test_a_batch_waits_on_disk_while_an_analyst_holds_the_warehouse(drop, db, read_only):
    write_xlsx(drop / "first.xlsx", sales())
    xlindy("ingest", drop, "--db", db)
    late = write_xlsx(drop / "sub" / "late.xlsx", sales(100))
    with analyst(db, read_only) as holder:
        run = xlindy("ingest", late, "--db", db, "--wait", 0.2)
    assert run.returncode == 1
    assert f"PID {holder.pid}" in run.stderr
    assert "waits on disk" in run.stderr

    late.unlink()
    assert xlindy("ingest", drop, "--db", db).returncode == 0
    assert units(db, "sub/late.xlsx") == 132


@pytest.mark.parametrize("is_a_bare_copy", [False, True])
def test_a_waiting_ingest_names_the_holder_first_and_lands_once_the_file_is_free(drop, db, is_a_bare_copy):
    xlindy("ingest", drop, "--db", db)
    if is_a_bare_copy:
        shutil.rmtree(f"{db}.state")
    write_xlsx(drop / "a.xlsx", sales())
    with analyst(db, read_only=False) as holder:
        process = start_ingest(drop, "--db", db, "--wait", 100_000)
        try:
            assert select.select([process.stderr], [], [], 120)[0], "it waits in silence"
            assert f"PID {holder.pid}" in process.stderr.readline()
        except AssertionError:
            process.kill()
            raise
    process.communicate()
    assert process.returncode == 0
    assert units(db, "a.xlsx") == 42


def test_two_ingests_at_once_both_land_and_sql_works_meanwhile(drop, db):
    for number in range(12):
        write_xlsx(drop / ("left", "right")[number % 2] / f"{number}.xlsx", sales(number))
    folders = "left", "right", "left"
    processes = [start_ingest(drop / folder, "--db", db, wait=200, batch_size=1, workers=1) for folder in folders]
    while any(process.poll() is None for process in processes):
        if db.exists():
            run = xlindy("sql", "--db", db, "--format", "csv", "SELECT count(*) % 12 AS torn FROM cells", wait=200)
            assert run.stdout == "torn\n0\n", run.stderr
    assert [(process.communicate()[1].count("Error"), process.returncode) for process in processes] == [(0, 0)] * 3
    assert query(db, "SELECT count(*), count(DISTINCT workbook_id) FROM workbook_history") == [(12, 12)]
    assert query(db, "SELECT count(*) FROM cells") == [(144,)]


def test_a_tool_stays_connected_to_the_published_copy(drop, db, tmp_path):
    copy = tmp_path / "published.duckdb"
    write_xlsx(drop / "a.xlsx", sales())
    xlindy("ingest", drop, "--db", db, published_copy=copy)
    with analyst(copy, read_only=True) as tool:
        write_xlsx(drop / "a.xlsx", sales(100))
        assert xlindy("ingest", drop, "--db", db, published_copy=copy, wait=0).returncode == 0
        assert units(copy, "a.xlsx") == 132
        assert tool.communicate("SELECT sum(units) FROM a\n")[0] == "[(42,)]\n"
