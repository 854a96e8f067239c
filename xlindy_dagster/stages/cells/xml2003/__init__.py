"""The XML Spreadsheet format of Excel 2003, which report servers still send under the name xls."""

from xlindy_dagster.settings import Limits
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stages.cells.limits import Budget
from xlindy_dagster.stages.cells.safe_xml import parse_text
from xlindy_dagster.stages.cells.text_files import is_markup, text_head


class Xml2003Reader:
    priority = -40
    takes_utf8 = True

    def accepts(self, content: bytes) -> bool:
        head = text_head(content)
        is_workbook = "<Workbook" in head or ":Workbook" in head
        return is_markup(head) and is_workbook and "office:spreadsheet" in head and "<html" not in head.lower()

    def read(self, content: bytes, limits: Limits) -> list[Sheet]:
        from xlindy_dagster.stages.cells.xml2003.events import Xml2003Events, hide_control_characters

        events = Xml2003Events(Budget(limits))
        parse_text(events.parser, hide_control_characters(content.decode(errors="replace")))
        return events.sheets
