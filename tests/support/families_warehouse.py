"""A real warehouse that takes sheets written as text, without files or processes in between."""

import hashlib
import time
from dataclasses import replace
from functools import cache

from support.sheets import sheet_from
from xlindy_dagster.families import describe_sheet
from xlindy_dagster.ingestion.jobs import workbook_id
from xlindy_dagster.pipeline import Pipeline
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.commit import commit, forget
from xlindy_dagster.warehouse.landing import Landing
from xlindy_dagster.warehouse.rows import RowWriter

SOURCE = "drop"


@cache
def pipeline():
    return Pipeline(Settings())


@cache
def analyse(picture, name="Sheet1"):
    """A sheet whose name begins with "." is hidden."""
    return pipeline().analyse(replace(sheet_from(picture, name=name.lstrip(".")), is_hidden=name.startswith(".")))


def described(picture):
    return describe_sheet(analyse(picture))


def report(headers="Region | Units | Amount", *rows, title="Sales report"):
    """A picture of a titled table. Without rows it gets three, whose first column of numbers adds up to 42."""
    names = [name.strip() for name in headers.split("|")]
    rows = rows or [
        " | ".join([label, *(str(units + 113 * n * n) for n in range(len(names) - 1))])
        for label, units in (("North", 10), ("South", 7), ("East", 25))
    ]
    return "\n".join([*([f"*{title}*", "|"] if title else []), " | ".join(f"*{name}*" for name in names), *rows])


class Warehouse:
    def __init__(self, con, **settings):
        self.con, self.settings = con, Settings(**settings)

    def land(self, files, change=None, source=SOURCE):
        """One batch. `files` gives for each path a picture, or pictures by sheet name. `change` alters an analysis."""
        commit(self.con, [_landing(path, sheets, change, source) for path, sheets in files.items()], self.settings)

    def forget(self, *paths):
        forget(self.con, [workbook_id(SOURCE, path) for path in paths], self.settings)

    def rows(self, sql):
        return self.con.execute(sql).fetchall()

    def relations(self):
        return [name for (name,) in self.rows("SELECT relation FROM families ORDER BY 1")]

    def columns(self, relation):
        return {name: kind for name, kind, *_ in self.rows(f"DESCRIBE {relation}") if not name.startswith("_")}

    def families(self):
        return dict(self.rows("SELECT path, family FROM sheets JOIN workbooks USING (workbook_id)"))

    def drift(self):
        return self.rows(
            "SELECT path, code FROM problems JOIN workbooks USING (workbook_id) WHERE stage = 'families' ORDER BY ALL"
        )

    def alarms(self):
        """What a user who reads only warnings and errors sees."""
        return self.rows(
            """SELECT path, code, severity FROM problems JOIN workbooks USING (workbook_id)
            WHERE stage = 'families' AND severity <> 'info' ORDER BY ALL"""
        )

    def sums(self, column="amount", relation="sales_all", by="_period"):
        return dict(self.rows(f"SELECT {by}, sum({column}) FROM {relation} GROUP BY 1"))


def _landing(path, sheets, change, source):
    sheets = {"Sheet1": sheets} if isinstance(sheets, str) else sheets
    file = {"root": "", "location": path, "size": 0, "mtime_ns": 0, "ctime_ns": 0, "attempted_recipe": ""}
    sha256 = hashlib.sha256(repr(sheets).encode()).hexdigest()
    landing = Landing(
        workbook_id(source, path), source, path, "workbooks", time.time_ns(), sha256, file, is_forced=True
    )
    writer = RowWriter(landing)
    for name, picture in sheets.items():
        analysis = analyse(picture, name)
        writer.add_sheet(
            f"{landing.workbook_id}-{name}", replace(change(analysis) if change else analysis, features=None)
        )
    writer.finish()
    return landing
