"""The review page in real Chromium."""

import io

import openpyxl
import pytest
from playwright.sync_api import expect

from support.review import cell, drag, freight, ingest, press, query, stored_boxes
from support.sheets import write_xlsx
from xlindy_dagster.warehouse.connection import reading
from xlindy_dagster.warehouse.export import write_csv

MARKUP = "<img src=x onerror=document.title='run'>"
LONG_NAME = "Consolidated_regional_management_report_{}_final_for_distribution_to_all_branch_offices.xlsx"
FRUIT = """
    *Produce*        | *Kilos* | *Rate*
    *Fruit*
    Apples           | 10      | 1.255
    Pears            | 20      | 2.5
    *Total fruit*    | 30
    *Vegetables*
    Leeks            | 4       | 0.125
    Beans            | 7       | 3
    *Total vegetables* | 11
"""


def listing(*headers, first=1):
    """A picture with these headers over three rows."""
    rows = (
        f"{headers[0]} {name} | {first + 3 * no} | {7 * no + 20}" for no, name in enumerate(["one", "two", "three"])
    )
    return "\n".join([" | ".join(f"*{header}*" for header in headers), *rows])


@pytest.fixture(scope="module", autouse=True)
def workbooks(site):
    drop = site.folder / "drop"
    write_xlsx(drop / "freight-2026-01.xlsx", freight("January", 3))
    write_xlsx(drop / "freight-2026-02.xlsx", freight("February", 4))
    write_xlsx(drop / "stock.xlsx", "*Item* | *Count* | *Price*\nBolts | 1 | 2\nNuts | 3 | 4\nScrews | 5 | 6")
    write_xlsx(drop / "<b>.xlsx", f"*{MARKUP}* | *Size*\n{MARKUP} | 1\nplain | 2", name="<img src=x>")
    (drop / "long.csv").write_text("Code,Units\n" + "".join(f"item {no % 50},{no}\n" for no in range(1, 100_001)))
    mirrored = openpyxl.load_workbook(write_xlsx(drop / "mirrored.xlsx", "*مدينة* | *عدد*\nجدة | 1\nمكة | 2"))
    mirrored.active.sheet_view.rightToLeft, mirrored.active["XFD1048576"] = True, "stray"
    mirrored.save(drop / "mirrored.xlsx")
    write_xlsx(drop / "fruit.xlsx", FRUIT)
    for month in 1, 2:
        write_xlsx(drop / LONG_NAME.format(f"2026-0{month}"), listing("Depot", "Vans", "Trips", first=month))
    write_xlsx(drop / "tabs.xlsx", listing("Course", "Pupils", "Hours"))
    write_xlsx(drop / "changing.xlsx", listing("Ward", "Beds", "Nurses"))
    write_xlsx(drop / "removal.xlsx", listing("Garden", "Trees", "Ponds"))
    hidden = openpyxl.load_workbook(write_xlsx(drop / "hidden.xlsx", listing("Ship", "Crew", "Masts")))
    hidden.active.row_dimensions[3].hidden = True
    hidden.save(drop / "hidden.xlsx")
    ingest(site.folder)


def rename(page, old, new):
    page.get_by_label(f"Name of column {old}", exact=True).click()
    press(page, "Control+a")
    page.keyboard.type(new)
    press(page, "Enter")


def expect_names(page, *names):
    fields = page.locator(".records th input")
    expect(fields).to_have_count(len(names))
    for no, name in enumerate(names):
        expect(fields.nth(no)).to_have_attribute("aria-label", f"Name of column {name}")


def save(page):
    expect(page.locator("#state")).to_have_text("Not saved")
    press(page, "Control+s")
    expect(page.locator("#state")).to_contain_text("Corrected")
    expect(page.locator("#status")).to_have_class("done")


def stored_table(db, path):
    query_text = """SELECT relation, is_approved FROM extracted_tables JOIN sheets USING (sheet_id)
        JOIN workbooks USING (workbook_id) WHERE path = ?"""
    [found] = query(db, query_text, path)
    return found


def columns_of(db, relation):
    return [name for name, *_ in query(db, f"DESCRIBE {relation}") if not name.startswith("_")]


