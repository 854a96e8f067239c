import hashlib
import struct

import pytest
import xlwt

from support.cells import by_xlwt, compound_file, formulas, merges, read, sheets_of, style_at, texts, values
from support.cells_samples import xls_sample
from support.sheets import CORPUS, needs_corpus
from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Comment, TableObject
from xlindy_dagster.stages.cells.xls.formulas import FormulaContext, decompile


def record(number, body):
    return struct.pack("<HH", number, len(body)) + body


def with_records(*records):
    """A workbook of one sheet, with these records at the sheet's end."""
    stream = by_xlwt(lambda _, sheet: None, bare=True)
    return stream[:-4] + b"".join(records) + stream[-4:]


def formula_cell(row, col, result, tokens):
    return record(0x06, struct.pack("<3Hd6xH", row, col, 15, result, len(tokens)) + tokens)


@pytest.mark.parametrize("bare", [False, True])
def test_values_styles_and_layout(bare):
    sheet, empty = sheets_of(xls_sample(bare))
    assert values(sheet) == {
        **{"A1": "TEXT Sales", "A2": "TEXT Total1)", "B2": "DATE 2024-03-01", "C2": "NUMBER 3"},
        **{"A3": "NUMBER 1.5", "B3": "BOOLEAN TRUE", "C3": "ERROR #DIV/0!"},
    }
    style = style_at(sheet, "A1")
    assert (style.is_bold, style.font_color, style.font_size, style.fill_color) == (True, "FF0000", 14, "FFFF00")
    assert (style.horizontal, style.indent, style.border_bottom) == ("right", 2, "double")
    assert (formulas(sheet), merges(sheet)) == ({"C2": "=SUM(A3:A4)*2"}, ["A1:C1"])
    assert sheet.superscript_tails == {sheet.strings.index("Total1)"): 2}
    assert (sheet.hidden_rows.tolist(), sheet.hidden_cols.tolist(), sheet.row_outline_levels) == ([3], [2], {3: 2})
    assert (sheet.row_heights[3], sheet.col_widths[3]) == (30, 20)
    assert (sheet.frozen_rows, sheet.frozen_cols, sheet.is_right_to_left) == (2, 1, True)
    assert (empty.name, len(empty), empty.is_hidden) == ("Empty", 0, True)


def test_1904_dates():
    def fill(workbook, sheet):
        workbook.dates_1904 = True
        sheet.write(0, 0, 43890, xlwt.easyxf(num_format_str="d-mmm-yy"))

    assert values(read(by_xlwt(fill))) == {"A1": "DATE 2024-03-01"}


@pytest.mark.parametrize(
    "formula",
    [
        "(A1+$B$2)*C$3^2-$AA4/1.5",
        "-A1*5%+1",
        "A1-(B1-C1)",
        "SUM(A1:B9,3)+SUM(C1:C2)",
        "ROUND(PI()*'Other sheet'!A1,2)",
        "SUM(Data!A1:B2)",
        'SUM(IF(A1<>"say ""é""",TRUE,FALSE))',
    ],
)
def test_formulas_are_written_out_as_they_were_typed(formula):
    def fill(workbook, sheet):
        workbook.add_sheet("Other sheet")
        sheet.write(0, 0, xlwt.Formula(f"SUM({formula})"))

    assert formulas(read(by_xlwt(fill))) == {"A1": f"=SUM({formula})"}


def test_shared_and_array_formulas():
    left_neighbour = struct.pack("<BHH", 0x4C, 0, 0xC0FF)
    constants = struct.pack("<BH", 1, 0) + struct.pack("<Bd", 1, 1.5) + struct.pack("<BHB", 2, 1, 0) + b"x"
    stream = with_records(
        formula_cell(0, 1, 1, struct.pack("<BHH", 1, 0, 1)),
        record(0x4BC, struct.pack("<HHBBxBH", 0, 1, 1, 1, 2, 5) + left_neighbour),
        formula_cell(1, 1, 2, struct.pack("<BHH", 1, 0, 1)),
        formula_cell(2, 0, 3, struct.pack("<BHH", 1, 2, 0)),
        record(0x221, struct.pack("<HHBB6xH", 2, 2, 0, 0, 8) + b"\x60" + bytes(7) + constants),
    )
    assert formulas(read(stream)) == {"B1": "=A1", "B2": "=A2", "A3": '={1.5,"x"}'}


