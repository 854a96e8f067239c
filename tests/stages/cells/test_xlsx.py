"""Every test runs through the NumPy scan, and again through the XML parser alone."""

import io
import random
import re
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest

from support.cells import (
    MAIN,
    RELATIONS,
    addresses,
    by_xlsxwriter,
    formulas,
    merges,
    problem_codes,
    read,
    sheets_of,
    style_at,
    texts,
    values,
    xlsx,
    xlsx_parts,
    zipped,
)
from support.cells_samples import xlsx_sample
from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.geometry import Box
from xlindy_dagster.settings import Limits
from xlindy_dagster.sheet import Kind, Style, TableObject
from xlindy_dagster.stages.cells import archive
from xlindy_dagster.stages.cells.xlsx import XlsxReader
from xlindy_dagster.stages.cells.xlsx import scan as xlsx_scan
from xlindy_dagster.stages.cells.xlsx import stream as xlsx_stream
from xlindy_dagster.text.spelling import EPOCH


@pytest.fixture(autouse=True, params=["scan", "parser"])
def route(request, monkeypatch):
    monkeypatch.setattr(xlsx_stream, "SMALLEST_SCAN", 0 if request.param == "scan" else 1 << 40)
    return request.param


def under_formats(*cells, **options):
    def fill(workbook, sheet):
        for col, (number, code) in enumerate(cells):
            sheet.write_number(0, col, number, workbook.add_format({"num_format": code}))

    return list(values(read(by_xlsxwriter(fill, **options))).values())


def test_values_styles_and_layout():
    sheet = read(xlsx_sample())
    assert values(sheet) == {
        **{"A1": "TEXT Sales", "A2": "TEXT Total1)", "B2": "DATE 2024-03-01", "C2": "NUMBER 6"},
        **{"A4": "TEXT Column1", "B4": "TEXT Column2", "A5": "NUMBER 1", "B5": "BOOLEAN TRUE"},
        **{"A6": "NUMBER 2", "B6": "TEXT x", "A7": "NUMBER 3", "B7": "NUMBER 4.5"},
    }
    assert style_at(sheet, "A1") == Style(
        *("General", "Normal", 14, "FF0000", True, True, True, "", "FFFF00", "solid", "right", "top", 2, True),
        border_bottom="double",
        border_left="thin",
    )
    assert style_at(sheet, "A5") == Style()
    assert formulas(sheet) == {"C2": "=SUM(A5:A7)"}
    assert merges(sheet) == ["A1:C1"]
    assert sheet.superscript_tails == {sheet.strings.index("Total1)"): 2}
    assert sheet.table_objects == [
        TableObject(Box(4, 1, 7, 2), name="Table1"),
        TableObject(Box(4, 4, 9, 5), is_autofilter=True),
    ]
    assert (sheet.hidden_rows.tolist(), sheet.hidden_cols.tolist()) == ([5], [2])
    assert (sheet.row_heights, sheet.col_widths[3], sheet.row_outline_levels) == ({5: 30}, 20, {5: 2})
    assert (sheet.frozen_rows, sheet.frozen_cols, sheet.is_right_to_left) == (2, 1, True)


def test_chart_sheets_and_empty_sheets_are_empty():
    listed = [(sheet.name, len(sheet), sheet.is_hidden) for sheet in sheets_of(xlsx_sample())[1:]]
    assert listed == [("Empty", 0, True), ("Chart", 0, False)]


def test_1904_dates_shift_and_times_do_not():
    cells = (43890, "yyyy-mm-dd"), (0, "yyyy-mm-dd"), (0.25, "h:mm"), (1.5, "[h]:mm"), (43890, "0")
    assert under_formats(*cells, date_1904=True) == [
        *("DATE 2024-03-01", "DATE 1904-01-01", "TIME 06:00:00", "DURATION 36:00:00", "NUMBER 43890")
    ]


def test_dates_around_the_leap_day_that_1900_did_not_have():
    assert under_formats(*((day, "d/m/yy") for day in (-1, 0, 1, 59, 60, 61, 3e6))) == [
        *("NUMBER -1", "NUMBER 0", "DATE 1900-01-01", "DATE 1900-02-28", "NUMBER 60", "DATE 1900-03-01"),
        "NUMBER 3000000",
    ]


