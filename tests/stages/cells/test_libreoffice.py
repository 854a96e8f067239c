"""Workbooks that LibreOffice has saved in each of its formats give the same relation as the originals."""

import re
import shutil
import subprocess
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pytest
import xlsxwriter

from support.cells import style_at
from support.extraction import land

pytestmark = pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")

FORMATS = {
    "xlsx": "xlsx:Calc MS Excel 2007 XML",
    "xls": "xls:MS Excel 97",
    "ods": "ods",
    "fods": "fods",
    "xml": "xml:MS Excel 2003 XML",
    "html": "html",
    "csv": "csv:Text - txt - csv (StarCalc):44,34,76",
}
WITH_LOOKS = "xlsx", "xls", "ods", "fods"

# For each column: its header, number format and cells, and what lands if that is something else.
WORKBOOKS = {
    "orders": [
        ("Customer", "General", ["Åkesson & Co", 'The "Birch", Ltd', "漢字 😀", "Elm"]),
        ("Code", "@", ["00417", "00020", "10300", "00001"]),
        ("Ordered", "yyyy-mm-dd", [date(2024, 2, 29), date(2024, 3, 1), date(1999, 12, 31), date(2024, 3, 13)]),
        ("Units", "0", [2, -3, 40, 500]),
        ("Price", "#,##0.00", [1234.5, 0.25, 19.99, 7], list(map(Decimal, ["1234.5", "0.25", "19.99", "7"]))),
        ("Share", "0.0%", [0.125, 0.5, 0.075, 0.3], list(map(Decimal, ["0.125", "0.5", "0.075", "0.3"]))),
    ],
    "customers": [
        ("Customer", "General", ["Alder", "Birch", "Cedar"]),
        ("Postcode", r"00000\-0000", [21341234, 100011002, 1], ["02134-1234", "10001-1002", "00000-0001"]),
        ("Orders", "0", [2, 3, 4]),
    ],
    "shifts": [
        ("Crew", "General", ["North", "South", "East"]),
        ("Paid", '[=0]"";yyyy-mm-dd', [45352, 0, 45354], [date(2024, 3, 1), None, date(2024, 3, 3)]),
        ("Start", "hh:mm", [time(8, 30), time(22), time(0, 15)]),
        ("Signed", "hh:mm", [datetime(2024, 3, 1, 10, 30), datetime(2024, 3, 2, 6), datetime(2024, 3, 3, 23, 45)]),
        ("Worked", "[h]:mm:ss", [timedelta(hours=36), timedelta(hours=7.5), timedelta(hours=100)]),
    ],
    "budget": [
        ("Department", "General", ["Kitchen", "Garden", "Office"]),
        ("Planned", '[=0]"-";#,##0,', [4200000, 950400, 1800000]),
        ("Spent", "#,##0,", [4100123, 990000, 17000]),
    ],
}
TITLES = {"budget": "Budget in thousands"}
# A text file holds only what is shown, and LibreOffice drops custom number formats from Excel 2003 XML.
LOSSY = {("shifts", "csv"), ("budget", "csv"), ("shifts", "xml"), ("budget", "xml"), ("customers", "xml")}
CASES = [(name, suffix) for name in WORKBOOKS for suffix in FORMATS if (name, suffix) not in LOSSY]


def write(path, columns, title):
    with xlsxwriter.Workbook(path) as workbook:
        sheet, top = workbook.add_worksheet(), 2 * bool(title)
        sheet.write(0, 0, title)
        for col, (header, code, cells, *_) in enumerate(columns):
            sheet.write(top, col, header, workbook.add_format({"bold": True}))
            sheet.write_column(top + 1, col, cells, workbook.add_format({"num_format": code}))


def write_looks(path):
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", 7, workbook.add_format({"font_strikeout": True, "bg_color": "#FFFF00", "font_color": "red"}))
        sheet.write_url("A2", "https://example.com/a?b=1#c", string="Site")
        sheet.write_comment("A1", "Meter faulty,\nan estimate 😀")
        sheet.write_comment("C5", "On an empty cell")


def without_filler(path):
    """LibreOffice's filter for Excel 2003 XML fails on the empty columns that run to the edge of a sheet."""
    copy = path.parent.with_name(path.name)
    copy.write_bytes(re.sub(rb'-repeated="\d{4,}"', b'-repeated="1"', path.read_bytes()))
    return copy


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libreoffice")
    for name, columns in WORKBOOKS.items():
        write(folder / f"{name}.xlsx", columns, TITLES.get(name))
    write_looks(folder / "looks.xlsx")
    office = ["soffice", f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--headless"]
    for suffix, target in FORMATS.items():
        sources = map(without_filler, (folder / "saved").glob("*.fods")) if suffix == "xml" else folder.glob("*.xlsx")
        command = [*office, "--convert-to", target, "--outdir", folder / "saved", *sources]
        subprocess.run(command, check=True, capture_output=True, timeout=300)
    return folder


def relation(landed):
    return landed.names, landed.types, [column.scale for column in landed.table.columns], landed.rows


@pytest.mark.parametrize("name", WORKBOOKS)
def test_the_originals_land_as_they_were_written(saved, name):
    landed = land(saved / f"{name}.xlsx")
    assert landed.rows == list(zip(*(column[-1] for column in WORKBOOKS[name]), strict=True))
    assert {column.scale for column in landed.table.columns} <= {None, 1}


@pytest.mark.parametrize(("name", "suffix"), CASES)
def test_each_format_gives_the_same_relation(saved, name, suffix):
    assert relation(land(saved / "saved" / f"{name}.{suffix}")) == relation(land(saved / f"{name}.xlsx"))


def test_times_and_durations_in_excel_2003_xml(saved):
    ours, original = land(saved / "saved/shifts.xml"), land(saved / "shifts.xlsx")
    assert [row[2:] for row in ours.rows] == [row[2:] for row in original.rows]


@pytest.mark.parametrize("path", ["looks.xlsx", *(f"saved/looks.{suffix}" for suffix in WITH_LOOKS)])
def test_each_format_keeps_comments_links_and_styles(saved, path):
    sheet = land(saved / path).sheet
    assert [comment[:3] for comment in sheet.comments] == [
        (1, 1, "Meter faulty,\nan estimate 😀"),
        (5, 3, "On an empty cell"),
    ]
    assert (sheet.texts.to_pylist(), sheet.hyperlinks) == (["7", "Site"], {(2, 1): "https://example.com/a?b=1#c"})
    style = style_at(sheet, "A1")
    assert (style.is_struck_out, style.fill_color, style.font_color) == (True, "FFFF00", "FF0000")
    assert not style_at(sheet, "A2").is_struck_out
