"""How far Dagster's picture is behind the warehouse, which `xlindy ingest` and the review page write to as well."""

import dagster as dg

from xlindy_dagster.assets.checks import CHECKS, check_key, judge_cells, judge_warehouse
from xlindy_dagster.assets.feeds import judge_feed
from xlindy_dagster.assets.installation import Installation
from xlindy_dagster.assets.ledger import Ledger
from xlindy_dagster.assets.partitions import Partitions
from xlindy_dagster.assets.verdicts import Verdict
from xlindy_dagster.corrections import Corrections
from xlindy_dagster.corrections.decision_files import read_decisions
from xlindy_dagster.feeds.folder import load_feeds
from xlindy_dagster.ingestion.decisions import with_kept_corrections
from xlindy_dagster.ingestion.family_decisions import are_family_decisions_behind
from xlindy_dagster.ingestion.jobs import STAGES
from xlindy_dagster.settings import Settings
from xlindy_dagster.util.ids import digest
from xlindy_dagster.warehouse.connection import reading
from xlindy_dagster.warehouse.correction_rows import changed_corrections
from xlindy_dagster.warehouse.feeds.reports import FeedState, feed_states
from xlindy_dagster.warehouse.kept_decisions import are_decisions_behind
from xlindy_dagster.warehouse.summaries import Commit, FamiliesSummary, latest_commits, summarise_families


class Backlog:
    def __init__(self, instance: dg.DagsterInstance, installation: Installation, settings: Settings) -> None:
        self._installation, self._settings = installation, settings
        self.corrections = Corrections(settings.corrections_folder)
        self.commits: dict[str, Commit] = {}
        self.families = FamiliesSummary()
        self.feeds: dict[str, FeedState] = {}
        self.has_unapplied_decisions = False
        self._verdicts: dict[str, Verdict] = {}
        if settings.db.exists():
            with reading(settings.db, settings.wait) as con:
                self.commits, self.families, self.feeds = latest_commits(con), summarise_families(con), feed_states(con)
                self._verdicts = judge_warehouse(con, settings)
                self.corrections = with_kept_corrections(con, settings)
                self.has_unapplied_decisions = bool(
                    are_decisions_behind(con, settings.corrections_folder)
                    or are_family_decisions_behind(con, settings)
                    or changed_corrections(con, self.corrections)
                )
        self.partitions = Partitions(instance, installation)
        stamps = {workbook_id: commit.stamp for workbook_id, commit in self.commits.items()}
        self.ledger = Ledger.load(instance, installation, settings, stamps, self.partitions.key_by_id)

    @property
    def paths(self) -> dict[str, str]:
        return {workbook_id: commit.path for workbook_id, commit in self.commits.items()}

    @property
    def unreported(self) -> list[str]:
        return [i for i, commit in self.commits.items() if self.ledger.workbooks.get(i) != commit.stamp]

    @property
    def forgotten(self) -> list[str]:
        """Only of those that this ledger told of: another's partitions are not its to delete."""
        return [workbook_id for workbook_id in self.ledger.workbooks if workbook_id not in self.commits]

    def first_new_stage(self, workbook_id: str) -> str:
        """If the file has not been read since the last report, a correction was applied."""
        told, now = self.ledger.workbooks.get(workbook_id, ""), self.commits[workbook_id].stamp
        return "cell_labels" if told.split(" ")[0] == now.split(" ")[0] else STAGES[0]

    @property
    def corrections_stamp(self) -> str:
        return digest(sorted(self.corrections.digests.items())) if self.corrections.digests else ""

    @property
    def decisions_stamp(self) -> str:
        """Tells one edit of a person's from the next."""
        decisions = [repr(item) for item in read_decisions(self._settings.corrections_folder).items()]
        return digest(decisions, load_feeds(self._settings.feeds_folder).stamp)

    @property
    def families_stamp(self) -> str:
        return digest(repr(self.families)) if self.families.sizes else ""

    @property
    def changed_feeds(self) -> list[str]:
        """A feed that has never had a row is not worth a run of what depends on it."""
        told = self.ledger.feeds
        return [
            name
            for name, state in self.feeds.items()
            if state.relation and told.get(name) != state.stamp and (state.row_count or name in told)
        ]

    @property
    def verdicts(self) -> dict[dg.AssetCheckKey, Verdict]:
        by_name = self._verdicts | {"every_cell_accounted_for": judge_cells(self.ledger.unaccounted, self.paths)}
        verdicts = {check_key(self._installation, name): by_name.get(name, Verdict()) for name in CHECKS}
        for name, state in self.feeds.items():
            verdicts |= judge_feed(state, self._installation.key("feeds", name), self._settings)
        return verdicts

    @property
    def reasons(self) -> list[str]:
        """Why a run is needed, if one is."""
        told = self.ledger
        due = {
            "workbooks were committed elsewhere": self.unreported,
            "workbooks were forgotten": self.forgotten,
            "corrections changed": self.has_unapplied_decisions or self.corrections_stamp != (told.corrections or ""),
            "families changed": self.families_stamp != told.families,
            "feeds changed": self.changed_feeds,
            "checks changed": any(v.stamp != told.checks.get(check_name(k), "") for k, v in self.verdicts.items()),
        }
        return [reason for reason, is_due in due.items() if is_due]


def check_name(key: dg.AssetCheckKey) -> str:
    """In the ledger."""
    return "/".join([*key.asset_key.path, key.name])
