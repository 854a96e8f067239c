"""One file against one feed: finding the table by its headers, typing it, and the reasons to reject it."""

import textwrap
from datetime import date
from decimal import Decimal

import numpy as np
import pytest

from support.feeds import COLUMNS
from support.sheets import sheet_from
from xlindy_dagster.feeds.delivery import SourceSheet
from xlindy_dagster.feeds.folder import parse_feed
from xlindy_dagster.feeds.reading import read_delivery
from xlindy_dagster.geometry import Box
from xlindy_dagster.ingestion.work import pipeline_for
from xlindy_dagster.models.model import Model
from xlindy_dagster.settings import Settings
from xlindy_dagster.stage_results import CellLabels, DetectedTable, Label

SETTINGS = Settings()
STORE = '[columns.store]\nheaders = ["Store"]\ntype = "VARCHAR"\n'


def source(picture, name="Sheet1", merges=(), boxes=None, label=None):
    """As the models see it, but for the `boxes` and the one `label` of a detector that has gone wrong."""
    sheet = sheet_from(picture, merges, name)
    found = SourceSheet.of(name, pipeline_for(SETTINGS, Model.load(None)).analyse(sheet))
    if boxes is not None:
        found.tables = [DetectedTable(Box.from_a1(box), 0.9) for box in boxes]
    if label is not None:
        found.labels = CellLabels(np.full(len(sheet), label, np.uint8), np.ones(len(sheet), np.float32))
    return found


def read(*sheets, feed=COLUMNS, path="sales_2026-03.xlsx"):
    declared = parse_feed("sales", 'files = ["*"]\n' + textwrap.dedent(feed))
    return read_delivery(declared, path, "sha", [source(s) if isinstance(s, str) else s for s in sheets], SETTINGS)


def rows(*sheets, also=(), warns=False, **options):
    delivery, table = read(*sheets, **options)
    assert delivery.rejection is None and bool(delivery.notes) == warns, delivery
    names = [name for name in table.column_names if not name.startswith("_") or name in also]
    return [tuple(row.values()) for row in table.select(names).to_pylist()]


def rejection(*sheets, **options):
    delivery, table = read(*sheets, **options)
    assert table is None, table.to_pylist()
    return delivery.rejection


def amount(headers, kind="BIGINT", more=""):
    return f'{STORE}[columns.amount]\nheaders = {headers}\ntype = "{kind}"\n{more}\n'


STORES = [("North", 10), ("South", 7), ("East", 25), ("West", 4)]
REPORT = """
    Sales by store |           |
    Prepared by:   | Finance   |
                   |           |
    *Store*        | *Staff*   | *Revenue*
    North          | 3         | 10
    South          | 4         | 7
                   |           |
    East           | 9         | 25
    West           | 1         | 4
    Total          | 17        | 46
                   |           |
    Figures are provisional. | |
                   |           |
    *Product*      | *Units*   | *Price*
    Cable          | 300       | 2
    Mouse          | 120       | 15
"""


@pytest.mark.parametrize("label", [None, Label.DATA, Label.OTHER, Label.HEADER])
@pytest.mark.parametrize(
    "boxes",
    [None, [], ["A4:C6"], ["A4:B10"], ["B4:C10"], ["A4:C6", "A8:C10"], ["A4:B10", "C4:C10"], ["A5:C10"], ["A1:C16"]],
    ids=["found", "missed", "cut", "narrow", "no labels", "split", "split sideways", "no header", "merged"],
)
def test_the_headers_find_the_whole_table_whatever_the_detector_did(boxes, label):
    assert rows(source(REPORT, boxes=boxes, label=label)) == STORES


@pytest.mark.parametrize("boxes", [None, []])
def test_a_header_repeated_after_a_page_break_goes_on(boxes):
    picture = """
        Store  | Revenue
        North  | 10
        South  | 7
               | Page 1
               |
        Sales, continued |
        Store  | Revenue
        East   | 25
        West   | 4
        Total  | 46
    """
    assert rows(source(picture, boxes=boxes)) == STORES


def test_what_follows_the_total_is_left_out_with_a_warning():
    picture = "Store | Revenue\nNorth | 10\nSouth | 7\nTotal | 17\n|\nLast year | 15"
    assert rows(source(picture, boxes=["A1:B4"]), warns=True) == STORES[:2]


