"""Readable names for relations, which stay the same when a file is sent again."""

import itertools
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from xlindy_dagster.text.slugs import slug
from xlindy_dagster.warehouse.connection import Connection

_DEFAULT_SHEET_NAME = re.compile(r"(sheet|tabelle|feuil|feuille|hoja|foglio|blad|planilha|лист)_?1?")


class NameGiver:
    """Hands out names that no relation, keyword or earlier table has."""

    def __init__(self, con: Connection) -> None:
        self._taken = {
            name
            for (name,) in con.execute(
                """
                SELECT lower(table_name) FROM duckdb_tables()
                UNION ALL SELECT lower(view_name) FROM duckdb_views() WHERE schema_name <> 'feeds'
                UNION ALL SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'
                UNION ALL SELECT name FROM _table_names
                """
            ).fetchall()
        }
        self._numbers: dict[str, itertools.count[int]] = {}

    def give(self, wanted: str, *fallbacks: str) -> str:
        base = _plain(wanted)
        numbered = (f"{base}_{number}" for number in self._numbers.setdefault(base, itertools.count(2)))
        candidates = itertools.chain([base], map(_plain, fallbacks), numbered)
        name = next(name for name in candidates if name not in self._taken)
        self._taken.add(name)
        return name


def _plain(wanted: str) -> str:
    name = slug(wanted, 80) or "data"
    return name if name[0].isalpha() else f"t_{name}"


@dataclass
class TableName:
    """A row of `_table_names`."""

    workbook_id: str
    table_id: str
    sheet: str
    title: str | None
    headers: str
    name: str = ""
    view_width: int = 0  # 0 without a view


def inherit_names(tables: Sequence[TableName], earlier: Sequence[TableName]) -> list[TableName]:
    """Give a workbook's tables the names that they had, and return the earlier names that are left over.

    What a table says counts for more than where it is: one added above must not take over the name of the one below.
    """
    sheets_now, sheets_before = {table.sheet for table in tables}, {table.sheet for table in earlier}
    likenesses: list[Callable[[TableName], Hashable]] = [
        lambda table: (table.sheet, table.title, table.headers),
        lambda table: table.title and (table.sheet, table.title),
        lambda table: (table.sheet, table.headers),
        lambda table: table.table_id,
        lambda table: table.sheet not in sheets_now & sheets_before and table.headers,  # on a renamed sheet
    ]
    left = list(earlier)
    for likeness in likenesses:
        alike: dict[Hashable, list[TableName]] = {}
        for before in left:
            alike.setdefault(likeness(before), []).append(before)
        for table in tables:
            if not table.name and (key := likeness(table)) and alike.get(key):
                before = alike[key].pop(0)
                table.name, table.view_width = before.name, before.view_width
        left = [before for group in alike.values() for before in group]
    return left


def _own_words(table: TableName, siblings: Sequence[TableName], file: str) -> str:
    """The words of its title that its file, sheet and neighbour lack, or else its first header."""
    neighbour = siblings[1] if table is siblings[0] else siblings[0]
    shared = set(slug(f"{file} {table.sheet} {neighbour.title or ''}", 400).split("_"))
    own = " ".join(word for word in slug(table.title or "", 200).split("_") if word not in shared)
    return slug(own, 24) or slug(table.headers.strip().split("\n")[0], 24)


def give_names(giver: NameGiver, tables: Sequence[TableName], path: str) -> None:
    """Name a workbook's nameless tables: the file, then the sheet and what tells them apart."""
    file = PurePosixPath(path)
    by_sheet: dict[str, list[TableName]] = {}
    for table in tables:
        by_sheet.setdefault(table.sheet, []).append(table)
    for sheet, siblings in by_sheet.items():
        parts = [slug(file.stem, 32)]
        if len(by_sheet) > 1 and not _DEFAULT_SHEET_NAME.fullmatch(slug(sheet)):
            parts.append(slug(sheet, 24))
        for number, table in enumerate(siblings, 1):
            if not table.name:
                own = [_own_words(table, siblings, file.stem) or f"table_{number}"] if len(siblings) > 1 else []
                wanted = " ".join(parts + own)
                in_folder = [f"{slug(file.parent.name, 24)} {wanted}"] if file.parent.name else []
                table.name = giver.give(wanted, *in_folder)
