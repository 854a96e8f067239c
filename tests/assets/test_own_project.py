"""Beside a user's own definitions, and beside a second drop folder."""

import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path

import dagster as dg
import pytest

from support.dagster_project import GREEN, materialised, partitions, write_sales
from xlindy_dagster import XlindyComponent, build_definitions
from xlindy_dagster.errors import UsageError

ROOT = Path(__file__).parents[2]
SOURCES = [file for folder in ("assets", "resources", "xlindy_dagster") for file in (ROOT / folder).rglob("*.py")]


def test_it_merges_with_a_project_that_has_its_own_executor_resources_and_loggers(tmp_path):
    @dg.asset(required_resource_keys={"warehouse", "finance_warehouse"})
    def mine():
        pass

    own = dg.Definitions(
        [mine],
        resources={"warehouse": "theirs", "finance_warehouse": "theirs", "model": 1},
        executor=dg.multiprocess_executor,
        loggers={"console": dg.json_console_logger},
    )
    added = [
        build_definitions(prefix, db=tmp_path / f"{n}.duckdb") for n, prefix in enumerate(["finance", "a/b-c", None])
    ]
    defs = dg.Definitions.merge(own, *added)
    dg.Definitions.validate_loadable(defs)
    keys = {key.to_user_string() for key in defs.resolve_all_asset_keys()}
    assert {"finance/tuples", "a/b-c/tuples", "tuples"} <= keys
    finance = added[0]
    names = [*finance.resources, *(each.name for each in [*finance.jobs, *finance.sensors, *finance.schedules])]
    assert all(name.startswith("finance_") for name in names)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("wrong", "message"),
    [({"detector": "lerned"}, "no detector named"), ({"dropfolder": "a"}, "dropfolder"), ({"schedule": "x"}, "cron")],
)
def test_a_wrong_keyword_is_refused_when_the_definitions_load(wrong, message):
    with pytest.raises(UsageError, match=message):
        build_definitions("finance", **wrong)


def test_two_folders_in_one_instance_leave_each_other_alone(make_project, tmp_path):
    finance, hr = (
        make_project(name, db=tmp_path / f"{name}.duckdb", drop_folder=tmp_path / name) for name in ("finance", "hr")
    )
    write_sales(finance.drop / "a.xlsx")
    write_sales(hr.drop / "b.xlsx")
    for project in finance, hr:
        assert project.tick_and_run().success
    assert finance.is_idle()
    assert hr.is_idle()
    assert (finance.statuses(), hr.statuses()) == ({"a_xlsx": GREEN}, {"b_xlsx": GREEN})


def test_a_users_asset_runs_after_the_stages_in_the_same_run(make_project):
    @dg.asset(deps=[dg.AssetKey(["hr", "tuples"])], partitions_def=partitions(["hr"]), key_prefix="hr")
    def mine():
        pass

    project = make_project("hr", beside=dg.Definitions([mine]))
    write_sales(project.drop / "a.xlsx")
    project.tick_and_run()
    assert ("mine", "a_xlsx") in materialised(project.materialise(["tuples", "mine"], "a_xlsx"))


def test_the_component_takes_every_kind_of_setting():
    component = XlindyComponent.resolve_from_yaml("""
        key_prefix: [sites, north]
        drop_folder: s3://bucket/in
        include: ["*.xlsx"]
        model: trained
        previews: true
        wait: 2.5
        batch_size: 50
        limits: {max_file_mb: 5}
    """)
    assert {name: value for name, value in vars(component).items() if value is not None} == {
        "model": "trained",
        "key_prefix": ["sites", "north"],
        "drop_folder": "s3://bucket/in",
        "include": ["*.xlsx"],
        "previews": True,
        "wait": 2.5,
        "batch_size": 50,
        "limits": {"max_file_mb": 5},
    }
    with pytest.raises(Exception, match="dropfolder"):
        XlindyComponent.resolve_from_yaml("dropfolder: a")


def test_read_tables_loads_no_dagster():
    script = "import sys; from xlindy_dagster import read_tables; sys.exit('dagster' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_only_dagsters_public_names_are_used():
    from dagster._annotations import is_public

    assert [file.name for file in SOURCES if re.search(r"\bdagster(_\w+)?\._|\bdg\._", file.read_text())] == []
    called = {
        node.attr
        for file in SOURCES
        if "import dagster" in file.read_text()
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Attribute) and re.search(r"(\b_?instance|DagsterInstance)$", ast.unparse(node.value))
    }
    assert "fetch_materializations" in called
    assert [name for name in called if not is_public(inspect.getattr_static(dg.DagsterInstance, name))] == []
