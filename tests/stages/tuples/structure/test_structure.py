"""Headers, row labels and what else a box holds."""

import tracemalloc
from dataclasses import replace

import duckdb
import numpy as np
import pytest
from openpyxl.styles import Alignment
from openpyxl.worksheet.table import Table

from support.extraction import given, land_picture
from support.sheets import sheet_from
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.tuples.structure.names import column_names

NESTED = """
    *Region* | *2023* |      | *2024* |
             | *Q1*   | *Q2* | *Q1*   | *Q2*
    North    | 10     | 12   | 14     | 19
    South    | 7      | 9    | 8      | 11
    East     | 3      | 5    | 4      | 2
"""
NESTED_PATHS = [["Region"], ["2023", "Q1"], ["2023", "Q2"], ["2024", "Q1"], ["2024", "Q2"]]


@pytest.mark.parametrize("gap", ["", "\n|\n|"])
def test_a_title_is_no_header(tmp_path, gap):
    landed = land_picture(tmp_path, f"*Sales by region*{gap}\n*Region* | *Q1* | *Q2*\nNorth | 10 | 12\nSouth | 7 | 9")
    assert (landed.table.title, landed.names) == ("Sales by region", ["region", "q1", "q2"])


def test_a_title_and_a_note_that_the_box_took_in_become_context():
    landed = given("Sales by region\nRegion | Q1\nNorth | 10\nSouth | 7\nSource: ledger", labels={"A1": Label.TITLE})
    assert (landed.table.title, landed.rows) == ("Sales by region", [("North", 10), ("South", 7)])
    assert [note.text for note in landed.context("note")] == ["Source: ledger"]


def test_blank_lines_are_neither_rows_nor_columns(tmp_path):
    picture = """
        *Region* | *Q1* | | *Q2*
                 |      | |
        North    | 10   | | 12
        East     | 4    | |
                 |      | |
        South    | 7    | | 9
        West     |      | | 5
    """
    assert land_picture(tmp_path, picture).rows == [
        ("North", 10, 12),
        ("East", 4, None),
        ("South", 7, 9),
        ("West", None, 5),
    ]


def test_a_blank_corner_and_a_column_with_no_header_get_names(tmp_path):
    landed = land_picture(tmp_path, " | *Q1* | | *Q3*\nNorth | 10 | 11 | 12\nSouth | 7 | 8 | 19\nEast | 1 | 5 | 2")
    assert landed.names == ["column_1", "q1", "column_3", "q3"]


def centre_across(sheet):
    for cell in sheet[1][1:]:
        cell.alignment = Alignment(horizontal="centerContinuous")


@pytest.mark.parametrize(("merges", "adjust"), [(["A1:A2", "B1:C1", "D1:E1"], None), ([], centre_across), ([], None)])
def test_headers_on_several_rows(tmp_path, merges, adjust):
    landed = land_picture(tmp_path, NESTED, merges, adjust)
    assert (landed.header_paths, landed.names[1]) == (NESTED_PATHS, "c_2023_q1")
    assert landed.tuples["E4"] == (["South"], ["2024", "Q2"], 11, False)


def test_a_second_header_row_is_found_though_labelled_data():
    assert given(NESTED).header_paths == NESTED_PATHS


def test_a_scale_in_brackets_is_a_header_and_no_negative_number():
    landed = given(
        "State | Homes | Flats\nUnit | (1,000) | (1,000)\nOhio | 25.8 | 17.4", labels={"A2:C2": Label.HEADER}
    )
    assert (landed.column("state_unit"), landed.table.columns[1].scale) == (["Ohio"], 1000)


def test_a_parent_is_bounded_by_its_span():
    landed = given(" | Sales | | \nItem | Units | Value | Staff\nBolt | 1 | 20 | 3", merges=["B1:C1"])
    assert landed.header_paths == [["Item"], ["Sales", "Units"], ["Sales", "Value"], ["Staff"]]


