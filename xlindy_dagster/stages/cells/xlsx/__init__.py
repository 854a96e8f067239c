"""Office Open XML workbooks: xlsx, xlsm, xltx, transitional or strict."""

from xlindy_dagster.settings import Limits
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stages.cells.archive import member_names
from xlindy_dagster.stages.cells.limits import Budget
from xlindy_dagster.stages.cells.ooxml_package import workbook_part


class XlsxReader:
    priority = -10

    def accepts(self, content: bytes) -> bool:
        return workbook_part(member_names(content), ".xml") is not None

    def read(self, content: bytes, limits: Limits) -> list[Sheet]:
        from xlindy_dagster.stages.cells.xlsx.workbook import XlsxWorkbook

        return XlsxWorkbook(content, Budget(limits)).sheets()
