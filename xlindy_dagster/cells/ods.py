"""OpenDocument spreadsheets, zipped (ods) or flat (fods)."""

from xlindy_dagster.cells.archive import Archive, member_names
from xlindy_dagster.cells.limits import Budget
from xlindy_dagster.cells.refusals import ENCRYPTED, not_a_spreadsheet
from xlindy_dagster.cells.safe_xml import well_formed
from xlindy_dagster.cells.text_files import is_markup, text_head
from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.settings import Limits
from xlindy_dagster.sheet import Sheet


class OdsReader:
    priority = -20

    def accepts(self, content: bytes) -> bool:
        names = member_names(content)
        if "content.xml" in names or {"encrypted-package", "mimetype"} <= set(names):
            return True
        head = text_head(content)
        return is_markup(head) and "application/vnd.oasis.opendocument.spreadsheet" in head

    def read(self, content: bytes, limits: Limits) -> list[Sheet]:
        from xlindy_dagster.cells.ods_events import OdsEvents

        events = OdsEvents(Budget(limits))
        chunks = iter([content])
        if content.startswith(b"PK"):
            archive = Archive(content, limits)
            if "META-INF/manifest.xml" in archive and b"encryption-data" in archive.read("META-INF/manifest.xml"):
                raise UnreadableFileError(ENCRYPTED)
            if "styles.xml" in archive:
                for styles in archive.tree("styles.xml").iterfind("styles"):
                    events.styles.learn(styles)
            chunks = archive.chunks("content.xml")
        with well_formed("its content"):
            for chunk in chunks:
                events.parser.Parse(chunk)
            events.parser.Parse(b"", True)
        if not events.is_spreadsheet:
            raise UnreadableFileError(not_a_spreadsheet("an OpenDocument text, drawing or presentation"))
        return events.sheets
