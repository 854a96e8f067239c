import pytest

from xlindy_dagster.families.shapes import split_header
from xlindy_dagster.text.periods import Period, combine, split_period


@pytest.mark.parametrize(
    ("text", "period"),
    [
        ("sales_2024-03", "2024-03"),
        ("sales_202403", "2024-03"),
        ("export_20240315_0930", "2024-03-15"),
        ("03_March_2024", "2024-03"),
        ("Sales for 15 March 2024", "2024-03-15"),
        ("March 15, 2024", "2024-03-15"),
        ("Umsatz März 2024", "2024-03"),
        ("ventas marzo de 2024", "2024-03"),
        ("2024年3月", "2024-03"),
        ("Mar-24", "2024-03"),
        ("03-2024", "2024-03"),
        ("25/03/2024", "2024-03-25"),
        ("03/04/2024", "2024"),
        ("Q1 2024", "2024-Q1"),
        ("2024Q3", "2024-Q3"),
        ("2nd quarter 2024", "2024-Q2"),
        ("2024-W07", "2024-W07"),
        ("FY2024", "2024"),
        ("sales_may", "May"),
        ("2024-13", "2024"),
        ("Figures may change", None),
        ("Summary of marketing", None),
        ("invoice 120245", None),
    ],
)
def test_period_in_text(text, period):
    found = split_period(text)[0]
    assert (found and str(found)) == period


@pytest.mark.parametrize(("day_first", "period"), [(True, "2024-04-03"), (False, "2024-03-04")])
def test_setting_decides_between_day_and_month(day_first, period):
    assert str(split_period("03/04/2024", day_first)[0]) == period


def test_month_borrows_its_year():
    assert combine([Period(month=3), None, Period(2024)]) == Period(2024, 3)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (("Sales Jan 2024",), ("sales", "2024-01")),
        (("2024", "Q1", "Units"), ("units", "2024-Q1")),
        (("2019/20",), ("", "2019/20")),
        (("Jan-Mar",), ("", "Jan-Mar")),
        (("Age 15-24",), ("age 15-24", "")),
    ],
)
def test_header_splits_into_measure_and_period(path, expected):
    assert split_header(path) == expected
