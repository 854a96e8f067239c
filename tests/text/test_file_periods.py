from datetime import date

import pytest

from xlindy_dagster.text.file_periods import period_of_file
from xlindy_dagster.text.periods import Period, periods_between


@pytest.mark.parametrize(
    ("path", "sheet", "titles", "period"),
    [
        ("sales_2025-03.xlsx", "Sheet1", [], "2025-03"),
        ("sales_2025-03_corrected_2025-04-10.xlsx", "", [], "2025-03"),
        ("sales_corrected_2025-04-10.xlsx", "", ["Sales, March 2025"], "2025-03"),
        ("sales_corrected_2025-04-10.xlsx", "", [], "None"),
        ("sales_revised_2025-03.xlsx", "", [], "2025-03"),
        ("sales December (resent 10 January 2026).xlsx", "", [], "2025-12"),
        ("2025-04-10 Sales March 2025.xlsx", "", [], "2025-03"),
        ("sales_202503_20250410.csv", "", [], "2025-03"),
        ("sales_2025-04-02.xlsx", "", ["Sales for March 2025"], "2025-03"),
        ("doses_2025-04-02.xlsx", "", ["Doses since March 2025"], "2025-04-02"),
        ("sales_2025-03-12.xlsx", "", ["March 2025 to date"], "2025-03-12"),
        ("sales.xlsx", "", ["Printed on 10 April 2025", "March 2025"], "2025-03"),
        ("sales.xlsx", "", ["Run date: 03/04/2026", "December 2025"], "2025-12"),
        ("prices updated 2025-04-10.xlsx", "", [], "2025-04-10"),
        ("2026-01-10/sales December.xlsx", "", [], "2025-12"),
        ("2025/budget.xlsx", "December", [], "2025-12"),
        ("sales_2025-03.xlsx", "Jan", [], "2025-01"),
        ("sales_2025-03.xlsx", "Jan", ["Sales, March 2025"], "2025-03"),
    ],
)
def test_period_of_file(path, sheet, titles, period):
    assert str(period_of_file(path, sheet, titles)) == period


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("2024", date(2024, 1, 1), date(2024, 12, 31)),
        ("2024-02", date(2024, 2, 1), date(2024, 2, 29)),
        ("2024-02-05", date(2024, 2, 5), date(2024, 2, 5)),
        ("2024-Q4", date(2024, 10, 1), date(2024, 12, 31)),
        ("2024-H1", date(2024, 1, 1), date(2024, 6, 30)),
        ("2025-W01", date(2024, 12, 30), date(2025, 1, 5)),
        ("March", None, None),
    ],
)
def test_first_and_last_day(text, first, last):
    period = Period.parse(text)
    assert (str(period), period.first_day, period.last_day) == (text, first, last)


def test_coarsening():
    spans = "day", "week", "month", "quarter", "year"
    assert [str(Period(2024, 12, 31).coarsened(span)) for span in spans] == [
        *("2024-12-31", "2025-W01", "2024-12", "2024-Q4", "2024")
    ]
    assert [str(Period(2024, 5).coarsened(span)) for span in spans] == ["None", "None", "2024-05", "2024-Q2", "2024"]


def test_periods_between():
    assert periods_between(Period(2024, 11), Period(2025, 2)) == [Period(2024, 12), Period(2025, 1)]
    assert periods_between(Period(2024, 11), Period(2024, 12)) == []
    assert periods_between(Period(2020, part="W52"), Period(2021, part="W01")) == [Period(2020, part="W53")]
