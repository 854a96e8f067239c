"""What a release stored opens whole. Each folder of released/ was made by that format's release, and never changes."""

import lzma
import shutil
from pathlib import Path

import pytest

from support.warehouses import EXAMPLES, query
from xlindy_dagster.ingestion.runs import ingest, rerun
from xlindy_dagster.settings import load_settings


@pytest.mark.parametrize("release", sorted((Path(__file__).parent / "released").iterdir()), ids=lambda path: path.name)
def test_a_released_warehouse_goes_on_working_with_its_settings_and_corrections(release, tmp_path, drop):
    shutil.copytree(release, tmp_path, dirs_exist_ok=True)
    settings = load_settings(tmp_path / "xlindy.toml")
    settings.db.write_bytes(lzma.decompress((release / "warehouse.duckdb.xz").read_bytes()))
    workbook_ids = [workbook_id for (workbook_id,) in query(settings.db, "SELECT workbook_id FROM workbooks")]

    assert [outcome.state for outcome in rerun(workbook_ids, "cell_features", settings)] == ["ingested"] * 6
    (drop / "expenses_2026-04.xlsx").write_bytes((EXAMPLES / "expenses/expenses_2026-01.xlsx").read_bytes() + b"\0")
    ingest([drop], settings)

    assert query(settings.db, "SELECT sum(planned) FROM regional_budget") == [(4427,)]
    assert query(settings.db, "SELECT count(DISTINCT _path), count(*) FROM expenses_all") == [(4, 34)]
