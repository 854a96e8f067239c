import os

import pytest

from support.warehouses import EXAMPLES, xlindy
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.connection import writing


@pytest.fixture(autouse=True, scope="session")
def no_settings_from_the_environment():
    for name in [name for name in os.environ if name.startswith("XLINDY_")]:
        del os.environ[name]


@pytest.fixture
def drop(tmp_path):
    (tmp_path / "drop").mkdir(exist_ok=True)
    return tmp_path / "drop"


@pytest.fixture
def db(tmp_path):
    return tmp_path / "warehouse.duckdb"


@pytest.fixture(scope="session")
def empty_db(tmp_path_factory):
    """Copy it: building the schema costs more than most tests do."""
    db = tmp_path_factory.mktemp("empty") / "empty.duckdb"
    with writing(db):
        return db


@pytest.fixture
def quick_settings(db):
    return Settings(db=db, settle_seconds=0, wait=0, workers=1)


@pytest.fixture(scope="session")
def example_warehouse(tmp_path_factory):
    """examples/drop, ingested. Read it only."""
    path = tmp_path_factory.mktemp("examples") / "xlindy.duckdb"
    run = xlindy("ingest", EXAMPLES, "--db", path)
    assert run.returncode == 0, run.stderr
    return path
