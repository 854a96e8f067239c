"""The queue, and the periods of families and feeds, in real Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from support.review import PLAIN, cell, ingest, press, query
from support.sheets import write_xlsx
from xlindy_dagster.ingestion import runs
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.connection import writing
from xlindy_dagster.warehouse.problem_rows import refresh_needs_review

FEED = """# Agreed with the stores.
files = ["sales*"]
every = "month"

[columns.store]
headers = ["Store"]
type = "VARCHAR"

[columns.revenue]
headers = ["Revenue"]  # net of returns
type = "DECIMAL(18,2)"
"""


def sales(north, header="Revenue"):
    return f"*Store* | *{header}* | *Staff*\nNorth | {north} | 3\nSouth | 200 | 4\nEast | 50 | 9"


def with_error(label, amount, first):
    return f"*{label}* | *{amount}*\nFirst | {first}\nSecond | #DIV/0!\nThird | 17\nFourth | 40"


@pytest.fixture(scope="module")
def template(site, tmp_path_factory):
    drop = site.folder / "drop"
    (site.folder / "feeds").mkdir()
    (site.folder / "feeds" / "sales.toml").write_text(FEED)
    for name, north in {"01": 100, "02": 110, "02_v2": 120, "04": 900, "05": 130}.items():
        write_xlsx(drop / f"sales_2026-{name}.xlsx", sales(north))
    write_xlsx(drop / "sales_2026-06.xlsx", sales(140, "Takings"))
    for month in 1, 2, 3:
        write_xlsx(drop / f"power_2026-0{month}.xlsx", with_error("Meter", "Usage", month))
    write_xlsx(drop / "rent.xlsx", "*Flat* | *Rent*\nAttic | 10\nLoft | 25\nCellar | 7\n*Total* | *43*")
    write_xlsx(drop / "tolls.xlsx", "*Toll road survey*\n\n" + with_error("Bridge", "Crossings", 5))
    ingest(site.folder)
    (drop / "broken.xlsx").write_bytes(b"PK\x03\x04 no workbook")
    runs.ingest([drop / "broken.xlsx"], Settings(db=site.db, settle_seconds=0, workers=1))
    return shutil.copy(site.db, tmp_path_factory.mktemp("template"))


@pytest.fixture(autouse=True)
def fresh_warehouse(site, template):
    """Each test that decides something waits for the warehouse to follow, so nothing else writes now."""
    shutil.copy(template, site.folder / "next.duckdb").replace(site.db)
    for folder in "corrections", "feeds":
        shutil.rmtree(site.folder / folder, ignore_errors=True)
    (site.folder / "feeds").mkdir()
    (site.folder / "feeds" / "sales.toml").write_text(FEED)


def open_problems(db):
    return query(db, "SELECT code FROM problems WHERE severity <> 'info' AND NOT is_acknowledged ORDER BY 1")


def test_the_whole_queue_is_cleared_without_a_mouse(site, open_tab):
    page = open_tab()
    why, count, place = page.locator("#why"), page.locator("#queue-count"), page.locator("#place")
    address = page.get_by_label("Selected range")
    expect(page.locator(".entry").first).to_contain_text("The column revenue is missing")
    expect(address).to_have_value("B1")
    expect(page.get_by_label("Header in this file")).to_have_value("Takings")
    press(page, "h", "Enter")
    expect(why).to_contain_text("left in the queue")
    assert 'headers = ["Revenue", "Takings"]  # net of returns' in (site.folder / "feeds" / "sales.toml").read_text()
    assert query(site.db, "SELECT sum(revenue) FROM feeds.sales WHERE _period = '2026-06'") == [(390,)]

    press(page, "n")
    expect(place).to_have_text("broken.xlsx")
    left = int(count.inner_text())
    press(page, "k")
    expect(count).to_have_text(str(left - 1))
    press(page, "Shift+K")
    expect(count).to_have_text(str(left))
    press(page, "k", "n")

    expect(place).to_contain_text("power_2026-01.xlsx")
    expect(page.locator(".entry", has_text="power_2026").filter(has_text="#DIV/0!")).to_have_count(1)
    expect(why).to_contain_text("1 of 3")
    expect(address).to_have_value("B3")
    press(page, "a")
    expect(why).to_contain_text("2 more like it")
    press(page, "n")
    expect(place).to_contain_text("power_2026-02.xlsx")
    press(page, "Shift+A", "n")

    expect(place).to_contain_text("rent.xlsx")
    expect(address).to_have_value("B5")
    press(page, "Shift+Space", "1", "Control+s")
    expect(why).to_contain_text("left in the queue")

    while count.inner_text() != "0":
        press(page, "n")
        expect(why).to_have_class(re.compile("warning|error"))
        press(page, "k" if "Acknowledge" in why.inner_text() else "Shift+A")
        expect(why).to_have_class("settled")
        expect(why).not_to_contain_text("more like it")
    expect(why).to_contain_text("The queue is done")
    expect(page.locator("#status")).to_have_class("done")
    press(page, "n")
    expect(page.get_by_role("heading", name="The queue is done")).to_be_visible()
    expect(count).to_have_text("0")
    assert query(site.db, "SELECT name FROM extracted_tables WHERE needs_review") == []
    assert open_problems(site.db) == [("error_value",)] * 3  # of the approved sheets


def test_n_goes_past_the_hundredth_entry_p_goes_back_and_new_problems_appear(site, open_tab):
    page = open_tab()
    expect(page.locator(".entry").first).to_be_visible()
    before = int(page.locator("#queue-count").inner_text())
    with writing(site.db) as con:
        con.execute(
            """INSERT INTO _problems (workbook_id, sheet_id, code, message, stage, severity)
            SELECT workbook_id, sheet_id, printf('code_%03d', no), printf('Cause %03d.', no), 'tuples', 'error'
            FROM sheets JOIN workbooks USING (workbook_id), range(110) AS numbers(no) WHERE path = 'rent.xlsx'"""
        )
        refresh_needs_review(con)
    expect(page.locator("#queue-count")).to_have_text(str(before + 110))
    page.locator(".entry", has_text="Cause 095").click()
    press(page, *"nnnnnnnn")
    expect(page.locator("#why")).to_contain_text("Cause 103")
    press(page, *"pp")
    expect(page.locator("#why")).to_contain_text("Cause 101")
    expect(page.locator(".entry[aria-current=true]")).to_be_in_viewport()


def test_a_feeds_periods_show_their_states_and_sums_and_lead_to_their_sheets(open_workbook):
    page = open_workbook("sales_2026-01.xlsx")
    press(page, "s")
    periods = page.locator(".period")
    expect(periods).to_have_text(
        [
            "3502026-01Accepted",
            "3702026-02Accepted1 superseded",
            "2026-03Missing",
            "3.0× usual1.15K2026-04Accepted",
            "3802026-05Accepted",
            "2026-06Rejected",
        ]
    )
    heights = [bar.bounding_box()["height"] for bar in page.locator(".sum").all()]
    assert heights[2] / heights[0] == pytest.approx(1150 / 350, rel=0.02)
    press(page, "Home", "ArrowRight", "Enter")
    expect(page.locator("#place")).to_contain_text("sales_2026-02_v2.xlsx")
    expect(cell(page, "B2")).to_have_text("120")


def test_a_family_is_charted_and_made_a_feed(site, open_tab):
    page = open_tab()
    page.get_by_role("button", name="Reports").click()
    page.locator(".item:not(.entry)", has_text="power").click()
    expect(page.locator(".sum")).to_have_text(["58", "59", "60"])
    press(page, "c", "ArrowDown", "Escape")
    expect(page.locator(".sum")).to_have_text(["4", "4", "4"])
    press(page, "m")
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    page.keyboard.type("sales\n")
    expect(page.locator("#feed-problem")).to_contain_text("exists already")
    press(page, "Control+a")
    page.keyboard.type("meters\n")
    expect(page.locator("#place")).to_have_text("Feed meters")
    expect(page.locator(".period")).to_have_count(3)
    assert (site.folder / "feeds" / "sales.toml").read_text() == FEED
    assert query(site.db, "SELECT count(*) FROM feed_deliveries WHERE feed = 'meters'") == [(3,)]


def test_a_held_back_file_is_told_to_replace_the_other(site, open_workbook):
    second = write_xlsx(site.folder / "drop" / "power_2026-02 east wing.xlsx", with_error("Meter", "Usage", 77))
    runs.ingest([second], Settings(db=site.db, settle_seconds=0, workers=1, **PLAIN))
    second.unlink()
    page = open_workbook(second.name)
    expect(page.locator("#why")).to_contain_text("It is held back")
    press(page, "h", "Enter")
    expect(page.locator("#why")).to_have_class("settled")
    states = query(site.db, "SELECT path, state FROM family_files WHERE path LIKE 'power_2026-02%' ORDER BY 2")
    assert states == [(second.name, "counted"), ("power_2026-02.xlsx", "superseded")]