def test_the_jumps_inside_choose_are_stepped_over():
    tokens = bytes.fromhex("1e0100 19040100 04000b00 1e0700 19080300 42026400")
    assert formulas(read(with_records(formula_cell(0, 0, 7, tokens)))) == {"A1": "=CHOOSE(1,7)"}


def test_brackets_that_a_writer_left_out_are_put_back():
    one_plus_two_times_three = b"\x1e\x01\x00\x1e\x02\x00\x03\x1e\x03\x00\x05"
    assert decompile(b"\x0b\x00" + one_plus_two_times_three, FormulaContext(True, ""), 0, 0) == "=(1+2)*3"


@pytest.mark.parametrize("tokens", [b"\x18\x01", b"\x41\xff\x7f", b"\x1e\x01", b"\x1d\x01\x1d\x01", b"\x03"])
def test_a_formula_that_cannot_be_written_exactly_keeps_only_its_value(tokens):
    sheet = read(with_records(formula_cell(0, 0, 7, tokens)))
    assert (texts(sheet), formulas(sheet)) == ({"A1": "7"}, {})


def test_table_object():
    stream = with_records(record(0x872, bytes(27) + struct.pack("<4H8xII", 1, 5, 0, 2, 1, 1)))
    assert read(stream).table_objects == [TableObject(Box.from_a1("A2:C6"), 1, 1)]


def test_a_broken_hyperlink_record_does_not_lose_the_values():
    assert texts(read(with_records(formula_cell(0, 0, 7, b"\x1e\x07\x00"), record(0x1B8, b"odd")))) == {"A1": "7"}


@needs_corpus
def test_a_workbook_that_excel_opens_without_a_password_is_read():
    content = (CORPUS / "unlabelled/files/euses_253_csDept-TravelReimbursementRequest98.xls").read_bytes()
    assert "=F13*0.28" in read(content).formulas


@needs_corpus
def test_a_chart_sheet_is_an_empty_sheet():
    sheets = sheets_of((CORPUS / "formats/files/calamine_any_sheets.xls").read_bytes())
    assert {sheet.name: len(sheet) for sheet in sheets}["Chart"] == 0


def with_strings(pieces, count):
    """A column of `count` cells that point to these shared strings. The sheet's offset is left wrong."""
    stream = with_records(*(record(0xFD, struct.pack("<3HI", row, 0, 15, row)) for row in range(count)))
    strings = record(0xFC, struct.pack("<II", 255, 255) + pieces[0]) + b"".join(record(0x3C, p) for p in pieces[1:])
    return stream.replace(record(0xFC, bytes(8)), strings)


def test_shared_strings_that_cross_records_or_are_miscounted():
    emoji = "a😀".encode("utf-16-le")
    pieces = [
        struct.pack("<HB", 4, 1) + emoji[:4],
        b"",
        b"\x01" + emoji[4:],
        b"\x00\xe9" + struct.pack("<HBI", 1, 4, 6) + b"x" + b"kana"[:2],
        b"kana" + struct.pack("<HB", 2, 0),
        b"\x00ok",
    ]
    assert texts(read(with_strings(pieces, 3))) == {"A1": "a😀é", "A2": "x", "A3": "ok"}
    with pytest.raises(UnreadableFileError, match=r"A4 .* points to a string that is missing"):
        read(with_strings(pieces, 4))


def test_many_emoji_as_a_library_writes_them():
    words = [f"{row} " + "😀" * (row % 50) for row in range(400)]
    content = by_xlwt(lambda _, sheet: [sheet.write(row, 0, word) for row, word in enumerate(words)])
    assert list(texts(read(content)).values()) == words


def test_an_emoji_as_the_result_of_a_formula():
    result = record(0x06, struct.pack("<3H8s6xH", 0, 0, 15, bytes(6) + b"\xff\xff", 3) + b"\x1e\x07\x00")
    assert texts(read(with_records(result, record(0x207, b"\x02\x00\x01" + "😀".encode("utf-16-le"))))) == {"A1": "😀"}


