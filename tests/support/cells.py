"""Small files of every format, written by hand where no library writes the quirk."""

import io
import struct
import zipfile

import numpy as np
import xlsxwriter
import xlwt
from xlwt.CompoundDoc import XlsDoc

from xlindy_dagster.geometry import address
from xlindy_dagster.settings import Limits
from xlindy_dagster.sheet import Kind
from xlindy_dagster.stages.cells import read_workbook

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def sheets_of(content, **limits):
    sheets = read_workbook(content.encode() if isinstance(content, str) else content, Limits(**limits)).sheets
    for sheet in sheets:
        assert_sound(sheet)
    return sheets


def read(content, **limits):
    return sheets_of(content, **limits)[0]


def assert_sound(sheet):
    """What `Sheet` promises to every later stage."""
    keys = sheet.rows.astype(np.int64) << 32 | sheet.cols
    assert (np.diff(keys) > 0).all() and (sheet.rows > 0).all() and (sheet.cols > 0).all()
    assert len(set(sheet.strings)) == len(sheet.strings) and all(text.strip() for text in sheet.strings)
    assert set(sheet.text_ids.tolist()) - {-1} == set(range(len(sheet.strings)))
    assert (sheet.style_ids < len(sheet.styles)).all() and (sheet.formula_ids < len(sheet.formulas)).all()
    has_no_number = np.isin(sheet.kinds, [Kind.TEXT, Kind.ERROR, Kind.UNCALCULATED])
    assert (np.isnan(sheet.numbers) == has_no_number).all() and not np.isinf(sheet.numbers).any()
    assert [text is None for text in sheet.texts.to_pylist()] == (sheet.kinds == Kind.UNCALCULATED).tolist()
    repr([sheet.name, sheet.formulas, sheet.styles, sheet.problems]).encode()


def addresses(sheet):
    return list(map(address, sheet.rows.tolist(), sheet.cols.tolist()))


def texts(sheet):
    return dict(zip(addresses(sheet), sheet.texts.to_pylist(), strict=True))


def values(sheet):
    """Such as `DATE 2024-03-01`, by address."""
    return {
        place: f"{Kind(kind).name} {text}"
        for (place, text), kind in zip(texts(sheet).items(), sheet.kinds, strict=True)
    }


def formulas(sheet):
    return {place: sheet.formulas[at] for place, at in zip(addresses(sheet), sheet.formula_ids, strict=True) if at >= 0}


def style_at(sheet, place):
    return sheet.styles[sheet.style_ids[addresses(sheet).index(place)]]


def merges(sheet):
    return [merge.a1 for merge in sheet.merges]


def problem_codes(sheet):
    return [problem.code for problem in sheet.problems]


def zipped(parts):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def unzipped(content):
    archive = zipfile.ZipFile(io.BytesIO(content))
    return {name: archive.read(name) for name in archive.namelist()}


def _listing(target):
    return f'<Relationships><Relationship Id="r1" Type="{RELATIONS}/worksheet" Target="{target}"/></Relationships>'


def xlsx_parts(rows, strings=None, styles=None, before="", after=""):
    parts = {
        "xl/workbook.xml": f'<workbook xmlns="{MAIN}" xmlns:r="{RELATIONS}">'
        '<sheets><sheet name="Data" r:id="r1"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": _listing("worksheets/sheet1.xml"),
        "xl/worksheets/sheet1.xml": f'<worksheet xmlns="{MAIN}">{before}'
        f"<sheetData>{rows}</sheetData>{after}</worksheet>",
    }
    if strings is not None:
        parts["xl/sharedStrings.xml"] = f'<sst xmlns="{MAIN}">{strings}</sst>'
    if styles is not None:
        parts["xl/styles.xml"] = f'<styleSheet xmlns="{MAIN}">{styles}</styleSheet>'
    return parts


def xlsx(rows, **options):
    return zipped(xlsx_parts(rows, **options))


def by_xlsxwriter(fill, **options):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True, **options}) as workbook:
        fill(workbook, workbook.add_worksheet("Data"))
    return buffer.getvalue()


def by_xlwt(fill, bare=False):
    """`bare` gives the record stream without its container."""
    workbook, buffer = xlwt.Workbook(), io.BytesIO()
    fill(workbook, workbook.add_sheet("Data"))
    if bare:
        return workbook.get_biff_data()
    workbook.save(buffer)
    return buffer.getvalue()


def ods_content(tables, styles=""):
    prefixes = "office", "table", "text", "style", "fo", "number", "calcext"
    spaces = " ".join(f'xmlns:{prefix}="urn:{prefix}"' for prefix in prefixes)
    return (
        f'<office:document {spaces} office:mimetype="application/vnd.oasis.opendocument.spreadsheet">'
        f"<office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body></office:document>"
    )


def ods(rows, styles="", **parts):
    table = f'<table:table table:name="Data">{rows}</table:table>'
    return zipped({"content.xml": ods_content(table, styles), **parts})


def xml2003(rows, styles="", after=""):
    space = "urn:schemas-microsoft-com:office:spreadsheet"
    return (
        f'<?xml version="1.0"?><Workbook xmlns="{space}" xmlns:ss="{space}"><Styles>{styles}</Styles>'
        f'<Worksheet ss:Name="Data"><Table>{rows}</Table>{after}</Worksheet></Workbook>'
    )


def xlsb_record(record, layout="", *fields, texts=()):
    body = struct.pack("<" + layout, *fields)
    body += b"".join(struct.pack("<I", len(text)) + text.encode("utf-16-le") for text in texts)
    return (bytes([record]) if record < 128 else bytes([record & 127 | 128, record >> 7])) + bytes([len(body)]) + body


def xlsb(records, is_1904=False):
    """Style 1 is a bold date, and the one shared string is `Region`."""
    fonts = xlsb_record(43, "3H", 220, 0, 400) + xlsb_record(43, "3H", 220, 0, 700)
    styles = xlsb_record(47, "3H10x", 0, 0, 0) + xlsb_record(47, "3H10x", 0, 14, 1)
    return zipped(
        {
            "xl/workbook.bin": xlsb_record(153, "I", is_1904) + xlsb_record(156, "2I", 0, 1, texts=["r1", "Data"]),
            "xl/_rels/workbook.bin.rels": _listing("worksheets/sheet1.bin"),
            "xl/sharedStrings.bin": xlsb_record(19, "x", texts=["Region"]),
            "xl/styles.bin": fonts + xlsb_record(617) + styles,
            "xl/worksheets/sheet1.bin": b"".join(records) + xlsb_record(146),
        }
    )


def compound_file(stream_name, stream=b"x"):
    return _saved_as_compound(stream).replace(_entry_name("Workbook"), _entry_name(stream_name))


def _saved_as_compound(stream):
    buffer = io.BytesIO()
    XlsDoc().save(buffer, stream)
    return buffer.getvalue()


def _entry_name(name):
    return struct.pack("<64sH", name.encode("utf-16-le"), 2 * len(name) + 2)