def test_a_parent_typed_over_the_middle_of_its_columns_heads_them_all():
    landed = given(" | | Men | | | Women |\nTown | Low | Mid | Top | Low | Mid | Top\nAyr | 1 | 5 | 3 | 9 | 2 | 6")
    assert landed.names[1:] == ["men_low", "men_mid", "men_top", "women_low", "women_mid", "women_top"]


def test_words_stacked_over_one_column_do_not_spread():
    landed = given(" | Unit | Order | \nItem | Price | Size | Stock\nBolt | 1 | 20 | 3")
    assert landed.names == ["item", "unit_price", "order_size", "stock"]


def test_names_are_unique_and_easy_to_type(tmp_path):
    headers = ["Name", "name", "Unit\nprice (€)", "Année", "Город", "売上", "select", "_row_no", "Name 2", "%"]

    def write_headers(sheet):
        for cell, header in zip(sheet[1], headers, strict=True):
            cell.value = header

    rows = [
        "|".join(["*h*"] * 10),
        *("|".join([name, *map(str, range(n, n + 18, 2))]) for n, name in enumerate(["Ann", "Bo", "Cy"])),
    ]
    landed = land_picture(tmp_path, "\n".join(rows), adjust=write_headers)
    expected = ["name", "name_3", "unit_price_eur", "annee", "город", "売上", "select_", "row_no", "name_2", "pct"]
    assert (landed.names, landed.header_paths[3]) == (expected, ["Année"])


def test_no_name_needs_quotes_in_duckdb():
    keywords = [word for (word,) in duckdb.sql("SELECT keyword_name FROM duckdb_keywords()").fetchall()]
    names = column_names([[word] for word in keywords], [None] * len(keywords))
    source = ", ".join(f'{number} AS "{name}"' for number, name in enumerate(names))
    assert duckdb.sql(f"SELECT {', '.join(names)} FROM (SELECT {source})").fetchall() == [tuple(range(len(names)))]


@pytest.mark.parametrize("merges", [["A2:A3", "A4:A5"], []])
def test_labels_merged_downwards_or_written_once_are_filled_in(tmp_path, merges):
    picture = """
        *Region* | *City* | *Sales*
        North    | Leeds  | 10
                 | York   | 12
        South    | Bath   | 7
                 | Hove   | 9
    """
    landed = land_picture(tmp_path, picture, merges)
    assert (landed.column("region"), landed.row_paths[3]) == (["North", "North", "South", "South"], ["South", "Hove"])


def test_a_group_may_be_named_on_its_total_row():
    landed = given("Area | Sex | Count\nNorth | Total | 30\n | Men | 12\n | Women | 18\nSouth | Total | 9\n | Men | 9")
    assert landed.rows == [("North", "Men", 12), ("North", "Women", 18), ("South", "Men", 9)]


def test_a_year_written_once_is_filled_in_beside_its_quarters():
    landed = given("Year | Quarter | Sales\n2023 | 3 | 10\n | 4 | 12\n2024 | 1 | 7\n | 2 | 9")
    assert landed.rows == [(2023, 3, 10), (2023, 4, 12), (2024, 1, 7), (2024, 2, 9)]


def test_a_label_that_is_merely_missing_is_not_filled_in():
    landed = given(
        "Name | Title | Team | Pay\nAnn | Dr | Red | 5\nBo | | Red | 6\nCy | | Blue | 8\nDi | Prof | Blue | 2"
    )
    assert landed.column("title") == ["Dr", None, None, "Prof"]


def test_an_amount_merged_over_rows_counts_once():
    assert given("Item | Fee | Qty\nBolt | 10 | 1\nNut | | 2", merges=["B2:B3"]).column("fee") == [10, None]


def indent(sheet):
    for row in 3, 4, 6, 7:
        sheet.cell(row, 1).alignment = Alignment(indent=1)