@pytest.mark.parametrize("version", [0, 0x500])
def test_a_worksheet_with_no_workbook_around_it(version):
    cells = record(0x204, struct.pack("<4H", 0, 0, 0, 3) + b"Net") + record(0x203, struct.pack("<3Hd", 1, 0, 0, 1.5))
    stream = record(0x809, struct.pack("<4H", version, 0x10, 0, 0)) + cells + record(0x0A, b"")
    assert values(read(stream)) == {"A1": "TEXT Net", "A2": "NUMBER 1.5"}


def test_excel_2_with_a_row_record_and_a_note():
    row, seven = record(0x08, struct.pack("<4H5x", 0, 0, 1, 255)), record(0x02, struct.pack("<HH3xH", 0, 0, 7))
    note = record(0x1C, struct.pack("<3H", 0, 0, 4) + b"Late")
    sheet = read(record(0x09, struct.pack("<HH", 2, 0x10)) + row + seven + note + record(0x0A, b""))
    assert (values(sheet), sheet.comments) == ({"A1": "NUMBER 7"}, [Comment(1, 1, "Late")])


def rc4(key, content):
    state, j = list(range(256)), 0
    for i in range(256):
        j = (j + state[i] + key[i % len(key)]) % 256
        state[i], state[j] = state[j], state[i]
    i, j, result = 0, 0, bytearray()
    for byte in content:
        i = (i + 1) % 256
        j = (j + state[i]) % 256
        state[i], state[j] = state[j], state[i]
        result.append(byte ^ state[(state[i] + state[j]) % 256])
    return bytes(result)


def scrambled(stream, password):
    """A workbook of one sheet under the RC4 encryption of Excel 97."""
    salt, verifier = bytes(range(16)), bytes(range(16, 32))
    secret = hashlib.md5((hashlib.md5(password.encode("utf-16-le")).digest()[:5] + salt) * 16).digest()[:5]
    keys = [hashlib.md5(secret + struct.pack("<I", block)).digest() for block in range(len(stream) // 1024 + 2)]
    proof = rc4(keys[0], verifier + hashlib.md5(verifier).digest())
    password_record = record(0x2F, struct.pack("<3H", 1, 1, 1) + salt + proof)
    plain = stream[:20] + password_record + stream[20:]
    mask, result, at = b"".join(rc4(key, bytes(1024)) for key in keys), bytearray(plain), 0
    while at < len(plain):
        number, size = struct.unpack_from("<HH", plain, at)
        start, at = at + 4, at + 4 + size
        if number == 0x85:  # where the sheet begins stays readable
            struct.pack_into("<I", result, start, struct.unpack_from("<I", plain, start)[0] + len(password_record))
            start += 4
        if number not in (0x809, 0x2F, 0xE1):
            result[start:at] = bytes(a ^ b for a, b in zip(plain[start:at], mask[start:at], strict=True))
    return compound_file("Workbook", bytes(result))


def test_a_workbook_scrambled_with_excels_own_key_is_read_and_one_with_a_password_is_refused():
    stream = by_xlwt(lambda _, sheet: (sheet.write(0, 0, "Salaries"), sheet.write(1, 0, 1234.5)), bare=True)
    content = scrambled(stream, "VelvetSweatshop")
    assert b"Salaries" in stream and b"Salaries" not in content
    assert values(read(content)) == {"A1": "TEXT Salaries", "A2": "NUMBER 1234.5"}
    with pytest.raises(UnreadableFileError, match="password-protected"):
        read(scrambled(stream, "secret"))


@needs_corpus
@pytest.mark.parametrize(
    ("name", "place", "expected"),
    [
        ("exceldatareader_Test_git_issue624.xls", "A10", "Transref. AM"),
        ("exceldatareader_Test_git_issue_368_formats.xls", "A2", "1"),
        ("exceldatareader_Test_git_issue_477_sst_wrong_count.xls", "A1", "col1"),
        ("exceldatareader_as3xls_BIFF2.xls", "C2", "2007-02-22"),
        ("sheetjs_phonetic_text.xls", "A1", "漢字"),
        ("sheetjs_phonetic_text.xls", "A2", "漢字withColor"),
    ],
)
def test_files_of_other_writers(name, place, expected):
    assert texts(read((CORPUS / "formats-more/files" / name).read_bytes()))[place] == expected
