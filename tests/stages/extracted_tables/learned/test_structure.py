"""Each layout is checked with its bold cells, and again without, as a CSV file would hold it."""

import numpy as np
import pytest

from support.learned_detector import boxes, detected, unstyled
from support.sheets import sheet_from
from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import TableObject
from xlindy_dagster.stage_results import Label


@pytest.fixture(params=["styled", "plain"])
def draw(request):
    return sheet_from if request.param == "styled" else lambda *a, **k: unstyled(sheet_from(*a, **k))


def test_title_touching_the_header_is_left_out(draw):
    sheet = draw("""
        *Harvest by orchard*
        *Orchard* | *Plums* | *Figs*
        Hillside  | 10      | 12
        Riverbank | 7       | 9
    """)
    assert boxes(sheet) == ["A2:C4"]


def test_titles_above_and_notes_below_are_left_out(draw):
    sheet = draw("""
        *Harvest by orchard*
        Tonnes, before sorting
        |
        |
        *Orchard* | *Plums* | *Figs*
        Hillside  | 10      | 12
        Riverbank | 7       | 9
        Total     | 17      | 21
        Source: weighbridge tickets
    """)
    assert boxes(sheet) == ["A5:C8"]


def test_blank_row_inside_a_table_does_not_split_it(draw):
    sheet = draw("""
        *Region* | *Q1* | *Q2*
        North    | 10   | 12
                 |      |
        South    |  7   |  9
    """)
    assert boxes(sheet) == ["A1:C4"]


def test_blank_row_under_the_header_does_not_split_it(draw):
    sheet = draw("""
        *Vessel* | *Crew* | *Berths*
                 |        |
        Petrel   | 10     | 12
        Skua     |  7     |  9
        Tern     |  4     |  6
    """)
    assert boxes(sheet) == ["A1:C5"]


def test_blank_column_inside_a_table_does_not_split_it(draw):
    sheet = draw("""
        *Vessel* | *Crew* | | *Berths* | *Knots*
        Petrel   | 10     | | 12       | 8.5
        Skua     |  7     | |  9       | 11
        Tern     |  4     | |  6       | 9.5
    """)
    assert boxes(sheet) == ["A1:E4"]


def test_sparse_table_is_one_table(draw):
    sheet = draw("""
        *Pupil* | *Mon* | *Tue* | *Wed* | *Thu*
        Ada     | 1     |       |       |
        Bert    |       |       | 2     |
        Cleo    |       |       |       |
        Dag     |       | 1     |       |
        Edda    |       |       |       | 3
    """)
    assert boxes(sheet) == ["A1:E6"]


def test_blank_corner_and_column_without_header_are_inside(draw):
    sheet = draw("""
               | *2022* |    | *2023*
        Wheat  | 10     | 3  | 12
        Barley | 7      | 4  | 9
        Oats   | 5      | 1  | 6
    """)
    assert boxes(sheet) == ["A1:D4"]


@pytest.mark.parametrize("merges", [["B1:C1", "D1:E1"], []])
def test_header_on_two_rows_is_inside(draw, merges):
    picture = """
                | *Spring* |       | *Autumn* |
        *Field* | *Sown*   | *Cut* | *Sown*   | *Cut*
        Upper   | 10       | 3     | 12       | 4
        Lower   | 7        | 4     | 9        | 2
    """
    assert boxes(draw(picture, merges)) == ["A1:E4"]


def test_sections_with_subtotals_are_one_table(draw):
    sheet = draw("""
        *Line*       | *Plan* | *Spent*
        *Kitchen*    |        |
        Flour        | 10     | 12
        Yeast        | 2      | 3
        *Subtotal*   | 12     | 15
                     |        |
        *Shop*       |        |
        Bags         | 4      | 4
        Labels       | 1      | 2
        *Subtotal*   | 5      | 6
                     |        |
        *Total*      | 17     | 21
    """)
    assert boxes(sheet) == ["A1:C12"]


