import csv
import io
from datetime import date
from types import SimpleNamespace

import duckdb
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.cells import by_xlsxwriter, read
from xlindy_dagster.geometry import Box
from xlindy_dagster.pipeline import Pipeline, SheetEdits
from xlindy_dagster.settings import Settings
from xlindy_dagster.stage_results import DetectedTable, Label
from xlindy_dagster.stages.extracted_tables.plain import find_plain_table

STAFF = """Name,Team,Salary,Left on,Reason,Bonus
Ann,Sales,41000,,,
Bo,,,,,
Cy,Depot,38500,2024-03-01,Moved,250
Di,Depot,,,,
Ed,Sales,52250,,,
Flo,,,,,
"""
NAMES = ["name", "team", "salary", "left_on", "reason", "bonus"]


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(Settings())


def relation(analysis):
    (table,) = analysis.extraction.tables
    flat, width = table.values.to_pylist(), len(table.columns)
    rows = [flat[start : start + width] for start in range(0, len(flat), width)]
    data = [row for row, is_total in zip(rows, table.record_is_derived, strict=True) if not is_total]
    return [column.name for column in table.columns], data


def boxes(analysis):
    return [table.box.a1 for table in analysis.extraction.tables]


@pytest.mark.parametrize(
    "content",
    [
        STAFF,
        "Staff list\n" + STAFF,
        "Staff list,,,,,\nMarch,,,,,\n,,,,,\n" + STAFF + ",,,,,\n\n\n",
        STAFF + "\n(6 rows affected)\n",
        "Staff, March 2024\n" + STAFF,
        "Company,Alder Ltd\nPeriod,2024-03\n\n" + STAFF,
        f"```csv\n{STAFF}```\n",
        STAFF + "Source: payroll\n",
        "# export\n# by: payroll\n" + STAFF.replace("Di,", "# checked, twice, 2\nDi,") + "# end\n",
        STAFF.replace("Ann,", "# first\nAnn,"),
        STAFF.replace("\n", "\r\r\n"),
    ],
)
def test_a_sparse_list_keeps_every_row_and_column(pipeline, content):
    expected = [[field or None for field in line.split(",")] for line in STAFF.splitlines()[1:]]
    analysis = pipeline.analyse(read(content))
    assert relation(analysis) == (NAMES, expected)
    assert relation(pipeline.analyse(analysis.sheet.take(slice(None)), analysis.predicted)) == (NAMES, expected)


@pytest.mark.parametrize(
    "content",
    [
        "Guest,Tea,Cake\nAnn,Tea,Cake\nBo,Tea,\nCy,,Cake\n",
        "Pupil,Maths,Art,Club\nAnn,5,6,\nBo,absent,ill,\nCy,7,9,chess\n",
    ],
)
def test_a_record_that_looks_like_a_header_stays(pipeline, content):
    sheet = read(content)
    assert find_plain_table(sheet).box.first_row == 1
    assert [row[0] for row in relation(pipeline.analyse(sheet))[1]] == ["Ann", "Bo", "Cy"]


def test_comments_are_context(pipeline):
    analysis = pipeline.analyse(read("# gauge export\nday,level\n1,141\n# sensor replaced, offset 2\n2,150\n"))
    assert [item.text for item in analysis.extraction.context] == ["# gauge export", "# sensor replaced, offset 2"]
    assert relation(analysis) == (["day", "level"], [["1", "141"], ["2", "150"]])


def test_a_formatted_workbook_that_is_one_long_list_is_one_table(pipeline):
    def fill(workbook, sheet):
        sheet.write_row(0, 0, ["Port", "Barrels", "Refiner", "Site", "State"], workbook.add_format({"bold": True}))
        for row in range(1, 60):
            sheet.write_row(row, 0, [f"Port {row % 7}", row * 37 % 101, *["Alder", "Ely", "TX"] * (30 < row < 40)])

    assert boxes(pipeline.analyse(read(by_xlsxwriter(fill)))) == ["A1:E60"]


