"""Which files and sheets count, and for which period."""

from datetime import date

import pytest

from support.families_warehouse import report
from support.monthly_sales import TOWNS, figures, quarter, sales, total, totals
from xlindy_dagster.families import stacks
from xlindy_dagster.warehouse.families import refresh


@pytest.mark.parametrize(
    "path",
    [
        "sales_2025-03_restated.xlsx",
        "resent/sales_2025-03.xlsx",
        "sales_2025-03_corrected_2025-04-10.xlsx",
        "sales_corrected_2025-04-10.xlsx",
        "Sales March 2025 v2 FINAL.xlsx",
        "sales_2025-03 (1).xlsx",
        "Copy of sales_2025-03.xlsx",
        "sales_2025-03_new.xlsx",
        "sales_2025-03_revised_by_anna.xlsx",
        "sales_2025-03.csv",
    ],
)
def test_a_month_that_is_sent_again_supersedes(warehouse, path):
    warehouse.land(quarter())
    warehouse.land({path: sales(3, more=500)})
    assert warehouse.sums() == totals(1, 2, 3, more=500)
    assert warehouse.alarms() == []
    assert warehouse.rows("SELECT path FROM family_files WHERE state = 'superseded'") == [("sales_2025-03.xlsx",)]
    warehouse.forget(path)
    assert warehouse.sums() == totals(1, 2, 3)


def test_a_correction_counts_though_it_came_first_and_every_figure_differs(warehouse):
    warehouse.land({"sales_2025-03_restated.xlsx": sales(3, "anew")})
    warehouse.land(quarter())
    assert warehouse.sums()["2025-03"] == total(3, "anew")
    assert warehouse.alarms() == []


@pytest.mark.parametrize("again", [sales(3, more=500), sales(3, "other")], ids=["like", "unlike"])
def test_a_file_that_may_be_either_is_held_back(warehouse, again):
    warehouse.land(quarter())
    warehouse.land({"sales_2025-03_b.xlsx": again})
    assert warehouse.sums() == totals(1, 2, 3)
    assert warehouse.alarms() == [("sales_2025-03_b.xlsx", "period_repeated", "error")]


def test_the_same_page_of_words_in_two_reports_counts_once_and_raises_no_alarm(warehouse):
    rows = "Source | Survey of firms", "Coverage | All regions", "Contact | Statistics office"
    notes = report("Item | Description", *rows, title="Services bulletin 2019")
    warehouse.land({"health.xlsx": {"Metadata": notes}, "transport.xlsx": {"Metadata": notes}})
    assert warehouse.rows("SELECT state FROM family_files ORDER BY 1") == [("counted",), ("duplicate",)]
    assert warehouse.alarms() == []


@pytest.mark.parametrize("pattern", ["sales_{}_2025-{:02}.xlsx", "{}/sales_2025-{:02}.xlsx"])
def test_branches_count_side_by_side_and_each_can_be_restated(warehouse, pattern):
    warehouse.land({pattern.format(b, m): sales(m, b) for m in (1, 2) for b in ("north", "south")})
    warehouse.land({pattern.format("south", 2).replace(".", "_v2."): sales(2, "south", more=7)})
    assert warehouse.sums(by="_series") == {
        "north": total(1, "north") + total(2, "north"),
        "south": total(1, "south") + total(2, "south") + 7,
    }
    assert warehouse.alarms() == []


def test_only_the_titles_tell_two_downloads_apart(warehouse):
    titles = {"report (1).xlsx": "North", "report (2).xlsx": "South"}
    warehouse.land({path: sales(3, b, title=f"Sales {b}, March 2025") for path, b in titles.items()})
    assert warehouse.sums(relation="report_all", by="_series") == {b.lower(): total(3, b) for b in titles.values()}


def test_the_same_path_under_another_source_counts_once(warehouse):
    warehouse.land(quarter())
    warehouse.land(quarter(branch="anew"), source="moved")
    assert warehouse.sums() == totals(1, 2) | {"2025-03": total(3, "anew")}
    assert warehouse.alarms() == []


def test_two_sources_with_the_same_paths_and_their_own_figures_are_two_series(warehouse):
    for branch in "north", "south":
        warehouse.land({f"sales_2025-{m:02}.xlsx": sales(m, branch) for m in (1, 2)}, source=f"/drops/{branch}")
    assert warehouse.sums(by="_series") == {b: total(1, b) + total(2, b) for b in ("north", "south")}


