"""Which columns of different months are one column, and what its values are."""

from dataclasses import replace

import pyarrow as pa
import pytest

from support.families_warehouse import report
from support.monthly_sales import TOWNS, figures, quarter, sales, total, totals

MARCH = "sales_2025-03.xlsx"


@pytest.mark.parametrize("header", ["Refunds", "Cost", "Commission", "Revenue YTD", "Revenue growth", "Budget revenue"])
def test_position_and_like_figures_do_not_join_two_columns(warehouse, header):
    files = {f"sales_2025-{m:02}.xlsx": sales(m, headers="Town | Units | Revenue") for m in (1, 2)}
    warehouse.land(files | {MARCH: sales(3, headers=f"Town | Units | {header}")})
    assert warehouse.sums("revenue") == totals(1, 2) | {"2025-03": None}
    assert warehouse.alarms() == [(MARCH, "column_missing", "warning")]


@pytest.mark.parametrize(
    "headers",
    [
        "Town | Units | Net amount",
        "Town | Qty | Amt",
        "Branch | Units | Amount",
        "Town | Units | Ammount",
        "Town | Units | Total amount",
    ],
)
def test_a_renamed_column_stays_one(warehouse, headers):
    warehouse.land(quarter(headers=headers))
    assert list(warehouse.columns("sales_all")) == ["town", "units", "amount"]
    assert warehouse.sums() == totals(1, 2, 3)


