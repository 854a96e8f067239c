"""Statements, ledgers and invoices: each figure counts once, and every row keeps its role."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
import xlsxwriter

from support.extraction import given, land
from support.sheets import sheet_from
from xlindy_dagster.sheet import Style
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.tuples.results import Role
from xlindy_dagster.stages.tuples.totals import solver


def roles(landed):
    """Those of the rows that are not data."""
    pairs = zip(landed.table.record_lines.tolist(), landed.table.record_roles.tolist(), strict=True)
    return {line: Role(role).name.lower() for line, role in pairs if role}


def made_of(landed):
    return {total.line: (total.parts * total.signs).tolist() for total in landed.table.row_totals}


@pytest.mark.parametrize(
    "names",
    [
        ("Gross profit", "Operating profit", "Profit for the year"),
        ("*Gross profit*", "*Operating profit*", "*Profit for the year*"),
        ("Myyntikate", "Liikevoitto", "Tilikauden tulos"),
    ],
)
def test_profit_lines_are_what_is_left_of_the_revenue(names):
    landed = given(f"""
        Line          | 2023  | 2024
        Revenue       | 84213 | 91532
        Cost of sales | 31407 | 35115
        {names[0]}    | 52806 | 56417
        Wages         | 28951 | 30244
        Depreciation  | 4123  | 4385
        {names[1]}    | 19732 | 21788
        Tax           | 5921  | 6537
        {names[2]}    | 13811 | 15251
    """)
    assert roles(landed) == {4: "derived", 7: "derived", 9: "derived"}
    assert made_of(landed) == {4: [2, -3], 7: [4, -5, -6], 9: [7, -8]}
    assert (landed.row_paths[3], landed.table.reconciliation, landed.problems) == (["Wages"], "agrees", [])


def test_a_profit_may_equal_one_of_its_costs():
    rows = "Sales | 1000\nCOGS | 600\nGross profit | 400\nRent | 100\nWages | 150\nOperating profit | 150"
    assert roles(given("Line | Amount\n" + rows)) == {4: "derived", 7: "derived"}


def test_a_statement_may_add_and_subtract_past_its_margins():
    landed = given("""
        Line            | 2024
        Sales           | 9412
        Materials       | 5103
        Gross profit    | 4309
        Gross margin    | 45.8%
        Other income    | 217
        Wages           | 1843
        Net profit      | 2683
        Net margin      | 28.5%
    """)
    assert (landed.column("c_2024"), made_of(landed)[8]) == ([9412, 5103, 217, 1843], [4, 6, -7])


@pytest.mark.parametrize(
    ("opening", "closing"),
    [("Opening balance", "Closing balance"), ("Anfangssaldo", "Endsaldo"), ("Balance b/f", "Balance c/f")],
)
def test_opening_and_closing_balances_are_no_entries(opening, closing):
    landed = given(f"""
        Date       | Text      | Amount
        2024-03-01 | {opening} | 1500
        2024-03-04 | Rent      | -800
        2024-03-11 | Client    | 2150
        2024-03-19 | Fuel      | -61
        2024-03-31 | {closing} | 2789
    """)
    assert (roles(landed), landed.table.reconciliation, landed.problems) == ({2: "balance", 6: "balance"}, "agrees", [])


def test_an_account_heading_may_carry_a_balance():
    landed = given("""
        Account     | Date       | Memo   | Amount | Balance
        Bank        |            |        |        | 500
                    | 2024-01-03 | Alder  | 1200   | 1700
                    | 2024-01-09 | Birch  | -310   | 1390
        Total Bank  |            |        | 890    | 1390
        Fees        |            |        |        | 0
                    | 2024-01-11 | Elm    | 455    | 455
        Total Fees  |            |        | 455    | 455
        TOTAL       |            |        | 1345   | 1845
    """)
    assert roles(landed) == {2: "heading", 5: "total", 6: "heading", 8: "total", 9: "total"}
    assert (landed.column("account"), landed.problems) == (["Bank", "Bank", "Fees"], [])


@pytest.mark.parametrize("first", ["Total | | 5917", " | | 5917", " | | 5893"])
def test_a_total_may_stand_directly_under_the_header(first):
    rest = "Chrome | desktop | 4910\nSafari | mobile | 604\nFirefox | desktop | 215\nEdge | desktop | 188"
    assert [row[2] for row in given(f"Browser | Device | Users\n{first}\n{rest}").rows] == [4910, 604, 215, 188]


def test_a_pivot_group_may_have_one_child():
    rows = "*East* | 455\nChairs | 300\nDesks | 155\n*West* | 231\nChairs | 231\n*Grand Total* | 686"
    landed = given("Row Labels | Sales\n" + rows)
    assert (landed.column("sales"), landed.row_paths[4]) == ([300, 155, 231], ["West", "Chairs"])


def test_a_pivot_may_end_in_a_group_within_a_group():
    rows = "South | 915\n- Nice | 388\n-- Bikes | 388\n- Toulon | 527\n-- Bikes | 404\n-- Helmets | 123\nTotal | 915"
    assert given("Row Labels | Sales\n" + rows).column("sales") == [388, 404, 123]


def test_a_control_trailer_is_a_total():
    rows = "D | 40021 | Alder | 120.5\nD | 40388 | Birch | 75.25\nD | 41902 | Cedar | 310\nT | 3 | | 505.75"
    assert roles(given("type | account | payee | amount\n" + rows)) == {5: "total"}


@pytest.mark.parametrize(("rest", "totals"), [("", {}), ("\nTotal | 70", {5: "total"})])
@pytest.mark.parametrize("part", ["of which Oslo", "davon Oslo", "including Oslo"])
def test_of_which_rows_count_in_their_parent_alone(part, rest, totals):
    landed = given(f"Region | Sales\nNorth | 50\n{part} | 30\nSouth | 20{rest}")
    assert (roles(landed), landed.row_paths[1], landed.problems) == ({3: "part_of"} | totals, ["North", part], [])


def test_of_which_rows_that_make_up_their_parent_stand_for_it():
    landed = given("Region | Sales\nNorth | 517\nof which Oslo | 304\nof which Bergen | 213\nSouth | 20")
    assert landed.column("sales") == [304, 213, 20]


def test_indented_rows_that_may_be_parts_are_reported():
    landed = given("Region | Sales\nNorth | 50\n- Oslo | 30\nSouth | 20")
    assert (roles(landed), landed.problems) == ({}, [("rows_overlap", "A3")])


def test_figures_under_the_last_total_are_no_items():
    landed = given("Dept | Jan\nOps | 10\nIT | 20\nHR | 5\nTotal | 35\nPrior year | 31\nVariance | 4")
    assert roles(landed) == {5: "total", 6: "derived", 7: "derived"}
    assert [problem.severity for problem in landed.table.problems] == ["info"]


def test_a_record_added_under_the_total_stays_and_is_reported():
    rows = "2024-01-05 | Rent | 500\n2024-01-09 | Fuel | 45\n | Total | 545\n2024-01-20 | Tyres | 210"
    landed = given("Date | Memo | Amount\n" + rows)
    assert (landed.column("amount"), landed.problems) == ([500, 45, 210], [("rows_after_total", "B5")])


@pytest.mark.parametrize("payout", ["payout", "Auszahlung"])
@pytest.mark.parametrize("has_dates", [True, False])
def test_payouts_that_equal_the_days_charges_are_records(payout, has_dates):
    rng, rows = Random(1), []
    for day in range(1, 9):
        charges = [rng.randrange(500, 20000) for _ in range(rng.randint(2, 4))]
        kinds = [*(("charge", cents) for cents in charges), (payout, sum(charges))]
        rows += [f"2025-04-0{day} | " * has_dates + f"{kind} | {cents / 100}" for kind, cents in kinds]
    landed = given("\n".join(["Date | " * has_dates + "Type | Amount", *rows]))
    assert (len(landed.rows), landed.problems) == (len(rows), [])


def test_equal_payments_to_a_supplier_called_all_something_are_records():
    rows = ["Acme | 120.5", *["ALL EVENTS SECURITY | 504"] * 3, "Borg | 75.25", "Cato | 19"]
    landed = given("\n".join(["Supplier | Amount", *rows]))
    assert (len(landed.rows), landed.problems) == (6, [])


@pytest.mark.parametrize("step", [1, -1])
def test_the_lines_of_a_journal_are_records(step):
    rows = [
        f"J{no} | {account} | {amount:.2f}"
        for no, net in enumerate([1204.5, 88.35, 417.9, 2950.15])
        for account, amount in (("Net sales", net), ("VAT", net / 5), ("Receivable", net * 1.2))[::step]
    ]
    landed = given("\n".join(["Entry | Account | Amount", *rows]))
    assert (len(landed.rows), landed.problems) == (12, [])


@pytest.mark.parametrize(
    "foot",
    [
        " | | Subtotal | 140\n | | VAT 20% | 28\n | | Total | 168",
        "Subtotal | | | 140\nVAT 20% | | | 28\nTotal | | | 168",
        "Net | | | 140\nShipping | | | 10\nSales tax | | | 12\nAmount due | | | 162",
        "MwSt 19% | | | 26.6\nGesamt | | | 166.6",
        " | | Total | 140\n | | VAT | 28\n | | Total incl. VAT | 168",
        " | | Subtotal | 140\n | | Tax | 28\n | | Total | 168\n | | Paid | 100\n | | Balance due | 68",
    ],
)
def test_an_invoice_lands_its_items(foot):
    items = "Item | Qty | Price | Amount\nBolt | 10 | 1.5 | 15\nGear | 2 | 37 | 74\nAxle | 1 | 51 | 51\n"
    landed = given(items + foot)
    assert (landed.column("amount"), landed.table.reconciliation) == ([15, 74, 51], "agrees")
    assert [(problem.code, problem.severity) for problem in landed.table.problems] == [("rows_after_total", "info")] * (
        "Paid" in foot
    )


def test_tax_among_other_costs_is_an_item():
    assert roles(given("Cost | Amount\nRent | 950\nWages | 2114\nTax | 371\nTotal | 3435")) == {5: "total"}


def test_a_near_tie_names_both_readings():
    landed = given("Fuel | Tonnes\nOil | 907\nGas | 512\nCoal | 260\nTotal fuels | 9000", labels={"B5": Label.DERIVED})
    problem = landed.table.problems[0]
    assert (problem.code, problem.row_no, problem.severity) == ("possible_total", 5, "warning")
    assert all(reading in problem.message for reading in ("data", "computed from A2 to A4"))


def test_a_bare_bold_figure_at_the_foot_leaves_the_relation_with_a_warning():
    landed = given("Site | Views\nAlder | 35210\nBirch | 30118\nCedar | 42377\n | *837004*")
    assert (roles(landed), landed.problems) == ({5: "total"}, [("possible_total", "B5")])


def test_a_bold_head_may_total_a_plain_line_that_says_profit():
    rows = "*Reserves* | *1863*\nCapital | 1021\nRetained profit | 842\n*Debts* | *407*\nLoans | 311\nTax | 96"
    assert roles(given("Line | 2024\n" + rows)) == {2: "total", 5: "total"}


def test_a_user_may_call_a_total_column_data():
    picture = "Name | Q1 | Q2 | Total\nAnn | 10 | 12 | 22\nBo | 7 | 9 | 16\nCy | 4 | 8 | 12\nTotal | 21 | 29 | 50"
    (total,) = given(picture).table.column_totals
    assert (total.line, total.parts.tolist()) == (4, [2, 3])
    landed = given(picture, told={"D2:D5": Label.DATA})
    assert (landed.table.columns[3].is_derived, landed.total_lines) == (False, [5])


@pytest.mark.parametrize("figures", [("12%", "30%", "-4%", "55%"), ("0.12", "0.3", "0.04", "1.7")])
def test_percentages_and_ratios_need_not_add_up(figures):
    rows = zip(["North | 117", "South | 204", "East | 331", "Total | 652"], figures, strict=True)
    landed = given("Region | Sales | vs LY\n" + "\n".join(map(" | ".join, rows)))
    assert (landed.table.reconciliation, landed.problems) == ("agrees", [])


@pytest.mark.parametrize(
    ("formula", "stated"),
    [
        ("SUBTOTAL(9,B2:B5)", 49),
        ("SUBTOTAL(109,[Count])", 49),
        ("SUBTOTAL(101,Stock[Count])", 49 / 3),
        ("SUBTOTAL(4,B2:B5)", 30),
    ],
)
def test_the_total_row_of_a_filtered_excel_table(tmp_path, formula, stated):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        columns = [{"header": "Item", "total_string": "Ergebnis"}, {"header": "Count"}]
        data = [["Bolt", 12], ["Nut", 7], ["Pin", 41], ["Rivet", 30]]
        sheet.add_table("A1:B6", {"name": "Stock", "total_row": True, "columns": columns, "data": data})
        sheet.write_formula("B6", formula, value=stated)
        sheet.set_row(3, options={"hidden": True})
    landed = land(tmp_path / "book.xlsx")
    (check,) = landed.table.total_checks
    assert (landed.column("count"), check.method, check.outcome) == ([12, 7, 41, 30], "formula", "agrees")


@pytest.mark.parametrize("total", [505, 1455])
def test_struck_out_rows_leave_the_relation_unless_a_user_keeps_them(total):
    sheet = sheet_from(f"Order | Amount\nAlder | 120\nBirch | 950\nCedar | 75\nElm | 310\nTotal | {total}")
    sheet = replace(sheet, styles=[Style(), Style(is_struck_out=True)], style_ids=(sheet.rows == 3).astype(np.int32))
    landed = given(sheet)
    assert (roles(landed), landed.problems) == ({3: "struck_out", 6: "total"}, [("struck_out_rows", "A3")])
    assert given(sheet, told={"A3:B3": Label.DATA}).column("amount") == [120, 950, 75, 310]


@pytest.mark.parametrize("leads", [False, True])
def test_the_search_reads_a_long_table_a_bounded_number_of_times(monkeypatch, leads):
    read, tops = [], solver.Solver._tops
    monkeypatch.setattr(solver.Solver, "_tops", lambda *given: read.append(len((found := tops(*given)).lines)) or found)
    rng, work = Random(2), []
    for groups in 500, 1000:  # both well past the window, below which a search reads all there is
        blocks = [[rng.randrange(100, 9999) for _ in range(2)] for _ in range(groups)]
        items = [[f"Item | {amount}" for amount in block] for block in blocks]
        totals = [f"*Total* | {sum(block)}" for block in blocks]
        rows = [
            row for own, total in zip(items, totals, strict=True) for row in ([total, *own] if leads else [*own, total])
        ]
        landed = given("\n".join(["Name | Amount", *rows, f"Grand total | {sum(map(sum, blocks))}"]))
        assert (len(landed.rows), landed.table.reconciliation, landed.problems) == (2 * groups, "agrees", [])
        work.append(sum(read) - sum(work))
    assert work[1] < 2.7 * work[0]


@pytest.mark.parametrize(
    ("picture", "expected"),
    [
        ("Amount | Item\n120 | Rent\n45 | Power\n80 | Phone\n245 | Total", {5: "total"}),
        ("No | Customer\n1 | Acme\n2 | Bolt\n3 | Total Gas\n4 | Cog", {}),
    ],
)
def test_amounts_may_stand_left_of_their_labels(picture, expected):
    assert roles(given(picture)) == expected


def test_a_group_does_not_end_halfway_through_its_last_subgroup():
    rows = [
        *["*North* | *742*", "*Lille* | *742*", "Bikes | 510", "Helmets | 232"],
        *["*South* | *915*", "*Nice* | *388*", "Bikes | 388"],
        *["*Toulon* | *527*", "Bikes | 404", "Helmets | 123", "*Grand total* | *1657*"],
    ]
    sheet = sheet_from("\n".join(["Place | Sales", *rows]))
    depths = np.array([0, 0, 1, 2, 2, 0, 1, 2, 1, 2, 2, 0])[sheet.rows - 1] * (sheet.cols == 1)
    styles = [style._replace(indent=indent) for style in sheet.styles for indent in range(3)]
    landed = given(replace(sheet, styles=styles, style_ids=3 * sheet.style_ids + depths))
    assert (landed.column("sales"), landed.problems) == ([510, 232, 388, 404, 123], [])


@pytest.mark.parametrize(
    ("head", "totals"), [("*All countries* | *981* | *764* | *853*", [2]), ("All Saints | 981 | 764 | 853", [])]
)
def test_all_that_stands_out_and_tops_every_column_is_a_total_though_parts_are_withheld(head, totals):
    rows = "Austria | 113 | (D) | 57\nBelgium | (D) | 31 | 44\nCanada | 97 | 68 | (D)\nDenmark | (D) | (D) | 19"
    landed = given(f"Country | Mining | Food | Trade\n{head}\n{rows}")
    assert landed.total_lines == totals
    assert "possible_total" not in [code for code, _ in landed.problems]


def test_shares_under_a_count_are_not_its_parts():
    rows = "*Victims* | *1105* | *969*\nShare of women (%) | 51 | 47\nShare of young people (%) | 53 | 41"
    landed = given(f"Measure | North | South\n{rows}")
    assert (len(landed.rows), landed.problems) == (3, [])


@pytest.mark.parametrize(("total", "outcome"), [("1234 | 872 | 5", "agrees"), ("1233 | 873 | 5", "disagrees")])
def test_small_figures_are_rounded_where_the_large_ones_are(total, outcome):
    rows = "Mining | 411 | 305 | 2\nFood | 517 | 129 | 3\nTrade | 305 | 439 | 1"
    assert given(f"Industry | Sales | Wages | Staff\n{rows}\nTotal | {total}").table.reconciliation == outcome
