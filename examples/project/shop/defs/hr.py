from pathlib import Path

import dagster as dg

from xlindy_dagster import build_definitions

HR = Path(__file__).parents[2] / "hr"


@dg.definitions
def hr() -> dg.Definitions:
    return build_definitions(key_prefix="hr", drop_folder=HR / "drop", db=HR / "hr.duckdb")
