"""The review page in real Chromium."""

import shutil

import openpyxl
import pytest
from playwright.sync_api import expect, sync_playwright

from support.review import freight, ingest, review_server, stored_boxes
from support.sheets import write_xlsx
from support.warehouses import query

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = "<img src=x onerror=document.title='run'>"

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="these tests need `chromium` on PATH")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    drop = folder / "drop"
    write_xlsx(drop / "freight-2026-01.xlsx", freight("January", 3))
    write_xlsx(drop / "freight-2026-02.xlsx", freight("February", 4))
    write_xlsx(drop / "stock.xlsx", "*Item* | *Count* | *Price*\nBolts | 1 | 2\nNuts | 3 | 4\nScrews | 5 | 6")
    write_xlsx(drop / "<b>.xlsx", f"*{MARKUP}* | *Size*\n{MARKUP} | 1\nplain | 2", name="<img src=x>")
    (drop / "long.csv").write_text("Code,Units\n" + "".join(f"item {no % 50},{no}\n" for no in range(1, 100_001)))
    mirrored = openpyxl.load_workbook(write_xlsx(drop / "mirrored.xlsx", "*مدينة* | *عدد*\nجدة | 1\nمكة | 2"))
    mirrored.active.sheet_view.rightToLeft, mirrored.active["XFD1048576"] = True, "stray"
    mirrored.save(drop / "mirrored.xlsx")
    ingest(folder)
    with review_server(folder) as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        yield folder, url, browser
        browser.close()


@pytest.fixture
def open_workbook(site):
    folder, url, browser = site
    page = browser.new_page(viewport={"width": 1400, "height": 800})
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.startswith((url, "blob:")) or faults.append(request.url))

    def open_workbook(path):
        [(workbook_id,)] = query(folder / "xlindy.duckdb", "SELECT workbook_id FROM workbooks WHERE path = ?", path)
        page.goto(f"{url}/?workbook={workbook_id}")
        expect(page.get_by_label("Table box")).to_be_visible()
        return page

    yield open_workbook
    page.close()
    assert not faults


def cell(page, address):
    return page.locator(f".cell[data-address={address}]")


def drag(page, start, end):
    start.hover()
    page.mouse.down()
    box = end.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_a_family_is_corrected_once_and_next_months_longer_file_lands_right(site, open_workbook):
    folder, db = site[0], site[0] / "xlindy.duckdb"
    page = open_workbook("freight-2026-01.xlsx")
    expect(page.get_by_label("Table box")).to_have_value("A3:D8")

    drag(page, page.locator(".handle[data-side=bottom]"), cell(page, "B6"))
    expect(page.get_by_label("Table box")).to_have_value("A3:D6")
    expect(page.locator(".records tbody tr")).to_have_count(3)
    page.locator("#family-scope").click()
    page.get_by_label("Name of column amt").fill("cost")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#status")).to_have_text("Saved. 2 workbooks updated.")
    expect(page.locator("#state")).to_have_text("Corrected by its family")
    assert stored_boxes(db, "freight-2026-02.xlsx") == ["A3:D7"]

    write_xlsx(folder / "drop" / "freight-2026-03.xlsx", freight("March", 30, preamble=["Provisional figures"]))
    ingest(folder)

    assert stored_boxes(db, "freight-2026-03.xlsx") == ["A4:D34"]
    [(relation,)] = query(db, "SELECT relation FROM families WHERE relation LIKE '%freight%'")
    assert query(db, f"SELECT _path, count(*), sum(cost) FROM {relation} GROUP BY 1 ORDER BY 1") == [
        ("freight-2026-01.xlsx", 3, 303),
        ("freight-2026-02.xlsx", 4, 406),
        ("freight-2026-03.xlsx", 30, 3435),
    ]


def test_a_wrong_header_row_is_relabelled_for_the_family(site, open_workbook):
    folder, db = site[0], site[0] / "xlindy.duckdb"
    readings = "*Meter* | *Reading* | *Fee*\n*M-{0}* | *unread* | *none*\nM-2 | 20 | 2\nM-3 | 30 | 3"
    write_xlsx(folder / "drop" / "meters-1.xlsx", readings.format("a"))
    ingest(folder)
    page = open_workbook("meters-1.xlsx")
    expect(cell(page, "A2")).to_have_attribute("data-label", "header")
    drag(page, cell(page, "A2"), cell(page, "C2"))
    page.locator("#legend").get_by_role("button", name="Data").click()
    expect(page.get_by_label("Name of column reading", exact=True)).to_be_visible()
    page.locator("#family-scope").click()
    press(page, "Control+s")
    expect(page.locator("#status")).to_have_text("Saved. 1 workbook updated.")

    write_xlsx(folder / "drop" / "meters-2.xlsx", readings.format("b") + "\nM-4 | 40 | 4")
    ingest(folder)
    [(relation,)] = query(db, "SELECT relation FROM families WHERE relation LIKE '%meter%'")
    found = query(db, f"SELECT meter FROM {relation} WHERE _path = 'meters-2.xlsx' ORDER BY _row_no")
    assert found == [("M-b",), ("M-2",), ("M-3",), ("M-4",)]


