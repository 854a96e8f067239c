"""Numbers as banks, ledgers and portals export them, and what only looks like a number."""

from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pytest

from support.exports import land_csv, warnings
from support.extraction import given, land, land_column, land_picture
from xlindy_dagster.stages.tuples.results import ColumnEdit, TableEdits


def exported(folder, header, fields, delimiter=","):
    """One column of a CSV, beside names."""
    quoted = (f'"{field}"' if delimiter in field else field for field in fields)
    lines = [f"Name{delimiter}{header}", *(f"Shop {row}{delimiter}{field}" for row, field in enumerate(quoted))]
    return land_csv(folder, "\n".join(lines))


def values(landed):
    return [row[1] for row in landed.rows]


def numbers(text):
    return list(map(Decimal, text.split()))


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (["18.40 DR", "1,750.00 CR", "62.10 Dr."], "-18.40 1750 -62.10"),
        (["Dr 18.40", "CR 9.99", "0.00"], "-18.40 9.99 0"),
        (["840.00", "75.25Cr", "640.00"], "840 -75.25 640"),
        (["840.00", "75.25 DR", "640.00"], "840 -75.25 640"),
        (["5.00 CR", "7.50 CR", "1.25 CR"], "5 7.50 1.25"),
        (["1.200,00 C", "210,40 D", "75,00 D"], "1200 -210.40 -75"),
        (["84,00 S", "2.410,55 H", "7,35 S"], "-84 2410.55 -7.35"),
        (["$12.00 (Dr)", "$3.50 (Cr)", "-$4.00 DR"], "-12 3.50 -4"),
        (["45.00", "'-45.00", "'-0.59", "'+2"], "45 -45 -0.59 2"),
        (["1'290.–", "89.90", "-45.-", "Fr. 7.--", "–.80"], "1290 89.90 -45 7 0.80"),
        (["1.290,- €", "8,50 €", "12,– €"], "1290 8.50 12"),
        (["1.2M", "850K", "3B", "950"], "1200000 850000 3000000000 950"),
        (["$1.5m", "$20k", "-$2.25bn"], "1500000 20000 -2250000000"),
        (["1,5 Mio. €", "800 Tsd. €", "2 Mrd. €"], "1500000 800000 2000000000"),
        (["NZD -42.10", "NZD 2100.00", "NZD 7.00"], "-42.10 2100 7"),
        (['="12.50"', '="-3.25"', '="7.00"'], "12.50 -3.25 7"),
        (["1,2345678E7", "2,5", "5E3"], "12345678 2.5 5000"),
    ],
)
def test_amounts_as_exports_write_them(tmp_path, fields, expected):
    landed = exported(tmp_path, "Figure", fields, ";")
    assert (values(landed), warnings(landed)) == (numbers(expected), [])
    assert landed.tuples["B2"][2] == float(expected.split()[0])


@pytest.mark.parametrize(
    ("formats", "expected"),
    [(['0.00" Dr"', '0.00" Cr"', '0.00" Dr"'], "-1234 56.5 -0.3"), (['0.00" Dr";0.00" Cr"'] * 3, "1234 56.5 0.3")],
)
def test_a_side_that_only_the_number_format_shows(tmp_path, formats, expected):
    def set_formats(sheet):
        sheet["B4"] = 0.1 + 0.2
        for row, code in enumerate(formats, 2):
            sheet.cell(row, 2).number_format = code

    landed = land_picture(tmp_path, "*Ledger* | *Due*\nAlder | 1234\nBirch | 56.5\nCedar | 0.3", adjust=set_formats)
    assert (values(landed), landed.types[1]) == (numbers(expected), "DECIMAL(18,2)")


@pytest.mark.parametrize("fields", [["5.00 DR", "7.00 CR", "9.00"], ["5.00", "7.00", "9.00 C"]])
def test_a_sign_that_cannot_be_told_is_reported(tmp_path, fields):
    assert warnings(exported(tmp_path, "Amount", fields)) == [("sign_assumed", "B4")]


@pytest.mark.parametrize(
    ("header", "fields", "delimiter", "expected"),
    [
        ("Price", ["$3.459", "$3.529"], ",", "3.459 3.529"),
        ("Cost", ["£1.459", "£12.520"], "\t", "1.459 12.52"),
        ("Preis", ["1,669 €", "1,719 €"], ";", "1.669 1.719"),
        ("Prijs", ["€ 1,669", "€ 1,719"], ";", "1.669 1.719"),
        ("Price per litre", ["€1.459", "€1.520"], ",", "1.459 1.52"),
        ("Fee", ["KWD 12.500", "KWD 3.250"], ",", "12.5 3.25"),
        ("Rent", ["$1,250", "$3,400"], ",", "1250 3400"),
        ("Rent", ["€1,250", "€3,400"], ",", "1250 3400"),
        ("Miete", ["1.250 €", "3.400 €"], ";", "1250 3400"),
        ("Valor", ["R$ 1.250", "R$ 3.400"], ";", "1250 3400"),
        ("Monto", ["$3.459", "$12.520"], ";", None),
        ("Revenue", ["1,250 €", "3,400 €"], ",", None),
    ],
)
def test_three_digits_after_a_separator(tmp_path, header, fields, delimiter, expected):
    landed = exported(tmp_path, header, fields, delimiter)
    assert values(landed) == (numbers(expected) if expected else fields)
    assert warnings(landed) == ([] if expected else [("ambiguous_number", "B2")])