def test_a_clock_format_hides_no_days():
    assert under_formats((1.5, "h:mm"), (45352.5, "h:mm")) == ["DURATION 36:00:00", "DATE 2024-03-01 12:00:00"]


def test_codes_and_long_identifiers_keep_every_digit():
    assert under_formats((123, "0000000")) == ["NUMBER 0000123"]
    row = '<row r="1"><c r="A1"><v>12345678901234567891</v></c><c r="B1" t="s"><v>0</v></c></row>'
    assert values(read(xlsx(row, strings="<si><t>00123</t></si>"))) == {
        "A1": "NUMBER 12345678901234567891",
        "B1": "TEXT 00123",
    }


def test_formula_with_no_cached_value():
    row = """<row r="1"><c r="A1"><f>1+1</f></c><c r="B1"><f>A1</f><v /></c><c r="C1" t="str"><f>B1</f></c>
        <c r="D1" t="str"><f>""</f><v></v></c><c r="E1" t="e"><f>1/0</f><v>#DIV/0!</v></c></row>"""
    sheet = read(xlsx(row))
    assert values(sheet) == {**dict.fromkeys(["A1", "B1", "C1"], "NUMBER 2"), "E1": "ERROR #DIV/0!"}
    assert formulas(sheet) == {"A1": "=1+1", "B1": "=A1", "C1": "=B1", "E1": "=1/0"}
    assert (sheet.cell_is_calculated.tolist(), problem_codes(sheet)) == ([True, True, True, False], [])


def test_placeholder_zero_of_a_library_is_no_value_but_a_calculated_zero_is():
    assert values(read(by_xlsxwriter(lambda _, sheet: sheet.write_row(0, 0, [5, "=A1*2"])))) == {
        "A1": "NUMBER 5",
        "B1": "NUMBER 10",
    }
    assert values(read(xlsx('<row r="1"><c r="A1"><f>1-1</f><v>0</v></c></row>'))) == {"A1": "NUMBER 0"}


def test_shared_and_array_formulas():
    rows = """
        <row r="1"><c r="B1"><f t="shared" ref="B1:C2" si="0">LOG10(A1)&amp;"A1"&amp;$A1+A$1+'Q1'!A1+SUM(D:D)*5%</f>
            <v>1</v></c><c r="E1"><f t="array" ref="E1:E2">A1:A2*2</f><v>2</v></c></row>
        <row r="2"><c r="C2"><f t="shared" si="0"/><v>3</v></c><c r="E2"><v>4</v></c></row>"""
    assert formulas(read(xlsx(rows))) == {
        "B1": """=LOG10(A1)&"A1"&$A1+A$1+'Q1'!A1+SUM(D:D)*5%""",
        "C2": """=LOG10(B2)&"A1"&$A2+B$1+'Q1'!B2+SUM(E:E)*5%""",
        "E1": "=A1:A2*2",
        "E2": "=A1:A2*2",
    }


def test_inline_rich_and_phonetic_strings():
    strings = """<si><t>東京</t><rPh sb="0" eb="2"><t>トウキョウ</t></rPh></si>
        <si><t>a_x000D_&#10;b &lt; _x005F_x0041_</t></si>
        <si><t/></si><si><r><t xml:space="preserve">bold </t></r><r><t>and not</t></r></si><si><t> </t></si>"""
    shared = "".join(f'<c r="{col}1" t="s"><v>{index}</v></c>' for index, col in enumerate("ABCDE"))
    rows = f"""<row r="1">{shared}<c r="F1" t="inlineStr"><is><t xml:space="preserve">  R&amp;D</t></is></c></row>"""
    assert texts(read(xlsx(rows, strings=strings))) == {
        **{"A1": "東京", "B1": "a\r\nb < _x0041_", "D1": "bold and not", "F1": "  R&D"}
    }
    rich = '<row r="1"><c r="A1" t="inlineStr"><is><r><t>a</t></r><r><t><![CDATA[</row>]]></t></r></is></c></row>'
    assert texts(read(xlsx(rich))) == {"A1": "a</row>"}