@pytest.mark.parametrize(("between", "box"), [("", "A1:C8"), ("|\n", "A1:C9"), ("Page 1 of 2\n|\n", "A1:C10")])
def test_header_repeated_after_a_page_break_is_one_table(draw, between, box):
    header = "*Part* | *Stock* | *Price*\n"
    sheet = draw(f"{header}Axle|4|9.5\nBell|7|2.5\nChain|2|14\n{between}{header}Dynamo|1|22\nFork|3|41\nGrip|9|3.5")
    assert boxes(sheet) == [box]


@pytest.mark.parametrize("gap", [0, 1, 2])
def test_stacked_tables_are_separate(draw, gap):
    upper = "*Part* | *Stock* | *Price*\nAxle | 4 | 9.5\nBell | 7 | 2.5\nChain | 2 | 14\n"
    lower = "*Fitter* | *Shifts* | *Repairs*\nIda | 5 | 31\nJon | 4 | 26\nKai | 2 | 11"
    assert boxes(draw(upper + "|\n" * gap + lower)) == ["A1:C4", f"A{5 + gap}:C{8 + gap}"]


def test_like_tables_under_their_own_titles_are_separate(draw):
    sheet = draw("""
        *Harbour shop*
        *Part* | *Stock* | *Price*
        Axle   | 4       | 9.5
        Bell   | 7       | 2.5
               |         |
        *Station shop*
        *Part* | *Stock* | *Price*
        Axle   | 1       | 9.9
        Bell   | 3       | 2.7
    """)
    assert boxes(sheet) == ["A2:C4", "A7:C9"]


def test_like_tables_that_each_end_in_a_total_are_separate(draw):
    table = "| *For* | *Against*\nMembers | 31 | 12\nGuests | 4 | 9\n*Total* | 35 | 21\n|\n|\n"
    assert boxes(draw(table * 3)) == ["A1:C4", "A7:C10", "A13:C16"]


def test_stray_numbers_far_under_a_table_are_left_out(draw):
    table = "*Part* | *Stock* | *Price*\nAxle | 4 | 9.5\nBell | 7 | 2.5\nChain | 2 | 14\nFork | 3 | 41\n"
    assert boxes(draw(table + "|\n" * 9 + "| 16 | 67")) == ["A1:C5"]


def test_tables_side_by_side_are_separate(draw):
    sheet = draw("""
        *Part* | *Stock* | | *Fitter* | *Shifts*
        Axle   | 4       | | Ida      | 5
        Bell   | 7       | | Jon      | 4
        Chain  | 2       | | Kai      | 2
    """)
    assert boxes(sheet) == ["A1:B4", "D1:E4"]


def test_tables_that_touch_sideways_are_separate(draw):
    sheet = draw("""
        *Part* | *Stock* | *Fitter* | *Shifts* | *Repairs*
        Axle   | 4       | Ida      | 5        | 31
        Bell   | 7       | Jon      | 4        | 26
        Chain  | 2       |          |          |
        Dynamo | 1       |          |          |
        Fork   | 3       |          |          |
        Grip   | 9       |          |          |
    """)
    assert boxes(sheet) == ["A1:B7", "C1:E3"]


@pytest.mark.parametrize("gap", ["", "|\n"])
def test_totals_under_an_invoices_last_columns_are_inside(draw, gap):
    items = "*Item* | *Qty* | *Price* | *Amount*\nBolt | 10 | 1.5 | 15\nNut | 20 | 0.5 | 10\nGear | 2 | 37.5 | 75\n"
    totals = " | | Subtotal | 100\n | | VAT 20% | 20\n | | Total | 120"
    assert boxes(draw(items + gap + totals)) == [f"A1:D{7 + bool(gap)}"]


def test_the_signature_line_of_a_form_is_no_header():
    assert boxes(sheet_from("Leave form\nName: | Ida\n|\nSigned | Date | Place")) == []


def test_numbered_sentences_are_no_table(draw):
    sentence = "Enter each amount in whole pounds and leave no row blank"
    assert boxes(draw("\n".join(f"{number}. | {sentence} on page {number}" for number in range(1, 6)))) == []