def test_a_bad_last_row_that_the_detector_cut_off_still_rejects():
    picture = "Store | Revenue\nNorth | 10\nSouth | 7\nEast | pending"
    assert "B4 holds 'pending'" in rejection(source(picture, boxes=["A1:B3"], label=Label.DATA)).message


def test_a_footer_and_a_row_of_units_are_no_records():
    picture = "Store | Revenue\n | EUR\nNorth | 10\nSouth | 7\n|\nPrepared by | Kim\n|\nDate | 2026-04-02"
    assert rows(source(picture, boxes=["A1:B4"])) == STORES[:2]


def test_an_error_value_is_null_with_a_warning():
    assert rows("Store | Revenue\nNorth | 10\nSouth | #REF!\nEast | 4", warns=True)[1] == ("South", None)


def test_headers_down_the_left_side():
    assert rows("Store | North | South | East | West\nRevenue | 10 | 7 | 25 | 4\nStaff | 1 | 2 | 3 | 5") == STORES


NESTED = """
    *Store* | *Gross*   |           | *Net*     |
            | *Revenue* | *Returns* | *Revenue* | *Returns*
    North   | 12        | 1         | 10        | 2
    South   | 9         | 3         | 7         | 5
"""


@pytest.mark.parametrize("boxes", [None, [], ["A2:E4"]])
def test_a_pattern_names_levels_and_two_equal_matches_are_an_error(boxes):
    sheet = source(NESTED, merges=["A1:A2", "B1:C1", "D1:E1"], boxes=boxes)
    assert rows(sheet, feed=amount('["NET/revenue"]')) == STORES[:2]
    assert rows(sheet, feed=amount('["Revenue", "Net / Rev*"]').replace('"Revenue", ', "")) == STORES[:2]
    assert rejection(sheet).code == "ambiguous_column"


@pytest.mark.parametrize("header", ["NET  SALES", "Net sales (1)", "Netsales*", "Net sales²", "Net-sales:"])
def test_case_spacing_and_footnote_marks_are_ignored(header):
    assert rows(f"Store | {header}\nNorth | 10\nSouth | 7", feed=amount('["Net sales"]')) == STORES[:2]


def test_a_header_is_text_and_matches_whole_levels():
    assert rows("Store | a.(b)[c]+ | axb\nNorth | 10 | 1\nSouth | 7 | 2", feed=amount('["a.(b)[c]+"]')) == STORES[:2]
    assert rejection("Store | Gross revenue\nNorth | 10\nSouth | 7").closest_header == "Gross revenue"
    assert rejection("Store | Votes (D)\nNorth | 10\nSouth | 7", feed=amount('["Votes (R)"]')).column == "amount"


def test_the_type_tells_a_row_label_from_an_amount_of_the_same_name():
    feed = amount('["Tax"]').replace("Store", "Tax")
    assert rows("TAX | Fees | Tax\nNorth | 1 | 10\nSouth | 2 | 7", feed=feed) == STORES[:2]


@pytest.mark.parametrize("march", ["March 2026", "Mar-26", "2026-03", "März", "31.03.2026"])
def test_period_picks_the_deliverys_own_column(march):
    picture = f"""
        Store | Revenue March 2025 | Revenue Feb 2026 | Revenue {march} | Revenue Jan - March 2026
        North | 1                  | 5                | 10              | 30
        South | 2                  | 6                | 7               | 41
    """
    assert rows(picture, feed=amount('["Revenue {period}"]')) == STORES[:2]


def test_an_unnamed_label_column_and_an_optional_column():
    feed = (
        COLUMNS.replace('"Store", "Branch"', '""')
        + '[columns.x]\nheaders = ["Returns*"]\ntype = "DATE"\nrequired = false'
    )
    assert rows(" | Revenue\nNorth | 10\nSouth | 7\nTotal | 17", feed=feed) == [("North", 10, None), ("South", 7, None)]