@pytest.mark.parametrize(("elsewhere", "expected"), [("1.234,50", "1.234 2.5"), ("1,234.50", "1234 2500")])
def test_another_sheet_settles_a_separator(tmp_path, elsewhere, expected):
    workbook = openpyxl.Workbook()
    for row in ["Item", "Value"], ["Bolt", "1,234"], ["Nut", "2,500"]:
        workbook.active.append(row)
    workbook.create_sheet().append(["Carriage", elsewhere])
    workbook.save(tmp_path / "book.xlsx")
    assert values(land(tmp_path / "book.xlsx")) == numbers(expected)


def test_each_row_keeps_its_currency_where_they_differ():
    landed = given("Item | Cost | Qty\nBolt | $5 | 1\nNut | €6 | 2\nPin | USD 7 | 4\nCap | n/a | 9")
    assert (landed.names, landed.table.columns[1].unit) == (["item", "cost", "cost_currency", "qty"], None)
    assert landed.rows == [("Bolt", 5, "$", 1), ("Nut", 6, "€", 2), ("Pin", 7, "$", 4), ("Cap", None, None, 9)]
    assert landed.tuples["C3"][1:3] == (["Qty"], 2)


def test_headings_are_as_wide_as_a_table_with_a_currency_column():
    landed = given("Item | Cost\n*Metal*\nBolt | $5\nNut | €6\n*Wood*\nPeg | $7")
    assert landed.table.headings.values.to_pylist() == ["Metal", None, None, "Wood", None, None]


def test_a_row_of_per_cents_in_a_statement_is_no_fault():
    landed = given("Line | 2023 | 2024\nSales | 900 | 950\nCosts | 610 | 720\nMargin | 32% | 24%")
    assert (landed.problems, warnings(landed)) == ([("mixed_units", "B4")], [])


@pytest.mark.parametrize(
    ("header", "fields"),
    [
        ("Q3", ["1,3", "2", "2,4", "5"]),
        ("Rooms used", ["1,3", "2", "1,2,5", "4", "3"]),
        ("Rooms used", ["1", "2", "1;3", "4", "3"]),
        ("Size", ["38", "40", "M", "42", "44"]),
        ("Fit", ["38", "40", "M", "42", "L", "41", "43"]),
        ("Fit", ["38", "40", "XL", "42", "41"]),
        ("Version", ["1.1", "1.2", "1.10", "2.0"]),
        ("Build of app", ["1.1", "1.9", "1.10", "1.11"]),
        ("Firmware", ["2.4", "2.4.1", "2.5", "3"]),
        ("Tenor", ["1M", "3M", "6M", "1Y"]),
        ("Cable", ["1.5m", "2m", "10m"]),
        ("Part", ["12E3", "14E2", "77E1"]),
        ("Voucher", ["CR 1001", "CR 1002", "DR 1003"]),
    ],
)
def test_what_only_looks_like_a_number_stays_text(tmp_path, header, fields):
    assert values(exported(tmp_path, header, fields)) == fields


@pytest.mark.parametrize(
    ("header", "fields", "expected"),
    [("Dauer", ["1,5", "2", "3,5"], "1.5 2 3.5"), ("Price", ["1.1", "1.10", "2.5"], "1.1 1.1 2.5")],
)
def test_fractions_are_not_taken_for_codes(tmp_path, header, fields, expected):
    assert values(exported(tmp_path, header, fields, ";")) == numbers(expected)


@pytest.mark.parametrize("fields", [["1,3", "2", "2,4", "1,2"], ["1.1", "2.4", "1.10", "3.0"]])
def test_what_may_be_codes_or_fractions_is_text_with_a_warning(tmp_path, fields):
    landed = exported(tmp_path, "Seen", fields)
    assert (values(landed), [code for code, _ in warnings(landed)]) == (fields, ["mixed_types"])


@pytest.mark.parametrize("guard", ['="{}"', "'{}"])
@pytest.mark.parametrize("codes", [["00417", "12982"], ["40417", "12982"]])
def test_a_guarded_code_is_text_without_its_guard(tmp_path, guard, codes):
    assert values(exported(tmp_path, "Branch", [guard.format(code) for code in codes])) == codes


