"""Computed rows that no word "total", no formula and no bold type gives away."""

from random import Random

import pytest

from support.extraction import given
from xlindy_dagster.stage_results import Label

HALF_YEAR = "Month | Sales\nJan | 100\nFeb | 120\nMar | 90\nQ1 | 310\nApr | 80\nMay | 70\nJun | 60\nQ2 | 210\n"
MARKS = "Pupil | Maths | Art\nAnn | 70 | 55\nBo | 80 | 65\nCy | 60 | 90\nDi | 90 | 70\n"


@pytest.mark.parametrize(
    ("rest", "totals", "amount"),
    [("YTD | 520", [5, 9, 10], 520), ("Jul | 35\nYTD | 555", [5, 9, 11], 555)],
)
def test_quarters_and_the_year_to_date_leave_the_months(rest, totals, amount):
    landed = given(HALF_YEAR + rest)
    assert (landed.total_lines, sum(landed.column("sales")), landed.table.reconciliation) == (totals, amount, "agrees")


def test_a_pivot_table_without_its_indents_keeps_its_groups():
    rows = "North | 300\nAnn | 100\nBo | 200\nSouth | 120\nCy | 50\nDi | 70\nWest | 40\nEd | 40\nGrand Total | 460"
    landed = given("Row Labels | Amount\n" + rows)
    assert (landed.rows, landed.problems) == ([("Ann", 100), ("Bo", 200), ("Cy", 50), ("Di", 70), ("Ed", 40)], [])
    assert landed.table.row_paths.to_pylist()[4] == ["South", "Cy"]


def test_a_row_that_a_user_called_data_breaks_the_groups():
    assert given(HALF_YEAR + "YTD | 520", told={"A5:B5": Label.DATA}).total_lines == []


def test_revenue_cost_and_profit_of_several_years_count_once():
    rows = "Revenue | 84213\nCost | 50101\nProfit | 34112\nRevenue | 91377\nCost | 61244\nProfit | 30133"
    assert given("Line | Amount\n" + rows).total_lines == [4, 7]


@pytest.mark.parametrize(("step", "largest"), [(1, 4), (1, 30), (10, 120), (50, 400)])
def test_random_lists_of_small_or_round_numbers_have_no_totals(step, largest):
    rng = Random(step + largest)
    for _ in range(60):
        rows = [f"Item {chr(65 + row)} | {rng.randrange(step, largest, step)}" for row in range(rng.randint(6, 12))]
        assert given("\n".join(["Name | Units", *rows])).total_lines == [], rows


def test_statistics_at_the_foot_leave_the_relation():
    landed = given(MARKS + "Total | 300 | 280\nMin | 60 | 55\nMax | 90 | 90\nAverage | 75 | 70\nCount | 4 | 4")
    assert (landed.column("maths"), landed.table.reconciliation, landed.problems) == ([70, 80, 60, 90], "agrees", [])


def test_a_pupil_called_max_may_have_the_best_marks():
    landed = given(MARKS + "Max | 90 | 90")
    assert (landed.total_lines, landed.problems) == ([], [])


def test_amounts_carried_to_the_next_page_count_once_and_an_opening_balance_stays():
    landed = given("""
        Memo                    | Amount
        Balance brought forward | 40
        Rent                    | 100
        Fuel                    | 57
        Carried forward         | 197
        Brought forward         | 197
        Tyres                   | 210
        Total                   | 407
    """)
    assert (landed.column("amount"), landed.table.reconciliation, landed.problems) == ([40, 100, 57, 210], "agrees", [])


def test_net_income_is_derived_past_the_subtotals_of_the_costs():
    income = "Sales | 1000\nFees | 200\nTotal income | 1200\n"
    costs = "Wages | 500\nTax | 90\nTotal payroll | 590\nRent | 300\nTotal costs | 890\n"
    assert given("Account | Amount\n" + income + costs + "Net income | 310").total_lines == [4, 7, 9, 10]


@pytest.mark.parametrize(("total", "outcome"), [("25:45", "agrees"), ("27:45", "disagrees")])
def test_a_timesheets_total_of_durations_is_left_out_and_checked(total, outcome):
    landed = given(f"Day | Start | Worked\nMon | 8:00 | 8:30\nTue | 9:00 | 9:15\nWed | 7:30 | 8:00\nTotal | | {total}")
    assert (landed.total_lines, landed.table.reconciliation) == ([5], outcome)


def test_a_ditto_mark_repeats_the_label_above():
    landed = given('Region | Shop | Sales\nNorth | Ely | 10\n" | Rye | 12\n〃 | Ayr | 9\nSouth | Wem | 4')
    assert landed.column("region") == ["North", "North", "North", "South"]
