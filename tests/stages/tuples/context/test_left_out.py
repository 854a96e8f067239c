import pytest

from support.extraction import given
from xlindy_dagster.stage_results import Label

SALES = """
    Region | Units | Price
    North  | 10    | 1.5
    South  | 7     | 2.5
    East   | 25    | 3.5
    West   | 4     | 4.5
"""


@pytest.mark.parametrize(
    ("box", "rest", "cell", "words"),
    [
        ("A1:C4", "A5:C5", "B5", "Numbers in B5:C5 look like data, but are left out of the table at A1:C4: 2 in all."),
        ("A1:B5", "C2:C5", "C2", "Numbers in C2:C5 look like data, but are left out of the table at A1:B5: 4 in all."),
    ],
)
def test_a_box_that_stops_short_is_reported_on_its_table(box, rest, cell, words):
    landed = given(SALES, [box], labels={rest: Label.DATA})
    assert landed.problems == [("data_outside_tables", cell)]
    assert landed.table.problems[0].message.startswith(words)


@pytest.mark.parametrize("picture", [SALES, SALES.replace(".5", ",5")])
def test_a_missed_table_is_reported_on_its_sheet(picture):
    (problem,) = given(picture, [], labels={"A2:C5": Label.DATA}).extraction.problems
    assert problem.code == "data_outside_tables"
    assert problem.message.startswith("Numbers in B2:C5 look like data, but are in no table: 8 in all.")


def test_numbers_that_a_user_set_aside_are_not_reported():
    landed = given(SALES, ["A1:C4"], told={"A5:C5": Label.OTHER})
    assert landed.problems + landed.extraction.problems == []


def test_the_few_numbers_of_a_form_are_not_reported():
    assert given("Name: | Ada\nAge: | 36\nRoom: | 12", [], labels={"B1:B3": Label.DATA}).extraction.problems == []


def test_a_scribble_beside_a_closed_table_is_info_and_a_row_under_it_a_warning():
    picture = "Item | Cost\nBolt | 12\nNut | 31 | 7\nPin | 24\nTotal | 67\nCap | 9"
    beside, under = (given(picture, ["A1:B5"], {cell: Label.DATA}).table.problems for cell in ("C3", "B6"))
    assert [problem.severity for problem in [*beside, *under]] == ["info", "warning"]


def test_a_missed_table_under_a_closed_one_is_reported_on_the_sheet():
    picture = "Item | Cost\nBolt | 12\nNut | 31\nPin | 24\nTotal | 67\n | \nJan | 9\nFeb | 4\nMar | 7\nApr | 5"
    landed = given(picture, ["A1:B5"], {"B7:B10": Label.DATA})
    assert (landed.problems, [(one.row_no, one.severity) for one in landed.extraction.problems]) == (
        [],
        [(7, "warning")],
    )
