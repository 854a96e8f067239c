"""A doubtful sheet is offered the boxes of its family. The detector is replaced by one whose mistakes are known."""

from types import SimpleNamespace

import numpy as np
import pytest

from support.review import markup, stored_boxes
from support.sheets import sheet_from, write_xlsx
from support.warehouses import query
from xlindy_dagster.corrections.precedents import suggested_boxes, to_precedent
from xlindy_dagster.corrections.saving import SheetDesk
from xlindy_dagster.geometry import Box
from xlindy_dagster.ingestion import runs
from xlindy_dagster.ingestion.work import process
from xlindy_dagster.pipeline import Pipeline
from xlindy_dagster.review.open_sheets import OpenSheet, sheet_origin
from xlindy_dagster.settings import Settings
from xlindy_dagster.stage_results import DetectedTable
from xlindy_dagster.warehouse.connection import reading

WHOLE, CUT = ["A1:C6"], ["A1:C3", "A5:C6"]


def sales(month, gap=""):
    return f"""
        *Shop* | *Units* | *Amount*
        North  | 1       | {100 + month}
        South  | 2       | 250{gap}
        East   | 7       | 330
        West   | 5       | 410
    """


def with_gap(month):
    return sales(month, gap="\n")


@pytest.fixture
def cuts_at_blank_rows(monkeypatch):
    def detect(self, layout):
        if layout.suggested:
            return [DetectedTable(box, 0.85) for box in layout.suggested]
        rows = np.unique(layout.sheet.rows)
        blocks = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
        return [DetectedTable(Box(int(b[0]), 1, int(b[-1]), 3), 0.95 if len(blocks) == 1 else 0.4) for b in blocks]

    monkeypatch.setattr(Pipeline, "detect", detect)
    # A worker that cannot be forked would have the real detector.
    here = SimpleNamespace(run=lambda context, tasks: (process(context, task) for task in tasks))
    monkeypatch.setattr(runs, "_make_executor", lambda *_: here)


def ingest(root, pictures):
    for month, picture in pictures.items():
        write_xlsx(root / "drop" / f"sales_2026-{month:02}.xlsx", picture)
    settings = Settings(db=root / "xlindy.duckdb", settle_seconds=0, workers=1)
    return settings, runs.ingest([root / "drop"], settings)


def january(settings):
    return stored_boxes(settings.db, "sales_2026-01.xlsx")


def test_members_that_agree_mend_the_odd_one_whether_they_come_at_once_or_later(tmp_path, cuts_at_blank_rows):
    year = {1: with_gap(1), 2: sales(2), 3: sales(3), 4: sales(4)}
    at_once, _ = ingest(tmp_path / "at once", year)
    by_month, _ = ingest(tmp_path / "by month", {month: year[month] for month in (1, 2, 3)})
    assert january(by_month) == CUT
    ingest(tmp_path / "by month", {4: year[4]})
    for settings in at_once, by_month:
        assert january(settings) == WHOLE
        [(relation,)] = query(settings.db, "SELECT relation FROM families")
        sums = query(settings.db, f"SELECT _period, sum(amount) FROM {relation} GROUP BY 1 ORDER BY 1")
        assert sums == [(f"2026-0{month}", 1090 + month) for month in year]
    assert {outcome.state for outcome in ingest(tmp_path / "at once", {})[1]} == {"unchanged"}

    [(sheet_id,)] = query(at_once.db, "SELECT sheet_id FROM _suggestions")
    with reading(at_once.db, 1) as con:
        opened = OpenSheet(con, sheet_origin(con, sheet_id), at_once)
    assert [table.box.a1 for table in opened.desk.analysis.extraction.tables] == WHOLE

    # Three of six are no majority, and would have been none had all come at once.
    ingest(tmp_path / "by month", {5: with_gap(5), 6: with_gap(6)})
    assert january(by_month) == CUT


def test_approved_boxes_are_suggested_for_as_long_as_the_approval_stands(tmp_path, cuts_at_blank_rows):
    settings, _ = ingest(tmp_path, {1: with_gap(1), 2: with_gap(2)})
    pipeline = Pipeline(settings)
    desk = SheetDesk(pipeline, str(tmp_path / "drop"), "sales_2026-02.xlsx", pipeline.analyse(sheet_from(with_gap(2))))
    desk.save(markup(*WHOLE), "sheet")
    runs.apply_corrections(settings)
    assert january(settings) == CUT
    desk.approve()
    runs.apply_corrections(settings)
    assert january(settings) == WHOLE
    desk.remove("approval")
    runs.apply_corrections(settings)
    assert january(settings) == CUT


def test_a_suggestion_follows_the_header_and_the_real_detector_weighs_it():
    pipeline = Pipeline(Settings())
    model = pipeline.analyse(sheet_from(sales(1)))
    precedent = to_precedent(model.sheet, model.predicted.labels, [DetectedTable(Box.from_a1("A1:C5"), 1.0)])
    sheet = sheet_from("Provisional | | | | Rate | 3 \n" + with_gap(2))
    assert suggested_boxes(sheet_from("Name | Age \n Ann | 3"), [precedent]) == []
    assert suggested_boxes(sheet, [precedent]) == [Box.from_a1("A3:C8")]
    [alone], [helped] = (pipeline.analyse(sheet, suggested=s).extraction.tables for s in ([], [Box.from_a1("A3:C8")]))
    assert helped.box.a1 == "A3:C8" and helped.confidence > alone.confidence
