"""The parts of an xlsx, put together into sheets."""

from collections import ChainMap, defaultdict
from contextlib import suppress

from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Sheet, TableObject
from xlindy_dagster.stages.cells.archive import CHUNK_BYTES, Archive
from xlindy_dagster.stages.cells.draft import SheetDraft, Strings
from xlindy_dagster.stages.cells.limits import Budget, check_cell_count
from xlindy_dagster.stages.cells.ooxml_package import Relationship, related_part, relationships, workbook_part
from xlindy_dagster.stages.cells.refusals import damaged
from xlindy_dagster.stages.cells.safe_xml import is_true, local_attributes, to_float, well_formed
from xlindy_dagster.stages.cells.serial_dates import DAYS_1900_TO_1904
from xlindy_dagster.stages.cells.values import unescape_ooxml
from xlindy_dagster.stages.cells.xlsx.comments import add_comments
from xlindy_dagster.stages.cells.xlsx.events import SharedStringEvents, WorksheetEvents
from xlindy_dagster.stages.cells.xlsx.stream import read_shared_strings, read_worksheet
from xlindy_dagster.stages.cells.xlsx.styles import XlsxStyles

_SLOW_TO_READ = 64 * CHUNK_BYTES


def _count_values(chunk: bytes) -> int:
    return chunk.count(b"v></") + chunk.count(b"is></")


class XlsxWorkbook:
    def __init__(self, content: bytes, budget: Budget) -> None:
        self._budget = budget
        self._archive = archive = Archive(content, budget.limits)
        part = workbook_part(archive.members, ".xml") or ""
        self._root = archive.tree(part)
        self._related = relationships(archive, part)
        self._refuse_too_many_cells()
        styles, theme, shared = (
            related_part(archive, self._related, kind, ".xml") for kind in ("styles", "theme", "sharedStrings")
        )
        self._styles = XlsxStyles(
            archive.tree(styles) if styles else None, next(archive.chunks(theme), b"") if theme else b""
        )
        self._strings = Strings()
        if shared:
            with well_formed(shared):
                read_shared_strings(archive.chunks(shared), SharedStringEvents(self._strings))
        self._shared_count = len(self._strings.texts)
        self._names: dict[str | None, dict[str, str]] = defaultdict(dict)  # by the sheet that they belong to
        for name in self._root.iterfind("definedNames/definedName"):
            self._names[name.get("localSheetId")][name.get("name", "").lower()] = name.text or ""

    def _refuse_too_many_cells(self) -> None:
        """Counting is several times faster than reading, and is done only if the sheets' starts give cause."""
        archive, limits = self._archive, self._budget.limits
        parts = [part for kind, part, _ in self._related.values() if kind == "worksheet" and archive.size(part)]
        if sum(map(archive.size, parts)) < _SLOW_TO_READ:
            return
        starts = (next(archive.chunks(part), b"") for part in parts)
        sizes = (max(archive.size(part) / CHUNK_BYTES, 1) for part in parts)
        if sum(_count_values(start) * size for start, size in zip(starts, sizes, strict=True)) > limits.max_cells:
            count = 0
            for chunk in (chunk for part in parts for chunk in archive.chunks(part)):
                count += _count_values(chunk)
                check_cell_count(count, limits)

    def _is_set(self, tag: str, attribute: str) -> bool:
        return any(is_true(element.get(attribute)) for element in self._root.iterfind(tag))

    def sheets(self) -> list[Sheet]:
        entries = self._root.findall("sheets/sheet")
        if not entries:
            raise damaged("its workbook part lists no sheet")
        return [self._sheet(number, local_attributes(entry.attrib)) for number, entry in enumerate(entries, 1)]

    def _sheet(self, number: int, attributes: dict[str, str]) -> Sheet:
        name = unescape_ooxml(attributes.get("name", f"Sheet{number}"))
        date_offset = DAYS_1900_TO_1904 if self._is_set("workbookPr", "date1904") else 0
        draft = SheetDraft(name, self._budget, self._styles, self._strings, date_offset)
        draft.is_hidden = attributes.get("state") in ("hidden", "veryHidden")
        draft.awaits_calculation = self._is_set("calcPr", "fullCalcOnLoad")
        draft.workings.names = ChainMap(self._names[str(number - 1)], self._names[None])
        precisions = (each.get("fullPrecision", "1") for each in self._root.iterfind("calcPr"))
        draft.workings.is_rounded_as_shown = not all(map(is_true, precisions))
        by_position = Relationship("worksheet", f"xl/worksheets/sheet{number}.xml")
        related = self._related.get(attributes.get("id", ""), by_position)
        # A VBA module is listed as a sheet with an empty id.
        if related.has_cells and attributes.get("id") != "":
            events = WorksheetEvents(draft, self._shared_count, self._styles.centred_across)
            with well_formed(related.part):
                read_worksheet(self._archive.chunks(related.part), events)
            attached = relationships(self._archive, related.part)
            draft.table_objects[:0] = self._tables(attached)
            add_comments(draft, self._archive, attached, self._related)
            for box, link in events.hyperlinks:
                target = attached[link["id"]].target if link.get("id") in attached else ""
                draft.add_hyperlink(box, target, link.get("location", ""))
        return draft.finish()

    def _tables(self, attached: dict[str, Relationship]) -> list[TableObject]:
        tables = []
        for kind, part, _ in attached.values():
            if kind == "table" and part in self._archive:
                table = self._archive.tree(part)
                headers, totals = to_float(table.get("headerRowCount"), 1), to_float(table.get("totalsRowCount"))
                with suppress(ValueError):
                    box = Box.from_a1(table.get("ref", ""))
                    tables.append(TableObject(box, int(headers), int(totals), name=table.get("displayName", "")))
        return sorted(tables)