def pad(sheet):
    for row in 3, 4, 6, 7:
        sheet.cell(row, 1).value = "   " + sheet.cell(row, 1).value


def outline(sheet):
    for row in 3, 4, 6, 7:
        sheet.row_dimensions[row].outlineLevel = 1


@pytest.mark.parametrize(("adjust", "bold"), [(indent, ""), (pad, ""), (outline, ""), (None, "*")])
@pytest.mark.parametrize("figures", ["", "| 55 | 61"])
def test_parents_come_from_indents_spaces_outlines_or_bold(tmp_path, adjust, bold, figures):
    picture = f"""
        *Month* | *Monitor* | *Mouse*
        {bold}1st Quarter{bold} {figures}
        April   | 421 | 30
        May     | 380 | 41
        {bold}2nd Quarter{bold} {figures}
        July    | 290 | 52
        August  | 310 | 28
    """
    landed = land_picture(tmp_path, picture, adjust=adjust)
    assert landed.tuples["B3"] == (["1st Quarter", "April"], ["Monitor"], 421, False)
    assert landed.row_paths[-1] == ["2nd Quarter", "August"]
    assert (len(landed.rows), landed.rows[-1]) == (6 if figures else 4, ("August", 310, 28))


def test_headings_nest_and_may_stand_in_a_column_of_their_own():
    picture = """
        Area   | Town  | Sales
        Europe |       |
        North  |       |
               | Oslo  | 4
               | Turku | 9
        South  |       |
               | Rome  | 7
    """
    landed = given(picture)
    assert landed.row_paths == [["Europe", "North", "Oslo"], ["Europe", "North", "Turku"], ["Europe", "South", "Rome"]]
    assert landed.column("area") == ["North", "North", "South"]


def test_a_banner_over_the_values_heads_the_rows_under_it():
    picture = "Age | Men | Women\nYoung | 5 | 6\n | Per cent |\nYoung | 45 | 55"
    assert given(picture, merges=["B3:C3"]).row_paths == [["Young"], ["Per cent", "Young"]]


def test_a_repeated_header_is_dropped(tmp_path):
    page = "*Region* | *Q1* | *Q2*\nNorth | 10 | 12\nSouth | 7 | 9\nEast | 4 | 8\n"
    landed = land_picture(tmp_path, page + page.replace("th", "th 2").replace("East", "West"))
    assert (landed.column("q1"), landed.problems) == ([10, 7, 4] * 2, [])


def test_another_header_inside_the_box_is_kept_and_reported():
    landed = given(
        "Site | Q1 | Q2\nAyr | 1 | 2\nBude | 5 | 3\nCosts | Low | High\nAyr | 8 | 4", labels={"A4:C4": Label.HEADER}
    )
    assert (landed.column("q1"), landed.problems) == ([1, 5, 8], [("inner_header", "B4")])
    assert [note.text for note in landed.context("note")] == ["Costs", "Low", "High"]


def test_headers_down_the_left_side_are_turned():
    landed = given("Name | Ann | Bo | Total\nHours | 31 | 42 | 73\nPay | 1.5 | 2 | 3.5", is_transposed=True)
    assert (landed.names, landed.rows) == (["name", "hours", "pay"], [("Ann", 31, 1.5), ("Bo", 42, 2)])
    assert ([column.line for column in landed.table.columns], landed.total_lines) == ([1, 2, 3], [4])
    assert landed.tuples["C2"] == (["Bo"], ["Hours"], 42, False)


@pytest.mark.parametrize(
    ("picture", "rows"),
    [
        ("*Name* | *Team* | *Pay*", []),
        ("*Name*\nAnn\nBo\nCy\nDi", [("Ann",), ("Bo",), ("Cy",), ("Di",)]),
        ("*Name* | *Team*\nAnn | Red\nBo |\nCy | Blue", [("Ann", "Red"), ("Bo", None), ("Cy", "Blue")]),
    ],
)
def test_small_and_all_text_tables(tmp_path, picture, rows):
    landed = land_picture(tmp_path, picture)
    assert (landed.names[0], landed.rows) == ("name", rows)


