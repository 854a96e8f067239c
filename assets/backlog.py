"""How far Dagster's picture is behind the warehouse, which `xlindy ingest` and the review page write to as well."""

from dataclasses import dataclass
from typing import Self

import dagster as dg

from xlindy_dagster.assets.ledger import Ledger
from xlindy_dagster.assets.partitions import registered_keys, workbook_id_of
from xlindy_dagster.corrections import Corrections, load_corrections
from xlindy_dagster.ingestion.jobs import STAGES
from xlindy_dagster.settings import Settings
from xlindy_dagster.util.ids import digest
from xlindy_dagster.warehouse.connection import reading
from xlindy_dagster.warehouse.correction_rows import changed_corrections
from xlindy_dagster.warehouse.summaries import FamiliesSummary, commit_stamps, summarise_families


@dataclass(frozen=True)
class Backlog:
    ledger: Ledger
    stamps: dict[str, str]
    families: FamiliesSummary
    corrections: Corrections
    unapplied_corrections: list[str]
    forgotten_keys: list[str]

    @classmethod
    def of(cls, instance: dg.DagsterInstance, settings: Settings) -> Self:
        corrections = load_corrections(settings.corrections_folder)
        stamps, families, unapplied = {}, FamiliesSummary([], [], 0, []), []
        if settings.db.exists():
            with reading(settings.db, settings.wait) as con:
                stamps, families = commit_stamps(con), summarise_families(con)
                unapplied = changed_corrections(con, corrections)
        forgotten = [key for key in registered_keys(instance) if workbook_id_of(key) not in stamps]
        return cls(Ledger.load(instance), stamps, families, corrections, unapplied, forgotten)

    @property
    def unreported(self) -> list[str]:
        return [i for i, stamp in self.stamps.items() if self.ledger.workbooks.get(i) != stamp]

    def first_new_stage(self, workbook_id: str) -> str:
        """If the file has not been read since the last report, a correction was applied."""
        told, now = self.ledger.workbooks.get(workbook_id, ""), self.stamps.get(workbook_id, "")
        return "cell_labels" if told and told.split(" ")[0] == now.split(" ")[0] else STAGES[0]

    @property
    def corrections_stamp(self) -> str:
        return digest(sorted(self.corrections.digests.items())) if self.corrections.digests else ""

    @property
    def families_stamp(self) -> str:
        return digest(repr(self.families)) if self.families.sizes else ""

    @property
    def reasons(self) -> list[str]:
        """Why a run is needed, if one is."""
        corrections_moved = self.unapplied_corrections or self.corrections_stamp != (self.ledger.corrections or "")
        due = {
            "workbooks were committed elsewhere": self.unreported,
            "workbooks were forgotten": self.forgotten_keys,
            "corrections changed": corrections_moved,
            "families changed": self.families_stamp != self.ledger.families,
        }
        return [reason for reason, is_due in due.items() if is_due]
