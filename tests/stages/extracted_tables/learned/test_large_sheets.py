from itertools import combinations

import numpy as np
import pytest

from support.learned_detector import boxes, detected, pipeline
from support.sheets import sheet_from
from xlindy_dagster.sheet import Kind, Sheet, Style
from xlindy_dagster.stage_results import CellLabels
from xlindy_dagster.stages.extracted_tables.learned.grid import sheet_to_grids

BLANK, NUMBER = -2, -1
WORDS = ["Depot", "Crates", "Weight", "Fare", "Driver", "Trips", *(f"Stop {n}" for n in range(2000))]
HEADER = [0, 1, 2, 3]


def sheet_of(codes, cols=None):
    """From a matrix of BLANK, NUMBER or an index into WORDS. `cols` gives the columns other numbers."""
    rows, places = np.nonzero(codes != BLANK)
    text_ids = codes[rows, places].astype(np.int32)
    return Sheet(
        name="Large",
        rows=rows.astype(np.int32) + 1,
        cols=(places + 1 if cols is None else np.array(cols)[places]).astype(np.int32),
        kinds=np.where(text_ids < 0, Kind.NUMBER, Kind.TEXT).astype(np.uint8),
        numbers=np.where(text_ids < 0, np.random.default_rng(0).integers(1, 900, len(rows)), np.nan),
        text_ids=text_ids,
        strings=WORDS,
        style_ids=np.zeros(len(rows), np.int32),
        styles=[Style()],
        formula_ids=np.full(len(rows), -1, np.int32),
        formulas=[],
    )


def ledger(length):
    codes = np.full((length + 1, 4), NUMBER)
    codes[:, 0], codes[0] = 6 + np.arange(length + 1) % 50, HEADER
    return codes


def test_100_000_rows_are_one_exact_box_on_a_small_grid():
    sheet = sheet_of(ledger(100_000))
    assert boxes(sheet) == ["A1:D100001"]
    (grid,) = sheet_to_grids(sheet, CellLabels(np.zeros(len(sheet), np.uint8), np.full(len(sheet), 0.9)))
    assert len(grid.rows) < 12


@pytest.mark.parametrize("col", [1, 3])
@pytest.mark.parametrize(("rows", "code"), [(np.s_[1:5000], BLANK), (np.s_[5000:], 9), (np.s_[5000], 9)])
def test_column_that_starts_blank_or_turns_to_text_stays_in_the_table(col, rows, code):
    codes = ledger(6000)
    codes[rows, col] = code
    assert boxes(sheet_of(codes)) == ["A1:D6001"]


def test_long_table_with_holes_is_one_table():
    codes = ledger(5000)
    codes[1:, 1:][np.random.default_rng(1).random((5000, 3)) < 0.3] = BLANK
    assert boxes(sheet_of(codes)) == ["A1:D5001"]


@pytest.mark.parametrize("gap", [[], [[BLANK] * 4]])
def test_hundreds_of_pages_are_one_table(gap):
    codes = np.tile(np.vstack([*gap, ledger(40)]), (300, 1))[len(gap) :]
    assert boxes(sheet_of(codes)) == [f"A1:D{len(codes)}"]


def test_table_under_a_long_one_is_found():
    lower = ledger(5)
    lower[0, :2], lower[:, 2:] = [4, 5], BLANK
    assert boxes(sheet_of(np.vstack([ledger(5000), [[BLANK] * 4], lower]))) == ["A1:D5001", "A5003:B5008"]


def test_each_of_many_stacked_tables_is_found():
    blocks = [np.vstack([ledger(6), [[BLANK] * 4] * 2]) for _ in range(150)]
    for index, block in enumerate(blocks):
        block[0, 1:] = 100 + 3 * index + np.arange(3)
    assert boxes(sheet_of(np.vstack(blocks))) == [f"A{9 * index + 1}:D{9 * index + 7}" for index in range(150)]


@pytest.mark.parametrize("row", [0, 2, 40])
def test_stray_cell_in_the_last_column_is_left_out(row):
    codes = np.full((41, 5), BLANK)
    codes[:6, :4], codes[row, 4] = ledger(5), 9
    assert boxes(sheet_of(codes, cols=[1, 2, 3, 4, 16_384])) == ["A1:D6"]


def test_thousands_of_columns_are_one_table():
    codes = np.full((5, 2000), NUMBER)
    codes[:, 0], codes[0] = 6 + np.arange(5), 6 + np.arange(2000)
    assert boxes(sheet_of(codes)) == ["A1:BXX5"]


@pytest.mark.parametrize("seed", range(12))
def test_boxes_on_scattered_cells_never_overlap(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 90), rng.integers(1, 30)
    codes = np.where(rng.random(shape) < rng.random(), rng.choice([NUMBER, NUMBER, 0, 7, 8], shape), BLANK)
    codes[0, 0] = 0
    tables = detected(sheet_of(codes))
    assert not any(one.box.overlaps(other.box) for one, other in combinations(tables, 2))
    assert all(0 <= table.confidence <= 1 for table in tables)


def test_empty_sheet_has_no_table():
    sheet = sheet_from("")
    layout = pipeline().lay_out(sheet, CellLabels(np.empty(0, np.uint8), np.empty(0)))
    assert pipeline().detector.detect(layout) == []
