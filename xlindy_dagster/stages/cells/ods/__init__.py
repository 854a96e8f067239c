"""OpenDocument spreadsheets, zipped (ods) or flat (fods)."""

from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element

from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.settings import Limits
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stages.cells.archive import Archive, member_names
from xlindy_dagster.stages.cells.limits import Budget
from xlindy_dagster.stages.cells.refusals import ENCRYPTED, damaged, not_a_spreadsheet
from xlindy_dagster.stages.cells.safe_xml import local_attributes, parse_text, to_float, well_formed
from xlindy_dagster.stages.cells.text_files import is_markup, text_head

if TYPE_CHECKING:
    from xlindy_dagster.stages.cells.ods.events import OdsEvents

_FROZEN = "2"


class OdsReader:
    priority = -20
    takes_utf8 = True

    def accepts(self, content: bytes) -> bool:
        names = member_names(content)
        if "content.xml" in names or {"encrypted-package", "mimetype"} <= set(names):
            return True
        head = text_head(content)
        return is_markup(head) and "application/vnd.oasis.opendocument.spreadsheet" in head

    def read(self, content: bytes, limits: Limits) -> list[Sheet]:
        from xlindy_dagster.stages.cells.ods.events import OdsEvents

        events = OdsEvents(Budget(limits))
        if content.startswith(b"PK"):
            _read_package(Archive(content, limits), events)
        else:
            parse_text(events.parser, content.decode(errors="replace"))
        if not events.is_spreadsheet:
            raise UnreadableFileError(not_a_spreadsheet("an OpenDocument text, drawing or presentation"))
        if not events.sheets:
            raise damaged("it holds no sheet")
        return events.sheets


def _read_package(archive: Archive, events: "OdsEvents") -> None:
    if "META-INF/manifest.xml" in archive and b"encryption-data" in archive.read("META-INF/manifest.xml"):
        raise UnreadableFileError(ENCRYPTED)
    if "styles.xml" in archive:
        for styles in archive.tree("styles.xml").iterfind("styles"):
            events.styles.learn(styles)
    with well_formed("content.xml"):
        for chunk in archive.chunks("content.xml"):
            events.parser.Parse(chunk)
        events.parser.Parse(b"", True)
    if "settings.xml" in archive:
        _freeze_panes(archive.tree("settings.xml"), events.sheets)


def _freeze_panes(settings: Element, sheets: list[Sheet]) -> None:
    entries = settings.iterfind(".//config-item-map-named/config-item-map-entry")
    views = [(local_attributes(entry.attrib).get("name"), entry) for entry in entries]
    for sheet in sheets:
        entry = next((entry for name, entry in views if name == sheet.name), ())
        view = {local_attributes(item.attrib).get("name"): item.text for item in entry}
        sheet.frozen_rows, sheet.frozen_cols = (
            int(to_float(view.get(f"{axis}SplitPosition"))) if view.get(f"{axis}SplitMode") == _FROZEN else 0
            for axis in ("Vertical", "Horizontal")
        )