def test_cells_and_rows_with_no_address():
    rows = '<row><c><v>1</v></c><c/><c><v>2</v></c></row><row r="4"><c r="B4"><v>3</v></c><c><v>4</v></c></row>'
    assert texts(read(xlsx(rows + "<row><c><v>5</v></c></row>"))) == {
        **{"A1": "1", "C1": "2", "B4": "3", "C4": "4", "A5": "5"}
    }


def test_cells_out_of_order_or_written_twice():
    rows = '<row r="2"><c r="A2"><v>1</v></c></row><row r="1"><c r="B1"><v>2</v></c><c r="B1"><v>3</v></c></row>'
    assert list(texts(read(xlsx(rows))).items()) == [("B1", "3"), ("A2", "1")]


def test_strict_ooxml_with_iso_dates():
    parts = xlsx_parts(
        '<row r="1"><c r="A1" t="d"><v>2024-03-01T08:30:00Z</v></c><c r="B1" t="d"><v>08:30:00</v></c></row>'
    )
    for old, new in (MAIN, "spreadsheetml/main"), (RELATIONS, "officeDocument/relationships"):
        parts = {name: part.replace(old, f"http://purl.oclc.org/ooxml/{new}") for name, part in parts.items()}
    assert values(read(zipped(parts))) == {"A1": "DATE 2024-03-01 08:30:00", "B1": "TIME 08:30:00"}


def test_prefixed_namespaces():
    parts = xlsx_parts('<row r="1"><c r="A1" t="s"><v>0</v></c></row>', strings="<si><t>x</t></si>")
    prefixed = {name: re.sub("<(/?)", r"<\1x:", part).replace("xmlns=", "xmlns:x=") for name, part in parts.items()}
    listing = "xl/_rels/workbook.xml.rels"
    assert texts(read(zipped(prefixed | {listing: parts[listing]}))) == {"A1": "x"}


@pytest.mark.parametrize("styles", [None, '<fills><fill/></fills><cellXfs><xf/><xf fillId="0" fontId="9"/></cellXfs>'])
def test_wrong_dimension_empty_fill_and_no_styles_part(styles):
    sheet = read(xlsx('<row r="9"><c r="C9" s="1"><v>1</v></c></row>', styles=styles, before='<dimension ref="A1"/>'))
    assert (texts(sheet), sheet.styles) == ({"C9": "1"}, [Style()])


def test_styled_blanks_and_a_stray_far_cell_cost_nothing():
    blanks = "".join(f'<row r="{row}"><c r="A{row}" s="1"/></row>' for row in range(1_046_000, 1_048_576))
    sheet = read(xlsx(blanks + '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'), max_cells=1)
    assert (texts(sheet), sheet.row_heights) == ({"XFD1048576": "1"}, {})


def test_value_hidden_under_a_merge_is_reported_unless_it_is_a_copy():
    row = '<row r="1"><c r="A1"><v>1</v></c><c r="B1"><v>1</v></c><c r="C1" t="str"><v>lost</v></c></row>'
    sheet = read(xlsx(row, after='<mergeCells><mergeCell ref="A1:C1"/></mergeCells>'))
    assert (texts(sheet), problem_codes(sheet)) == ({"A1": "1"}, ["value_under_merge"])
    assert "C1 = 'lost'" in sheet.problems[0].message and "B1" not in sheet.problems[0].message


def test_text_centred_across_blanks_is_a_merge():
    def fill(workbook, sheet):
        sheet.write_row(0, 0, ["2023", None, None, "2024", None], workbook.add_format({"align": "center_across"}))
        sheet.write_blank(0, 5, None, workbook.add_format({"bold": True}))

    assert merges(read(by_xlsxwriter(fill))) == ["A1:C1", "D1:E1"]


def test_a_missing_shared_string_fails_the_file():
    with pytest.raises(UnreadableFileError, match="A1 of sheet 'Data' points to a string that is missing"):
        read(xlsx('<row r="1"><c r="A1" t="s"><v>1</v></c></row>', strings="<si><t>x</t></si>"))


