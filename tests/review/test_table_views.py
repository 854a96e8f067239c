"""What the page says of a table: the values that a chosen type changes, and the parts of its totals."""

import pytest

from support.review import Office, markup
from xlindy_dagster.corrections.model import ColumnMark, Markup, TableMark
from xlindy_dagster.geometry import Box
from xlindy_dagster.review.relation_view import records, type_losses
from xlindy_dagster.review.totals_view import explained

VISITS = """
    *Guest* | *Arrived*        | *Nights* | *Paid*
    Ann     | 2026-03-01 14:30 | 2        | 10.5
    Bob     | 2026-03-02 00:00 | 3        | 20
    Cy      | 2026-03-03 09:00 | 4        | 7.25
"""
QUARTERS = """
    *Shop*  | *Q1* | *Q2* | *Total*
    North   | 11   | 25   | 36
    South   | 7    | 19   | 26
    East    | 40   | 3    | 43
    *Total* | 58   | 47   | 105
"""


@pytest.mark.parametrize(
    ("line", "data_type", "said"),
    [
        (4, "DECIMAL(18,1)", ["DECIMAL(18,1) changes 1 value of paid: 7.25 in D4 becomes 7.3."]),
        (1, "BIGINT", ["BIGINT changes 3 values of guest: Ann in A2 becomes NULL."]),
        (2, "DATE", ["DATE changes 2 values of arrived: 2026-03-01 14:30:00 in B2 becomes 2026-03-01."]),
        (4, "DOUBLE", []),
        (4, "VARCHAR", []),
        (3, "DECIMAL(18,4)", []),
    ],
)
def test_a_type_that_changes_values_says_which(tmp_path, line, data_type, said):
    desk = Office(tmp_path).desk(VISITS)
    typed = Markup(tables=(TableMark(Box.from_a1("A1:D4"), columns=(ColumnMark(line=line, type=data_type),)),))
    tables = [desk.preview(one).extraction.tables[0] for one in (typed, markup("A1:D4"))]
    assert [loss.message for loss in type_losses(*tables)] == said


def test_a_total_leads_to_its_parts_down_a_column_and_along_a_row(tmp_path):
    desk = Office(tmp_path).desk(QUARTERS)
    [table] = desk.preview(markup("A1:D5", labels={"A5:D5": "B"})).extraction.tables
    parts = {cell: explained(table, *Box.from_a1(cell)[:2])["parts"] for cell in ("B5", "A5", "D3")}
    assert parts == {
        "B5": [{"range": "B2:B4", "sign": 1}],
        "A5": [{"range": "A2:D4", "sign": 1}],
        "D3": [{"range": "B3:C3", "sign": 1}],
    }
    assert explained(table, 3, 2) is None
    assert [(row["line"], row["role"]) for row in records(table, 2, 5, True)] == [(4, "data"), (5, "total")]
    assert [row["line"] for row in records(table, 2, 5, False)] == [4]