def test_single_column_under_a_title_is_a_table(draw):
    assert boxes(draw("*Harbour survey*\n|\n*Vessel*\nLark\nJaeger\nCalypso\nDorado\nIbis\nHeron")) == ["A3:A9"]


def test_text_column_among_numbers_does_not_start_a_table(draw):
    sheet = draw("""
        *Part* | *Stock* | *Maker* | *Price* | *Weeks*
        Axle   | 4       | Ohlin   | 9.5     | 3
        Bell   | 7       | Ping    | 2.5     | 1
        Chain  | 2       | Ohlin   | 14      | 2
    """)
    assert boxes(sheet) == ["A1:E4"]


def test_header_with_no_rows_is_a_table(draw):
    assert boxes(draw("*Ticket* | *Opened* | *Queue* | *Minutes*")) == ["A1:D1"]


def test_header_with_no_rows_under_a_title_and_fields_is_a_table(draw):
    sheet = draw("*Harbour Cycles*\nPeriod: | May 2025\nPrepared by: | Ida\n|\n*Day* | *Payee* | *Sum*")
    assert boxes(sheet) == ["A5:C5"]


@pytest.mark.parametrize("values", ["12\n15\n9\n31", "Alder\nBirch\nCedar\nDogwood"])
def test_single_column_is_a_table(draw, values):
    assert boxes(draw(f"*Sample*\n{values}")) == ["A1:A5"]


@pytest.mark.parametrize(
    ("picture", "box"),
    [
        ("*Tree* | *Leaf* | *Bark*\nAlder | round | grey\nBirch | toothed | white\nCedar | needle | red", "A1:C4"),
        ("*Code* | *Meaning*\nAB | Absent\nLT | Late\nPR | Present\nEX | Excused", "A1:B5"),
    ],
)
def test_table_of_text_alone_is_a_table(draw, picture, box):
    assert [(table.box.a1, table.is_transposed) for table in detected(draw(picture))] == [(box, False)]


def test_headers_down_the_left_are_transposed(draw):
    sheet = draw("""
        *Pupil* | Ada   | Bert | Cleo  | Dag
        *Age*   | 11    | 12   | 11    | 13
        *House* | Larch | Oak  | Larch | Elm
        *Mark*  | 750   | 2000 | 900   | 80
    """)
    assert [(table.box.a1, table.is_transposed) for table in detected(sheet)] == [("A1:E4", True)]


def test_fields_of_text_before_those_of_numbers_are_transposed(draw):
    sheet = draw("*Name* | Ann | Bob | Cy | Di\n*City* | Oslo | Rome | Lima | Bern\n*Age* | 31 | 42 | 27 | 33")
    assert [(table.box.a1, table.is_transposed) for table in detected(sheet)] == [("A1:E3", True)]


def test_cross_tab_is_not_transposed(draw):
    sheet = draw("""
        *Crop*   | *Jan* | *Feb* | *Mar*
        *Wheat*  | 10    | 3     | 12
        *Barley* | 7     | 4     | 9
        *Oats*   | 5     | 1     | 6
    """)
    assert [(table.box.a1, table.is_transposed) for table in detected(sheet)] == [("A1:D4", False)]


@pytest.mark.parametrize("row", ["closed | closed | closed", "1990 | 2010 | 2000"])
def test_cross_tab_with_an_odd_row_is_not_transposed(draw, row):
    sheet = draw(f"Crop | Jan | Feb | Mar\nWheat | 10 | 3 | 12\nBarley | {row}\nOats | 5 | 1 | 6")
    assert [(table.box.a1, table.is_transposed) for table in detected(sheet)] == [("A1:D4", False)]


def test_hidden_lines_change_nothing(draw):
    picture = "*Part* | *Stock* | *Price*\nAxle | 4 | 9.5\nBell | 7 | 2.5\nChain | 2 | 14"
    hidden = draw(picture, hidden_rows=np.array([2, 4]), hidden_cols=np.array([3]))
    assert detected(hidden) == detected(draw(picture))
    assert boxes(hidden) == ["A1:C4"]


