import lzma
from pathlib import Path

import xlsxwriter

from support.warehouses import query
from xlindy_dagster.ingestion.runs import ingest, rerun
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.commit import forget
from xlindy_dagster.warehouse.connection import writing
from xlindy_dagster.warehouse.stored import load_sheet


def write(path, comment):
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row("A1", ["Site", "Litres"], workbook.add_format({"bold": True}))
        sheet.write_url("A2", "https://example.com/", workbook.add_format({"font_color": "#0000FF"}), "Alder")
        sheet.write(
            "B2", 1200, workbook.add_format({"bg_color": "#FFFF00", "font_strikeout": True, "num_format": "0.0"})
        )
        sheet.write_row("A3", ["Birch", "=B2/2"])
        sheet.write_comment("B2", comment, {"author": "Audit"})


def looks(db):
    return (
        query(db, "SELECT * EXCLUDE sheet_id FROM cell_comments"),
        query(db, "SELECT * EXCLUDE sheet_id FROM cell_styles ORDER BY row_no, col_no"),
        query(db, "SELECT row_no, col_no, text, formula FROM cells WHERE is_calculated"),
    )


def test_comments_styles_and_calculated_cells_outlast_a_rerun_and_go_with_their_file(tmp_path, drop):
    settings = Settings(db=tmp_path / "w.duckdb", workers=1, settle_seconds=0)
    write(drop / "meters.xlsx", 'It\'s "faulty"')
    ingest([drop], settings)
    styles = [
        (1, 1, None, None, True, False, "General", None),
        (1, 2, None, None, True, False, "General", None),
        (2, 1, None, "#0000FF", False, False, "General", "https://example.com/"),
        (2, 2, "#FFFF00", None, False, True, "0.0", None),
        (3, 1, None, None, False, False, "General", None),
        (3, 2, None, None, False, False, "General", None),
    ]
    expected = [(2, 2, 'It\'s "faulty"', "Audit")], styles, [(3, 2, "600", "=B2/2")]
    assert looks(settings.db) == expected

    [(workbook_id, sheet_id)] = query(settings.db, "SELECT workbook_id, sheet_id FROM sheets")
    assert [outcome.state for outcome in rerun([workbook_id], "cell_features", settings)] == ["ingested"]
    assert looks(settings.db) == expected
    with writing(settings.db, 0) as con:
        sheet = load_sheet(con, sheet_id)
    assert (len(sheet.comments), len(sheet.hyperlinks), sheet.cell_is_calculated.sum()) == (1, 1, 1)

    write(drop / "meters.xlsx", "Mended")
    ingest([drop], settings)
    assert looks(settings.db) == ([(2, 2, "Mended", "Audit")], *expected[1:])

    with writing(settings.db, 0) as con:
        forget(con, [workbook_id], settings)
    assert looks(settings.db) == ([], [], [])


def test_sheets_of_the_first_release_have_their_styles(tmp_path):
    db = tmp_path / "w.duckdb"
    db.write_bytes(lzma.decompress((Path(__file__).parent / "released/1/warehouse.duckdb.xz").read_bytes()))
    with writing(db, 0):
        pass  # opening it to write upgrades it
    [(count, bold, filled)] = query(db, "SELECT count(*), count_if(is_bold), count(fill) FROM cell_styles")
    assert [(count,)] == query(db, "SELECT count(*) FROM cells WHERE NOT is_calculated")
    assert 0 < bold < count and 0 < filled < count
