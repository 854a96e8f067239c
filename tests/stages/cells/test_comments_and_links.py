"""What LibreOffice does not write. The rest is in test_libreoffice.py."""

from support.cells import (
    RELATIONS,
    problem_codes,
    read,
    style_at,
    texts,
    unzipped,
    xlsb,
    xlsb_record,
    xlsx,
    xlsx_parts,
    xml2003,
    zipped,
)
from xlindy_dagster.sheet import Comment

SEVEN = '<row r="1"><c r="A1"><v>7</v></c></row>'


def listing(**targets):
    entries = (f'<Relationship Id="{kind}" Type="{RELATIONS}/{kind}" Target="{to}"/>' for kind, to in targets.items())
    return f"<Relationships>{''.join(entries)}</Relationships>"


def test_a_thread_gives_a_comment_for_each_reply_and_not_the_note_that_stands_in_for_it():
    parts = xlsx_parts(SEVEN) | {
        "xl/_rels/workbook.xml.rels": listing(person="people.xml"),
        "xl/people.xml": """<personList>
            <person id="1" displayName="Audit"/><person id="2" displayName="Sales"/></personList>""",
        "xl/worksheets/_rels/sheet1.xml.rels": listing(comments="notes.xml", threadedComment="threads.xml"),
        "xl/worksheets/threads.xml": """<ThreadedComments>
            <threadedComment ref="A1" personId="1"><text>Why?</text></threadedComment>
            <threadedComment ref="A1" personId="2"><text>A refund</text></threadedComment></ThreadedComments>""",
        "xl/worksheets/notes.xml": """<comments><authors><author>tc={1}</author></authors><commentList>
            <comment ref="A1" authorId="0"><text><t>[Threaded comment]</t></text></comment></commentList></comments>""",
    }
    assert read(zipped(parts)).comments == [Comment(1, 1, "Why?", "Audit"), Comment(1, 1, "A refund", "Sales")]


def test_damaged_comments_do_not_lose_the_values():
    parts = {"xl/worksheets/_rels/sheet1.xml.rels": listing(comments="notes.xml"), "xl/worksheets/notes.xml": "<comm"}
    sheet = read(zipped(xlsx_parts(SEVEN) | parts))
    assert (texts(sheet), problem_codes(sheet)) == ({"A1": "7"}, ["unreadable_comments"])


def test_links_from_a_formula_and_over_a_range():
    row = '<row r="1"><c r="A1"><v>1</v></c><c r="C1"><f>HYPERLINK("https://example.com/",A1)</f></c></row>'
    sheet = read(xlsx(row, after='<hyperlinks><hyperlink ref="A1:B1048576" location="Notes!A1"/></hyperlinks>'))
    assert sheet.hyperlinks == {(1, 1): "#Notes!A1", (1, 3): "https://example.com/"}


def test_xlsb():
    cell, link = xlsb_record(5, "IId", 0, 0, 7), xlsb_record(494, "4I", 0, 0, 0, 0, texts=["hyperlink", "", "", ""])
    font = xlsb_record(43, "3H6xB3x4B", 220, 8, 400, 5, 255, 0, 0, 255)
    fill = xlsb_record(45, "IBB6x", 1, 3, 13)
    comment = xlsb_record(635, "5I16x", 0, 1, 1, 2, 2) + xlsb_record(637, "x", texts=["Late"])
    parts = unzipped(xlsb([cell, link])) | {
        "xl/styles.bin": font + fill + xlsb_record(617) + xlsb_record(47, "16x"),
        "xl/worksheets/_rels/sheet1.bin.rels": listing(comments="notes.bin", hyperlink="https://example.com/"),
        "xl/worksheets/notes.bin": xlsb_record(632, texts=["Audit"]) + comment,
    }
    sheet = read(zipped(parts))
    assert (sheet.comments, sheet.hyperlinks) == ([Comment(2, 3, "Late", "Audit")], {(1, 1): "https://example.com/"})
    style = style_at(sheet, "A1")
    assert (style.is_struck_out, style.font_color, style.fill_color) == (True, "FF0000", "FFFF00")


def test_excel_2003_xml():
    row = """<Row><Cell ss:StyleID="gone" ss:HRef="https://example.com/"><Data ss:Type="Number">7</Data>
        <Comment ss:Author="Audit"><ss:Data><B>Very</B> late</ss:Data></Comment></Cell></Row>"""
    sheet = read(xml2003(row, '<Style ss:ID="gone"><Font ss:StrikeThrough="1"/></Style>'))
    assert (texts(sheet), sheet.comments) == ({"A1": "7"}, [Comment(1, 1, "Very late", "Audit")])
    assert (sheet.hyperlinks, style_at(sheet, "A1").is_struck_out) == ({(1, 1): "https://example.com/"}, True)
