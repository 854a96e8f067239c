"""`xlindy annotations export` and `import`."""

import shutil

import openpyxl
import pytest
from click.testing import CliRunner

from support.review import Office, freight, ingest, markup, stored_boxes
from support.sheets import CORPUS, needs_corpus, write_xlsx
from support.warehouses import query
from xlindy_dagster.cli import xlindy
from xlindy_dagster.corrections.model import Markup
from xlindy_dagster.ingestion import runs

COPY = "january.annotated.xlsx"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_xlsx(tmp_path / "drop" / "january.xlsx", freight("January", 3), merges=["A1:D1"])
    return tmp_path


def annotations(*arguments, status=0):
    result = CliRunner().invoke(xlindy, ["annotations", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_a_copy_is_coloured_and_an_edit_to_its_hidden_sheet_comes_back(folder):
    Office(folder).desk(freight("January", 3)).save(markup("A3:D6"), "sheet")
    db = ingest(folder).db
    annotations("export", "drop/january.xlsx")
    copy = openpyxl.load_workbook(COPY)
    assert [(sheet.title, sheet.sheet_state) for sheet in copy] == [
        ("Sheet1", "visible"),
        ("Range_Annotations_Data", "hidden"),
        ("Annotation_Status_Data", "hidden"),
    ]
    sheet, ranges = copy.worksheets[:2]
    assert (sheet["D4"].value, sheet["A3"].font.b, str(sheet.merged_cells)) == (100, True, "A1:D1")
    assert len({sheet[address].fill.fgColor.rgb for address in ("A3", "A4", "A8")}) == 3
    table = "SHEET1_ANNOTATION_TABLE_A3_D6"
    assert [(row[2], row[4], row[5]) for row in ranges.iter_rows(2, 4, values_only=True)] == [
        ("Table", "$A$3:$D$6", "Sheet1"),
        ("Header", "$A$3:$D$3", table),
        ("Data", "$A$4:$D$6", table),
    ]
    assert "unchanged" in annotations("import", COPY)

    ranges["E2"] = "$A$3:$C$6"
    ranges["E3"], ranges["E4"] = "$A$3:$C$3", "$A$4:$C$6"
    copy.save(COPY)
    assert "saved as" in annotations("import", COPY)
    assert stored_boxes(db, "january.xlsx") == ["A3:C6"]

    write_xlsx(folder / "drop" / "january.xlsx", freight("January", 5))
    ingest(folder)
    assert "does not have the cells" in annotations("import", COPY, status=1)


def test_a_reason_for_no_table_makes_the_round_trip(folder):
    desk = Office(folder).desk(freight("January", 3))
    desk.save(Markup("report_balance"), "sheet")
    settings = ingest(folder)
    annotations("export", "january.xlsx")
    desk.remove("sheet")
    runs.apply_corrections(settings)
    annotations("import", COPY)
    assert query(settings.db, "SELECT no_table_reason FROM sheets") == [("report_balance",)]


def test_no_file_but_an_earlier_copy_is_written_over_and_text_stays_text(folder):
    (folder / "drop" / "risky.csv").write_text("Name,Units\n=cmd(),1\nplain,3\n")
    ingest(folder)
    original = folder / "drop" / "january.xlsx"
    content = original.read_bytes()
    shutil.copy(original, "other.xlsx")
    for taken in original, "other.xlsx":
        assert "not written over" in annotations("export", "january.xlsx", "-o", taken, status=2)
    assert original.read_bytes() == content
    for _ in range(2):
        annotations("export", "risky.csv")
    cell = openpyxl.load_workbook("risky.annotated.xlsx").worksheets[0]["A2"]
    assert (cell.value, cell.data_type) == ("=cmd()", "s")
    assert "no workbook absent.xlsx" in annotations("export", "absent.xlsx", status=2)
    assert "has no annotations" in annotations("import", original, status=1)


@needs_corpus
@pytest.mark.parametrize("is_ingested_first", [True, False])
def test_a_file_of_the_original_annotation_tool(folder, is_ingested_first):
    file = shutil.copy(CORPUS / "annotated-originals" / "files" / "andrea_ring__37__IFERCJan.xlsx", folder / "drop")
    if is_ingested_first:
        ingest(folder)
    annotations("import", file)
    assert stored_boxes(ingest(folder).db, "andrea_ring__37__IFERCJan.xlsx")[-3:] == ["A20:K40", "A41:K55", "A57:K70"]
