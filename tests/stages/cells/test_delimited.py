import pytest

from support.cells import problem_codes, read, style_at, texts, values
from support.cells_samples import csv_sample
from xlindy_dagster.settings import Limits
from xlindy_dagster.stages.cells import read_workbook
from xlindy_dagster.stages.cells.delimited import records as delimited_records
from xlindy_dagster.stages.extracted_tables.plain import comment_cells

CLEAN = "Città,Größe\nZürich,12\n€ zone,3.5\n"
EXPECTED = {"A1": "TEXT Città", "B1": "TEXT Größe", "A2": "TEXT Zürich", "B2": "NUMBER 12"}
EXPECTED |= {"A3": "TEXT € zone", "B3": "NUMBER 3.5"}


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.replace(",", delimiter) for delimiter in ",;\t|"),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-32", "cp1252")),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", ",,\n")),
        "sep=:\r\n" + CLEAN.replace(",", ":"),
        '\ufeff"sep=;"\n' + CLEAN.replace(",", ";"),
        CLEAN.replace("12", "12,,").rstrip(),
        CLEAN + "\x1a",
        CLEAN.replace(",", ", "),
        '"Città", "Größe"\n"Zürich", 12\n"€ zone", 3.5\n',
    ],
)
def test_variants_read_as_the_clean_file(content):
    sheet = read(content)
    assert (sheet.name, values(sheet), sheet.problems) == ("Sheet1", EXPECTED, [])


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("cp1252", "äöüß ÄÖÜ €€€"),
        ("cp932", "東京都の人口と世帯の数"),
        ("cp1251", "Численность населения по годам"),
        ("cp1253", "Σύνολο πωλήσεων ανά μήνα"),
        ("cp874", "ยอดขายรวมของกรุงเทพมหานคร"),
        ("cp1252", "£1 200"),
    ],
)
def test_other_code_pages(encoding, word):
    assert texts(read(f"{word},1\n{word},2\n".encode(encoding)))["A1"] == word


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", "Příjmy,Březen,Množství,Dvořák"),
        ("cp1250", "Működési költség,Győr,Előző év"),
        ("cp1254", "Müşteri,Satış,Değer,İzmir"),
        ("cp1257", "Rīga,Ieņēmumi,Jūnijs,Preču skaits,Piegādātājs,Kopā,Ķekava,Mēneša ienākumi,Pārdošana"),
        ("utf-16-le", "Größe,März"),
        ("cp850", "Größe,März,Köln,Stück"),
        ("cp850", "Année,Café,Quantité,Crème"),
        ("mac_roman", "Größe,März,Köln,Stück"),
        ("mac_roman", "Año,Descripción,Categoría,Número"),
    ],
)
def test_the_setting_overrides_the_guess(encoding, words):
    workbook = read_workbook(f"{words}\n".encode(encoding), Limits(), encoding)
    assert (",".join(texts(workbook.sheets[0]).values()), workbook.encoding) == (words, encoding)


@pytest.mark.parametrize(
    "words",
    [
        "São Paulo,Århus,Köln,Genève,Málaga,Reykjavík,Škoda",
        "m³,20 °C,5 µg,½ cup,“Größe”,„Maß“,STRAßE,l’été,Nº 4,Acme®,¿Qué?,£5–£9",
        "Søren,Hélène,García",
        "PlanÉco,TarifÉco",
    ],
)
def test_western_text_stays_western_whatever_it_mixes(words):
    sheet = read(f"{words}\n".encode("cp1252"))
    assert (",".join(texts(sheet).values()), problem_codes(sheet)) == (words, [])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_come_late(encoding):
    workbook = read_workbook(("Name,Qty\n" + "Bolt,4\n" * 50_000 + "Müller,1\n").encode(encoding), Limits())
    assert (workbook.sheets[0].strings[-1], workbook.encoding) == ("Müller", encoding)


@pytest.mark.parametrize("stray", [b"", b"\xfc\xfc"])
def test_japanese_headers_that_are_spaced_out(stray):
    header = "区　　　　　　分,収　入,支　出,差　引,増　　　減　(A)－(B)"
    sheet = read_workbook(f"{header}\n".encode("cp932") * 3 + stray + b",1\n", Limits(), "cp932").sheets[0]
    assert list(texts(sheet).values())[:5] == header.split(",")