def test_editing_by_keyboard_with_undo_and_checks(open_workbook):
    page = open_workbook("stock.xlsx")
    press(page, "Control+ArrowDown", "Shift+Space", "3")
    expect(cell(page, "C4")).to_have_attribute("data-label", "derived")
    expect(page.locator(".records tbody tr")).to_have_count(2)
    press(page, "Control+z")
    expect(page.locator(".records tbody tr")).to_have_count(3)
    expect(page.locator("#state")).to_be_empty()

    press(page, "Delete")
    expect(page.get_by_text("No table was found")).to_be_visible()
    press(page, "Control+Home", "Shift+ArrowRight", "Shift+ArrowDown", "Shift+ArrowDown", "t")
    expect(page.get_by_label("Table box")).to_have_value("A1:B3")
    page.get_by_label("Type of column count").select_option("VARCHAR")
    expect(page.locator(".records td.number")).to_have_count(0)

    cell(page, "C4").click()
    press(page, "2")
    expect(page.locator("#banner")).to_contain_text("labelled header but lies in no table")
    page.get_by_label("This sheet has no table").select_option("list")
    expect(page.get_by_text("You marked this sheet as having no table")).to_be_visible()
    expect(page.locator(".box")).to_have_count(0)


def test_a_value_leads_to_its_cell_and_the_table_downloads(open_workbook):
    page = open_workbook("stock.xlsx")
    page.locator(".records").get_by_text("Screws").click()
    expect(page.get_by_label("Selected range")).to_have_value("A4")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert download.value.path().read_text().splitlines()[:2] == ["item,count,price", "Bolts,1,2"]
    page.get_by_role("tab", name="Statistics").click()
    expect(page.get_by_role("row", name="Non-empty cells")).to_contain_text("12")


def test_another_run_is_compared_and_can_be_used(open_workbook):
    page = open_workbook("stock.xlsx")
    press(page, "Shift+ArrowRight", "Control+Shift+ArrowDown", "t")
    page.get_by_role("tab", name="Compare").click()
    page.get_by_label("max_pairing_gap").fill("3")
    page.get_by_role("button", name="Run and compare").click()
    expect(page.locator(".differences")).to_contain_text("Table A1:C4 only here")
    expect(page.locator(".box.rival")).to_have_count(1)
    expect(page.locator(".cell.differs")).to_have_count(4)
    expect(page.locator("pre")).to_contain_text("max_pairing_gap = 3")
    page.get_by_role("button", name="Use this run").click()
    expect(page.locator(".box.rival")).to_have_count(0)
    expect(page.locator(".box")).to_have_attribute("data-range", "A1:C4")


def test_text_stays_text(open_workbook):
    page = open_workbook("<b>.xlsx")
    expect(cell(page, "A2")).to_have_text(MARKUP)
    expect(page.locator(".records td").nth(1)).to_have_text(MARKUP)
    expect(page.locator("img[src=x]")).to_have_count(0)
    expect(page).to_have_title("<b>.xlsx · XLIndy review")


def test_a_long_sheet_is_drawn_a_screen_at_a_time(open_workbook):
    page = open_workbook("long.csv")
    press(page, "Control+End")
    expect(cell(page, "B100001")).to_have_text("100000")
    expect(cell(page, "B100001")).to_be_in_viewport()
    assert page.locator(".cell").count() < 200


def test_a_right_to_left_sheet_is_mirrored_out_to_its_last_cell(open_workbook):
    page = open_workbook("mirrored.xlsx")
    drag(page, cell(page, "A2"), cell(page, "B3"))
    expect(page.get_by_label("Selected range")).to_have_value("A2:B3")
    assert cell(page, "B2").bounding_box()["x"] < cell(page, "A2").bounding_box()["x"]
    press(page, "ArrowLeft")
    expect(page.get_by_label("Selected range")).to_have_value("B2")
    press(page, "Control+End")
    expect(cell(page, "XFD1048576")).to_be_in_viewport()
