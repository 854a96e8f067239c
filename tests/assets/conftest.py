import dagster as dg
import pytest

from support.dagster_project import PLUG_INS, Project
from support.warehouses import environment
from xlindy_dagster.cli.up_instance import claimed_instance
from xlindy_dagster.settings import load_settings


@pytest.fixture
def project(drop, db, monkeypatch):
    """On the instance that `xlindy up` would make."""
    variables = environment(db=db, drop_folder=drop, wait=0, workers=1, **PLUG_INS)
    for name, value in (variables | {"DAGSTER_HOME": "", "DAGSTER_DISABLE_TELEMETRY": "1"}).items():
        monkeypatch.setenv(name, value)
    settings = load_settings()
    with claimed_instance(settings) as home, dg.DagsterInstance.from_config(str(home)) as instance:
        yield Project(settings, instance)
