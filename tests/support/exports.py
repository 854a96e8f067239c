"""Small text exports, through the default pipeline."""

import textwrap

from support.extraction import land
from xlindy_dagster.geometry import address


def land_csv(folder, text, **settings):
    path = folder / "export.csv"
    path.write_text(textwrap.dedent(text).strip("\n") + "\n", encoding="utf-8")
    return land(path, **settings)


def warnings(landed):
    """The problems that a user is asked to read."""
    problems = [*landed.extraction.problems, *(p for table in landed.extraction.tables for p in table.problems)]
    return [(p.code, address(p.row_no, p.col_no)) for p in problems if p.severity != "info"]
