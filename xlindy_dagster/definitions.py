"""The Dagster code location."""

from xlindy_dagster.assets.build import build_definitions

defs = build_definitions(standalone=True)
