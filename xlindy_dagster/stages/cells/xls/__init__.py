"""Binary workbooks of Excel 2 to 2003."""

import re

from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.settings import Limits
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stages.cells.limits import Budget
from xlindy_dagster.stages.cells.refusals import why_not_these_streams
from xlindy_dagster.stages.cells.signatures import COMPOUND_MAGIC
from xlindy_dagster.stages.cells.xls.compound_file import CompoundFile
from xlindy_dagster.stages.cells.xls.write_protection import is_scrambled, unscramble

_BARE_STREAM = re.compile(rb"\x09[\x00\x02\x04\x08][\x04\x06\x08\x10]\x00..[\x05\x10\x00][\x00\x01]", re.DOTALL)


class XlsReader:
    # Late, since it answers for every compound file: a plug-in for another kind is asked first.
    priority = -30

    def accepts(self, content: bytes) -> bool:
        return content.startswith(COMPOUND_MAGIC) or bool(_BARE_STREAM.match(content))

    def read(self, content: bytes, limits: Limits) -> list[Sheet]:
        from xlindy_dagster.stages.cells.xls.workbook import read_stream

        if content.startswith(COMPOUND_MAGIC):
            container = CompoundFile(content)
            name = next((name for name in ("workbook", "book") if name in container.streams), None)
            if name is None:
                raise UnreadableFileError(why_not_these_streams(container.streams))
            stream = container.read(name)
            content = CompoundFile(unscramble(content)).read(name) if is_scrambled(stream) else stream
        return read_stream(content, Budget(limits))
