"""Files as feeds would see them, with nothing written: for checking a file, and for drafting a feed."""

import hashlib
import io
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from xlindy_dagster.corrections.corrector import corrector_for
from xlindy_dagster.errors import UnreadableFileError, UsageError
from xlindy_dagster.feeds.delivery import Finding, SourceSheet
from xlindy_dagster.feeds.drafting import Sample, draft_feed
from xlindy_dagster.feeds.model import Feed
from xlindy_dagster.feeds.reading import read_delivery, unread_delivery
from xlindy_dagster.feeds.standing import Version, settle
from xlindy_dagster.feeds.texts import feed_text
from xlindy_dagster.ingestion import storage
from xlindy_dagster.ingestion.archives import is_archive, workbooks_in
from xlindy_dagster.ingestion.decisions import corrections_in_force
from xlindy_dagster.ingestion.drop_folder import Walk
from xlindy_dagster.ingestion.feeding import feeds_in_force
from xlindy_dagster.ingestion.jobs import IN_ARCHIVE, Job, Stamp
from xlindy_dagster.ingestion.known import known_workbooks
from xlindy_dagster.ingestion.sources import Sources
from xlindy_dagster.ingestion.work import pipeline_for
from xlindy_dagster.models.model import Model
from xlindy_dagster.settings import Settings
from xlindy_dagster.stages.cells import read_workbook
from xlindy_dagster.stages.cells.limits import check_file_size
from xlindy_dagster.stages.tuples import extract
from xlindy_dagster.util import ids
from xlindy_dagster.warehouse.connection import reading
from xlindy_dagster.warehouse.feeds.deliveries import recorded_versions
from xlindy_dagster.warehouse.feeds.versions import source_sheets

_FAMILY_FILES = 36


@dataclass(eq=False)
class TrialFile:
    workbook_id: str
    path: str
    sha256: str | None = None
    mtime_ns: int = 0
    sheets: list[SourceSheet] = field(default_factory=list)
    error: str | None = None


@dataclass(eq=False)
class Verdict:
    file: TrialFile
    version: Version
    rows: pa.Table | None
    replaces: list[str]  # the paths of the deliveries that would no longer count
    problems: list[Finding]


def read_files(paths: Sequence[Path], settings: Settings) -> list[TrialFile]:
    """Under the paths that they have in the warehouse, or would have."""
    pipeline, corrections = pipeline_for(settings, Model.load(settings.model)), corrections_in_force(settings)
    files = []
    for job, content in _contents(paths, settings):
        files.append(file := TrialFile(job.workbook_id, job.path, mtime_ns=job.stamp.mtime_ns))
        try:
            if isinstance(content, UnreadableFileError):
                raise content
            file.sha256 = hashlib.sha256(content).hexdigest()
            sheets = read_workbook(content, settings.limits, settings.encoding).sheets
            corrector = corrector_for(corrections, job.source, job.path)
            for sheet_id, sheet in zip(ids.sheet_ids(job.workbook_id, [s.name for s in sheets]), sheets, strict=True):
                file.sheets.append(SourceSheet.of(sheet_id, pipeline.analyse(sheet, None, corrector)))
        except UnreadableFileError as error:
            file.error = f"{job.path} {error}"
    if not files:
        raise UsageError(f"There is no workbook in {', '.join(map(str, paths))}.")
    return files


def _contents(paths: Sequence[Path], settings: Settings) -> Iterator[tuple[Job, bytes | UnreadableFileError]]:
    sources = Sources(known_workbooks(settings).values(), settings.source)
    for entry in map(storage.resolved, paths):
        root = sources.enter(_likely_root(Path(entry.location), entry.is_folder, settings), lambda *_: False)
        for location, stamp in Walk(sources.root_of(entry.location) or root, settings).files(entry):
            if stamp is None:
                continue
            job = sources.identify(location, stamp)
            try:
                check_file_size(stamp.size, settings.limits)
                content = Path(location).read_bytes()
                if not is_archive(io.BytesIO(content)):
                    yield job, content
                    continue
                for member in workbooks_in(content, job.path, settings).values():
                    own = Stamp(member.size, member.mtime_ns or stamp.mtime_ns, 0)
                    yield sources.identify(location + IN_ARCHIVE + member.path, own), member.read()
            except UnreadableFileError as error:
                yield job, error
            except OSError as error:
                yield job, UnreadableFileError(f"cannot be read: {error.strerror}.")


