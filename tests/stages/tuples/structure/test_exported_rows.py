"""Rows that exports put among their records, and blanks that do or do not mean "as above"."""

import random
from datetime import date
from decimal import Decimal

import pytest

from support.exports import land_csv, warnings
from support.extraction import cast_records, given, land_picture
from xlindy_dagster.stage_results import Label

DEPOTS = "Leeds,14,210.5\nYork,9,130\nHull,31,480.25"
DEPOT_ROWS = [("Leeds", 14, Decimal("210.5")), ("York", 9, 130), ("Hull", 31, Decimal("480.25"))]


@pytest.mark.parametrize(
    "line",
    ["-----,-------,------", "===,===,===", "--,--,--", "#adm2+name,#count,#weight", "string,int,decimal", "5s,4n,8n"],
)
def test_dashes_and_tags_under_the_header_are_no_data(tmp_path, line):
    landed = land_csv(tmp_path, f"depot,pallets,weight\n{line}\n{DEPOTS}\n(3 rows affected)")
    assert (landed.names, landed.rows, landed.problems) == (["depot", "pallets", "weight"], DEPOT_ROWS, [])


@pytest.mark.parametrize(
    ("line", "units"),
    [
        ("Units,,kg", [None, None, "kg"]),
        ("Einheit,Stk,t", [None, "Stk", "t"]),
        (",pcs,g", [None, "pcs", "g"]),
        ("[-],[pcs],[kg/m3]", [None, "pcs", "kg/m3"]),
        ("-,%,EUR", [None, "%", "EUR"]),
    ],
)
def test_a_row_of_units_gives_the_columns_theirs(tmp_path, line, units):
    landed = land_csv(tmp_path, f"depot,pallets,weight\n{line}\n{DEPOTS}")
    assert (landed.names[0], landed.rows, landed.problems) == ("depot", DEPOT_ROWS, [])
    assert [column.unit for column in landed.table.columns] == units


@pytest.mark.parametrize("first", ["Bath,n/a,-", "Bath,s,t", "Bath,F,"])
def test_a_first_record_of_flags_is_no_row_of_units(tmp_path, first):
    assert land_csv(tmp_path, f"depot,pallets,weight\n{first}\n{DEPOTS}").rows == [("Bath", None, None), *DEPOT_ROWS]


@pytest.mark.parametrize("line", ["TOA5,Mill,CR6,4411", "TOA5,Mill,CR6,A7,CR6.Std.12,Hourly", "724940,Mill,CA,-8.0"])
def test_a_loggers_settings_above_the_header_are_context(tmp_path, line):
    landed = land_csv(
        tmp_path,
        f"""
        {line}
        TIMESTAMP,RECORD,AirT,Wind
        TS,RN,Deg C,m/s
        ,,Avg,Avg
        2024-05-01 00:00:00,100,8.4,1.2
        2024-05-01 01:00:00,101,8.1,0.9
        2024-05-01 02:00:00,102,7.7,2.4
        """,
    )
    assert [path[0] for path in landed.header_paths] == ["TIMESTAMP", "RECORD", "AirT", "Wind"]
    assert len(landed.rows) == 3


@pytest.mark.parametrize(
    "marks",
    [("Open,Header", "Open,Data", "Cash,Header", "Cash,Data"), ("Open", "Open", "Cash", "Cash"), ("H", "D", "H", "D")],
)
def test_lists_whose_lines_name_their_record_are_a_table_each(tmp_path, marks):
    text = "{0},Symbol,Quantity,Value\n{1},AAA,10,215.5\n{1},BBB,4,412\n{1},CCC,7,12\n{2},Currency,End\n{3},USD,320"
    tables = land_csv(tmp_path, text.format(*marks)).extraction.tables
    assert [(table.columns[-1].name, [row[-1] for row in cast_records(table)]) for table in tables] == [
        ("value", [215.5, 412, 12]),
        ("end_", [320]),
    ]


def test_units_over_groups_of_rows_head_each_group():
    landed = given("Corn | 2023 | 2024\n | Million acres\nPlanted | 91.9 | 97.2\n | Bushels\nYield | 147.2 | 123.4")
    assert landed.names == ["corn", "c_2023", "c_2024"]
    assert landed.row_paths == [["Million acres", "Planted"], ["Bushels", "Yield"]]


def test_a_comment_in_a_workbook_is_context():
    landed = given("Site | Level\nWeir | 141\n# sensor replaced\nWeir | 150\n# of gates | 2")
    assert (landed.column("level"), landed.context("note")[0].text) == ([141, 150, 2], "# sensor replaced")


