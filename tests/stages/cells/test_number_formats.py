import pytest

from xlindy_dagster.sheet import Kind
from xlindy_dagster.stages.cells.number_formats import NumberFormat, analyse_format


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("General", NumberFormat()),
        ("@", NumberFormat(is_text=True)),
        ("0.0%", NumberFormat(is_percent=True, decimals=1)),
        ("0000000", NumberFormat(decimals=0, zero_padding=7)),
        ("0.00E+00", NumberFormat()),
        ("# ?/?", NumberFormat()),
        ("#,##0.0,,", NumberFormat(decimals=1, has_thousands=True, thousands_scale=2)),
        ("#,##0.00 [$€-407];[Red]-0", NumberFormat(currency="€", decimals=2, has_thousands=True)),
        ('_("$"* #,##0_)', NumberFormat(currency="$", decimals=0, has_thousands=True)),
        ('0 "days"', NumberFormat(decimals=0)),
        ("[Red]0.0 m", NumberFormat(decimals=1)),
        (r"0\%", NumberFormat(decimals=0)),
        ("[$-409]mmm-yy;@", NumberFormat(Kind.DATE)),
        ("[$-411]ge", NumberFormat(Kind.DATE)),
        ("DD.MM.YYYY HH:MM", NumberFormat(Kind.DATE, has_day=True, has_time=True)),
        ("h:mm AM/PM", NumberFormat(Kind.TIME, has_time=True)),
        ("mm:ss.0", NumberFormat(Kind.TIME, has_time=True)),
        ("[h]:mm", NumberFormat(Kind.DURATION, has_time=True)),
    ],
)
def test_analysis(code, expected):
    assert analyse_format(code) == expected