@pytest.mark.parametrize(
    ("content", "places"),
    [
        ("Name,Amount,City\nAnn,1,200,Ely\nBo,950,Rye\nCy,700,Ayr\n", [(2, 4)]),
        ("Name,Amount\nBo,950\nCy,700\nAnn,1,200\n", [(4, 3)]),
        ("Qty,Price\nBolt,4,1.5\nNut,7,2.5\nGear,2,9.5\n", [(1, 1)]),
        ("Name,Qty\nBolt,4,\nNut,7,\nGear,2,\n", []),
        ("Name,Qty,Note\nBolt,4\nNut,7,spare\nGear,2\nAxle,1\n", []),
        ("Stock, by part, in March\nName,Qty\nBolt,4\nNut,7\nGear,2\n\nCounted by Ann, Bo, and Cy\n", []),
    ],
)
def test_fields_that_may_have_slipped_are_reported(content, places):
    problems = read(content).problems
    assert [(p.code, p.row_no, p.col_no) for p in problems] == [("uneven_fields", *place) for place in places]


def test_rows_count_records_blank_lines_included():
    assert texts(read(csv_sample())) == {
        **{"A1": "Lager, März", "A3": "Artikel", "B3": "Preis", "C3": "Notiz", "A4": "Tür; weiß", "B4": "1,5"},
        **{"C4": "zwei\nZeilen", "A5": "00123", "B5": "12"},
    }


@pytest.mark.parametrize(
    ("content", "last_row"),
    [
        ("1,5;2,5\n3,5;4,5\n", ["3,5", "4,5"]),
        ("Sales 2019,2020\nItem;Price\nx;1,5\ny;2,5\n", ["y", "2,5"]),
        ("Name;Amount\nSmith, John, Jr;1.234,50\n", ["Smith, John, Jr", "1.234,50"]),
        ("id,tags\n1,a;b;c\n2,d;e;f\n3,g;h;i\n", ["3", "g;h;i"]),
        ('Report; final\n\nid,note\n1,"a;b;c;d"\n', ["1", "a;b;c;d"]),
        ("a\tb\n1,000\tx, y\n", ["1,000", "x, y"]),
        ("x,y\n1,5\n2,25\n", ["2", "25"]),
        ('Name\n"Smith, J"\n"Lee; K"\n', ["Lee; K"]),
        ('size,name\n1,5" disk\n2,"a ""b"""\n', ["2", 'a "b"']),
    ],
)
def test_delimiter_is_told_from_titles_lists_and_decimal_commas(content, last_row):
    sheet = read(content)
    assert [
        text for text, row in zip(sheet.texts.to_pylist(), sheet.rows, strict=True) if row == sheet.rows[-1]
    ] == last_row


def test_one_column_of_decimal_commas_is_not_split():
    sheet = read("Preis\n1,5\n3\n1.200,25\n")
    assert texts(sheet) == {"A1": "Preis", "A2": "1,5", "A3": "3", "A4": "1.200,25"}
    assert problem_codes(sheet) == ["ambiguous_delimiter"]


def test_only_what_is_a_number_in_every_locale_becomes_one():
    numbers = ["0", "-12", "1.5", "0.125", "1234.567", "1.50", "12345678901234567891", "0.12345678901234567891"]
    others = ["00123", "1.234", "1,5", "01/02/2024", "1e5", "+49", "NA", "nan", "12%", "٣", "1."]
    assert list(values(read(";".join(numbers + others))).values()) == [
        *(f"NUMBER {text}" for text in numbers),
        *(f"TEXT {text}" for text in others),
    ]


def test_commas_between_fields_hint_that_a_point_is_decimal():
    assert [style_at(read(f"a{mark}1.234"), "B1").number_format for mark in ",;"] == ["0.000", "General"]


def test_batches_join_up(monkeypatch):
    monkeypatch.setattr(delimited_records, "_BATCH_FIELDS", 2)
    assert texts(read("é,1\n\n\n\né,2.50\n,b")) == {"A1": "é", "B1": "1", "A5": "é", "B5": "2.50", "B6": "b"}


def test_an_unclosed_quote_is_reported():
    for content in 'a,b\n3,4\n1,"two', 'a,b\n3,4\n1,"two, or\n5,6\n':
        sheet = read(content)
        assert (texts(sheet)["B3"], problem_codes(sheet)[0], sheet.problems[0].row_no) == ('"two', "unclosed_quote", 3)


