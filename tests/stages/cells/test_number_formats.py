import pytest

from support.cells import by_xlsxwriter, read, values
from support.extraction import land_column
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
        ('[=0]"-";#,##0,', NumberFormat(decimals=0, has_thousands=True, thousands_scale=1)),
        ('[<0]"n/a";0.0%', NumberFormat(is_percent=True, decimals=1)),
        ("[h]:mm", NumberFormat(Kind.DURATION, has_time=True)),
    ],
)
def test_analysis(code, expected):
    assert analyse_format(code) == expected


def shown(number, code):
    content = by_xlsxwriter(
        lambda workbook, sheet: sheet.write(0, 0, number, workbook.add_format({"num_format": code}))
    )
    return values(read(content)).get("A1")


@pytest.mark.parametrize(
    ("number", "code", "expected"),
    [
        (45352, '[=0]"";dd/mm/yyyy', "DATE 2024-03-01"),
        (0, '[=0]"";dd/mm/yyyy', None),
        (0, 'dd/mm/yyyy;;"-"', "TEXT -"),
        (0, '[=0]"-";#,##0,', "NUMBER 0"),
        (0.25, "[<1]h:mm;dd/mm/yyyy", "TIME 06:00:00"),
        (45352, "[<1]h:mm;dd/mm/yyyy", "DATE 2024-03-01"),
        (7, "[>40000]dd/mm/yyyy;0", "NUMBER 7"),
        (-0.5, "[h]:mm;[Red]-[h]:mm", "DURATION -12:00:00"),
    ],
)
def test_each_number_takes_the_section_whose_condition_it_meets(number, code, expected):
    assert shown(number, code) == expected


@pytest.mark.parametrize(
    ("number", "code", "expected"),
    [
        (21341234, r"00000\-0000", "02134-1234"),
        (1234567, "000-00-0000", "001-23-4567"),
        (2134, "[<=99999]00000;00000-0000", "02134"),
        (2025550142, r"[<=9999999]###\-####;\(###\)\ ###\-####", "(202) 555-0142"),
        (612345678, '0#" "##" "##" "##" "##', "06 12 34 56 78"),
        (1234, r"000\ 00", "012 34"),
        (1234567890, r"000\.000\.000\-00", "012.345.678-90"),
        (417, '"INV-"00000', "INV-00417"),
        (7700900123, r"\0#", "07700900123"),
        (417, "00000;@", "00417"),
    ],
)
def test_an_identifier_has_the_digits_and_marks_that_its_format_adds(number, code, expected):
    assert shown(number, code) == f"TEXT {expected}"


@pytest.mark.parametrize(
    "code",
    [
        *(r"#\ ###\ ##0", "# ##0", "#'##0", r"0\ 000", r"[>=100000]##\,##\,##0;##,##0", r"#\ ##0.00", "# ?/?", "# ?/8"),
        *(
            '000" kg"',
            '"$"000',
            '"Week "0',
            "00%",
            r"###\ ###\ ###\ ##0;\-###\ ##0",
            r'#\ ##0\ "€"',
            r"??\ ??0",
            "0 0/0",
        ),
    ],
)
def test_an_amount_stays_a_number(code):
    assert shown(1234567, code) == "NUMBER 1234567"


def test_a_column_of_postcodes_lands_as_they_are_shown(tmp_path):
    landed = land_column(tmp_path, [21341234, 100011002, 68105543], r"00000\-0000", "Postcode")
    assert (landed.column("postcode"), landed.problems) == (["02134-1234", "10001-1002", "06810-5543"], [])
