"""Totals leave the relation, data never does, and every total is recomputed."""

import pytest
import xlsxwriter

from support.extraction import given, land, land_picture, read_sheet
from support.sheets import grid
from xlindy_dagster.stage_results import Label


def with_formulas(folder, picture, **formulas):
    """A real file in which these cells have a formula, and the picture's figure as its cached value."""
    with xlsxwriter.Workbook(folder / "book.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for row, col, value, _ in grid(picture):
            if formula := formulas.get(f"{chr(64 + col)}{row}"):
                sheet.write_formula(row - 1, col - 1, formula, value=value)
            else:
                sheet.write(row - 1, col - 1, value)
    return folder / "book.xlsx"


def checks(landed):
    return [(check.stated, check.recomputed, check.method, check.outcome) for check in landed.table.total_checks]


def test_subtotals_and_totals_leave_the_relation_but_stay_in_tuples(tmp_path):
    picture = """
        *Region*      | *City* | *Sales*
        North         | Leeds  | 110
                      | York   | 125
        North total   |        | 235
        South         | Bath   | 70
                      | Subtotal | 70
        *Grand total* |        | *305*
    """
    landed = land_picture(tmp_path, picture)
    assert landed.rows == [("North", "Leeds", 110), ("North", "York", 125), ("South", "Bath", 70)]
    assert landed.tuples["C7"] == (["Grand total"], ["Sales"], 305, True)
    assert (landed.table.reconciliation, landed.problems) == ("agrees", [])


@pytest.mark.parametrize(
    "label", ["Total", "TOTAL:", "Insgesamt", "Итого", "合計", "Total sales", "All regions", "*Kaikki*", ""]
)
def test_a_total_in_any_words_or_none(label):
    assert given(f"Region | Sales\nNorth | 10\nSouth | 20\nEast | 30\n{label} | 60").total_lines == [5]


def test_arithmetic_alone_finds_a_total_when_it_cannot_be_chance():
    assert given(
        "Area | A | B\nKanada | 6912 | 4417\nOst | 1234 | 817\nWest | 3456 | 2590\nNord | 2222 | 1010"
    ).total_lines == [2]


def test_subtotals_with_no_cue_at_all_are_found_by_their_sums():
    rows = [
        "a1 | 1234 | 817",
        "a2 | 3456 | 2590",
        "a3 | 2222 | 1010",
        "Osa | 6912 | 4417",
        "b1 | 75 | 19",
        "b2 | 310 | 42",
    ]
    assert given("\n".join(["Name | Q1 | Q2", *rows])).total_lines == [5]


def test_a_parent_that_sums_its_children_is_a_subtotal():
    landed = given("Item | Cost\n*Fruit* | 33\nApple | 12\nPear | 21\n*Nuts* | 19\nPecan | 4\nCashew | 15")
    assert (landed.total_lines, sum(landed.column("cost"))) == ([2, 5], 52)


def test_the_word_may_stand_beside_the_amount_in_a_column_of_dates():
    landed = given(
        "Date | Qty | Memo | Amount\n2024-01-05 | 1 | Rent | 500\n2024-01-09 | 4 | Fuel | 45\n | | Total | 545"
    )
    assert (landed.total_lines, landed.types[0]) == ([4], "DATE")
    assert given("Date | Amount\n2024-01-05 | 500\n2024-01-09 | 45\nTotal | 545").types[0] == "DATE"


def test_the_word_may_stand_to_the_right_of_the_amount():
    assert given("Revenue | Store\n10 | North\n7 | South\n17 | Total").total_lines == [4]


def test_totals_in_a_long_table_are_matched_by_their_other_labels():
    rows = [("Total", 31, 47), ("Men", 14, 22), ("Women", 17, 25)]
    picture = "Sex | Year | Count\n" + "".join(f"{sex} | 2023 | {a}\n{sex} | 2024 | {b}\n" for sex, a, b in rows)
    landed = given(picture)
    assert (landed.total_lines, landed.table.reconciliation) == ([2, 3], "agrees")


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize("label", [Label.DATA, Label.DERIVED])
def test_a_customer_called_total_stays(place, label):
    rows = ["Acme | 120 | 8", "Borg | 340 | 5", "Cato | 95 | 7"]
    rows.insert(place, "Total Gas & Power | 210 | 6")
    landed = given("\n".join(["Customer | Sales | Orders", *rows]), labels={f"A{place + 2}:C{place + 2}": label})
    assert len(landed.rows) == 4


@pytest.mark.parametrize("label", [Label.DATA, Label.DERIVED])
@pytest.mark.parametrize("rest", ["", "\nDi | 45 | 9"])
def test_a_row_that_happens_to_equal_two_above_stays(label, rest):
    picture = "Name | Q1 | Q2\nAnn | 100 | 12\nBo | 250 | 7\nCy | 350 | 19" + rest
    assert given(picture, labels={"A4:C4": label}).total_lines == []


def test_so_does_one_with_many_digits():
    picture = "Payee | Paid\nAnn | 1204.55\nBo | 2310.27\nCy | 3514.82\nDi | 871.40\nEd | 95.13"
    assert given(picture).total_lines == []


def test_the_grand_total_shows_a_coincidence_up():
    landed = given("Customer | Sales\nAcme | 100\nBorg | 200\nTotal Gas & Power | 300\nCato | 50\nTotal | 650")
    assert (landed.total_lines, landed.table.reconciliation) == ([6], "agrees")


def test_a_wrong_grand_total_after_a_subtotal_disagrees():
    landed = given("Item | Cost\nBolt | 110\nNut | 220\nSubtotal | 330\nFreight | 40\nTotal | 400")
    assert (landed.total_lines, landed.problems) == ([4, 6], [("total_disagrees", "B6")])


def test_a_customer_called_just_total_stays_among_like_records():
    assert given("Order | Customer | Paid\n1001 | Acme | 25.5\n1002 | Total | 30\n1003 | Borg | 12").total_lines == []


def test_the_difference_of_two_totals_is_derived():
    rows = "Sales | 500\nFees | 300\nTotal revenue | 800\nRent | 200\nWages | 350\nTotal costs | 550\nNet income | 250"
    assert given("Account | Amount\n" + rows).total_lines == [4, 7, 8]


def test_revenue_is_no_total_of_cost_and_profit():
    rows = "Revenue | 84213 | 91377 | 77412\nCost | 50101 | 61244 | 40300\nProfit | 34112 | 30133 | 37112"
    assert given("Line | Q1 | Q2 | Q3\n" + rows).total_lines == [4]


def test_a_users_word_on_a_total_is_obeyed():
    picture = "Name | Q1\nAnn | 10\nBo | 7\nTotal | 17"
    assert given(picture, told={"A4:B4": Label.DATA}).total_lines == []
    assert given(picture, told={"A3:B3": Label.DERIVED}).total_lines == [3, 4]


def test_a_wrong_total_still_leaves_the_relation_and_disagrees(tmp_path):
    landed = land_picture(
        tmp_path, "*Region* | *Q1* | *Q2*\nNorth | 10 | 12\nSouth | 20 | 9\nEast | 30 | 4\nTotal | 65 | 25"
    )
    assert checks(landed) == [(65, 60, "sum", "disagrees"), (25, 25, "sum", "agrees")]
    assert (landed.table.reconciliation, landed.problems) == ("disagrees", [("total_disagrees", "B5")])


def test_a_total_that_misses_the_first_row_disagrees():
    assert (
        given("Item | Cost\nA1 | 517\nB2 | 1234\nC3 | 4321\nD4 | 1111\nTotal | 6666").table.reconciliation
        == "disagrees"
    )


@pytest.mark.parametrize(
    ("figures", "outcome"),
    [
        ("33.3 33.3 33.3 100", "agrees"),
        ("33 33 33 100", "agrees"),
        ("10 7 5 23", "disagrees"),
        ("10.25 20.50 30.10 61.85", "disagrees"),
        ("4.1 5.3 6.2 5.2", "not_checkable"),
        ("10 (S) 30 65", "not_checkable"),
    ],
)
def test_rounding_averages_and_withheld_values_are_allowed_for(figures, outcome):
    rows = zip(["North", "South", "East", "Total"], figures.split(), strict=True)
    landed = given("Region | Figure\n" + "\n".join(map(" | ".join, rows)))
    assert (landed.total_lines, landed.table.reconciliation) == ([5], outcome)


def test_a_table_with_no_total_is_not_checkable():
    assert given("Name | Q1\nAnn | 10\nBo | 7").table.reconciliation == "not_checkable"


def test_an_average_row_is_derived():
    landed = given("Name | Q1\nAnn | 10\nBo | 7\nCy | 4\nTotal | 21\nAverage | 7")
    assert (landed.total_lines, landed.table.reconciliation) == ([5, 6], "agrees")


def test_a_total_column_stays_and_is_checked():
    landed = given("Name | Q1 | Q2 | Total\nAnn | 10 | 12 | 22\nBo | 7 | 9 | 16\nCy | 4 | 8 | 21")
    assert [column.is_derived for column in landed.table.columns] == [False, False, False, True]
    assert (landed.column("total"), landed.problems) == ([22, 16, 21], [("total_disagrees", "D4")])
    assert landed.tuples["D2"][3]


def test_a_product_called_total_is_no_sum():
    landed = given("Item | Qty | Price | Total\nBolt | 3 | 5 | 15\nNut | 4 | 7 | 28\nPin | 2 | 2 | 4\nTotal | 9 | | 47")
    assert (landed.table.columns[3].is_derived, landed.table.reconciliation) == (False, "agrees")


@pytest.mark.parametrize(
    ("formula", "stated", "recomputed", "outcome"),
    [
        ("=SUM(B2:B4)", 60, 60, "agrees"),
        ("=B2+$B$4", 40, 40, "agrees"),
        ("=SUBTOTAL(9,B2:B4)", 60, 60, "agrees"),
        ("=ROUND(AVERAGE(B2:B4),0)", 20, 20, "agrees"),
        ("=SUM(B2:B4)", 55, 60, "disagrees"),
    ],
)
def test_a_formula_makes_a_total_and_recomputes_it(tmp_path, formula, stated, recomputed, outcome):
    path = with_formulas(tmp_path, f"Region | Sales\nNorth | 10\nSouth | 20\nEast | 30\nCompany | {stated}", B5=formula)
    landed = land(path)
    assert (landed.total_lines, checks(landed)) == ([5], [(stated, recomputed, "formula", outcome)])


def test_a_sum_that_stops_short_is_reported(tmp_path):
    path = with_formulas(tmp_path, "Region | Sales\nNorth | 10\nSouth | 20\nEast | 45\nTotal | 30", B5="=SUM(B2:B3)")
    assert land(path).problems == [("total_skips_rows", "B5")]


def test_a_number_stored_as_text_that_excel_left_out_of_a_sum_is_caught(tmp_path):
    path = with_formulas(tmp_path, "Region | Sales\nNorth | 10\nSouth | '20\nEast | 45\nTotal | 55", B5="=SUM(B2:B4)")
    assert checks(land(path)) == [(55, 75, "formula", "disagrees")]


def test_running_balances_are_no_totals(tmp_path):
    picture = "Day | Paid | Balance | So far\nMon | 10 | 10 | 10\nTue | 5 | 15 | 15\nWed | 7 | 22 | 22"
    path = with_formulas(tmp_path, picture, C3="=C2+B3", C4="=C3+B4", D3="=SUM(B$2:B3)", D4="=SUM(B$2:B4)")
    assert given(read_sheet(path)).total_lines == []


def test_a_total_with_no_cached_value_leaves_the_relation(tmp_path):
    landed = land_picture(tmp_path, "*Region* | *Sales*\nNorth | 10\nSouth | 20\nEast | 5\nCompany | =SUM(B2:B4)")
    assert (landed.total_lines, landed.table.reconciliation) == ([5], "agrees")


def test_a_sum_among_dated_records_is_a_total_and_a_typed_part_is_not(tmp_path):
    rows = "2024-06-01 | Bought | 300\n2024-06-02 | Bought | 800\n2024-06-02 | Held | 1100\n2024-06-03 | Bought | 45"
    assert given(read_sheet(with_formulas(tmp_path, "Date | Kind | Units\n" + rows, C4="=SUM(C2:C3)"))).total_lines == [
        4
    ]
    picture = (
        "Line | 2024\nCash | 5117\nStock | 2309\nTotal assets | 7426\nLoans | 1203\nTotal equity | 6223\nTotal | 7426"
    )
    path = with_formulas(tmp_path, picture, B4="=SUM(B2:B3)", B7="=SUM(B5:B6)")
    assert given(read_sheet(path)).total_lines == [4, 7]


def test_a_catalogue_of_series_that_mention_totals_keeps_them_all():
    names = ["Total value of jobs", "Total value of houses", "Value of flats", "Value of shops", "Number of jobs"]
    rows = [f"{name} | Original | A118{no}K | 2001-07-01 | 2021-02-01 | 236" for no, name in enumerate(names)]
    assert given("\n".join(["Item | Type | Series | Start | End | Observations", *rows])).total_lines == []


def test_a_column_that_ends_early_has_its_total_beside_data():
    landed = given("Dues | Costs\n1195 | 60\n250 | 541\n93 | 25\n*1538* | 172\n | 1029\n | 57\n | *1884*")
    assert (landed.column("dues"), landed.column("costs")) == (
        [1195, 250, 93, *[None] * 3],
        [60, 541, 25, 172, 1029, 57],
    )
    assert (landed.tuples["A5"][2:], landed.problems) == ((1538, True), [("totals_beside_data", "A5")])
