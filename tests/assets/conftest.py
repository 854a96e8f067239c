import dagster as dg
import pytest

from support.dagster_project import PLUG_INS, Project
from xlindy_dagster import build_definitions
from xlindy_dagster.settings import load_settings


@pytest.fixture
def on_disk():
    """For a test that ticks the schedule, which takes no instance in memory."""


@pytest.fixture
def instance(request, tmp_path):
    """In memory, where an event costs a fraction of what it does on disk."""
    quiet = {"telemetry": {"enabled": False}}
    if "on_disk" in request.fixturenames:
        (tmp_path / "instance").mkdir()
        instance = dg.DagsterInstance.local_temp(str(tmp_path / "instance"), quiet)
    else:
        instance = dg.DagsterInstance.ephemeral(settings=quiet)
    with instance:
        yield instance


@pytest.fixture
def make_project(drop, db, instance):
    def make_project(key_prefix=None, beside=None, **settings):
        settings = {"db": db, "drop_folder": drop, "wait": 0, "workers": 1, "settle_seconds": 0} | PLUG_INS | settings
        defs = dg.Definitions.merge(beside or dg.Definitions(), build_definitions(key_prefix, **settings))
        return Project(defs, load_settings(**settings), instance, (key_prefix,) if key_prefix else ())

    return make_project


@pytest.fixture
def project(make_project):
    return make_project()