def test_excel_table_settles_a_doubtful_box(draw):
    picture = """
        Kept by | Ida     | weekly
        Tree    | Leaf    | Bark
        Alder   | round   | grey
        Birch   | toothed | white
        Cedar   | needle  | red
    """
    assert boxes(draw(picture, table_objects=[TableObject(Box.from_a1("A2:C5"))])) == ["A2:C5"]


def test_autofilter_makes_a_table_of_what_looks_like_a_form(draw):
    picture = "Name: | Ida Berg\nDepartment: | Repairs\nDays: | 4\nApproved by: | Jon Aas"
    assert boxes(draw(picture)) == []
    assert boxes(draw(picture, table_objects=[TableObject(Box.from_a1("A1:B4"), is_autofilter=True)])) == ["A1:B4"]


def test_excel_tables_that_touch_are_separate(draw):
    picture = """
        *Part* | *Stock* | *Week* | *Repairs*
        Axle   | 4       | 1      | 5
        Bell   | 7       | 2      | 4
        Chain  | 2       | 3      | 2
    """
    declared = [TableObject(Box.from_a1(reference)) for reference in ("A1:B4", "C1:D4")]
    assert boxes(draw(picture, table_objects=declared)) == ["A1:B4", "C1:D4"]


def test_rows_added_under_an_autofilter_belong_to_the_table(draw):
    picture = "*Part* | *Stock*\nAxle | 4\nBell | 7\nChain | 2\nDynamo | 1\nFork | 3"
    stale = [TableObject(Box.from_a1("A1:B3"), is_autofilter=True)]
    assert boxes(draw(picture, table_objects=stale)) == ["A1:B6"]


@pytest.mark.parametrize(
    "picture",
    [
        "*Leave request*\n|\nName: | Ida Berg\nDepartment: | Repairs\nDays: | 4\nApproved by: | Jon Aas",
        "*Visitor pass*\n|\nName | Ida Berg\nCompany | Ohlin\nPhone | 555 0134\nHost | Jon Aas\nBadge | 17",
        "| *Harbour Cycles*\n|\n| Yearly review\n| For the owners\n|\n| Spring 2025",
        "*About these figures*\nStock is counted on the last working day of each month.\n"
        "Parts on loan to other shops are not counted.\nAsk the workshop if a figure looks wrong.",
        "Nothing to report",
    ],
    ids=["form", "form without colons", "cover page", "prose", "one cell"],
)
def test_no_table_is_invented(draw, picture):
    assert boxes(draw(picture)) == []


PARTS = """
    Part   | Stock | Price
    Axle   | 4     | 9.5
    Bell   | 7     | 2.5
    Chain  | 2     | 14
    Dynamo | 1     | 22
    Fork   | 3     | 41
    Grip   | 9     | 3.5
"""


@pytest.mark.parametrize(
    ("corrections", "expected"),
    [
        ([("A7:C7", Label.NOTE)], ["A1:C6"]),
        ([("C1:C7", Label.OTHER)], ["A1:B7"]),
        ([("A1:C1", Label.TITLE), ("A2:C2", Label.HEADER)], ["A2:C7"]),
        ([("A5:C5", Label.HEADER)], ["A1:C4", "A5:C7"]),
        ([("A1:C7", Label.OTHER)], []),
    ],
)
def test_corrected_labels_move_the_box(corrections, expected):
    assert boxes(sheet_from(PARTS), corrections) == expected


def test_lines_corrected_to_header_and_data_join_the_box():
    sheet = sheet_from(f"    Winter stock{PARTS}    Source: the count in May")
    assert boxes(sheet) == ["A2:C8"]
    assert boxes(sheet, [("A1", Label.HEADER), ("A9", Label.DATA)]) == ["A1:C9"]


def test_row_corrected_to_header_makes_a_table_of_what_looks_like_a_form():
    sheet = sheet_from("Name: | Ida Berg\nDepartment: | Repairs\nDays: | 4\nApproved by: | Jon Aas")
    assert boxes(sheet, [("A1:B1", Label.HEADER), ("A2:B4", Label.DATA)]) == ["A1:B4"]
