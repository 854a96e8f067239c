import pytest

from support.cells import merges, problem_codes, read, style_at, texts, values
from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.sheet import Comment


def cell(content, attributes="", head=""):
    return read(f"<html><head>{head}</head><table><tr><td {attributes}>{content}</td></tr></table>")


@pytest.mark.parametrize(
    "content",
    [
        '<span style="display:none">110</span>110',
        '110<span style="DISPLAY: None !important"><b>110</b></span>',
        "<span hidden>0110</span>110",
        '<div class="key">110</div><span class="paper">110</span>',
        '<span id="sort">7</span>110',
    ],
)
def test_hidden_text_is_no_part_of_a_value(content):
    css = "<style>.key, #sort {display:none} @media print {.paper {display:none}}</style>"
    assert values(cell(content, head=css)) == {"A1": "NUMBER 110"}


def test_text_that_excel_clipped_is_whole():
    by_excel = '<meta name=Generator content="Microsoft Excel 15">'
    assert texts(cell("Net inc<span style='display:none'>ome</span>", head=by_excel)) == {"A1": "Net income"}


def test_a_hidden_cell_shifts_no_column():
    sheet = read("<table><tr><th>Item<th>Qty<tr><td style='display:none'>77<td>Bolt<td>4<tr><td>Nut<td>7</table>")
    assert texts(sheet) == {"A1": "Item", "B1": "Qty", "A2": "Bolt", "B2": "4", "A3": "Nut", "B3": "7"}
    assert [(problem.code, problem.severity) for problem in sheet.problems] == [("hidden_cells", "info")]


@pytest.mark.parametrize(
    "table",
    [
        "<tr><th hidden>Id<th>Qty<tr><td hidden>77<td>4",
        "<col style='display:none'><col><tr><th>Id<th>Qty<tr><td>77<td>4",
    ],
)
def test_a_hidden_column_lands_and_is_flagged(table):
    sheet = read(f"<table>{table}</table>")
    assert (texts(sheet), sheet.hidden_cols.tolist()) == ({"A1": "Id", "B1": "Qty", "A2": "77", "B2": "4"}, [1])


def test_a_table_in_a_hidden_panel_lands_and_is_flagged():
    sheet = read("<div hidden>Tab<table><tr><td>a<td>1</table></div>")
    assert (texts(sheet), sheet.hidden_rows.tolist()) == ({"A1": "a", "B1": "1"}, [1])


def test_row_spans_end_with_their_group():
    sheet = read(
        """<table><thead><tr><th rowspan=3>Depot<th>Qty</thead>
        <tbody><tr><td rowspan=0>Ely<td>1<tr><td>2<tr><td>3</tbody><tbody><tr><td>Rye<td>4</table>"""
    )
    assert texts(sheet) == {
        **{"A1": "Depot", "B1": "Qty", "A2": "Ely", "B2": "1", "B3": "2", "B4": "3", "A5": "Rye", "B5": "4"}
    }
    assert merges(sheet) == ["A2:A4"]


def test_end_tags_may_be_left_out():
    sheet = read(
        "<table><tr><td><ruby>東京<rp>(<rt>とうきょう<rp>)</ruby><td>1<tr><td><select><option>x</select>大阪<td>2</table>"
    )
    assert texts(sheet) == {"A1": "東京", "B1": "1", "A2": "大阪", "B2": "2"}


def test_the_1904_date_system():
    head = "<!--[if gte mso 9]><xml><x:ExcelWorkbook><x:Date1904/></x:ExcelWorkbook></xml><![endif]-->"
    dated = """x:num="43890" style='mso-number-format:"Short Date"'"""
    assert values(cell("3/1/24", dated, head)) == {"A1": "DATE 2024-03-01"}


@pytest.mark.parametrize(
    ("charset", "codec", "word"),
    [("windows-874", "cp874", "ยอด"), ("TIS-620", "cp874", "ยอด"), ("windows-1250", "cp1250", "Březen")],
)
def test_a_declared_charset(charset, codec, word):
    meta = f'<meta http-equiv=Content-Type content="text/html; charset={charset}">'
    assert texts(read(f"{meta}<table><tr><td>{word}</table>".encode(codec))) == {"A1": word}


@pytest.mark.parametrize(
    ("number", "code", "shown", "expected"),
    [
        (110, "1043;1043;Standaard", "110", "NUMBER 110"),
        (110.5, "3082;0;Estándar", "110,5", "NUMBER 110.5"),
        (5, "1031;0;#.##0,00", "5,00", "NUMBER 5"),
        (45352, "1031;0;TT.MM.JJJJ", "01.03.2024", "DATE 2024-03-01"),
        (45352, "1035;0;PP.KK.VVVV", "01.03.2024", "DATE 2024-03-01"),
        (45352, "1033;0;YYYYMMDD", "20240301", "DATE 2024-03-01"),
        (1, "1033;0;BOOLEAN", "TRUE", "BOOLEAN TRUE"),
    ],
)
def test_libreoffice_formats_in_any_language(number, code, shown, expected):
    assert values(cell(shown, f'sdval="{number}" sdnum="{code}"')) == {"A1": expected}


def test_strike_through_links_and_comments():
    sheet = read(
        """<table><tr><td><s>a</s><td style="text-decoration: line-through">b<td><del>5</del> c
        <td><a href="https://example.org/d">d</a><td><comment>Estimated</comment>7
        <td>8<a class=msocomanch href="#_msocom_1">[1]</a></table>
        <div style='mso-element:comment-list'><div id=_com_1 class=msocomtxt>Late</div></div>"""
    )
    assert list(texts(sheet).values()) == ["a", "b", "5 c", "d", "7", "8"]
    assert [style_at(sheet, place).is_struck_out for place in ("A1", "B1", "C1")] == [True, True, False]
    assert sheet.hyperlinks == {(1, 4): "https://example.org/d"}
    assert sheet.comments == [Comment(1, 5, "Estimated"), Comment(1, 6, "Late")]


def test_deep_pages_are_read_or_refused_without_recursion():
    assert list(texts(read("<table><tr><td>" * 3000 + "x</body>")).values()) == ["x"]
    assert problem_codes(read("<table>" + "<tr><td><font size=1><b>x" * 3000 + "</table>")) == []
    with pytest.raises(UnreadableFileError, match="nests more than"):
        read("<div>" * 100_000 + "<table><tr><td>x</table>")


@pytest.mark.parametrize("rows", ["<tr><td><td>" * 600, "<tr>" + "<td rowspan=0>" * 40 + "<tr>" * 40])
def test_empty_and_spanned_cells_count_against_the_limit(rows):
    with pytest.raises(UnreadableFileError, match="max_cells"):
        read(f"<table>{rows}</table>", max_cells=1000)
