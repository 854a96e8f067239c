import json
import os
import pty
import shutil
import stat
import subprocess
from contextlib import suppress
from datetime import timedelta

import duckdb
import pandas as pd
import pytest
from click.testing import CliRunner

from support.warehouses import COMMAND, environment, xlindy
from xlindy_dagster import cli

NOTE = "a\x1b]0;title\x07\x1b[2J\x9b31m\rb"


@pytest.fixture(scope="module")
def landed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("output")
    (folder / "drop").mkdir()
    (folder / "drop/shifts.csv").write_text("Name,Overtime\nAnn,-1:30\nBo,26:15\nCy,\nDi,0:45\n")
    (folder / "drop/stock.csv").write_text("Item,Qty\nBolt,4\nNut,7\n")
    assert xlindy("ingest", folder / "drop", "--db", folder / "w.duckdb", "--workers", 1).returncode == 0
    with duckdb.connect(str(folder / "w.duckdb")) as con:
        con.execute("CREATE TABLE notes AS SELECT ? AS note", [NOTE])
    return folder / "w.duckdb"


@pytest.fixture
def warehouse(landed, tmp_path):
    return shutil.copy(landed, tmp_path / "w.duckdb")


def export(warehouse, *arguments):
    options = ["--db", str(warehouse), "--out", str(warehouse.parent / "out")]
    return CliRunner().invoke(cli.xlindy, ["export", *options, *arguments])


def test_durations_in_parquet_are_timedeltas(warehouse):
    assert export(warehouse, "shifts", "--format", "parquet").exit_code == 0
    frame = pd.read_parquet(warehouse.parent / "out/shifts.parquet")
    assert frame.overtime.dropna().tolist() == [timedelta(hours=hours) for hours in (-1.5, 26.25, 0.75)]
    assert frame.name[frame.overtime.isna()].tolist() == ["Cy"]


def test_a_file_of_the_user_is_replaced_only_by_force(warehouse):
    (out := warehouse.parent / "out").mkdir()
    (out / "stock.csv").write_text("mine")
    refused = export(warehouse)
    assert refused.exit_code == 2 and "stock.csv is not from an earlier export" in refused.stderr
    assert {path.name: path.read_text() for path in out.iterdir()} == {"stock.csv": "mine"}
    assert export(warehouse, "--force").exit_code == 0
    assert "Bolt,4" in (out / "stock.csv").read_text()


def test_an_export_replaces_its_own_files_until_they_are_edited(warehouse):
    notes = warehouse.parent / "out/notes.csv"
    for note in "first", "second", "third":
        with duckdb.connect(str(warehouse)) as con:
            con.execute("UPDATE notes SET note = ?", [note])
        assert export(warehouse, "notes").exit_code == export(warehouse, "stock").exit_code == 0
        assert notes.read_text() == f"note\n{note}\n"
    notes.with_name(".xlindy-export").unlink()
    assert export(warehouse, "notes").exit_code == 0  # the same bytes: nothing can be lost
    notes.write_text("note\nthird, checked\n")
    assert export(warehouse, "notes").exit_code == 2
    assert notes.read_text() == "note\nthird, checked\n"


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
@pytest.mark.parametrize(("mode", "umask", "expected"), [(0o600, 0o022, 0o600), (0o644, 0o027, 0o640)])
def test_an_export_is_no_more_open_than_the_warehouse_and_the_umask(warehouse, file_format, mode, umask, expected):
    warehouse.chmod(mode)
    before = os.umask(umask)
    try:
        assert export(warehouse, "--format", file_format).exit_code == 0
    finally:
        os.umask(before)
    out = warehouse.parent / "out"
    assert {stat.S_IMODE(path.stat().st_mode) for path in out.iterdir()} == {expected}
    assert not out.stat().st_mode & 0o007


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=theirs, stderr=theirs, env=environment()):
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the other end has closed
            while piece := os.read(ours, 1 << 16):
                shown += piece
    os.close(ours)
    return shown.decode().replace("\r\r\n", "\n").replace("\r\n", "\n")


@pytest.mark.parametrize(
    ("query", "output_format"),
    [*(("FROM notes", name) for name in ("table", "csv", "json")), ("SELECT note::INT FROM notes", "table")],
)
def test_escapes_never_reach_a_terminal(landed, query, output_format):
    shown = on_a_terminal("sql", query, "--db", landed, "--format", output_format)
    assert "0;title" in shown and not set(shown) & set("\x1b\x07\x9b\r")
    if output_format == "json":
        assert json.loads(shown) == [{"note": NOTE}]


def test_a_pipe_gets_the_exact_text(landed):
    command = [*COMMAND, "sql", "FROM notes", "--db", str(landed), "--format", "csv"]
    piped = subprocess.run(command, env=environment(), capture_output=True, check=True).stdout
    assert piped.decode() == f'note\r\n"{NOTE}"\r\n'