@pytest.mark.parametrize(
    ("filters", "header"),
    [
        ("Region | North", "*Row Labels* | *Count of Tickets*"),
        ("Jahr | 2024\nRegion | (Alle)\nKanal | Web", "Zeilenbeschriftungen | Summe von Tickets"),
        ("Year | (All)", "Topic | Tickets"),
        ("Region | North", "Topic | Tickets"),
    ],
)
def test_a_pivot_tables_filters_are_context(tmp_path, filters, header):
    landed = land_picture(tmp_path, f"{filters}\n|\n{header}\nBilling | 41\nDelivery | 27\nReturns | 13\nOther | 6")
    assert landed.rows == [("Billing", 41), ("Delivery", 27), ("Returns", 13), ("Other", 6)]
    assert landed.header_paths == [[name.strip("* ")] for name in header.split("|")]
    assert [item.key for item in landed.context("key_value")] == [line.split()[0] for line in filters.split("\n")]


@pytest.mark.parametrize(
    "text",
    [
        """
        Date,Narrative,Out,In
        2024-09-02,Card payment to,23.50,
        ,Harbour,,
        ,Hardware,,
        2024-09-05,Bank fee,6.00,
        2024-09-11,Transfer from,,400.00
        ,Alder Holdings,,
        """,
        """
        Date,Details,Out,In
        2024-09-02,Card payment to,,
        ,Harbour,,
        ,Hardware,23.50,
        2024-09-05,Bank fee,6.00,
        2024-09-11,Transfer from,,
        ,Alder Holdings,,400.00
        """,
        """
        No,Description,Out,In
        A1,Card payment to,23.50,
        ,Harbour Hardware,,
        A2,Bank fee,6.00,
        A3,Transfer from,,400.00
        ,Alder Holdings,,
        """,
    ],
)
def test_a_record_that_continues_is_one_row(tmp_path, text):
    landed = land_csv(tmp_path, text)
    assert [row[1:] for row in landed.rows] == [
        ("Card payment to Harbour Hardware", Decimal("23.5"), None),
        ("Bank fee", 6, None),
        ("Transfer from Alder Holdings", None, 400),
    ]
    assert (all(row[0] for row in landed.rows), warnings(landed)) == (True, [])


def test_a_heading_or_a_row_that_the_user_calls_data_continues_nothing():
    picture = "Code | Name | Pay\n | North\nA1 | Ann | 5\n | South\nB2 | Bo | 7"
    assert given(picture).column("name")[-1] == "Bo"
    assert "Ann" in given(picture).column("name")
    picture = "Date | Memo | Pay\n2024-01-02 | Rent | 5\n | Garage\n2024-01-03 | Fuel | 7"
    assert given(picture).column("memo") == ["Rent Garage", "Fuel"]
    assert given(picture, told={"B3": Label.DATA}).column("memo") == ["Rent", "Garage", "Fuel"]


@pytest.mark.parametrize("key_lines", ["Order,{},Placed,{}", "Order: {}\nPlaced: {}", "Order:,{}\nPlaced:,{}"])
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_blocks_put_their_keys_on_each_row(tmp_path, key_lines, gap):
    orders = {
        "W-1": "k1,Mug,2,9.5\nk4,Plate,6,27",
        "W-2": "k2,Bowl,1,6\nk9,Jug,3,12",
        "W-3": "k7,Tray,4,22\nk1,Mug,1,5",
    }
    blocks = (
        f"{key_lines.format(order, f'2024-03-0{order[-1]}')}\nSKU,Name,Quantity,Cost\n{lines}"
        for order, lines in orders.items()
    )
    landed = land_csv(tmp_path, gap.join(blocks))
    tables = landed.extraction.tables
    assert [cast_records(table)[-1] for table in tables] == [
        ("k4", "Plate", 6, 27, "W-1", date(2024, 3, 1)),
        ("k9", "Jug", 3, 12, "W-2", date(2024, 3, 2)),
        ("k1", "Mug", 1, 5, "W-3", date(2024, 3, 3)),
    ]
    assert [column.name for column in tables[1].columns] == ["sku", "name", "quantity", "cost", "order_", "placed"]
    assert (tables[1].row_paths[0].as_py()[0], warnings(landed)) == ("W-2", [])


def test_plates_under_their_labels_are_a_table_each(tmp_path):
    def plate(label, start):
        rows = (
            f"{row} | " + " | ".join(f"{(start + 7 * ord(row) + 13 * col) % 19 / 8}" for col in range(6))
            for row in "ABCD"
        )
        return f"Label: {label}\n<> | 1 | 2 | 3 | 4 | 5 | 6\n" + "\n".join(rows)

    tables = land_picture(tmp_path, f"{plate('OD600', 1)}\n|\n|\n{plate('GFP', 5)}").extraction.tables
    assert [(table.box.a1, len(table.record_lines)) for table in tables] == [("A2:G6", 4), ("A10:G14", 4)]