def test_a_family_is_corrected_once_and_next_months_longer_file_lands_right(site, open_workbook):
    folder, db = site.folder, site.db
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
    folder, db = site.folder, site.db
    readings = "*Meter* | *Reading* | *Fee*\n*M-{0}* | *pending* | *waived*\nM-2 | 20 | 2\nM-3 | 30 | 3"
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
    assert download.value.path().read_text().splitlines()[1].startswith("Bolts,1,2,")
    page.get_by_role("tab", name="Statistics").click()
    expect(page.get_by_role("row", name="Non-empty cells")).to_contain_text("12")


def test_another_run_is_compared_and_used_with_the_names_that_were_given(open_workbook):
    page = open_workbook("stock.xlsx")
    press(page, "Shift+ArrowRight", "Control+Shift+ArrowDown", "t")
    expect(page.get_by_label("Table box")).to_have_value("A1:B4")
    rename(page, "count", "pieces")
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
    page.get_by_role("tab", name="Table").click()
    expect_names(page, "item", "pieces", "price")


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


def test_g_goes_to_a_typed_cell_and_other_keys_reach_the_browser(open_workbook):
    page = open_workbook("fruit.xlsx")
    page.evaluate("window.taken = []; addEventListener('keydown', (e) => e.defaultPrevented && taken.push(e.key))")
    press(page, "g")
    page.keyboard.type("C7")
    press(page, "Enter")
    expect(page.locator("#cell-text")).to_have_text("0.125")
    expect(page.get_by_role("application")).to_be_focused()
    press(page, "Control+f", "Control+k", "F6", "Tab")
    expect(page.get_by_role("application")).not_to_be_focused()
    assert page.evaluate("taken") == ["g"]


def test_a_name_for_this_sheet_stays_out_of_the_family_and_blocks_no_name_for_it(site, open_workbook):
    january, february = LONG_NAME.format("2026-01"), LONG_NAME.format("2026-02")
    [(family,)] = query(site.db, "SELECT relation FROM families WHERE relation LIKE 'consolidated%'")
    page = open_workbook(january)
    rename(page, "vans", "lorries")
    save(page)
    assert columns_of(site.db, stored_table(site.db, january)[0]) == ["depot", "lorries", "trips"]
    assert columns_of(site.db, family) == ["depot", "vans", "trips"]

    page = open_workbook(february)
    rename(page, "vans", "vehicles")
    press(page, "f")
    save(page)
    assert columns_of(site.db, stored_table(site.db, january)[0]) == ["depot", "lorries", "trips"]
    assert query(site.db, f"SELECT count(vehicles), sum(vehicles) FROM {family}") == [(6, 27)]


def test_the_second_of_two_tabs_is_told_and_both_edits_are_kept(site, open_workbook):
    first, second = open_workbook("tabs.xlsx"), open_workbook("tabs.xlsx")
    rename(first, "pupils", "students")
    save(first)
    rename(second, "hours", "lessons")
    press(second, "Control+s")
    expect(second.locator("#banner")).to_contain_text("corrected elsewhere")
    expect_names(second, "course", "students", "lessons")
    save(second)
    assert columns_of(site.db, stored_table(site.db, "tabs.xlsx")[0]) == ["course", "students", "lessons"]


def test_approving_a_sheet_that_has_changed_says_so_and_shows_the_new_one(site, open_workbook):
    page = open_workbook("changing.xlsx")
    write_xlsx(site.folder / "drop" / "changing.xlsx", listing("Ward", "Beds", "Nurses", first=500))
    ingest(site.folder)
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#banner")).to_contain_text("has changed since you opened it, so nothing was saved or approved")
    expect(cell(page, "B2")).to_have_text("500")
    expect(page.locator("#state")).to_be_empty()
    assert not list(site.folder.glob("corrections/approval-changing*"))
    press(page, "a")
    expect(page.locator("#status")).to_have_class("done")
    assert stored_table(site.db, "changing.xlsx")[1]