def _likely_root(place: Path, is_folder: bool, settings: Settings) -> str:
    """Of a file that no source holds yet. Its folders may name its period or its branch."""
    folder = place if is_folder else place.parent
    if folder.is_relative_to(drop_folder := Path(settings.drop_folder).resolve()):
        return str(drop_folder)
    if not is_folder and folder.is_relative_to(Path.cwd()):
        return os.fspath(Path.cwd().joinpath(*folder.relative_to(Path.cwd()).parts[:1]))
    return str(folder)


def try_files(feed: Feed, files: Sequence[TrialFile], settings: Settings) -> list[Verdict]:
    """What would happen if they arrived now, together."""
    versions: list[Version] = []
    if (recorded := feeds_in_force(settings).get(feed.name)) and recorded.feed and recorded.feed.digest == feed.digest:
        with reading(settings.db, settings.wait) as con:
            versions = list(recorded_versions(con, feed.name))
    settle(feed, versions)
    counted = [version for version in versions if version.status == "accepted"]
    arrivals = {(version.workbook_id, version.sha256): version.arrival for version in versions}
    now, tried = time.time_ns(), []
    for number, file in enumerate(files, now):
        if file.error:
            delivery, rows = unread_delivery(feed, file.path, file.error, settings), None
        else:
            delivery, rows = read_delivery(feed, file.path, file.sha256, file.sheets, settings)
        arrival = arrivals.get((file.workbook_id, file.sha256), (now, file.mtime_ns))
        tried.append((file, Version(number, file.workbook_id, file.path, file.sha256, arrival, delivery), rows))
    standing = settle(feed, [*versions, *(version for _, version, _ in tried)])
    return [
        Verdict(
            file,
            version,
            rows,
            [other.path for other in counted if other.winner is version and other in standing.kept],
            [found for about, found in standing.problems if about is version and not version.rejection],
        )
        for file, version, rows in tried
    ]


def family_files(family: str, settings: Settings) -> tuple[list[TrialFile], set[str]]:
    """The latest files of a family, or of one of its relations, from the stored cells; and the ids of its tables."""
    with reading(settings.db, settings.wait) as con:
        relations = con.execute("SELECT relation FROM families WHERE ? IN (family, relation)", [family]).fetchall()
        if not relations:
            raise UsageError(f"There is no family with a table named {family!r}. `xlindy families` lists them.")
        tables = " UNION ".join(f"SELECT DISTINCT _table_id FROM {relation}" for (relation,) in relations)
        found = con.execute(
            f"""SELECT workbook_id, path, sha256, mtime_ns, list(table_id)
            FROM extracted_tables JOIN sheets USING (sheet_id) JOIN _workbooks USING (workbook_id)
            WHERE table_id IN ({tables}) GROUP BY workbook_id, path, sha256, mtime_ns, arrival
            ORDER BY arrival DESC LIMIT {_FAMILY_FILES}"""
        ).fetchall()[::-1]
        files = [TrialFile(*row[:4], source_sheets(con, row[0])) for row in found]  # type: ignore[call-arg]
    return files, {table_id for row in found for table_id in row[4]}


def drafted_text(files: Sequence[TrialFile], settings: Settings, table_ids: set[str] | None = None) -> str:
    """A commented feed for the table that these files share; with `table_ids`, among those tables."""
    samples = []
    for file in files:
        own = []
        for source in (source for source in file.sheets if source.tables):
            tables = extract(*source.settled, source.tables, settings).tables
            for number, table in enumerate(tables, 1):
                if table_ids is None or ids.table_id(source.sheet_id, number) in table_ids:
                    own.append(Sample(file.path, source.sheet, table, settings.day_first))
        samples.append(own)
    return feed_text(draft_feed(samples))


def feed_from_family(family: str, settings: Settings) -> str:
    """The text for `save_feed`."""
    files, table_ids = family_files(family, settings)
    return drafted_text(files, settings, table_ids)