def _random_value(chance):
    return chance.choice(
        [
            chance.randrange(-(10**12), 10**12),
            chance.random() * 10 ** chance.randrange(-20, 20),
            chance.random() < 0.5,
            "".join(chance.choices("ab <>&\"'é東😀\n", k=5)) + "z",
            date(1950, 1, 1) + timedelta(chance.randrange(40_000)),
            datetime(2020, 1, 1) + timedelta(seconds=chance.randrange(10**8)),
            time(chance.randrange(24), 30),
            timedelta(hours=chance.randrange(500)),
            "#N/A",
            '=A1&"<"',
        ]
    )


def _as_ours(cell):
    value, day = cell.value, timedelta(1)
    if cell.data_type in "efs":
        return {"e": Kind.ERROR, "f": Kind.UNCALCULATED, "s": Kind.TEXT}[cell.data_type], value
    if isinstance(value, datetime | time):
        moment = datetime.combine(EPOCH, value) if isinstance(value, time) else value
        return Kind.TIME if isinstance(value, time) else Kind.DATE, pytest.approx((moment - EPOCH) / day, abs=1e-8)
    if isinstance(value, timedelta):
        return Kind.DURATION, pytest.approx(value / day)
    return Kind.BOOLEAN if isinstance(value, bool) else Kind.NUMBER, float(value)


@pytest.mark.parametrize("seed", range(3))
def test_random_cells_agree_with_openpyxl_across_chunks(seed, route, monkeypatch):
    chance, workbook, buffer = random.Random(seed), openpyxl.Workbook(), io.BytesIO()
    cols = [1, 2, 26, 27, 702, 703, 16384]
    for row, col in chance.sample([(row, col) for row in range(1, 120) for col in cols], 500):
        workbook.active.cell(row, col, _random_value(chance))
    workbook.save(buffer)
    scanned, scan_rows = [], xlsx_scan.scan_rows
    monkeypatch.setattr(archive, "CHUNK_BYTES", 1500)
    monkeypatch.setattr(xlsx_scan, "scan_rows", lambda *given: scanned.append(scan_rows(*given)) or scanned[-1])
    [sheet] = XlsxReader().read(buffer.getvalue(), Limits())  # before its formulas are calculated
    assert set(scanned) == ({True} if route == "scan" else set())
    oracle = openpyxl.load_workbook(buffer).active
    assert len(sheet) == 500
    for index, place in enumerate(addresses(sheet)):
        is_text = sheet.kinds[index] in (Kind.TEXT, Kind.ERROR)
        value = formulas(sheet).get(place) or (sheet.text_at(index) if is_text else float(sheet.numbers[index]))
        assert (sheet.kinds[index], value) == _as_ours(oracle[place])
        assert sheet.styles[sheet.style_ids[index]].number_format == oracle[place].number_format


def test_scanned_and_parsed_stretches_alternate_in_one_sheet(monkeypatch):
    monkeypatch.setattr(archive, "CHUNK_BYTES", 300)
    plain = '<row r="{0}"><c r="A{0}"><f t="shared" si="0"/><v>{0}</v></c></row>'
    unusual = "<row><c><f si='0' t='shared'/><v> {0} </v></c></row>"
    rows = "".join((plain if row % 20 else unusual).format(row) for row in range(2, 100))
    sheet = read(xlsx('<row r="1"><c r="A1"><f t="shared" si="0">B1</f><v>1</v></c></row>' + rows))
    assert texts(sheet) == {f"A{row}": str(row) for row in range(1, 100)}
    assert formulas(sheet) == {f"A{row}": f"=B{row}" for row in range(1, 100)}


@pytest.mark.parametrize(
    ("moment", "format_id", "expected"),
    [
        ("1899-12-30T10:30:00", 20, "TIME 10:30:00"),
        ("1899-12-31T10:30:00Z", 20, "TIME 10:30:00"),
        ("10:30:00", 20, "TIME 10:30:00"),
        ("1899-12-31T12:00:00", 46, "DURATION 36:00:00"),
        ("2024-03-01T10:30:00", 20, "DATE 2024-03-01 10:30:00"),
    ],
)
def test_an_iso_moment_under_a_clock_format(moment, format_id, expected):
    styles = f'<cellXfs><xf/><xf numFmtId="{format_id}"/></cellXfs>'
    content = xlsx(f'<row r="1"><c r="A1" s="1" t="d"><v>{moment}</v></c></row>', styles=styles)
    assert values(read(content)) == {"A1": expected}
