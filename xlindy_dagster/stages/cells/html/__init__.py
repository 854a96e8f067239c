"""Web pages with tables, which many systems send under the name xls."""

import re

from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.settings import Limits
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stages.cells.limits import Budget
from xlindy_dagster.stages.cells.text_files import is_markup, text_encoding, text_head

_TABLE = re.compile(rb"<table[\s>]", re.IGNORECASE)
_WEB_ARCHIVE = re.compile(r"(?:[\w-]+:.*\n(?:[ \t].*\n)*){0,20}?MIME-Version:", re.IGNORECASE)


class HtmlReader:
    priority = -50
    takes_utf8 = True

    def accepts(self, content: bytes) -> bool:
        head = text_head(content)
        if _WEB_ARCHIVE.match(head):
            return "text/html" in head
        return is_markup(head) and bool(_TABLE.search(content))

    def read(self, content: bytes, limits: Limits) -> list[Sheet]:
        from xlindy_dagster.stages.cells.html.page import counts_from_1904, read_page

        is_archive = _WEB_ARCHIVE.match(text_head(content))
        pages = _archived_pages(content) if is_archive else [content.decode(errors="replace")]
        budget = Budget(limits)
        is_1904 = any(map(counts_from_1904, pages))  # an archive says so once, in its first page
        read = (read_page(page, budget, is_1904) for page in pages)
        sheets = [sheet for sheet in read if sheet is not None]
        if not sheets:
            raise UnreadableFileError(_why_no_table(pages))
        for number, sheet in enumerate(sheets, 1):
            sheet.name = f"Sheet{number}"
        return sheets


def _archived_pages(content: bytes) -> list[str]:
    import email

    parts = email.message_from_bytes(content.lstrip()).walk()
    pages = (part.get_payload(decode=True) for part in parts if part.get_content_type() == "text/html")
    # The tab strip that Excel adds is a table of links, and no data.
    sheets = (page for page in pages if isinstance(page, bytes) and b'target="frSheet"' not in page)
    return [page.decode(text_encoding(page) or "utf-8", "replace") for page in sheets]


def _why_no_table(pages: list[str]) -> str:
    if any("<frameset" in page for page in pages):
        return "is only the frame of a web page whose sheets lie in a folder beside it. Save it as xlsx."
    return "is not a spreadsheet: it is a web page or XML document with no table. Save the data as xlsx, ods or csv."