def test_hidden_rows_land_and_are_flagged(tmp_path):
    def hide(sheet):
        sheet.row_dimensions[4].hidden = sheet.column_dimensions["C"].hidden = True

    landed = land_picture(tmp_path, NESTED, adjust=hide)
    assert (landed.table.record_is_hidden.tolist(), landed.rows[1]) == ([False, True, False], ("South", 7, 9, 8, 11))


def test_an_excel_table_fixes_the_header(tmp_path):
    picture = "Item | Size | Price\nBolt | large | unknown so far\nNut | 4 | 2\nPin | 5 | 3"
    landed = land_picture(tmp_path, picture, adjust=lambda sheet: sheet.add_table(Table(displayName="T", ref="A1:C4")))
    assert landed.column("item") == ["Bolt", "Nut", "Pin"]


@pytest.mark.parametrize("label", list(Label))
@pytest.mark.parametrize("row", [2, 3, 4, 5])
def test_no_stray_label_costs_a_row(label, row):
    picture = "Name | Q1 | Q2\nAnn | 10 | 12\nBo | 7 | 9\nCy | |\nDi | 3 | 4"
    assert given(picture, labels={f"A{row}:C{row}": label}).column("name") == ["Ann", "Bo", "Cy", "Di"]


def test_the_first_row_is_the_header_unless_it_is_plainly_data():
    as_data = {"A1:C1": Label.DATA}
    assert given("Name | 2023 | 2024\nAnn | 10 | 12", labels=as_data).names == ["name", "c_2023", "c_2024"]
    assert len(given("Ann | 10 | 12\nBo | 7 | 9", labels=as_data).rows) == 2
    for first, rows in ("Ann | 10 | 17 | 4", 2), ("Size | 10 | 25 | 50", 1):
        landed = given(f"{first}\nBo | 7 | 9 | 2")
        assert (len(landed.rows), landed.problems) == (rows, [("uncertain_header", "A1")])


@pytest.mark.parametrize("first", ["2010 | 1950 | 1875", "pending | |"])
def test_an_odd_first_row_under_a_blank_corner_is_data(first):
    assert len(given(f" | Q1 | Q2 | Q3\nAnn | {first}\nBo | 7 | 9 | 2\nCy | 3 | 5 | 1\nDi | 4 | 4 | 8").rows) == 4


def test_a_users_labels_are_obeyed():
    picture = "Ann | Red\nBo | Blue\nCy | Green"
    assert len(given(picture, told={"A1:B1": Label.DATA}).rows) == 3
    assert given(picture, told={"A1:B2": Label.HEADER}).names == ["ann_bo", "red_blue"]
    assert len(given(picture, told={"A3:B3": Label.NOTE}).rows) == 1


def test_a_figure_that_a_user_calls_a_note_leaves_the_sum():
    landed = given("Name | Q1 | Q2\nAnn | 10 | 12\nBo | 7 | 999\nCy | 3 | 4", told={"C3": Label.NOTE})
    assert (landed.column("q2"), landed.context("note")[0].text) == ([12, None, 4], "999")


def test_an_empty_box_is_reported():
    assert given("Name | Pay\nAnn | 1", boxes=["D4:E9"]).problems == [("empty_table", "D4")]


def test_a_huge_sparse_box_stays_small_and_says_what_it_left_out():
    count = 8000
    one, lines = sheet_from("5"), np.arange(1, count + 1, dtype=np.int32)
    diagonal = replace(one.take(np.zeros(count, int)), rows=lines * 100, cols=lines * 2)
    tracemalloc.start()
    landed = given(diagonal)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6
    assert landed.problems[0][0] == "table_too_sparse"