def test_a_longer_header_over_other_figures_is_another_column(warehouse):
    warehouse.land(quarter(headers="Town | Units | Amount outstanding", amount=lambda value: value // 10))
    assert warehouse.sums()["2025-03"] is None


def with_columns(change):
    def changed(analysis):
        tables = [replace(t, columns=[change(c) for c in t.columns]) for t in analysis.extraction.tables]
        return replace(analysis, extraction=replace(analysis.extraction, tables=tables))

    return changed


@pytest.mark.parametrize("level", ["Result", "Sales report March 2025", "March 2025"])
@pytest.mark.parametrize("under", [("town", "units", "amount"), ("units", "amount"), ("town",)])
def test_a_header_that_gains_a_level_stays_in_the_relation(warehouse, level, under):
    def gain(column):
        path = [level, *column.header_path]
        return replace(column, header_path=path, name=f"x_{column.name}") if column.name in under else column

    warehouse.land({MARCH: sales(3)}, with_columns(gain))
    warehouse.land(dict(list(quarter().items())[:2]))
    assert warehouse.relations() == ["sales_all"]
    assert list(warehouse.sums(list(warehouse.columns("sales_all"))[2]).items()).count(("2025-01", total(1))) == 1
    assert len(warehouse.columns("sales_all")) == 3
    assert warehouse.alarms() == []


def test_inserted_columns_raise_no_alarm(warehouse):
    rows = [
        f"{town} | {n} | {units} | {n * n} | {amount}" for n, (town, (units, amount)) in enumerate(figures(3).items())
    ]
    warehouse.land(quarter() | {MARCH: report("Town | Staff | Units | Visits | Amount", *rows)})
    assert warehouse.sums() == totals(1, 2, 3)
    assert warehouse.alarms() == []


@pytest.mark.parametrize(
    "march", [{"headers": "Town | Units | Amount (in thousands)"}, {"title": "Sales report, March 2025 (in thousands)"}]
)
def test_a_month_in_thousands_is_brought_to_the_columns_scale(warehouse, march):
    warehouse.land(quarter(**march, more=250, amount=lambda value: f"{value / 1000:.2f}"))
    assert warehouse.sums() == totals(1, 2, 3, more=250)
    assert warehouse.sums("units")["2025-03"] == sum(units for units, _ in figures(3).values())
    assert warehouse.columns("sales_all")["amount"] == "BIGINT"
    assert warehouse.alarms() == []


def test_a_month_in_thousands_that_does_not_say_so_is_reported(warehouse):
    warehouse.land(quarter(amount=lambda value: value // 1000))
    assert warehouse.alarms() == [(MARCH, "unit_changed", "warning")]


def test_another_currency_is_another_column(warehouse):
    warehouse.land(
        {f"sales_2025-{m:02}.xlsx": sales(m, amount=f"{sign}{{}}".format) for m, sign in enumerate("€€$", 1)}
    )
    assert warehouse.sums() == totals(1, 2) | {"2025-03": None}
    assert warehouse.sums("amount_usd")["2025-03"] == total(3)
    assert warehouse.alarms() == [(MARCH, "unit_changed", "warning")]


def test_where_a_month_mixes_currencies_every_row_has_its_own_beside_it(warehouse):
    months = ("€10", "€20", "€35"), ("€1", "$2", "$4"), ("$100", "$200", "$350")
    pictures = [report("Town | Amount", *map("{} | {}".format, TOWNS, amounts)) for amounts in months]
    warehouse.land({f"sales_2025-{month:02}.xlsx": picture for month, picture in enumerate(pictures, 1)})
    assert warehouse.sums(by="amount_currency") == {"€": 66, "$": 656}


def test_words_in_one_months_amounts_leave_the_column_its_type(warehouse):
    rows = figures(3) | {
        town: (5, word) for town, word in zip(TOWNS[1:], ("closed", "see note", "ask Jo", "late"), strict=True)
    }
    lines = [f"{town} | {units} | {amount}" for town, (units, amount) in rows.items()]
    warehouse.land(quarter() | {MARCH: report("Town | Units | Amount", *lines)})
    assert warehouse.columns("sales_all")["amount"] == "BIGINT"
    assert warehouse.sums() == totals(1, 2) | {"2025-03": rows[TOWNS[0]][1]}
    assert warehouse.alarms() == [(MARCH, "column_retyped", "warning")]


def test_codes_that_look_like_numbers_in_other_months_stay_text(warehouse):
    pictures = (
        report("Town | Depot | Amount", f"York | {a} | 5", f"Hull | {b} | 9") for a, b in ((17, 18), ("A7", "B12"))
    )
    warehouse.land(dict(zip(("sales_2025-01.xlsx", "sales_2025-02.xlsx"), pictures, strict=True)))
    assert warehouse.rows("SELECT depot FROM sales_all") == [("17",), ("18",), ("A7",), ("B12",)]


def test_other_months_settle_what_a_separator_means(warehouse):
    def as_text(analysis):
        [table] = analysis.extraction.tables
        values = [f"{int(v):,}".replace(",", ".") if i % 3 == 2 else v for i, v in enumerate(table.values.to_pylist())]
        columns = [*table.columns[:2], replace(table.columns[2], data_type="VARCHAR")]
        tables = [replace(table, columns=columns, values=pa.array(values))]
        return replace(analysis, extraction=replace(analysis.extraction, tables=tables))

    warehouse.land(quarter())
    warehouse.land({MARCH: sales(3)}, as_text)
    assert warehouse.sums() == totals(1, 2, 3)


def test_a_column_keeps_its_name_and_type_when_the_file_that_gave_them_goes(warehouse):
    warehouse.land({"sales_2024-12.xlsx": sales(12, headers="Town | Units | Amt", amount="{}.25".format, title="")})
    warehouse.land(quarter())
    before = warehouse.columns("sales_all")
    warehouse.forget("sales_2024-12.xlsx")
    assert warehouse.columns("sales_all") == before == {"town": "VARCHAR", "units": "BIGINT", "amt": "DECIMAL(21,2)"}


def test_a_periods_column_counts_once_and_earlier_figures_are_revisions(warehouse):
    january = report("Region | Dec 2023 | Jan 2024", "North | 1 | 2", "South | 30 | 40")
    february = report("Region | Jan 2024 | Feb 2024", "North | 2 | 5", "South | 41 | 60")
    warehouse.land({"sales_2024-02.xlsx": february, "sales_2024-01.xlsx": january})
    south = "SELECT _period, _column_period, value FROM {} WHERE region = 'South'"
    assert warehouse.rows(south.format("sales_long")) == [
        ("2024-01", "2023-12", 30),
        ("2024-02", "2024-01", 41),
        ("2024-02", "2024-02", 60),
    ]
    assert warehouse.rows(south.format("sales_revisions")) == [("2024-01", "2024-01", 40)]
    assert warehouse.drift() == []


def test_months_without_a_year_take_their_files(warehouse):
    rows = "North | 1 | 2", "South | 30 | 40"
    headers = {"2024-01": "Dec | Jan", "2024-12": "Nov | Dec", "2025-01": "Dec | Jan"}
    warehouse.land({f"sales_{period}.xlsx": report(f"Region | {text}", *rows) for period, text in headers.items()})
    assert warehouse.sums("value", "sales_long", "_column_period") == {
        "2023-12": 31,
        "2024-01": 42,
        "2024-11": 31,
        "2024-12": 31,
        "2025-01": 42,
    }


@pytest.mark.parametrize("ytd", ["Jan-{} 2025", "Jan. to {} 2025", "YTD {} 2025", "YTD"])
def test_month_and_year_to_date_are_two_measures(warehouse, ytd):
    months = {"Jan": 1, "Feb": 2, "Mar": 3}
    warehouse.land(
        {
            f"sales_2025-{m:02}.xlsx": sales(m, headers=f"Town | {ytd.format(name)} | {name} 2025")
            for name, m in months.items()
        }
    )
    assert warehouse.sums("value", "sales_long", "_column_period") == totals(1, 2, 3)
    assert set(warehouse.columns("sales_long")) == {"town", "value", "ytd"}