def test_a_retyped_column_shows_what_it_loses_and_panel_and_download_equal_the_relation(site, open_workbook):
    page = open_workbook("fruit.xlsx")
    press(page, "End", "c", "Tab")
    page.keyboard.type("DECIMAL(18,2)")
    expect(page.locator("#banner")).to_contain_text("DECIMAL(18,2) changes 2 values of rate: 1.255 in C3 becomes 1.26.")
    save(page)
    relation = stored_table(site.db, "fruit.xlsx")[0]
    stored = query(site.db, f"SELECT rate::VARCHAR, array_to_string(_row_path, ' › ') FROM {relation} ORDER BY _row_no")
    assert stored[0] == ("1.26", "Fruit › Apples")
    expect(page.locator(".records td:nth-child(4)")).to_have_text([rate for rate, _ in stored])
    expect(page.locator(".records td.row-path")).to_have_text([path for _, path in stored])
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    with reading(site.db) as con:
        write_csv(con.sql(f"FROM {relation}").to_arrow_table(), exported := io.BytesIO())
    assert download.value.path().read_bytes() == exported.getvalue()


def test_rows_show_their_roles_and_a_total_its_parts(open_workbook):
    page = open_workbook("fruit.xlsx")
    press(page, "r")
    expect(page.locator(".records td:nth-child(2)")).to_have_text(["Heading", "Data", "Data", "Total"] * 2)
    page.locator(".records").get_by_text("30", exact=True).click()
    expect(page.locator("#cell-total")).to_have_text("Sum of B3:B4, which is 30")
    part, first = page.locator(".part").bounding_box(), cell(page, "B3").bounding_box()
    assert (part["x"], part["y"], part["height"]) == (first["x"], first["y"], 2 * first["height"])


def test_unsaved_edits_survive_a_removal_and_a_reload(open_workbook):
    page = open_workbook("removal.xlsx")
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    rename(page, "trees", "oaks")
    save(page)
    rename(page, "ponds", "pools")
    page.get_by_role("tab", name="Checks").click()
    page.get_by_role("button", name="Remove").click()
    page.get_by_role("tab", name="Table").click()
    expect_names(page, "garden", "trees", "pools")
    page.reload()
    expect(page.locator("#banner")).to_contain_text("Your unsaved edits are back")
    expect_names(page, "garden", "trees", "pools")
    expect(page.locator("#state")).to_have_text("Not saved")
    assert asked == ["confirm", "beforeunload"]


def test_a_name_in_use_is_refused(open_workbook):
    page = open_workbook("stock.xlsx")
    rename(page, "price", "Count")
    expect(page.locator("#tables .refusal")).to_contain_text("Another column is already called count")
    expect(page.get_by_label("Name of column price")).to_have_value("price")
    expect(page.locator("#state")).to_be_empty()


def test_a_value_of_a_hidden_row_leads_to_its_cell(open_workbook):
    page = open_workbook("hidden.xlsx")
    expect(cell(page, "A4")).to_be_visible()
    expect(cell(page, "A3")).to_have_count(0)
    page.locator(".records td", has_text="Ship two").first.click()
    expect(cell(page, "A3")).to_be_in_viewport()
    expect(page.locator("#cell-label")).to_contain_text("Hidden row")


def test_cancelling_a_step_back_keeps_the_address(open_workbook):
    page = open_workbook("hidden.xlsx")
    press(page, "/")
    page.keyboard.type("stock")
    press(page, "Enter")
    expect(cell(page, "A2")).to_have_text("Bolts")
    address = page.url
    rename(page, "price", "cost")
    page.once("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog"):
        page.go_back()
    expect(page).to_have_url(address)
    expect_names(page, "item", "count", "cost")


def test_long_file_names_are_not_cut(open_workbook):
    page = open_workbook(LONG_NAME.format("2026-01"))
    page.get_by_role("button", name="Sheets", exact=True).click()
    names = page.locator(".path", has_text="Consolidated")
    expect(names).to_have_text([LONG_NAME.format(month) for month in ("2026-01", "2026-01", "2026-02")])
    names.last.scroll_into_view_if_needed()
    is_on_top = """(name) => [...name.getClientRects()].every(({ left, right, top, bottom }) => right - left < 3 ||
        [left + 1, right - 1].every((x) => name.contains(document.elementFromPoint(x, (top + bottom) / 2))))"""
    assert [name.evaluate(is_on_top) for name in names.all()] == [True] * 3
