"""Two statements in one box become two tables, and a list with text among its numbers stays one."""

import pytest

from support.extraction import given
from support.sheets import sheet_from
from xlindy_dagster.geometry import Box
from xlindy_dagster.settings import Settings
from xlindy_dagster.stage_results import CellLabels, DetectedTable, Label
from xlindy_dagster.stages.tuples.side_by_side import part_statements

BALANCE_SHEET = """
    Assets        | 2024 | Liabilities       | 2024
    Cash          | 1204 | Suppliers         | 2310
    Debtors       | 3117 | Overdraft         | 877
    Stock         | 958  | Total liabilities | 3187
    Total current | 5279 | Capital           | 5000
    Plant         | 4413 | Reserves          | 1505
    Total         | 9692 | Total             | 9692
"""


def boxes(picture, box):
    sheet = sheet_from(picture)
    kinds = (sheet.rows == 1).choose([Label.DATA, Label.HEADER]).astype("uint8")
    labels = CellLabels(kinds, (sheet.rows > 0).astype("float32"))
    return [one.box.a1 for one in part_statements(sheet, labels, [DetectedTable(Box.from_a1(box), 0.9)], Settings())]


def test_each_side_of_a_balance_sheet_has_its_own_totals():
    assert boxes(BALANCE_SHEET, "A1:D7") == ["A1:B7", "C1:D7"]
    left, right = given(BALANCE_SHEET, ["A1:B7", "C1:D7"]).extraction.tables
    assert [one.record_lines[one.record_is_derived].tolist() for one in (left, right)] == [[5, 7], [4, 7]]


@pytest.mark.parametrize("payee", ["Total Gas", "Borg"])
def test_a_list_with_a_column_of_names_among_its_numbers_is_one_table(payee):
    rows = f"Rent | 3 | Acme | 950\nFuel | 41 | {payee} | 61\nPaper | 12 | Cato | 37\nTotal | 56 | | 1048"
    assert boxes("Item | Qty | Payee | Amount\n" + rows, "A1:D5") == ["A1:D5"]
