"""Delimited text: CSV, TSV and their kin, as one sheet with a row for each record."""

from xlindy_dagster.settings import Limits
from xlindy_dagster.sheet import Sheet, Style
from xlindy_dagster.stages.cells.limits import Budget
from xlindy_dagster.stages.cells.text_files import foreign_text_kind, text_head

COMMENT_STYLE = Style(named_style="Comment line")  # marks the cell that holds a whole `#` line


class DelimitedReader:
    priority = -100
    takes_utf8 = True

    def accepts(self, content: bytes) -> bool:
        return bool(text_head(content)) and not foreign_text_kind(content)

    def read(self, content: bytes, limits: Limits) -> list[Sheet]:
        from xlindy_dagster.stages.cells.delimited.records import read_records

        return [read_records(content, Budget(limits))]