def records(content):
    sheet = read(content)
    assert sheet.problems == []
    rows = {}
    for row_no, text in zip(sheet.rows.tolist(), sheet.texts.to_pylist(), strict=True):
        rows.setdefault(row_no, []).append(text)
    return list(rows.values())


@pytest.mark.parametrize("delimiter", "\t,;")
@pytest.mark.parametrize("later", ["fine", 'a 15" laptop', 'fits 15"', '"so" good'])
def test_a_stray_quote_swallows_no_record(delimiter, later):
    rows = [
        ["id", "remark", "score"],
        ["1", '"best ever', "5"],
        ["2", "slow", "2"],
        ["3", later, "3"],
        ["4", "ok", "1"],
    ]
    assert records("".join(delimiter.join(row) + "\n" for row in rows)) == rows


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r'"Pipe 3\", copper"', 'Pipe 3", copper'),
        (r'"Valve \"Duo\" in C:\parts\\"', 'Valve "Duo" in C:\\parts\\'),
        (r'"C:\parts\"', "C:\\parts\\"),
        ('"the "Duo", in red"', 'the "Duo", in red'),
        ('"1 High St\nEly, UK"', "1 High St\nEly, UK"),
        ('"first\n# second"', "first\n# second"),
    ],
)
def test_quotes_inside_a_quoted_field(written, meant):
    assert records(f'"sku","name"\n"P1",{written}\n"P2","Tee"\n') == [["sku", "name"], ["P1", meant], ["P2", "Tee"]]


@pytest.mark.parametrize(
    "content",
    [
        '"Item,Count"\n"""Bolt, long"",75"\n"Nut,310"\n',
        '"Item;Count"\r\n"Bolt, long;75"\r\n"Nut;310"',
        '"Item,Count";;\n"""Bolt, long"",75";;\n"Nut,310";;\n',
        'Item,Count\n"""Bolt, long"",75"\nNut,310\n',
    ],
)
def test_whole_lines_in_quotes(content):
    assert records(content) == [["Item", "Count"], ["Bolt, long", "75"], ["Nut", "310"]]


@pytest.mark.parametrize("header", ["Name", '"Name"', '"Name, first name"'])
def test_one_quoted_column_is_not_unwrapped(header):
    assert records(f'{header}\n"Smith, J"\n"Lee, K"\n"Roy, A"\n')[1:] == [["Smith, J"], ["Lee, K"], ["Roy, A"]]


@pytest.mark.parametrize(
    ("content", "comments"),
    [
        ('# a; "b; c\n#v2\nday,level\n1,5\n# replaced, offset 2\n2,6\n#end\n', [1, 2, 5, 7]),
        ('# export,,\nsite,day,level\n"# new, at last",,\nWeir,1,5\n', [1, 3]),
        ("# made,2024-01-31\nday,level\n1,5\n", [1]),
        ("# export\n# day,level\n1,5\n2,6\n", [1]),
        ("#,Name\n1,Ann\n2,Bo\n", []),
        ("Order,Total\n#1001,5\n#1002,\n#N/A,7\n", []),
        ("Measure,2023,2024\n# of staff,5,6\n# of sites,2\nRent,3,4\n", []),
    ],
)
def test_comment_lines_are_told_from_records_that_start_with_a_hash(content, comments):
    sheet = read(content)
    assert sheet.rows[comment_cells(sheet)].tolist() == comments
    assert all((sheet.rows == row_no).sum() == 1 for row_no in comments)


def test_an_exponent_needs_no_sign():
    assert list(values(read("1.2345678E7,-1.0e10,12E3")).values()) == [
        *("NUMBER 12345678", "NUMBER -10000000000", "TEXT 12E3")
    ]


def test_a_stray_byte_in_utf8_spoils_only_itself_and_is_reported():
    sheet = read_workbook((CLEAN * 3).encode() + b"\xff,1\n", Limits(), "utf-8").sheets[0]
    assert (texts(sheet)["A1"], problem_codes(sheet)) == ("Città", ["undecodable_text"])


def test_the_sheet_knows_its_delimiter():
    assert [read(content).delimiter for content in ("a;b\n1;2\n", "a,b\n1,2\n", "a\n1\n")] == [";", ",", ""]
