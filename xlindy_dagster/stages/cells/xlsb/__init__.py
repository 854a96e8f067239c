"""Binary workbooks of Excel 2007 and later."""

from xlindy_dagster.settings import Limits
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stages.cells.archive import member_names
from xlindy_dagster.stages.cells.limits import Budget
from xlindy_dagster.stages.cells.ooxml_package import workbook_part


class XlsbReader:
    priority = -11

    def accepts(self, content: bytes) -> bool:
        return workbook_part(member_names(content), ".bin") is not None

    def read(self, content: bytes, limits: Limits) -> list[Sheet]:
        from xlindy_dagster.stages.cells.xlsb.workbook import XlsbWorkbook

        return XlsbWorkbook(content, Budget(limits)).sheets()
