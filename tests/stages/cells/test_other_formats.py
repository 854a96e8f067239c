import quopri

import pytest

from support.cells import (
    formulas,
    merges,
    ods,
    ods_content,
    problem_codes,
    read,
    sheets_of,
    style_at,
    texts,
    values,
    xml2003,
)
from support.cells_samples import (
    SAMPLES,
    html_sample,
    ods_sample,
    xlsb_sample,
    xml2003_sample,
)
from xlindy_dagster.geometry import Box
from xlindy_dagster.settings import Limits
from xlindy_dagster.sheet import TableObject
from xlindy_dagster.stages.cells import read_workbook
from xlindy_dagster.stages.cells.number_formats import analyse_format
from xlindy_dagster.stages.cells.ods.formulas import to_a1


def test_the_bytes_choose_the_reader():
    assert [read_workbook(sample(), Limits()).format for sample in SAMPLES.values()] == list(SAMPLES)


def test_ods():
    sheet = read(ods_sample(), max_cells=13)
    assert values(sheet) == {
        **{"A1": "TEXT   Sales\nnet1)", "C1": "NUMBER 00123", **dict.fromkeys(["A2", "B2", "A3", "B3"], "NUMBER 0.5")},
        **{"A4": "DATE 2024-03-01 08:30:00", "B4": "TIME 08:30:00", "C4": "DURATION 36:00:00", "D4": "BOOLEAN TRUE"},
        **{"E4": "NUMBER 2", "F4": "ERROR #DIV/0!", "G4": "NUMBER 0.5"},
    }
    assert formulas(sheet) == {"E4": "=SUM(A2:B3,'Q 1'!$A$1)", "F4": "=1/0", "G4": "=A2"}
    style = style_at(sheet, "A1")
    assert (style.is_bold, style.fill_color, style.border_bottom) == (True, "FFFF00", "thin")
    assert (merges(sheet), sheet.superscript_tails, sheet.row_heights) == (["A1:B1"], {0: 2}, {1: 36})
    assert (sheet.hidden_rows.tolist(), sheet.hidden_cols.tolist()) == ([2, 3], [2])
    assert (sheet.row_outline_levels, sheet.frozen_rows) == ({2: 1, 3: 1}, 1)


def test_flat_ods_with_a_filter():
    sheet = read(
        ods_content("""<table:table table:name="Data"><table:table-row><table:table-cell><text:p>x</text:p>
        </table:table-cell></table:table-row></table:table><table:database-ranges><table:database-range
        table:target-range-address="Data.A1:Data.B5" table:display-filter-buttons="true"/></table:database-ranges>""")
    )
    assert (texts(sheet), sheet.table_objects) == ({"A1": "x"}, [TableObject(Box(1, 1, 5, 2), is_autofilter=True)])


def test_ods_formula_keeps_its_strings_and_errors():
    assert to_a1('of:=IF([.A1]="[.a;b]";#DIV/0!;{1;2|3;4})') == '=IF(A1="[.a;b]",#DIV/0!,{1,2;3,4})'


@pytest.mark.parametrize(("is_1904", "day"), [(False, "2024-03-01"), (True, "2028-03-02")])
def test_xlsb(is_1904, day):
    sheet = read(xlsb_sample(is_1904))
    assert values(sheet) == {
        **{"A1": "TEXT Region", "A2": "NUMBER -1.5", "B2": f"DATE {day}", "C2": "ERROR #DIV/0!"},
        **{"D2": "BOOLEAN TRUE", "E2": "TEXT next", "XFD1048576": "NUMBER 2.5"},
    }
    assert (merges(sheet), sheet.hidden_rows.tolist(), sheet.hidden_cols.tolist()) == (["A1:B1"], [2], [2])
    assert style_at(sheet, "B2").is_bold


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_excel_2003_xml(encoding):
    sheet = read(xml2003_sample().decode().encode(encoding))
    assert values(sheet) == {
        **{"A1": "TEXT Salesa", "C1": "TEXT 00123", "A3": "DATE 2024-03-01", "B3": "TIME 08:30:00"},
        **{"C3": "DURATION 36:00:00", "E3": "NUMBER 1.5", "F3": "BOOLEAN TRUE", "G3": "ERROR #N/A"},
        "H3": "NUMBER 1.5",
    }
    assert formulas(sheet) == {"E3": "=SUM(E1:E2,$A$1,D:D)", "H3": "=E3"}
    style = style_at(sheet, "A1")
    assert (style.is_bold, style.fill_color, style.border_bottom) == (True, "FFFF00", "medium")
    assert (merges(sheet), sheet.superscript_tails, sheet.row_heights) == (["A1:B1"], {0: 1}, {1: 30})
    assert (sheet.hidden_rows.tolist(), sheet.hidden_cols.tolist(), sheet.col_widths) == ([3], [2], {2: 20})
    assert (sheet.is_hidden, sheet.frozen_rows, sheet.table_objects[0].box.a1) == (True, 1, "A1:C3")