@pytest.mark.parametrize(
    ("kind", "cells", "values"),
    [
        ("VARCHAR", ["'00123", "456"], ["00123", "456"]),
        ("BIGINT", ["1,234", "2,000"], [1234, 2000]),
        ("DECIMAL(18,2)", ["'1.234", "'2.000"], [1234, 2000]),
        ("DECIMAL(18,2)", ["1.234,50", "n/a"], [Decimal("1234.5"), None]),
        ("DECIMAL(18,2)", ["0.30000000000000004", "(5)"], [Decimal("0.3"), -5]),
        ("DOUBLE", ["-", "12%"], [None, 0.12]),
        ("DATE", ["03/04/2026", "03/05/2026"], [date(2026, 3, 4), date(2026, 3, 5)]),
        ("BOOLEAN", ["yes", "no"], [True, False]),
    ],
)
def test_the_type_settles_what_the_column_cannot(kind, cells, values):
    found = rows(f"*Store* | *X*\nNorth | {cells[0]}\nSouth | {cells[1]}", feed=amount('["X"]', kind))
    assert [value for _, value in found] == values


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        ("BIGINT", "1", "12.5"),
        ("INTEGER", "1", "3000000000"),
        ("DECIMAL(18,2)", "1.5", "1.2345"),
        ("DECIMAL(4,2)", "1.5", "100"),
        ("DOUBLE", "1.5", "see note"),
        ("DOUBLE", "1", "12345678901234567891"),
        ("DATE", "2026-03-01", "2026-03-02 14:30"),
        ("BOOLEAN", "yes", "maybe"),
    ],
)
def test_a_value_that_its_type_would_lose_rejects(kind, good, bad):
    why = rejection(f"*Store* | *X*\nNorth | {good}\nSouth | {bad}\nEast | {good}", feed=amount('["X"]', kind))
    assert why.code == "value_lost" and "Sheet1!B3 holds" in why.message


def test_a_value_that_reads_two_ways_needs_a_word_in_the_feed():
    picture = "*Store* | *X*\nNorth | '1.234\nSouth | '2.500"
    assert "Add decimal_mark" in rejection(picture, feed=amount('["X"]', "DOUBLE")).message
    assert rows(picture, feed='decimal_mark = ","\n' + amount('["X"]', "DOUBLE")) == [("North", 1234), ("South", 2500)]


def test_a_repeated_key_no_period_and_no_table_reject():
    picture = "Store | Revenue\nNorth | 10\nSouth | 7\nNorth | 4"
    assert "A4 repeats the key of Sheet1!A2" in rejection(picture, feed='key = ["store"]' + COLUMNS).message
    assert rejection(picture, feed='every = "month"' + COLUMNS, path="sales_2026.xlsx").code == "no_period"
    assert rejection("Nothing to report.").code == "no_table"
    assert "It has 'Sheet1'" in rejection(picture, feed='sheets = "Summary*"' + COLUMNS).message


@pytest.mark.parametrize(
    ("path", "sheet", "title", "every", "period"),
    [
        ("mail.zip/2026/jan/report.xlsx", "Sheet1", "Sales", "month", "2026-01"),
        ("sales_2026-04-02.xlsx", "Sheet1", "Sales for March 2026", "month", "2026-03"),
        ("sales_2026-03-31.xlsx", "Sheet1", "Sales", "quarter", "2026-Q1"),
        ("sales.xlsx", "Week 7 2026", "Sales", "week", "2026-W07"),
        ("sales_2026-03.xlsx", "Feb 2026", "Sales", "month", "2026-03"),
    ],
)
def test_the_period(path, sheet, title, every, period):
    found = source(f"{title}\n|\nStore | Revenue\nNorth | 10\nSouth | 7", sheet)
    assert read(found, feed=f'every = "{every}"' + COLUMNS, path=path)[0].period == period


def twice(first, second):
    return f"""
        {first}  |
        *Store*  | *Revenue*
        North    | 10
        South    | 7
        Total    | 17
                 |
        {second} |
        *Store*  | *Revenue*
        North    | 30
        South    | 21
        Total    | 51
    """


