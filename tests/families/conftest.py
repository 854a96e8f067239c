import shutil

import pytest

from support.families_warehouse import Warehouse
from xlindy_dagster.warehouse.connection import writing


@pytest.fixture
def db(empty_db, tmp_path):
    return shutil.copy(empty_db, tmp_path / "warehouse.duckdb")


@pytest.fixture
def warehouse(db):
    with writing(db) as con:
        yield Warehouse(con)
