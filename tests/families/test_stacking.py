from dataclasses import replace
from decimal import Decimal

import pytest

from support.families_warehouse import Warehouse, report
from xlindy_dagster.families import stacking
from xlindy_dagster.families.column_types import widen
from xlindy_dagster.families.shapes import BLANK, LONG, TableColumn


def months(*pictures):
    """The same picture twice would be a duplicate file, so each ends in blanks of its own."""
    return {f"sales_2024-{n:02}.xlsx": picture + " " * n for n, picture in enumerate(pictures, 1)}


def with_tables(change):
    def changed(analysis):
        tables = [change(table) for table in analysis.extraction.tables]
        return replace(analysis, extraction=replace(analysis.extraction, tables=tables))

    return changed


def test_columns_match_through_order_case_and_spacing(warehouse):
    january = report("Region | Unit price | Amount", "North | 2 | 20", "South | 3 | 36")
    february = report("Region | AMOUNT | UnitPrice", "North | 44 | 4", "South | 65 | 5")
    warehouse.land(months(january, february))
    assert warehouse.rows(
        "SELECT * EXCLUDE (_table_id, _title, _period_start, _period_end, _series) FROM sales_all"
    ) == [
        ("North", 2, 20, "sales_2024-01.xlsx", "Sheet1", "2024-01", 4, ["North"], False),
        ("South", 3, 36, "sales_2024-01.xlsx", "Sheet1", "2024-01", 5, ["South"], False),
        ("North", 4, 44, "sales_2024-02.xlsx", "Sheet1", "2024-02", 4, ["North"], False),
        ("South", 5, 65, "sales_2024-02.xlsx", "Sheet1", "2024-02", 5, ["South"], False),
    ]
    assert warehouse.drift() == []
    comments = "SELECT comment FROM duckdb_columns() WHERE table_name = 'sales_all' AND column_name = 'unit_price'"
    assert warehouse.rows(comments) == [("Unit price; UnitPrice",)]


def test_totals_are_left_out(warehouse):
    picture = report() + "\n*Total* | *42* | *381*"
    warehouse.land(months(picture, picture))
    assert warehouse.rows("SELECT sum(units) FROM sales_all") == [(84,)]


def test_period_comes_from_sheet_file_or_title(warehouse):
    tabs = {"March": report(), "April": report()}
    warehouse.land({"sales 2023.xlsx": tabs, "sales.xlsx": report(title="Sales report Q2 2024"), "x.xlsx": report()})
    periods = warehouse.rows("SELECT DISTINCT _period FROM sales_all ORDER BY 1")
    assert periods == [("2023-03",), ("2023-04",), ("2024-Q2",), (None,)]


def test_whole_numbers_widen_to_decimals_quietly(warehouse):
    warehouse.land(months(report(), report("Region | Units | Amount", "North | 1 | 100.10", "South | 2 | 200.25")))
    assert warehouse.rows("SELECT sum(amount) FROM sales_all") == [(Decimal("681.35"),)]
    assert warehouse.drift() == []


def test_month_without_figures_leaves_the_column_numeric(warehouse):
    warehouse.land(months(report("Region | Units | Amount", "North | 1 | n/a", "South | 2 | n/a"), report()))
    assert warehouse.rows("SELECT sum(amount), count(*) FROM sales_all") == [(381, 5)]
    assert warehouse.drift() == []


@pytest.mark.parametrize(
    ("types", "expected"),
    [
        (["DECIMAL(5,2)", "DECIMAL(6,4)"], "DECIMAL(7,4)"),
        (["BIGINT", "DECIMAL(5,2)"], "DECIMAL(21,2)"),
        (["DECIMAL(18,2)", "DECIMAL(5,2)"], "DECIMAL(18,2)"),
        (["BIGINT long", "DECIMAL(5,2)"], "DECIMAL(21,2)"),
        (["BIGINT", "DOUBLE"], "DOUBLE"),
        (["BIGINT long", "DOUBLE"], "VARCHAR"),
        (["DECIMAL(38,0) long", "DECIMAL(5,2)"], "VARCHAR"),
        (["DATE", "TIMESTAMP"], "TIMESTAMP"),
        (["TIME", "INTERVAL"], "INTERVAL"),
        (["DATE", "BIGINT"], "VARCHAR"),
        (["VARCHAR blank", "DATE"], "DATE"),
    ],
)
def test_types_widen_without_loss(types, expected):
    contents = {"long": LONG, "blank": BLANK}
    columns = [TableColumn("x", (), name, *map(contents.get, rest)) for name, *rest in map(str.split, types)]
    assert widen(columns) == expected


