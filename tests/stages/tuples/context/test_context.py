"""Titles, notes, footnotes, units and key-value pairs."""

import pytest

from support.extraction import given, land_picture
from xlindy_dagster.geometry import address
from xlindy_dagster.stage_results import Label
from xlindy_dagster.text.units import read_unit

REPORT = """
    *Sales by region*
    (in thousands of USD)
    Period: March
    Prepared by: | Finance
    |
    *Region*  | *Sales* | *Margin (%)*
    North (1) | 10      | 4.5
    South     | 7†      | 3.1
    East      | 12      | 2.2
    |
    (1) Includes the islands.
    † Provisional figure.
    Source: general ledger
"""


def test_the_text_around_a_table_becomes_data(tmp_path):
    landed = land_picture(tmp_path, REPORT)
    table = landed.table
    assert (table.title, table.unit, table.scale) == ("Sales by region", "USD", 1000)
    assert [(column.unit, column.scale) for column in table.columns] == [(None, None), ("USD", 1000), ("%", None)]
    assert [(i.key, i.value, i.table) for i in landed.context("key_value")] == [
        ("Period", "March", 0),
        ("Prepared by", "Finance", 0),
    ]
    assert [(i.key, i.value) for i in landed.context("note")] == [("Source", "general ledger")]
    assert [(address(m.row_no, m.col_no), m.mark, m.note) for m in landed.extraction.footnote_marks] == [
        ("A7", "1", "Includes the islands."),
        ("B8", "†", "Provisional figure."),
    ]
    assert (landed.column("sales"), landed.row_paths[0], landed.rows[0][0]) == ([10, 7, 12], ["North"], "North")


def test_a_number_in_a_name_is_no_footnote_mark():
    assert given("Name | Q1\nSite1 | 4\nSite2 | 7\n1 Provisional figures", ["A1:B3"]).column("name") == [
        "Site1",
        "Site2",
    ]


def test_each_text_goes_with_the_tables_that_it_describes():
    picture = """
        Annual report
        |
        Sales
        Region | Q1
        North  | 10
        Note: before returns
        |
        Costs
        Region | Q1
        North† | 4
        † Estimated by hand.
    """
    landed = given(picture, ["A4:B5", "A9:B10"], labels=dict.fromkeys(["A1", "A3", "A8"], Label.TITLE))
    assert [table.title for table in landed.extraction.tables] == ["Sales", "Costs"]
    assert [(item.row_no, item.table) for item in landed.extraction.context] == [
        (1, 0),
        (1, 1),
        (3, 0),
        (6, 0),
        (8, 1),
        (11, 1),
    ]


def test_a_subtitle_is_context_but_no_part_of_the_title():
    landed = given("*Sales*\nBefore returns\nRegion | Q1\nNorth | 10", ["A3:B4"], labels={"A1:A2": Label.TITLE})
    assert (landed.table.title, len(landed.context("title"))) == ("Sales", 2)


def test_tables_side_by_side_keep_their_own_titles():
    landed = given("Sales | | | Costs\nRegion | Q1 | | Item | Q1\nNorth | 10 | | Rent | 4", ["A2:B3", "D2:E3"])
    assert [table.title for table in landed.extraction.tables] == ["Sales", "Costs"]


def test_a_form_has_key_values_and_no_table(tmp_path):
    picture = """
        *Travel request*
        |
        Name:        | Ann Lee |  | Days: | 4
        Destination: | Oslo
        Cost centre: 4711
    """
    landed = land_picture(tmp_path, picture)
    assert landed.extraction.tables == []
    pairs = {item.key: item.value for item in landed.context("key_value") if item.table is None}
    assert pairs == {"Name": "Ann Lee", "Days": "4", "Destination": "Oslo", "Cost centre": "4711"}


@pytest.mark.parametrize(
    ("text", "unit", "scale"),
    [
        ("Revenue ($ millions)", "$", 1e6),
        ("£'000", "£", 1e3),
        ("Umsatz in Mio. EUR", "EUR", 1e6),
        ("Population (000s)", None, 1e3),
        ("Weight (kg)", "kg", None),
        ("Growth, %", "%", None),
        ("Births per thousand", None, None),
        ("Towns over 1 million", None, None),
        ("Income $10,000 to $20,000", None, None),
    ],
)
def test_units_and_scales(text, unit, scale):
    assert read_unit(text) == (unit, scale)
