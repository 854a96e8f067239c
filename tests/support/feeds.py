"""A project with a drop folder and feeds, worked in this process."""

import os
import textwrap
from pathlib import Path

from support.sheets import write_xlsx
from support.warehouses import query
from xlindy_dagster.ingestion.runs import ingest
from xlindy_dagster.settings import Settings

COLUMNS = """
[columns.store]
headers = ["Store", "Branch"]
type = "VARCHAR"

[columns.revenue]
headers = ["Revenue"]
type = "DECIMAL(18,2)"
"""
MONTHLY = f'format_version = 1\nfiles = ["**/*sales*"]\nevery = "month"\nkey = ["store"]\n{COLUMNS}'


def report(north=10, header="Revenue"):
    """Its revenue adds up to `north` + 32."""
    total = north + 32 if isinstance(north, int) else 32
    return f"""
        *Store* | *{header}* | *Staff*
        North   | {north}    | 3
        South   | 7          | 4
        East    | 25         | 9
        *Total* | {total}    | 16
    """


class Project:
    def __init__(self, folder: Path, **feeds):
        self.folder, self.drop, self.db = folder, folder / "drop", folder / "xlindy.duckdb"
        self.drop.mkdir(exist_ok=True)
        self.settings = Settings(db=self.db, settle_seconds=0, wait=0, workers=1)
        for name, text in feeds.items():
            self.declare(name, text)

    def declare(self, name, text):
        (self.folder / "feeds").mkdir(exist_ok=True)
        (self.folder / "feeds" / f"{name}.toml").write_text(textwrap.dedent(text), encoding="utf-8")

    def put(self, path, picture, modified=None):
        file = write_xlsx(self.drop / path, picture)
        if modified:
            os.utime(file, (modified, modified))

    def ingest(self):
        return ingest([self.drop], self.settings)

    def query(self, sql, *parameters):
        return query(self.db, sql, *parameters)

    def sums(self):
        return dict(self.query("SELECT _period, sum(revenue)::DOUBLE FROM feeds.sales GROUP BY 1"))

    def statuses(self):
        return dict(self.query("SELECT path, status FROM feed_deliveries"))

    def problems(self):
        return self.query("SELECT code, severity, message FROM problems WHERE stage = 'feeds' ORDER BY ALL")