def test_missing_column_is_reported_where_it_goes(warehouse):
    full = report("Region | Units | Amount | Tax")
    warehouse.land(months(full, report(), report(), full))
    assert warehouse.drift() == [("sales_2024-02.xlsx", "column_missing")]
    assert warehouse.rows("SELECT count(*), count(tax) FROM sales_all") == [(12, 6)]


def test_drift_follows_periods_and_not_arrival(warehouse):
    wider, renamed = report("Region | Units | Amount | Tax"), report("Region | Units | Revenue | Tax")
    files = months(report(), wider, wider, renamed)
    for number in 3, 0, 2, 1:
        warehouse.land(dict([list(files.items())[number]]))
    assert warehouse.drift() == [("sales_2024-02.xlsx", "column_added"), ("sales_2024-04.xlsx", "column_renamed")]
    assert warehouse.rows("SELECT count(revenue), count(tax) FROM sales_all") == [(12, 9)]


def test_columns_seen_side_by_side_are_never_taken_for_one(warehouse):
    warehouse.land(months(report(), report("Region | Units | Cost"), report("Region | Units | Amount | Cost")))
    assert warehouse.rows("SELECT count(amount), count(cost) FROM sales_all") == [(6, 6)]


def test_look_alikes_with_other_columns_are_not_stacked(warehouse):
    sales, staff = report("Region | Team | Units | Amount"), report("Region | Team | Heads | Salary")
    warehouse.land(months(sales, staff, sales, staff))
    assert sorted(list(warehouse.columns(relation)) for relation in warehouse.relations()) == [
        ["region", "team", "heads", "salary"],
        ["region", "team", "units", "amount"],
    ]


COSTS = report("Item | Budget | Spent | Left", "Rent | 900 | 850 | 50", "Power | 300 | 120 | 180", title="Costs")


def test_each_recurring_table_has_a_relation_and_a_missing_one_is_reported(warehouse):
    both = report() + "\n|\n|\n" + COSTS
    warehouse.land(months(both, both, report()))
    assert warehouse.relations() == ["sales_costs_all", "sales_report_all"]
    assert warehouse.rows("SELECT count(*) FROM sales_report_all") == [(9,)]
    assert warehouse.drift() == [("sales_2024-03.xlsx", "table_missing")]


def test_tables_with_the_same_columns_are_told_apart_by_title(warehouse):
    income = report("Item | Plan | Actual", "Fees | 10 | 11", "Grants | 20 | 23", title="Income")
    spending = report("Item | Plan | Actual", "Rent | 7 | 8", "Power | 3 | 5", title="Spending")
    warehouse.land(months(f"{income}\n|\n|\n{spending}", f"{spending}\n|\n|\n{income}"))
    assert warehouse.rows("SELECT sum(actual) FROM sales_income_all") == [(68,)]
    assert warehouse.rows("SELECT DISTINCT _title FROM sales_income_all") == [("Income",)]


def test_missing_sheet_is_reported(warehouse):
    warehouse.land({"pack_jan.xlsx": {"Sales": report(), "Costs": COSTS}, "pack_feb.xlsx": {"Sales": report()}})
    assert warehouse.drift() == [("pack_feb.xlsx", "table_missing")]


def test_long_form_leaves_out_total_columns(warehouse):
    rows = "North | 1 | 2 | 3", "South | 30 | 41 | 71", "East | 7 | 9 | 16"
    warehouse.land(months(report("Region | Jan | Feb | Total", *rows), report("Region | Feb | Mar | Total", *rows)))
    assert list(warehouse.columns("sales_long")) == ["region", "value"]
    assert warehouse.rows("SELECT sum(value) FROM sales_long") == [(128,)]  # February once


def test_date_over_the_row_labels_is_no_moving_column(warehouse):
    warehouse.land(months(report("January 2024 | Units | Amount"), report("February 2024 | Units | Amount")))
    assert warehouse.relations() == ["sales_all"]
    assert len(warehouse.columns("sales_all")) == 3


