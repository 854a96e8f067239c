"""Office Open XML workbooks: xlsx, xlsm, xltx, transitional or strict."""

import posixpath
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from xlindy_dagster.cells.archive import Archive, member_names
from xlindy_dagster.cells.draft import DAYS_1900_TO_1904, SheetDraft, Strings
from xlindy_dagster.cells.limits import Budget
from xlindy_dagster.cells.refusals import damaged
from xlindy_dagster.cells.safe_xml import is_true, local_attributes, to_float, well_formed
from xlindy_dagster.cells.values import unescape_ooxml
from xlindy_dagster.cells.xlsx_events import SharedStringEvents, WorksheetEvents
from xlindy_dagster.cells.xlsx_styles import XlsxStyles
from xlindy_dagster.geometry import Box
from xlindy_dagster.settings import Limits
from xlindy_dagster.sheet import Sheet, TableObject


class _Relationship(NamedTuple):
    kind: str
    part: str


class XlsxReader:
    priority = -10

    def accepts(self, content: bytes) -> bool:
        return _workbook_part(member_names(content)) is not None

    def read(self, content: bytes, limits: Limits) -> list[Sheet]:
        return _Workbook(content, Budget(limits)).sheets()


def _workbook_part(names: list[str]) -> str | None:
    parts = [name for name in names if posixpath.basename(name).startswith("workbook") and name.endswith(".xml")]
    return "xl/workbook.xml" if "xl/workbook.xml" in parts else min(parts, default=None)


class _Workbook:
    def __init__(self, content: bytes, budget: Budget) -> None:
        self._budget = budget
        self._archive = archive = Archive(content, budget)
        part = _workbook_part(list(archive.members)) or ""
        self._root = archive.tree(part)
        self._related = self._relationships(part)
        properties = self._root.find("workbookPr")
        self._date_offset = DAYS_1900_TO_1904 if properties is not None and is_true(properties.get("date1904")) else 0
        styles, theme = self._part("styles"), self._part("theme")
        self._styles = XlsxStyles(archive.tree(styles) if styles else None, archive.read(theme) if theme else b"")
        self._strings = Strings()
        if shared := self._part("sharedStrings"):
            events = SharedStringEvents(self._strings)
            with well_formed(shared):
                for chunk in archive.chunks(shared):
                    events.parser.Parse(chunk)
                events.parser.Parse(b"", True)
        self._shared_count = len(self._strings.texts)

    def _relationships(self, part: str) -> dict[str, _Relationship]:
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", name + ".rels")
        related = {}
        for entry in self._archive.tree(listing) if listing in self._archive else ():
            written = entry.get("Target", "").replace("\\", "/")
            target = posixpath.normpath(posixpath.join(folder, written))
            found = next((name for name in (target, unquote(target), written) if name in self._archive), target)
            related[entry.get("Id", "")] = _Relationship(entry.get("Type", "").rpartition("/")[2], found)
        return related

    def _part(self, kind: str) -> str | None:
        candidates = [*(related.part for related in self._related.values() if related.kind == kind), f"xl/{kind}.xml"]
        return next((part for part in candidates if part in self._archive), None)

    def sheets(self) -> list[Sheet]:
        entries = self._root.findall("sheets/sheet")
        if not entries:
            raise damaged("its workbook part lists no sheet")
        return [self._sheet(number, entry) for number, entry in enumerate(entries, 1)]

    def _sheet(self, number: int, entry: Element) -> Sheet:
        attributes = local_attributes(entry.attrib)
        name = unescape_ooxml(attributes.get("name", f"Sheet{number}"))
        draft = SheetDraft(name, self._budget, self._styles, self._strings, self._date_offset)
        draft.is_hidden = attributes.get("state") in ("hidden", "veryHidden")
        by_position = _Relationship("worksheet", f"xl/worksheets/sheet{number}.xml")
        kind, part = self._related.get(attributes.get("id", ""), by_position)
        # A VBA module is listed as a sheet with an empty id.
        if kind in ("chartsheet", "dialogsheet") or attributes.get("id") == "":
            return draft.finish()
        events = WorksheetEvents(draft, self._shared_count)
        with well_formed(part):
            for chunk in self._archive.chunks(part):
                events.parser.Parse(chunk)
            events.parser.Parse(b"", True)
        draft.table_objects[:0] = self._tables(part)
        sheet = draft.finish()
        for box, formula_id in events.array_formulas:
            sheet.formula_ids[sheet.cells_in(box)] = formula_id
        return sheet

    def _tables(self, sheet_part: str) -> list[TableObject]:
        tables = []
        for kind, part in self._relationships(sheet_part).values():
            if kind == "table" and part in self._archive:
                table = self._archive.tree(part)
                headers, totals = to_float(table.get("headerRowCount"), 1), to_float(table.get("totalsRowCount"))
                with suppress(ValueError):
                    tables.append(TableObject(Box.from_a1(table.get("ref", "")), int(headers), int(totals)))
        return sorted(tables)
