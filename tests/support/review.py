"""Sheets on a desk without a warehouse, a review server in its own process, and a monthly report to correct."""

import re
import subprocess
from contextlib import contextmanager

import numpy as np

from support.sheets import LETTERS, sheet_from
from support.warehouses import COMMAND, environment
from xlindy_dagster.corrections import load_corrections
from xlindy_dagster.corrections.corrector import corrector_for
from xlindy_dagster.corrections.model import ColumnMark, LabelMark, Markup, TableMark
from xlindy_dagster.corrections.saving import SheetDesk
from xlindy_dagster.geometry import Box
from xlindy_dagster.ingestion import runs
from xlindy_dagster.pipeline import Pipeline
from xlindy_dagster.settings import Settings
from xlindy_dagster.stage_results import CellLabels, Label
from xlindy_dagster.warehouse.connection import reading

# The methods that do not change with training.
PLAIN = {"classifier": "rules", "detector": "rac", "revisers": ()}


def naive_labels(sheet):
    """A model whose mistakes are known: bold is a header, and all else is data."""
    labels = np.where(sheet.style_ids == 1, Label.HEADER, Label.DATA).astype(np.uint8)
    return CellLabels(labels, np.full(len(sheet), 0.9, np.float32))


class Office:
    """A corrections folder, and the pipeline that reads it."""

    def __init__(self, root):
        self.folder, self.source = root / "corrections", str(root / "drop")
        self.pipeline = Pipeline(Settings(db=root / "xlindy.duckdb", **PLAIN))

    def desk(self, picture, path="january.xlsx", **attributes):
        sheet = sheet_from(picture, **attributes)
        return SheetDesk(self.pipeline, self.source, path, self.pipeline.analyse(sheet, naive_labels(sheet)))

    def ingest(self, picture, path="february.xlsx", model=naive_labels, **attributes):
        sheet = sheet_from(picture, **attributes)
        return self.pipeline.analyse(
            sheet, model(sheet), corrector_for(load_corrections(self.folder), self.source, path)
        )


def markup(*boxes, labels=(), names=(), is_transposed=False):
    """`labels` maps ranges to the letters of `LETTERS`, and `names` maps lines of the first box to new names."""
    columns = tuple(ColumnMark(line=line, name=name) for line, name in dict(names).items())
    tables = [TableMark(Box.from_a1(box), is_transposed, None, () if no else columns) for no, box in enumerate(boxes)]
    marks = tuple(LabelMark(Box.from_a1(box), LETTERS[letter]) for box, letter in dict(labels).items())
    return Markup(labels=marks, tables=tuple(tables) if boxes else None)


def boxes(analysis):
    return [table.box.a1 for table in analysis.extraction.tables]


def labels_in(analysis, reference):
    cells = analysis.sheet.cells_in(Box.from_a1(reference))
    return "".join(list(LETTERS)[label] for label in analysis.layout.labels.labels[cells])


@contextmanager
def review_server(folder, **settings):
    """The address of `xlindy review`, started in a folder."""
    command = [*COMMAND, "review", "--port", "0"]
    with subprocess.Popen(
        command, cwd=folder, env=environment(**settings), stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


def freight(month, shipments, preamble=()):
    """A picture of a monthly report. Under the table, and touching it, are figures that are no part of it."""
    lines = [
        f"*Freight costs, {month} 2026*",
        *preamble,
        "",
        "*Carrier* | *Lane* | *Pallets* | *Amt*",
        *(f"Carrier {chr(65 + no)} | Lane {no} | {no + 1} | {100 + no}" for no in range(shipments)),
        "Budget next month | All lanes | 90 | 9000",
        "Last year | All lanes | 80 | 8000",
    ]
    return "\n".join(lines)


def ingest(folder):
    """Ingest `drop` in this process, into the warehouse that a server in that folder would show."""
    settings = Settings(db=folder / "xlindy.duckdb", settle_seconds=0, workers=1, **PLAIN)
    outcomes = runs.ingest([folder / "drop"], settings)
    assert [outcome.error for outcome in outcomes if outcome.state not in ("ingested", "unchanged")] == []
    return settings


def query(db, sql, *parameters):
    """It waits while the server's update holds the warehouse."""
    with reading(db, 120) as con:
        return con.execute(sql, parameters).fetchall()


def cell(page, address):
    return page.locator(f".cell[data-address={address}]")


def drag(page, start, end):
    start.hover()
    page.mouse.down()
    box = end.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def stored_boxes(db, path):
    found = query(
        db,
        "SELECT first_row, first_col, last_row, last_col FROM extracted_tables "
        "JOIN sheets USING (sheet_id) JOIN workbooks USING (workbook_id) WHERE path = ? ORDER BY ALL",
        path,
    )
    return [Box(*box).a1 for box in found]