def test_the_same_bytes_count_once_for_each_period(warehouse):
    warehouse.land(dict.fromkeys(["sales_2025-01.xlsx", "sales_2025-02.xlsx", "mail/x_2025-02.xlsx"], sales(1)))
    assert warehouse.sums() == {"2025-01": total(1), "2025-02": total(1)}
    assert warehouse.alarms() == []


def added(*parts):
    return {town: tuple(sum(part[town][k] for part in parts) for k in (0, 1)) for town in TOWNS}


@pytest.mark.parametrize(
    ("name", "rows", "alarms"),
    [
        ("Total", added(*map(figures, (1, 2, 3))), []),
        ("Q1", added(*map(figures, (1, 2, 3))), []),
        ("Board", added(*map(figures, (1, 2, 3))), []),
        ("Total", added(*map(figures, (4, 5))), ["total_disagrees"]),
        (".Backup", figures(2), []),
    ],
)
def test_a_sheet_that_sums_or_copies_its_siblings_stays_out(warehouse, name, rows, alarms):
    tabs = {tab: sales(month, title="Sales") for month, tab in enumerate(("Jan", "Feb", "Mar"), 1)}
    warehouse.land({"sales_2025.xlsx": tabs | {name: sales(1, rows=rows, title="Sales")}})
    assert warehouse.sums() == totals(1, 2, 3)
    assert [code for _, code, _ in warehouse.alarms()] == alarms


def test_a_month_that_happens_to_be_the_sum_of_two_others_counts(warehouse):
    rows = figures(1), figures(2), added(figures(1), figures(2))
    tabs = {tab: sales(1, rows=own, title="") for tab, own in zip(("Jan", "Feb", "Mar"), rows, strict=True)}
    warehouse.land({"sales_2025.xlsx": tabs})
    assert len(warehouse.sums()) == 3


def test_a_file_that_sums_branches_or_months_stays_out(warehouse):
    files = {f"sales_{b}_2025-01.xlsx": sales(1, b) for b in ("north", "south")}
    whole = added(figures(1, "north"), figures(1, "south"))
    warehouse.land(files | {"sales_group_2025-01.xlsx": sales(1, rows=whole)})
    assert warehouse.sums() == {"2025-01": total(1, "north") + total(1, "south")}
    warehouse.forget(*files, "sales_group_2025-01.xlsx")
    warehouse.land(quarter() | {"sales_2025-Q1.xlsx": sales(1, rows=added(*map(figures, (1, 2, 3))), title="Sales")})
    assert warehouse.sums() == totals(1, 2, 3)


def test_a_workbook_that_gains_a_tab_each_month_counts_each_month_once(warehouse):
    tabs = [(tab, sales(month, title="Sales")) for month, tab in enumerate(("Jan", "Feb", "Mar"), 1)]
    warehouse.land({f"sales_2025-{month:02}.xlsx": dict(tabs[:month]) for month in (3, 1, 2)})
    assert warehouse.sums() == totals(1, 2, 3)
    warehouse.land({"sales_2025-03.xlsx": dict(tabs) | {"Feb": sales(2, "anew", title="Sales")}})
    assert warehouse.sums() == totals(1, 3) | {"2025-02": total(2, "anew")}
    assert warehouse.alarms() == []


def test_a_tab_that_was_never_renamed_does_not_hide_a_month(warehouse):
    warehouse.land({f"sales_2025-{month:02}.xlsx": {"Jan": sales(month, title="Sales")} for month in (1, 2)})
    assert warehouse.sums() == totals(1, 2)


@pytest.mark.parametrize(
    ("names", "titles"),
    [
        (("budget", "actual"), ("", "")),
        (("sales_forecast", "sales"), ("Sales", "Sales")),
        (("ap", "ar"), ("Accounts payable", "Accounts receivable")),
        (("a", "b"), ("Open tickets", "Staff absence")),
    ],
)
def test_different_things_with_the_same_columns_are_two_relations(warehouse, names, titles):
    kinds = list(zip(names, titles, strict=True))
    warehouse.land({f"{name}_2025-{m:02}.xlsx": sales(m, name, title=title) for m in (1, 2) for name, title in kinds})
    found = [warehouse.rows(f"SELECT sum(amount) FROM {relation}")[0][0] for relation in warehouse.relations()]
    assert sorted(found) == sorted(total(1, name) + total(2, name) for name in names)
    assert warehouse.alarms() == []