def test_an_empty_guarded_field_is_null(tmp_path):
    assert values(exported(tmp_path, "Remark", ['="late"', '=""', '="paid"'])) == ["late", None, "paid"]


def test_each_time_with_an_offset_is_one_instant(tmp_path):
    fields = [
        "2024-10-27 02:30:00+02",
        "2024-10-27T02:30:00+01:00",
        "Sun, 27 Oct 2024 08:00:00 +0530",
        "Oct 26, 2024 8:30:00 PM PDT",
        "2024-10-27T04:30:00Z",
    ]
    landed = exported(tmp_path, "Read at", fields)
    assert values(landed) == [datetime(2024, 10, 27, hour, 30) for hour in range(5)]
    assert (landed.table.columns[1].unit, warnings(landed)) == ("UTC", [])


def test_a_time_without_a_zone_among_instants_is_reported(tmp_path):
    landed = exported(tmp_path, "Read at", ["2024-10-27 02:30:00+02", "2024-10-27 09:00:00"])
    assert warnings(landed) == [("mixed_units", "B3")]


@pytest.mark.parametrize("first", [date(2024, 3, 4), "2024-03-04"])
def test_serial_numbers_among_dates_are_dates(tmp_path, first):
    landed = land_column(tmp_path, [first, 45369, 45383, date(2024, 4, 8)])
    assert values(landed) == [date(2024, 3, 4), date(2024, 3, 18), date(2024, 4, 1), date(2024, 4, 8)]


@pytest.mark.parametrize("number", [12, 45369 - 1462])
def test_a_number_that_may_be_no_serial_of_this_system_is_reported(tmp_path, number):
    landed = land_column(tmp_path, [date(2024, 3, 4), number, date(2024, 4, 1), date(2024, 4, 8)])
    assert (values(landed)[1], warnings(landed)) == (None, [("value_does_not_fit", "B3")])


@pytest.mark.parametrize("fields", [["120", "75", "pending", "see note"], ["ask Bob", "1.5", "later", "2", "7"]])
def test_two_stray_words_leave_a_short_column_of_amounts_numeric(tmp_path, fields):
    landed = exported(tmp_path, "Amount", fields)
    assert values(landed) == [None if field[0].isalpha() else Decimal(field) for field in fields]
    assert [code for code, _ in warnings(landed)] == ["value_does_not_fit"]


@pytest.mark.parametrize(
    ("data_type", "cells", "expected", "problems"),
    [
        ("DECIMAL(18,2)", ["1.5", "2"], numbers("1.5 2"), []),
        ("DECIMAL(18,2)", ["1.5", "0.125"], numbers("1.5 0.13"), [("value_rounded", "B3")]),
        ("DECIMAL(4,2)", ["1.5", "100"], [Decimal("1.5"), None], [("value_does_not_fit", "B3")]),
        ("DOUBLE", ["1.5", "'9007199254740993"], [1.5, 2.0**53], [("value_rounded", "B3")]),
        ("DATE", ["2024-03-01", "2024-03-02 10:30"], [date(2024, 3, 1), date(2024, 3, 2)], [("value_rounded", "B3")]),
        ("BIGINT", ["1,234", "2,500"], [1234, 2500], []),
        ("DECIMAL(18,3)", ["1,234", "2,500"], [None, None], [("ambiguous_number", "B2")]),
    ],
)
def test_a_users_type_is_kept_and_what_it_loses_is_reported(data_type, cells, expected, problems):
    landed = given(
        f"Item | Value\nBolt | {cells[0]}\nNut | {cells[1]}", edits=TableEdits({2: ColumnEdit(None, data_type)})
    )
    assert (landed.types[1], values(landed), landed.problems) == (data_type, expected, problems)


def test_postcodes_stay_whole_where_some_have_a_suffix(tmp_path):
    codes = [25401, 25311, "25401-1134", 26505, 25301, 24740, 26101, 25701]
    landed = land_column(tmp_path, codes, header="ZIP")
    assert (landed.column("zip"), landed.problems) == ([*map(str, codes)], [])


@pytest.mark.parametrize("word", ["Not reported", "insufficient data", "Undetermined", "Confidential"])
def test_words_for_no_figure_are_no_warning_among_figures_and_stay_among_words(tmp_path, word):
    figures = land_column(tmp_path, [12, word, 31, 45, word, 8])
    assert figures.column("value") == [12, None, 31, 45, None, 8]
    assert {problem.severity for problem in figures.table.problems} <= {"info"}
    assert land_column(tmp_path, ["Open", word, word, "Closed"]).column("value") == ["Open", word, word, "Closed"]
