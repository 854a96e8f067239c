"""The published copy replaces only our own file, and nothing that we write is more open than the warehouse."""

import lzma
import os
import resource
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import duckdb
import pytest

from support.warehouses import COMMAND, analyst, environment, query
from xlindy_dagster.errors import UsageError
from xlindy_dagster.ingestion.acknowledging import acknowledge
from xlindy_dagster.ingestion.runs import ingest
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.connection import writing
from xlindy_dagster.warehouse.problem_rows import ListedProblem
from xlindy_dagster.warehouse.published_copy import publish_copy

SIX_LINES = "Region,Units,Price\nNorth,1,2.5\nSouth,2,3.5\nEast,3,4.5\nWest,5,6.5\nCentre,7,1.5\n"


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """Two warehouses of one drop folder."""
    drop = tmp_path_factory.mktemp("drop")
    (drop / "sales.csv").write_text(SIX_LINES)
    paths = [tmp_path_factory.mktemp("twin") / "w.duckdb" for _ in range(2)]
    for path in paths:
        ingest([drop], Settings(db=path, settle_seconds=0, workers=1))
    return paths


@pytest.fixture
def settings(twins, quick_settings, tmp_path):
    shutil.copy(twins[0], quick_settings.db)
    return replace(quick_settings, published_copy=tmp_path / "copy.duckdb")


@pytest.fixture
def umask():
    before = os.umask(0o022)
    yield os.umask
    os.umask(before)


def change(db, sql="CREATE TABLE mine AS SELECT 1"):
    with duckdb.connect(db) as con:
        con.execute(sql)


@pytest.mark.parametrize("kind", ["notes", "database", "other warehouse", "worked-on copy", "in place of ours"])
def test_a_users_file_is_left_alone(settings, twins, kind):
    copy = settings.published_copy
    if kind == "in place of ours":
        publish_copy(settings)
        copy.unlink()
    if kind == "notes":
        copy.write_text("Buy milk")
    elif "warehouse" in kind or "copy" in kind:
        shutil.copy(twins[kind == "other warehouse"], copy)
    if kind not in ("notes", "other warehouse"):
        change(copy)
    content = copy.read_bytes()
    with pytest.raises(UsageError, match="not a copy that xlindy published"):
        publish_copy(settings)
    assert copy.read_bytes() == content


def test_every_batch_lands_although_the_copy_is_refused(settings, drop):
    settings.published_copy.write_text("Buy milk")
    for name in "ab":
        (drop / f"{name}.csv").write_text(SIX_LINES + f"{name},1,1\n")
    with pytest.raises(UsageError):
        ingest([drop], replace(settings, batch_size=1))
    assert query(settings.db, "SELECT count(*) FROM workbooks") == [(3,)]


def test_our_copy_is_replaced_after_a_rebuild_without_the_state_folder(settings, twins):
    publish_copy(settings)
    shutil.rmtree(settings.state_folder)
    change(shutil.copy(twins[1], settings.db))
    publish_copy(settings)
    assert query(settings.published_copy, "FROM mine") == [(1,)]


@pytest.mark.parametrize("mode", [0o444, 0o644])
def test_a_copy_of_the_first_release_is_ours(settings, mode):
    released = lzma.decompress((Path(__file__).parent / "released/1/warehouse.duckdb.xz").read_bytes())
    for path in settings.db, settings.published_copy:
        path.write_bytes(released)
    settings.published_copy.chmod(mode)
    publish_copy(settings)
    assert query(settings.published_copy, "FROM _meta") == query(settings.db, "FROM _meta") != [(1,)]


@pytest.mark.parametrize(("mode", "mask", "closed"), [(0o600, 0o022, 0o077), (0o644, 0o077, 0o077), (0o640, 0, 0o027)])
def test_nothing_is_more_open_than_the_warehouse_and_the_umask(settings, drop, tmp_path, umask, mode, mask, closed):
    (drop / "more.csv").write_text(SIX_LINES + "Abroad,1,1\n")
    theirs = set(tmp_path.rglob("*"))
    settings.db.chmod(mode)
    umask(mask)
    acknowledge([ListedProblem("0123", "warning", "code", "", None, None, None, None, None, False)], settings)
    with analyst(settings.db, read_only=True):
        ingest([drop], settings)
    with writing(settings.db) as con:
        con.execute("CREATE TABLE in_the_log AS SELECT 1")
        modes = {path: path.stat().st_mode for path in set(tmp_path.rglob("*")) - theirs}
    assert {path.suffix for path in modes} >= {".wal", ".batch", ".toml", ".duckdb", ".state", ".json"}
    assert [path.name for path in modes if modes[path] & closed] == []
    assert modes[settings.published_copy] & 0o777 == 0o444 & mode & ~mask
    assert umask(mask) == mask


def test_closing_the_warehouse_closes_what_was_written_before(settings, umask):
    ingest([], settings)
    settings.db.chmod(0o600)
    ingest([], settings)
    assert [path.stat().st_mode & 0o077 for path in (settings.published_copy, settings.state_folder)] == [0, 0]


def test_a_small_file_lands_in_2_gib_of_address_space(settings, drop):
    (drop / "more.csv").write_text(SIX_LINES)
    run = subprocess.run(
        [*COMMAND, "ingest", drop, "--db", settings.db, "--workers", "1"],
        env=environment(published_copy=settings.published_copy),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)),
        capture_output=True,
    )
    assert run.returncode == 0, run.stderr
    assert query(settings.published_copy, "SELECT sum(units) FROM more") == [(18,)]
