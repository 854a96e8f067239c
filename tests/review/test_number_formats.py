import pytest

from xlindy_dagster.review.number_formats import display
from xlindy_dagster.sheet import Kind

ACCOUNTING = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'


@pytest.mark.parametrize(
    ("number", "number_format", "shown"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (-12, "General", "-12"),
        (1234567.125, "#,##0.00", "1,234,567.13"),
        (-1200, "#,##0;[Red](#,##0)", "(1,200)"),
        (0.256, "0.0%", "25.6%"),
        (123, "0000000", "0000123"),
        (1500000, '0.0,,"M"', "1.5M"),
        (9.5, "#,##0.00\\ [$€-407]", "9.50 €"),
        (-5, ACCOUNTING, "$ (5.00)"),
        (0, ACCOUNTING, "$ -"),
        (12345, "0.00E+00", "1.23E+04"),
        (1.5, "# ?/?", "1.5"),
        (7, ";;;", "7"),
        (float("inf"), "0.00", "inf"),
    ],
)
def test_numbers(number, number_format, shown):
    assert display(Kind.NUMBER, number, number_format) == shown


@pytest.mark.parametrize(
    ("number_format", "shown"),
    [
        ("dd/mm/yyyy", "05/01/2026"),
        ("mmm-yy", "Jan-26"),
        ("[$-409]dddd, mmmm d", "Monday, January 5"),
        ("m/d/yy h:mm AM/PM", "1/5/26 6:00 PM"),
        ("General", "2026-01-05 18:00:00"),
    ],
)
def test_dates(number_format, shown):
    assert display(Kind.DATE, 46027.75, number_format) == shown