def test_a_missing_month_is_reported_until_it_comes(warehouse):
    warehouse.land({f"sales_2025-{month:02}.xlsx": sales(month) for month in (1, 2, 4)})
    assert warehouse.rows("SELECT code, severity, message FROM problems WHERE stage = 'families'") == [
        ("period_missing", "warning", "No file has come for 2025-03.")
    ]
    assert warehouse.rows("SELECT period, period_end FROM family_files WHERE state = 'missing'") == [
        ("2025-03", date(2025, 3, 31))
    ]
    warehouse.land({"sales_2025-03.xlsx": sales(3)})
    assert warehouse.drift() == []
    assert warehouse.rows(
        "SELECT DISTINCT _period_start, _period_end, _series FROM sales_all WHERE _period = '2025-02'"
    ) == [(date(2025, 2, 1), date(2025, 2, 28), None)]


@pytest.mark.parametrize(
    ("dates", "missing"),
    [
        (["2025-01", "2025-04", "2025-07"], []),
        (["2025-01-31", "2025-02-28", "2025-03-31", "2025-05-30"], ["2025-04"]),
        (["2025-03-16", "2025-03-23", "2025-03-31", "2025-04-07"], []),
        (["2025-03-06", "2025-03-07", "2025-03-10", "2025-03-11"], []),
    ],
)
def test_a_series_keeps_its_own_rhythm(warehouse, dates, missing):
    warehouse.land({f"sales_{day}.xlsx": sales(n, title="") for n, day in enumerate(dates, 1)})
    assert [
        period for (period,) in warehouse.rows("SELECT period FROM family_files WHERE state = 'missing'")
    ] == missing


@pytest.mark.parametrize(
    ("path", "severity", "counts"), [("sales.xlsx", "warning", 1), ("sales_final.xlsx", "error", 0)]
)
def test_a_member_without_a_period_is_reported(warehouse, path, severity, counts):
    warehouse.land(quarter() | {path: sales(4, title="Sales report")})
    assert warehouse.alarms() == [(path, "period_unknown", severity)]
    assert len(warehouse.sums()) == 3 + counts


def test_a_month_without_its_header_row_is_stacked_or_an_error(warehouse):
    bare = "\n".join(sales(4, title="").split("\n")[1:])
    warehouse.land(quarter() | {"sales_2025-04.xlsx": bare})
    assert warehouse.sums() == totals(1, 2, 3, 4)
    assert warehouse.alarms() == [("sales_2025-04.xlsx", "header_assumed", "warning")]
    swapped = "\n".join(f"{town} | {amount} | {units}" for town, (units, amount) in figures(4).items())
    warehouse.land({"sales_2025-04.xlsx": swapped})
    assert warehouse.alarms() == [("sales_2025-04.xlsx", "table_not_stacked", "error")]


def test_tables_past_the_limit_of_a_sheet_are_an_error(warehouse, monkeypatch):
    monkeypatch.setattr(stacks, "RULES", stacks.StackRules(tables_a_sheet=1))
    costs = report("Item | Budget | Spent | Left", "Rent | 900 | 850 | 50", "Power | 300 | 120 | 180", title="Costs")
    warehouse.land({f"sales_2025-{month:02}.xlsx": f"{sales(month)}\n|\n|\n{costs}" for month in (1, 2)})
    assert {(code, severity) for _, code, severity in warehouse.alarms()} == {("table_not_stacked", "error")}


def test_a_stack_that_a_file_does_not_touch_keeps_its_rows_and_problems_without_being_worked_out(
    warehouse, monkeypatch
):
    def state():
        budget = "FROM family_files WHERE path LIKE '%budget%' OR state = 'missing' ORDER BY ALL"
        return warehouse.rows(budget), warehouse.drift(), warehouse.rows("FROM sales_budget_all")

    budgets = {f"sales_budget_2025-{m:02}.xlsx": sales(m, "plan") for m in (1, 2, 4, 5)}
    budgets["sales_budget_2025-02_v2.xlsx"] = sales(2, "plan", more=3)
    warehouse.land(budgets | {f"sales_actual_2025-{m:02}.xlsx": sales(m) for m in (1, 2)})
    before = state()
    assert [code for _, code in before[1]] == ["file_superseded", "period_missing"]
    worked_out, choose = [], refresh.choose_members
    monkeypatch.setattr(
        refresh, "choose_members", lambda members, d: [worked_out.append(len(members)), choose(members, d)]
    )
    warehouse.land({"sales_actual_2025-03.xlsx": sales(3)})
    assert (state(), worked_out) == (before, [3])
