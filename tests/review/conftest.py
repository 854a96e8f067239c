"""A Chromium and a review server, shared by the tests of one file."""

import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from playwright.sync_api import expect, sync_playwright

from support.review import query, review_server

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

expect.set_options(timeout=60_000)


class Site(NamedTuple):
    folder: Path
    url: str
    db: Path


# Not for the whole session: Playwright keeps an event loop running, under which other tests could start none.
@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("these tests need `chromium` on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE) as browser:
        yield browser.new_context(viewport={"width": 1366, "height": 768}, reduced_motion="reduce")


@pytest.fixture(scope="module")
def site(tmp_path_factory, browser):
    folder = tmp_path_factory.mktemp("page")
    with review_server(folder, workers=1) as url:
        yield Site(folder, url, folder / "xlindy.duckdb")


@pytest.fixture
def open_tab(site, browser):
    """A test fails if its page throws, or asks another host for anything."""
    faults, pages = [], []

    def open_tab(address=""):
        pages.append(page := browser.new_page())
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith((site.url, "blob:")) or faults.append(request.url))
        page.goto(f"{site.url}/{address}")
        return page

    yield open_tab
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture
def open_workbook(site, open_tab):
    def open_workbook(path):
        [(workbook_id,)] = query(site.db, "SELECT workbook_id FROM workbooks WHERE path = ?", path)
        page = open_tab(f"?workbook={workbook_id}")
        expect(page.get_by_label("Table box")).to_be_visible()
        return page

    return open_workbook
