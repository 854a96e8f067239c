"""What the page can ask of the queue, and of the lists beside it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from pydantic import StringConstraints

from xlindy_dagster.corrections import load_corrections
from xlindy_dagster.corrections.acknowledgements import remove_acknowledgement, write_acknowledgement
from xlindy_dagster.errors import WarehouseBusyError
from xlindy_dagster.review import queue
from xlindy_dagster.review.sheet_view import Json
from xlindy_dagster.review.warehouse_reads import as_dicts
from xlindy_dagster.review.workplace import Workplace
from xlindy_dagster.util import ids
from xlindy_dagster.util.access import private_as
from xlindy_dagster.util.validation import SmallCount
from xlindy_dagster.warehouse.connection import Connection
from xlindy_dagster.warehouse.correction_rows import changed_corrections

_SHEETS = """
    SELECT sheet_id AS sheet, path, s.name, count(table_id) AS "tableCount", bool_and(is_approved) AS "isApproved",
        count(*) OVER () AS total
    FROM sheets s JOIN _workbooks w USING (workbook_id) LEFT JOIN extracted_tables USING (sheet_id)
    WHERE cell_count > 0 AND contains(lower(concat_ws(' ', path, s.name, family)), lower($1))
    GROUP BY sheet_id, source, path, s.name, sheet_no ORDER BY path, source, sheet_no LIMIT $2"""
_REPORTS = """
    SELECT *, count(*) OVER () AS total FROM (
        SELECT 'feed' AS kind, name, count(DISTINCT workbook_id) AS size
        FROM _feeds LEFT JOIN _feed_deliveries ON feed = name WHERE text IS NOT NULL GROUP BY name
        UNION ALL
        SELECT 'family', family, count(DISTINCT workbook_id)
        FROM sheets SEMI JOIN families USING (family) GROUP BY family
    ) WHERE contains(lower(name), lower($1)) ORDER BY kind DESC, size DESC, name LIMIT $2"""


@dataclass(frozen=True)
class Nothing:
    pass


@dataclass(frozen=True)
class Search:
    search: str = ""
    count: SmallCount = 100


@dataclass(frozen=True)
class QueueSearch(Search):
    sheet: str | None = None  # its entries are listed wherever they stand


@dataclass(frozen=True)
class Problems:
    problems: tuple[Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{12}$")], ...]


class QueueCalls:
    def __init__(self, workplace: Workplace) -> None:
        self._workplace, self._settings, self._warehouse = workplace, workplace.settings, workplace.warehouse

    def queue(self, asked: QueueSearch) -> Json:
        status = self._workplace.catch_up.status
        if not self._settings.db.exists():
            return {"hasWarehouse": False, "entries": [], "total": 0, "found": 0, "status": status}
        stamp, (doubts, is_fresh) = ids.digest(self._warehouse.stamp), self._workplace.doubts()
        entries = queue.grouped(doubts)
        found = [one for one in entries if not asked.search or any(doubt.matches(asked.search) for doubt in one)]
        beyond = found[asked.count :] if asked.sheet else []
        own = [one for one in beyond if any(doubt.sheet_id == asked.sheet for doubt in one)]
        return {
            "hasWarehouse": True,
            "entries": [queue.entry(one) for one in found[: asked.count] + own],
            "total": len(entries),
            "found": len(found),
            "status": status,
            "stamp": stamp,
            "isFresh": is_fresh,
            "isBehind": is_fresh and self._is_behind(),
        }

    def sheets(self, asked: Search) -> Json:
        return self._listed(_SHEETS, asked)

    def reports(self, asked: Search) -> Json:
        return self._listed(_REPORTS, asked)

    def acknowledge(self, asked: Problems) -> Json:
        wanted = set(asked.problems)
        doubts = {d.problem_id: d for d in self._workplace.doubts()[0] if d.problem_id and d.problem_id in wanted}
        with self._workplace.saving, private_as(self._settings.db):
            for problem_id, doubt in doubts.items():
                about = {"code": doubt.code, "path": doubt.path, "sheet": doubt.sheet, "cell": doubt.cell}
                write_acknowledgement(self._settings.corrections_folder, problem_id, about)
            self._workplace.decided(dict.fromkeys(doubts, lambda doubt: True))
        return {}

    def withdraw(self, asked: Problems) -> Json:
        with self._workplace.saving:
            for problem_id in asked.problems:
                remove_acknowledgement(self._settings.corrections_folder, problem_id)
            self._workplace.decided(dict.fromkeys(asked.problems, lambda doubt: False))
        return {}

    def apply(self, asked: Nothing) -> Json:
        self._workplace.decided({})
        return {}

    def _listed(self, query: str, asked: Search) -> Json:
        def read(con: Connection) -> list[Json]:
            return as_dicts(con, query, asked.search, asked.count)

        rows = self._warehouse.latest((query, asked), read)[0] if self._settings.db.exists() else []
        return {"rows": rows, "total": rows[0]["total"] if rows else 0}

    def _is_behind(self) -> bool:
        corrections = load_corrections(self._settings.corrections_folder)
        key = "behind", corrections.is_whole, ids.digest(dict(corrections.digests))
        with suppress(WarehouseBusyError):
            return bool(self._warehouse.latest(key, partial(changed_corrections, corrections=corrections), first=0)[0])
        return False