def test_html():
    sheet = read(html_sample())
    assert values(sheet) == {
        **{"A1": "TEXT Sales & costs", "A2": "TEXT By region", "A3": "TEXT Region", "B3": "TEXT Yeara"},
        **{"B4": "NUMBER 2023", "C4": "NUMBER 2024", "A5": "TEXT North\neast", "B5": "TEXT 123", "C5": "TEXT 1.234"},
        **{"A6": "TEXT Total", "B6": "NUMBER 1234.567", "C6": "NUMBER 1.50", "A8": "TEXT Source: us"},
    }
    assert (merges(sheet), sheet.hidden_rows.tolist(), formulas(sheet)) == (["A3:A4", "B3:C3"], [5], {"B6": "=B5"})
    assert [style_at(sheet, place).is_bold for place in ("A1", "A3", "A5", "A6")] == [True, True, False, True]
    assert style_at(sheet, "A3").fill_color == "FFFF00"
    assert sheet.superscript_tails == {sheet.strings.index("Yeara"): 1}


def test_html_tables_do_not_touch_and_a_nested_one_follows_its_parent():
    page = "<table><tr><td>a<td><table><tr><td>b<td>c</table></table><table><tr><td>d</table>"
    assert texts(read(page)) == {"A1": "a", "A3": "b", "B3": "c", "A5": "d"}


def test_html_in_its_declared_encoding_or_in_a_web_archive():
    page = '<meta charset="windows-1251"><table><tr><td>Я<td>1</table>'.encode("cp1251")
    headers = b"MIME-Version: 1.0\nContent-Type: text/html\nContent-Transfer-Encoding: quoted-printable\n\n"
    assert texts(read(page)) == texts(read(headers + quopri.encodestring(page))) == {"A1": "Я", "B1": "1"}


def test_html_that_stops_inside_a_table_says_so():
    assert problem_codes(read("<table><tr><td>12<td>3")) == ["unclosed_table"]


def ods_cell(attributes, content="", styles=""):
    style = '<style:style style:name="c" style:family="table-cell" style:data-style-name="n"/>' if styles else ""
    cell = f'<table:table-cell table:style-name="c" {attributes}>{content}</table:table-cell>'
    return read(ods(f"<table:table-row>{cell}</table:table-row>", styles + style))


def test_ods_display_factor():
    number = '<number:number number:decimal-places="1" number:grouping="true" number:display-factor="1000000"/>'
    styles = f'<number:number-style style:name="n">{number}</number:number-style>'
    sheet = ods_cell('office:value-type="float" office:value="2500000"', styles=styles)
    assert (texts(sheet), analyse_format(sheet.styles[0].number_format).thousands_scale) == ({"A1": "2500000"}, 2)


def test_ods_timestamp_under_a_clock_format():
    styles = '<number:time-style style:name="n"><number:hours/><number:minutes/></number:time-style>'
    sheet = ods_cell('office:value-type="time" office:time-value="PT1088458H30M00S"', styles=styles)
    assert values(sheet) == {"A1": "DATE 2024-03-01 10:30:00"}


@pytest.mark.parametrize("shape", ["rect", "ellipse", "caption", "custom-shape", "connector"])
def test_ods_text_of_a_drawn_shape_is_not_the_cells(shape):
    content = f"<draw:{shape}><text:p>Draft</text:p></draw:{shape}><text:p>North</text:p>"
    assert texts(ods_cell('office:value-type="string"', content)) == {"A1": "North"}


def test_ods_error_that_excel_wrote_as_zero():
    sheet = ods_cell('office:value-type="float" office:value="0" table:formula="of:=0/0"', "<text:p>#DIV/0!</text:p>")
    assert values(sheet) == {"A1": "ERROR #DIV/0!"}


def test_ods_cache_of_another_file_is_no_sheet_but_a_linked_sheet_is():
    body = "<table:table-source/>"
    body += "<table:table-row><table:table-cell><text:p>x</text:p></table:table-cell></table:table-row>"
    names = "Linked", "'file:///prices.ods'#Sheet1"
    content = ods_content("".join(f'<table:table table:name="{name}">{body}</table:table>' for name in names))
    assert [sheet.name for sheet in sheets_of(content)] == ["Linked"]


def test_excel_2003_xml_with_the_control_characters_that_excel_writes():
    content = xml2003('<Row><Cell><Data ss:Type="String">a&#7;b&#10;c&#x1F;d&#32;e&#233;</Data></Cell></Row>')
    assert texts(read(content)) == {"A1": "a\x07b\nc\x1fd eé"}