def test_two_tables_of_the_same_rows_are_never_added_up_unless_told_apart():
    picture = twice("This month", "Year to date")
    assert 'titles = ["This month"]' in rejection(picture).message
    assert rows(picture, feed='titles = "this month"' + COLUMNS) == STORES[:2]
    feed = COLUMNS + '[columns.region]\nfrom_cell = "Region"\ntype = "VARCHAR"'
    assert rows(twice("Region: A", "Region: B"), feed=feed)[1:3] == [("South", 7, "A"), ("North", 30, "B")]


def test_tables_under_different_titles_stack_with_a_warning():
    picture = twice("Income", "Assets").replace("North    | 30", "Cash | 30").replace("South    | 21", "Stock | 21")
    assert len(rows(picture, warns=True)) == len(rows(picture, feed='titles = "*"' + COLUMNS)) == 4


def test_a_heading_in_a_ledger_does_not_end_it():
    picture = """
        *Date*        | *Store*   | *Revenue*
        2026-03-01    | North     | 10
        2026-03-02    | South     | 7
                      |           |
        *Department:* | *Outdoor* |
        2026-03-03    | East      | 25
        2026-03-04    | West      | 4
    """
    assert [row for row in rows(source(picture, boxes=["A1:C3", "A5:C7"])) if row[1]] == STORES


def test_sheets_stack_but_neither_a_copy_nor_a_sheet_with_a_renamed_header_passes():
    one, two = "Store | Revenue\nNorth | 10\nSouth | 7", "Store | Revenue\nEast | 25\nWest | 4"
    feed = COLUMNS + '[columns.zone]\nfrom_sheet = "Zone {n}"\ntype = "INTEGER"'
    sheets = source("Store | Manager\nNorth | Kim\nSouth | Ali", "List"), source(one, "Zone 1"), source(two, "Zone 2")
    assert rows(*sheets, feed=feed)[1:3] == [("South", 7, 1), ("East", 25, 2)]
    assert rejection(source(one), source(one, "Sheet1 (2)")).code == "ambiguous_table"
    assert rejection(source(one), source(two.replace("Revenue", "Revenues"), "B")).closest_header == "Revenues"
    months = source(two, "February"), source(one, "March")
    assert rows(*months, feed='every = "month"' + COLUMNS) == STORES[:2]


def test_unpivot_gives_a_row_for_each_period_and_leaves_totals_out():
    picture = """
        Region: | North |     |     |       |
                |       |     |     |       |
        *Store* | *Jan* | *Feb* | *Mar* | *Q1* | *Total*
        Mall    | 1     | 2   | 4   | 7     | 7
        Depot   | 10    |     | 40  | 50    | 50
        Total   | 11    | 2   | 44  | 57    | 57
    """
    feed = 'unpivot = ["amount"]\nkey = ["store"]\n' + amount('["{period}"]')
    feed += '[columns.region]\nfrom_cell = ["Region"]\ntype = "VARCHAR"'
    found = rows(picture, feed=feed, also=["_column_period"])
    assert found[2:4] == [("Mall", 2, "North", "2026-02"), ("Depot", None, "North", "2026-02")]
    assert (len(found), sum(row[1] or 0 for row in found)) == (6, 57)


@pytest.mark.parametrize(
    ("top", "rule", "words"),
    [
        ("", "not_null = RULE(true)", "B4 has no value"),
        ("", "minimum = RULE(8)", "B3 holds '7'"),
        ("", "maximum = RULE(9.5)", "B2 holds '10'"),
        ("", "allowed = RULE([10, 11])", "B3 holds '7'"),
        ("min_rows = RULE(4)", "", "row count is 3"),
        ("totals_agree = RULE(true)", "", "B5 states the total 20, but its rows of amount add up to 17"),
    ],
)
def test_a_rule_rejects_or_only_warns(top, rule, words):
    sheet = source("*Store* | *Revenue* | *Staff*\nNorth | 10 | 1\nSouth | 7 | 2\nEast | | 4\nTotal | 20 | 7")
    before, _, rest = (top + "\n" + amount('["Revenue"]', more=rule)).partition("RULE(")
    value, _, after = rest.partition(")")
    assert words in rejection(sheet, feed=before + value + after).message
    delivery, table = read(sheet, feed=f'{before}{{ value = {value}, severity = "warning" }}{after}')
    assert len(table) == 3 and words in delivery.notes[0].message