@pytest.mark.parametrize(
    "content",
    [
        "Item,Qty,Price\nBolt,4,1.5\nNut,7,2.5\nDepot,Staff,Rent\nEly,3,900\nRye,5,750\n",
        "Item,Qty\nBolt,4\nNut,7\n\nDepot,Staff\nEly,3\n",
        "Item,Qty,,Depot,Staff\nBolt,4,,Ely,3\nNut,7,,Rye,5\n",
        "Stock,Stock,Stock\nItem,Qty,Price\nBolt,4,1.5\n",
        "Depot,Staff\nEly,3\nRye,5\n\nItem,Qty,Price\nBolt,4,1.5\n",
        ",Stock,\nItem,Qty,Price\nBolt,4,1.5\n",
        "Name:,Ann\nTeam:,Sales\nRoom:,12\n",
        "Name,Ann,Bo,Cy\nAge,31,45,28\nCity,Ely,Rye,Ayr\nSalary,410,385,522\n",
        "Dear all\nPlease find the figures for March attached\nThey are a little lower than we hoped\n",
    ],
)
def test_anything_else_is_left_to_the_detector(content):
    assert find_plain_table(read(content)) is None


def test_headings_of_a_report_stay_headings(pipeline):
    report = "Account,Amount\nIncome,\nFees,480\nGrants,91\nCosts,\nRent,72\nPower,18\n"
    (table,) = pipeline.analyse(read(report)).extraction.tables
    assert table.row_paths.to_pylist() == [
        ["Income", "Fees"],
        ["Income", "Grants"],
        ["Costs", "Rent"],
        ["Costs", "Power"],
    ]


def test_a_correction_wins(pipeline):
    analysis = pipeline.analyse(read(STAFF))
    drawn = SheetEdits(tables=[DetectedTable(Box.from_a1("A1:C4"), 1.0)])
    assert boxes(pipeline.correct(analysis, drawn)) == ["A1:C4"]
    noted = pipeline.correct(analysis, SheetEdits(labels=[(Box.from_a1(at), Label.NOTE) for at in ("A3:F3", "A7:F7")]))
    assert (boxes(noted), [row[0] for row in relation(noted)[1]]) == (["A1:F6"], ["Ann", "Cy", "Di", "Ed"])
    titled = pipeline.correct(analysis, SheetEdits(labels=[(Box.from_a1("A1:F1"), Label.TITLE)]))
    assert "name" not in [column.name for table in titled.extraction.tables for column in table.columns]


def test_a_detector_that_the_user_picked_decides():
    picked = Pipeline(Settings(detector="rac"))
    picked.detector = SimpleNamespace(detect=lambda layout: [DetectedTable(Box.from_a1("A1:B3"), 0.5)])
    assert boxes(picked.analyse(read(STAFF))) == ["A1:B3"]


WORDS = ["Alder", "Birch & Co", "Cedar, Ely", 'the "Elm"', "Fir; Oak", "Größe", "Hazel\nWood", "#7 Ivy", "Juniper"]
FIELDS = [
    st.sampled_from(WORDS),
    st.integers(10_000, 99_999).map(lambda number: str(number * 7919 % 1_000_003)),
    st.integers(100, 99_999).map(lambda cents: f"{cents * 7919 % 1_000_003 / -100:.2f}"),
    st.dates(date(1990, 1, 1), date(2040, 1, 1)).map(str),
]


@st.composite
def rectangles(draw):
    header = draw(st.permutations(["item", "owner", "amount", "due", "remark", "weight", "site", "cost"]))
    height, columns = draw(st.integers(1, 25)), []
    for col in range(draw(st.integers(2, len(header)))):
        field = draw(st.sampled_from(FIELDS))
        filled = draw(st.sets(st.integers(0, height - 1))) if col and draw(st.booleans()) else range(height)
        columns.append([header[col], *(draw(field) if row in filled else "" for row in range(height))])
    return list(zip(*columns, strict=True))


@settings(max_examples=60, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(rectangles(), st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_never_worse_than_read_csv(pipeline, tmp_path, records, delimiter, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(records)
    (path := tmp_path / "plain.csv").write_bytes(text.getvalue().encode())
    theirs = duckdb.read_csv(str(path), header=True, sep=delimiter, quotechar='"', escapechar='"', all_varchar=True)
    (table,) = pipeline.analyse(read(path.read_bytes())).extraction.tables
    assert [column.name for column in table.columns] == theirs.columns

    def meant(field):
        return field and (float(field) if field.lstrip("-").replace(".", "").isdigit() else field.split())

    expected = [meant(field) for row in theirs.fetchall() for field in row]
    assert list(map(meant, table.values.to_pylist())) == expected