@pytest.mark.parametrize("question", ["Which rooms do you use?", "Rooms"])
def test_a_surveys_question_heads_all_its_answers(tmp_path, question):
    landed = land_csv(
        tmp_path,
        f"""
        Respondent,Visits,{question},,,Comment
        ,Choice,Gym,Pool,Sauna,Text
        R1,Weekly,Gym,,Sauna,Good
        R2,Daily,,Pool,,Too cold
        R3,Monthly,Gym,Pool,,
        """,
    )
    assert landed.header_paths[2:5] == [[question, answer] for answer in ("Gym", "Pool", "Sauna")]
    assert landed.column("respondent") == ["R1", "R2", "R3"]


def test_a_surveys_questions_and_import_ids_are_no_answers(tmp_path):
    landed = land_csv(
        tmp_path,
        """
        ResponseId,Q1,Q2
        Response ID,How old are you?,Where do you live?
        "{""ImportId"":""_recordId""}","{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"
        R_1,34,Leeds
        R_2,51,York
        """,
    )
    assert (landed.rows, landed.header_paths[1]) == (
        [("R_1", 34, "Leeds"), ("R_2", 51, "York")],
        ["Q1", "How old are you?"],
    )


def test_an_optional_first_column_keeps_its_blanks(tmp_path):
    landed = land_csv(tmp_path, "Coupon,Customer,Amount\nSAVE10,Ann,52\n,Bob,48\n,Cat,61\nVIP,Dan,58\n,Eve,45")
    assert (landed.column("coupon"), warnings(landed)) == (["SAVE10", None, None, "VIP", None], [])
    assert landed.row_paths[1] == ["SAVE10", "Bob"]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("header", ["Company", "Department"])
def test_no_contact_gets_a_company_that_they_do_not_have(seed, header):
    chance, names = random.Random(seed), ["Ann", "Bo", "Cy", "Di", "Ed", "Flo", "Gus"]
    companies = [f"Firm {row}" if not row or chance.random() < 0.4 else None for row in range(60)]
    lines = (
        f"{company or ''} | {names[row % 7] if seed % 2 else chance.choice(names)} | {chance.randrange(999)}"
        for row, company in enumerate(companies)
    )
    assert [row[0] for row in given(f"{header} | Name | Spend\n" + "\n".join(lines)).rows] == companies


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ("Alder | Q1 | 3\n | Q2 | 5\nBirch | Q1 | 9\n | Q2 | 4", {}),
        ("Alder | Ann | 3\n | Bo | 5\nBirch | Cy | 9\n | Di | 4", {"merges": ["A2:A3", "A4:A5"]}),
        ('Alder | Ann | 3\n" | Bo | 5\nBirch | Cy | 9\n" | Di | 4', {}),
        ("Alder | Ann | 3\n | Bo | 5\n|\nBirch | Cy | 9\n | Di | 4", {}),
        ("Alder | Ann | 3\n | Bo | 5\n | Total | 8\nBirch | Cy | 9\n | Di | 4\n | Total | 13", {}),
        ("Alder | Ann | 3\n | Bo | 5\nBirch | Cy | 9\n | Di | 4", {"told": {"A2:A4": Label.GROUP_HEADER}}),
    ],
)
def test_blanks_are_filled_on_evidence(rows, options):
    assert given(f"Firm | Item | Spend\n{rows}", **options).column("firm") == ["Alder", "Alder", "Birch", "Birch"]


def test_a_date_written_once_a_day_is_filled_in():
    landed = given("Date | Memo | Pay\n2024-01-02 | Rent | 5\n | Fuel | 7\n | Tea | 1\n2024-01-05 | Gas | 9")
    assert [day.day for day in landed.column("date")] == [2, 2, 2, 5]


def test_facts_about_each_series_head_it_and_are_not_summed():
    picture = """
        Series       | Exports    | Imports
        Unit         | Tonnes     | Tonnes
        First month  | 2024-01-01 | 2024-01-01
        Observations | 3          | 3
        Code         | EX-100     | IM-200
        2024-01-01   | 17         | 23
        2024-02-01   | 19         | 29
        2024-03-01   | 11         | 31
    """
    landed = given(picture, labels={"A1:C2": Label.HEADER, "A5:C5": Label.HEADER})
    assert [row[1:] for row in landed.rows] == [(17, 23), (19, 29), (11, 31)]
    assert landed.problems == []