def test_reports_under_other_names_that_differ_in_one_column_are_not_stacked(warehouse):
    sales, costs = report(title="Acme monthly"), report("Region | Units | Cost", title="Acme monthly")
    warehouse.land({"sales_1.xlsx": sales, "costs_1.xlsx": costs, "sales_2.xlsx": sales + " "})
    [relation] = warehouse.relations()
    assert warehouse.rows(f"SELECT DISTINCT _path FROM {relation} ORDER BY 1") == [("sales_1.xlsx",), ("sales_2.xlsx",)]


def test_periods_that_stand_still_stay_wide(warehouse):
    warehouse.land(months(report("Region | Q1 | Q2"), report("Region | Q1 | Q2")))
    assert warehouse.relations() == ["sales_all"]


def test_wide_form_turns_long_rather_than_grow_without_end(warehouse, monkeypatch):
    monkeypatch.setattr(stacking, "MAX_MOVING_COLUMNS", 1)
    warehouse.land(months(*(report(f"Region | Week {week} 2024") for week in range(1, 5))))
    assert list(warehouse.columns("sales_all")) == ["region", "value"]


def test_duplicate_counts_once_also_after_its_original_changes_or_goes(warehouse):
    count = "SELECT _path, count(*) FROM sales_all GROUP BY 1 ORDER BY 1"
    warehouse.land({"sales_1.xlsx": report(), "sales_2.xlsx": report(), "sales_3.xlsx": report()})
    assert warehouse.rows(count) == [("sales_1.xlsx", 3)]
    warehouse.land({"sales_1.xlsx": report() + "\nWest | 1 | 2"})
    assert warehouse.rows(count) == [("sales_1.xlsx", 4), ("sales_2.xlsx", 3)]
    warehouse.forget("sales_2.xlsx")
    assert warehouse.rows(count) == [("sales_1.xlsx", 4), ("sales_3.xlsx", 3)]


def test_doubtful_table_waits_for_approval(warehouse):
    strict = Warehouse(warehouse.con, min_confidence=0.8)
    january, february = (dict([file]) for file in months(report(), report()).items())
    strict.land(january, with_tables(lambda table: replace(table, confidence=0.9)))
    strict.land(february, with_tables(lambda table: replace(table, confidence=0.5)))
    assert strict.rows("SELECT count(*) FROM sales_all") == [(3,)]
    assert strict.drift() == [("sales_2024-02.xlsx", "table_held_back")]
    strict.land(february, with_tables(lambda table: replace(table, confidence=0.5, is_approved=True)))
    assert strict.rows("SELECT count(*) FROM sales_all") == [(6,)]
    assert strict.drift() == []


@pytest.mark.parametrize("batch", [1, 3])
def test_relation_keeps_its_name_when_a_correction_changes_every_column(warehouse, batch):
    def misread(table):
        return replace(table, columns=[replace(c, name=f"c{c.line}", header_path=[]) for c in table.columns])

    files = list(months(report(), report(), report()).items())
    warehouse.land(dict(files), with_tables(misread))
    for start in range(0, len(files), batch):
        warehouse.land(dict(files[start : start + batch]))
    assert warehouse.relations() == ["sales_all"]
    assert warehouse.rows("SELECT sum(units) FROM sales_all") == [(126,)]
    assert warehouse.drift() == []


def test_users_text_stays_text(warehouse):
    picture = report("""Region | Units"; DROP TABLE sheets; -- | it's""")
    warehouse.land({"o'neil\"; 1.xlsx": {"a'b": picture}, "o'neil\"; 2.xlsx": {"a'b": picture + " "}})
    [relation] = warehouse.relations()
    assert warehouse.rows(f"SELECT count(*), min(_sheet) FROM {relation}") == [(6, "a'b")]


def test_users_table_in_a_relations_place_does_not_stop_ingestion(warehouse):
    warehouse.land(months(report(), report()))
    warehouse.rows("DROP VIEW sales_all; CREATE TABLE sales_all AS SELECT 1")
    warehouse.land({"sales_2024-03.xlsx": report("Region | Units | Amount | Tax")})
    assert warehouse.rows("FROM sales_all") == [(1,)]
