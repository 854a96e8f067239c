import gzip
import random
import struct

import pytest

from support.cells import compound_file, ods, ods_content, read, sheets_of, unzipped, xlsx, xlsx_parts, xml2003, zipped
from support.cells_samples import (
    SAMPLES,
    ods_sample,
    xls_sample,
    xlsb_sample,
    xlsx_sample,
    xml2003_sample,
)
from support.sheets import CORPUS, needs_corpus
from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.stages.cells.xlsx import workbook as xlsx_workbook

ENTITIES = '<?xml version="1.0"?><!DOCTYPE x [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]>'


def refusal(content, **limits):
    with pytest.raises(UnreadableFileError) as raised:
        read(content, **limits)
    return str(raised.value)


def encrypted_xls():
    stream = xls_sample(bare=True)
    return stream[:20] + struct.pack("<5H", 0x2F, 54, 1, 1, 1) + bytes(range(48)) + stream[20:]


def without(part):
    return zipped({name: content for name, content in unzipped(xlsx_sample()).items() if name != part})


REASONS = {
    "no bytes": (lambda: b"", "is empty"),
    "a mark and blanks": (lambda: b"\xef\xbb\xbf \r\n", "is empty"),
    "encrypted xlsx": (lambda: compound_file("EncryptedPackage"), "password-protected"),
    "encrypted xls": (encrypted_xls, "password-protected"),
    "encrypted ods": (lambda: ods("", **{"META-INF/manifest.xml": "<encryption-data/>"}), "password-protected"),
    "pdf": (lambda: b"%PDF-1.7\n1 0 obj\n", "not a spreadsheet: it is a PDF"),
    "png": (lambda: b"\x89PNG\r\n\x1a\n", "not a spreadsheet: it is a PNG"),
    "docx": (lambda: zipped({"word/document.xml": "<a/>"}), "not a spreadsheet: it is a Word"),
    "doc": (lambda: compound_file("WordDocument"), "not a spreadsheet: it is a Word"),
    "odt": (lambda: zipped({"content.xml": "<document><text/></document>"}), "it is an OpenDocument text"),
    "zip": (lambda: zipped({"a.csv": "1,2"}), "a zip archive. Unpack it"),
    "gzip": (lambda: gzip.compress(b"1,2"), "a gzip archive. Unpack it"),
    "json": (lambda: b'[{"a": 1, "b": 2}]', "it is a JSON"),
    "xml": (lambda: b'<?xml version="1.0"?><order/>', "it is an XML"),
    "error page": (lambda: b"<!DOCTYPE html><html><h1>404</h1></html>", "a web page with no table"),
    "sentence": (lambda: b"Attachment was not found\n", "not a spreadsheet: it is a line of plain text"),
    "noise": (lambda: random.Random(0).randbytes(2000), "not a spreadsheet: it is binary data"),
    "no sheet part": (lambda: without("xl/worksheets/sheet1.xml"), "xl/worksheets/sheet1.xml is missing"),
    "no workbook part": (lambda: without("xl/workbook.xml"), "workbook part is missing"),
    "bad xml": (lambda: xlsx('<row r="1"><c r="A1"><v>1</c></row>'), "not well-formed XML"),
    "cut xml": (lambda: xml2003_sample()[:-300], "cut short"),
}


@pytest.mark.parametrize("case", REASONS)
def test_the_reason_is_the_true_one(case):
    make, reason = REASONS[case]
    assert reason in refusal(make())


@pytest.mark.parametrize("sample", [xlsx_sample, xls_sample, xlsb_sample, ods_sample, lambda: xls_sample(bare=True)])
@pytest.mark.parametrize("share", [0.05, 0.5, 0.9])
def test_truncated(sample, share):
    content = sample()
    assert refusal(content[: int(len(content) * share)]).startswith("is truncated")


@pytest.mark.parametrize("name", ["No\0rth", "\x1b[31mNorth\x1b[0m"])
def test_a_short_text_file_with_a_control_character_is_not_binary(name):
    sheet = read(f"Region,Units\n{name},10\nSouth,7\n")
    assert sheet.texts.to_pylist()[3:] == ["10", "South", "7"]


def test_a_flipped_bit_in_a_sheet_is_noticed():
    content = bytearray(xlsx_sample())
    content[content.index(b"xl/worksheets/sheet1.xml") + 200] ^= 1
    assert refusal(bytes(content)).startswith("is damaged")


@pytest.mark.parametrize("part", xlsx_parts("", strings="", styles=""))
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_entities_in_any_part_of_an_xlsx(part, encoding):
    parts = xlsx_parts("", strings="", styles="")
    assert "XML entities" in refusal(zipped(parts | {part: (ENTITIES + parts[part]).encode(encoding)}))


def test_entities_in_ods_and_excel_2003_xml():
    assert "XML entities" in refusal(zipped({"content.xml": ENTITIES + ods_content("")}))
    assert "XML entities" in refusal(xml2003("").replace('<?xml version="1.0"?>', ENTITIES))


def test_file_size_limit():
    assert "limits.max_file_mb" in refusal("1,2\n" * 1000, max_file_mb=0.001)


@pytest.mark.parametrize("sample", [xlsx_sample, xlsb_sample, ods_sample])
def test_inflated_size_limit(sample):
    padded = zipped(unzipped(sample()) | {"padding": bytes(2 << 20)})
    assert "limit of 1 MB" in refusal(padded, max_inflated_mb=1)
    assert "limits.max_inflated_mb" in refusal(padded, max_inflated_mb=1)


@pytest.mark.parametrize("sample", [*SAMPLES.values(), lambda: b"1,2,3\n" * 100])
def test_cell_limit(sample):
    assert "limit of 5. Split the file, or raise the setting limits.max_cells" in refusal(sample(), max_cells=5)


def test_cells_of_a_large_xlsx_are_counted_before_any_is_read(monkeypatch):
    monkeypatch.setattr(xlsx_workbook, "_SLOW_TO_READ", 0)
    rows = "<row><c><v>1</v></c><c><v>2</v></c></row>" * 3
    assert len(read(xlsx(rows), max_cells=6)) == 6
    assert "limits.max_cells" in refusal(xlsx("<never-closed>" + rows), max_cells=5)


def test_delimiters_inside_quotes_do_not_count_as_cells():
    assert len(read('"a,b,c,d,e,f",1\n' * 3, max_cells=6)) == 6


def test_a_trillion_repeated_cells_are_refused_without_being_made():
    cell = '<table:table-cell table:number-columns-repeated="1000000"><text:p>x</text:p></table:table-cell>'
    assert "limits.max_cells" in refusal(
        ods(f'<table:table-row table:number-rows-repeated="1000000">{cell}</table:table-row>')
    )


@needs_corpus
def test_all_of_the_format_samples_land_but_two():
    failures = {}
    for path in sorted((CORPUS / "formats/files").iterdir()):
        try:
            sheets_of(path.read_bytes())
        except UnreadableFileError as error:
            failures[path.name] = str(error)[:18]
    assert failures == {
        "calamine_issue_594_dos.ods": "has too many cells",
        "calamine_too_small.xls": "is not a spreadshe",
    }
