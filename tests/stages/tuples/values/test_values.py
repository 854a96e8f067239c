"""The kinds of value that people send, each through a real file and the default pipeline."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pytest
import xlsxwriter
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from support.extraction import given, land, land_column, land_picture
from xlindy_dagster.stages.tuples.results import ColumnEdit, TableEdits


def decimals(*texts):
    return [text and Decimal(text) for text in texts]


def test_1904_dates_are_those_that_excel_shows(tmp_path):
    days = [date(2024, 3, 1), date(2024, 2, 29), date(1999, 12, 31)]
    assert land_column(tmp_path, days, epoch=CALENDAR_MAC_1904).column("value") == days


@pytest.mark.parametrize(
    ("values", "number_format", "expected"),
    [
        (["00123", "04500", "77001"], None, ["00123", "04500", "77001"]),
        ([123, 45, 1234567], "0000000", ["0000123", "0000045", "1234567"]),
        (["4111111111111111", "12345678901234567890", "17"], None, ["4111111111111111", "12345678901234567890", "17"]),
        (["NA", "None", "EU", "null"], None, ["NA", "None", "EU", "null"]),
        (["A", "B", "A", "C"], None, ["A", "B", "A", "C"]),
        (["+441234567890", "+15551234567"], None, ["+441234567890", "+15551234567"]),
        (["1.2.10", "1.2.11", "2.1.10"], None, ["1.2.10", "1.2.11", "2.1.10"]),
        ([1001, 1002, 1003, 1004, "A-17", 1006], None, ["1001", "1002", "1003", "1004", "A-17", "1006"]),
    ],
)
def test_codes_and_words_stay_text(tmp_path, values, number_format, expected):
    landed = land_column(tmp_path, values, number_format)
    assert (landed.types[1], landed.column("value")) == ("VARCHAR", expected)


def test_digits_stored_as_text_under_an_identifier_header_stay_text(tmp_path):
    assert land_column(tmp_path, ["90210", "10001", "60601"], header="Zip code").column("zip_code")[0] == "90210"


def test_no_digit_of_a_long_number_in_a_csv_is_lost(tmp_path):
    path = tmp_path / "long.csv"
    path.write_text("Item,Card,Amount\nBolt,9007199254740993,-0.10\nNut,12,12345678901234567.89\nPin,7,3.00\n")
    landed = land(path)
    assert landed.column("card") == ["9007199254740993", "12", "7"]
    assert landed.column("amount") == decimals("-0.10", "12345678901234567.89", "3.00")


def test_marks_for_missing_values_leave_a_column_numeric(tmp_path):
    landed = land_column(tmp_path, [5, "n/a", "-", 8, "..", "x", "(S)", "#DIV/0!", 2])
    assert (landed.types[1], landed.column("value")) == ("BIGINT", [5, None, None, 8, None, None, None, None, 2])
    assert landed.problems == [("error_value", "B9"), ("missing_value", "B3")]


def test_a_stray_word_is_null_with_a_problem_that_points_at_it(tmp_path):
    landed = land_column(tmp_path, [5.5, 6, "ask Bob", 8, 2])
    assert landed.column("value") == decimals("5.5", "6", None, "8", "2")
    assert landed.problems == [("value_does_not_fit", "B4")]
    assert "B4 ('ask Bob')" in landed.table.problems[0].message


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1.234,50", "7,25", "1.200"], ["1234.50", "7.25", "1200"]),
        (["1 234,5", "2\xa0000", "3\u202f100,25", "4\u2009000"], ["1234.5", "2000", "3100.25", "4000"]),
        (["(1,200)", "3,400", "5,000"], ["-1200", "3400", "5000"]),
        (["12%", "7.5 %", "100%"], ["0.12", "0.075", "1"]),
        (["$5", "$1,250", "-$3.10", "($2)"], ["5", "1250", "-3.10", "-2"]),
        (["5 €", "1.250,10 €", "EUR 3"], ["5", "1250.10", "3"]),
        (["−3", "–4.5", "+2", "1,250.00-"], ["-3", "-4.5", "2", "-1250"]),
        (["12*", "13.5 (a)", "14 p", "15¹", "16[2]"], ["12", "13.5", "14", "15", "16"]),
        (["1'234.50", "12,34,567", "1.5E+3"], ["1234.50", "1234567", "1500"]),
        (["1,662", "148", "2,638"], ["1662", "148", "2638"]),
        (["٣٤", "١٢٫٥", "１２"], ["34", "12.5", "12"]),
    ],
)
def test_numbers_written_as_text(tmp_path, values, expected):
    landed = land_column(tmp_path, values)
    assert (landed.column("value"), landed.problems) == (decimals(*expected), [])
    assert landed.tuples["B2"][2] == float(expected[0])


def test_a_raised_footnote_mark_is_no_digit(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for row, cells in enumerate([["Region", "Sales"], ["North", 10], ["South"], ["East", 30]]):
            sheet.write_row(row, 0, cells)
        sheet.write_rich_string("B3", "25", workbook.add_format({"font_script": 1}), "1")
    assert land(tmp_path / "book.xlsx").column("sales") == [10, 25, 30]


def test_a_column_keeps_to_one_convention(tmp_path):
    landed = land_column(tmp_path, ["1,5", "2,25", "3.75", "4,5", "6,1"])
    assert landed.column("value") == decimals("1.5", "2.25", None, "4.5", "6.1")
    assert landed.problems == [("value_does_not_fit", "B4")]


@pytest.mark.parametrize(
    ("mark", "expected"), [(None, ["1,234", "2,500"]), (".", [1234, 2500]), (",", decimals("1.234", "2.5"))]
)
def test_an_ambiguous_separator_waits_for_the_setting(tmp_path, mark, expected):
    landed = land_column(tmp_path, ["1,234", "2,500"], decimal_mark=mark)
    assert landed.column("value") == expected
    assert landed.problems == ([] if mark else [("ambiguous_number", "B2")])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ort;Menge;Preis\nBonn;1.234;2,50\nKiel;2.500;3,10\n", 1234),
        ("Site,Ratio\nA1,1.234\nB2,2.500\n", Decimal("1.234")),
    ],
)
def test_the_rest_of_a_csv_settles_a_separator(tmp_path, text, expected):
    (tmp_path / "a.csv").write_text(text)
    assert land(tmp_path / "a.csv").rows[0][1] == expected


def test_money_is_exact(tmp_path):
    landed = land_column(tmp_path, [0.1, 0.1 + 0.2, 100.1 - 100, 19.99], '"$"#,##0.00')
    assert (landed.types[1], sum(landed.column("value"))) == ("DECIMAL(18,2)", Decimal("20.49"))
    assert landed.table.columns[1].unit == "$"


def test_whole_amounts_under_a_money_format_keep_their_cents(tmp_path):
    assert land_column(tmp_path, [10, 25, 40], "#,##0.00").types[1] == "DECIMAL(18,2)"


def test_quotients_and_tiny_numbers_are_not_rounded(tmp_path):
    assert land_column(tmp_path, [1 / 3, 2.5e-12, 7], "0.00").column("value") == [1 / 3, 2.5e-12, 7]


def test_mixed_currencies_are_reported(tmp_path):
    assert land_column(tmp_path, ["$5", "€6", "$7"]).problems == [("mixed_units", "B3")]


@pytest.mark.parametrize(("last", "problems"), [(45, [("mixed_units", "B4")]), (0.45, []), (0, [])])
def test_a_whole_number_among_percentages_is_reported(tmp_path, last, problems):
    assert land_column(tmp_path, ["25%", "30%", last]).problems == problems


def test_currencies_that_only_the_number_formats_show_are_reported(tmp_path):
    def format_amounts(sheet):
        sheet["B2"].number_format = sheet["B3"].number_format = '"$"#,##0.00'
        sheet["B4"].number_format = "[$€-407]#,##0.00"

    landed = land_picture(tmp_path, "*Item* | *Cost*\nBolt | 10\nNut | 25\nGear | 30", adjust=format_amounts)
    assert landed.problems == [("mixed_units", "B4")]


def test_real_dates_and_text_dates_make_one_column(tmp_path):
    landed = land_column(
        tmp_path, [date(2024, 1, 5), "25/03/2024", "04/05/2024", "3 März 2024", "Mar 9, 2024", "2024-12-01"]
    )
    expected = [(1, 5), (3, 25), (5, 4), (3, 3), (3, 9), (12, 1)]
    assert (landed.column("value"), landed.problems) == ([date(2024, *day) for day in expected], [])


@pytest.mark.parametrize(
    ("day_first", "expected"), [(None, "04/05/2024"), (True, date(2024, 5, 4)), (False, date(2024, 4, 5))]
)
def test_an_ambiguous_date_waits_for_the_setting(tmp_path, day_first, expected):
    landed = land_column(tmp_path, [date(2024, 1, 5), "04/05/2024", "01/02/2024"], day_first=day_first)
    assert landed.column("value")[1] == expected
    assert landed.problems == ([("ambiguous_date", "B3")] if day_first is None else [])


@pytest.mark.parametrize(
    ("values", "data_type", "expected"),
    [
        ([time(9, 30), "5:15 pm", time(0, 0, 1)], "TIME", [time(9, 30), time(17, 15), time(0, 0, 1)]),
        ([timedelta(hours=36), "27:30", "0:45"], "INTERVAL", [timedelta(minutes=m) for m in (2160, 1650, 45)]),
        ([True, False, "true"], "BOOLEAN", [True, False, True]),
        ([datetime(2024, 1, 5, 8), "2024-01-06"], "TIMESTAMP", [datetime(2024, 1, 5, 8), datetime(2024, 1, 6)]),
    ],
)
def test_times_durations_and_booleans(tmp_path, values, data_type, expected):
    landed = land_column(tmp_path, values)
    assert (landed.types[1], landed.column("value")) == (data_type, expected)


def test_an_order_borrowed_from_another_column_is_reported():
    landed = given("Item | Ordered | Shipped\nBolt | 25/01/2024 | 01/02/2024\nNut | 02/03/2024 | 03/04/2024")
    assert (landed.column("shipped")[0], landed.problems) == (date(2024, 2, 1), [("date_order_assumed", "C2")])


def test_a_column_that_starts_blank_is_typed_by_the_rest(tmp_path):
    assert land_column(tmp_path, [None] * 300 + [1.5, 2]).column("value")[-3:] == decimals(None, "1.5", "2")


def test_a_column_that_turns_to_text_at_row_5000_loses_nothing(tmp_path):
    path = tmp_path / "long.csv"
    values = [*range(4998), "on hold", "returned"]
    path.write_text("Item,State\n" + "".join(f"Item {row},{value}\n" for row, value in enumerate(values)))
    landed = land(path)
    assert landed.column("state") == list(map(str, values))
    assert landed.problems == [("mixed_types", "B5000")]


def test_a_formula_gives_its_cached_value_and_without_one_null(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "cached.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for row, cells in enumerate([["Item", "Net", "Gross"], ["Bolt", 10, 12], ["Nut", 20], ["Pin", 5, 6]]):
            sheet.write_row(row, 0, cells)
        sheet.write_formula("C3", "=B3*1.2", value=24)
    assert land(tmp_path / "cached.xlsx").column("gross") == [12, 24, 6]
    landed = land_column(tmp_path, [4, "=MYMACRO(B2)", 9])
    assert (landed.column("value"), landed.problems) == ([4, None, 9], [("uncalculated_formula", "B3")])


@pytest.mark.parametrize(
    ("data_type", "cells", "expected"),
    [
        ("VARCHAR", ["1.5", "n/a"], ["1.5", "n/a"]),
        ("BIGINT", ["007", "2.5", "many", "3"], [7, None, None, 3]),
        ("decimal(4, 1)", ["1.26", "999.96", "3"], decimals("1.3", None, "3")),
        ("DATE", ["45352", "20240302", "soon"], [date(2024, 3, 1), date(2024, 3, 2), None]),
        ("BOOLEAN", ["yes", "0", "perhaps"], [True, False, None]),
        ("TIME", ["0.5", "25:00"], [time(12), None]),
    ],
)
def test_a_users_type_is_obeyed(data_type, cells, expected):
    picture = "Item | Value\n" + "\n".join(f"Item {row} | {cell}" for row, cell in enumerate(cells))
    landed = given(picture, edits=TableEdits({2: ColumnEdit(data_type=data_type)}))
    assert landed.column("value") == expected
    assert ("value_does_not_fit" in dict(landed.problems)) == (None in expected)


def test_a_rename_and_an_approval_are_obeyed_and_an_unknown_type_is_not():
    edits = TableEdits({2: ColumnEdit("Item", "INT); DROP TABLE cells")}, is_approved=True)
    landed = given("Item | Value\nBolt | 1", edits=edits)
    assert (landed.names, landed.types, landed.table.is_approved) == (["item_2", "Item"], ["VARCHAR", "BIGINT"], True)
    assert landed.problems == [("unknown_type", "B1")]


def test_numbers_among_codes_stay_text_and_none_is_lost():
    rooms = ["12", "14", "16C", "18", "20A", "lobby", "22", "24"]
    landed = given("\n".join(["Guest | Room", *map(" | ".join, zip("ABCDEFGH", rooms, strict=True))]))
    assert (landed.types, landed.problems) == (["VARCHAR", "VARCHAR"], [])


def test_a_column_that_adds_up_to_its_total_holds_amounts():
    rows = "Greece | T298\nJan | 310\nFeb | 45\nMar | 172\nPoland | T301\nApr | 96\nTotal | 623"
    landed = given("Source | In\n" + rows)
    assert (landed.types[1], landed.problems) == ("BIGINT", [("value_does_not_fit", "B2")])
