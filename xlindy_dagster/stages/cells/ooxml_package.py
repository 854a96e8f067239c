"""How the parts of an xlsx or xlsb point to one another."""

import posixpath
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote

from xlindy_dagster.stages.cells.archive import Archive


class Relationship(NamedTuple):
    kind: str
    part: str
    target: str = ""  # as written, which for a hyperlink is its address

    @property
    def has_cells(self) -> bool:
        return self.kind not in ("chartsheet", "dialogsheet")


def workbook_part(names: Iterable[str], suffix: str) -> str | None:
    parts = [name for name in names if posixpath.basename(name).startswith("workbook") and name.endswith(suffix)]
    return f"xl/workbook{suffix}" if f"xl/workbook{suffix}" in parts else min(parts, default=None)


def relationships(archive: Archive, part: str) -> dict[str, Relationship]:
    folder, name = posixpath.split(part)
    listing = posixpath.join(folder, "_rels", name + ".rels")
    related = {}
    for entry in archive.tree(listing) if listing in archive else ():
        written = entry.get("Target", "").replace("\\", "/")
        target = posixpath.normpath(posixpath.join(folder, written))
        found = next((name for name in (target, unquote(target), written) if name in archive), target)
        related[entry.get("Id", "")] = Relationship(
            entry.get("Type", "").rpartition("/")[2], found, entry.get("Target", "")
        )
    return related


def related_part(archive: Archive, related: dict[str, Relationship], kind: str, suffix: str) -> str | None:
    candidates = [*(each.part for each in related.values() if each.kind == kind), f"xl/{kind}{suffix}"]
    return next((part for part in candidates if part in archive), None)
