"""What a worker does with one workbook. It touches neither the disk nor the warehouse, so it can run anywhere."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

from xlindy_dagster.corrections import Corrections
from xlindy_dagster.corrections.corrector import corrector_for
from xlindy_dagster.corrections.precedents import suggested_boxes
from xlindy_dagster.errors import UnreadableFileError, XlindyError
from xlindy_dagster.feeds.delivery import SourceSheet
from xlindy_dagster.feeds.folder import load_feeds
from xlindy_dagster.feeds.model import Feed
from xlindy_dagster.feeds.reading import read_delivery
from xlindy_dagster.ingestion.recipe import recorded_settings
from xlindy_dagster.models.model import Model
from xlindy_dagster.pipeline import Pipeline
from xlindy_dagster.settings import Settings
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stage_results import CellLabels
from xlindy_dagster.stages.cells import read_workbook
from xlindy_dagster.util import ids
from xlindy_dagster.warehouse.landing import FEED_ROWS, Landing
from xlindy_dagster.warehouse.rows import RowWriter
from xlindy_dagster.warehouse.suggestions import Suggestion, record_suggestion


@dataclass(eq=False)
class Context:
    """What all the tasks of a run share."""

    settings: Settings
    model: Model
    corrections: Corrections
    feeds: list[Feed] = field(init=False)
    run_id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __post_init__(self) -> None:
        self.feeds = list(load_feeds(self.settings.feeds_folder).by_name.values())


@dataclass(eq=False)
class Task:
    """A workbook with all its input: the file's bytes, or stored sheets and perhaps their stored labels."""

    landing: Landing  # without rows; with an error already if the input could not be had
    content: bytes | None = None
    sheets: list[tuple[Sheet, CellLabels | None]] = field(default_factory=list)
    settings: Settings | None = None  # in place of the context's
    suggestions: Mapping[str, Suggestion] = field(default_factory=dict)  # by sheet id

    @property
    def weight(self) -> int:
        """Roughly the bytes of its file, to bound how much work is under way."""
        return len(self.content or b"") + 8 * sum(len(sheet) for sheet, _ in self.sheets)


_pipelines: dict[tuple[str, str], Pipeline] = {}


def pipeline_for(settings: Settings, model: Model) -> Pipeline:
    """Kept for the life of the process, since loading the model costs more than a small workbook."""
    key = repr(settings), model.fingerprint
    if key not in _pipelines:
        if len(_pipelines) >= 4:
            _pipelines.clear()
        _pipelines[key] = Pipeline(settings, model)
    return _pipelines[key]


def process(context: Context, task: Task) -> Landing:
    """Never raises: whatever goes wrong becomes the landing's error."""
    task.landing.run_id = context.run_id
    if task.landing.error:
        return task.landing
    try:
        landing = _analyse(context, task)
        landing.compress_long_tables()
        return landing
    except UnreadableFileError as error:
        return task.landing.failed(str(error))
    except XlindyError as error:
        return task.landing.crashed(f"could not be processed. {error}")
    except MemoryError:
        return task.landing.crashed("needs more memory than this machine can give.")
    except Exception as error:
        return task.landing.crashed(f"met a fault in xlindy or a plug-in ({type(error).__name__}: {error}).")


def _analyse(context: Context, task: Task) -> Landing:
    settings = task.settings or context.settings
    pipeline = pipeline_for(settings, context.model)
    landing = replace(task.landing, settings=recorded_settings(settings))
    landing.model = landing.model or context.model.fingerprint
    sheets = task.sheets
    if task.content is not None:
        workbook = read_workbook(task.content, settings.limits, settings.encoding)
        task.content = None  # a worker has its own copy of the task, and a large file's bytes are worth freeing
        landing.format, landing.encoding = workbook.format, workbook.encoding
        sheets = [(sheet, None) for sheet in workbook.sheets]
    corrector = corrector_for(context.corrections, landing.source, landing.path)
    writer = RowWriter(landing)
    sheet_ids = ids.sheet_ids(landing.workbook_id, [sheet.name for sheet, _ in sheets])
    feeds = [feed for feed in context.feeds if feed.takes(landing.path)]
    offered = {sheet_id: offer for sheet_id, offer in task.suggestions.items() if offer.sha256 == landing.sha256}
    sources, suggested = [], {}
    for sheet_id, (sheet, labels) in zip(sheet_ids, sheets, strict=True):
        if sheet_id in offered:
            suggested[sheet_id] = suggested_boxes(sheet, offered[sheet_id].precedents)
        analysis = pipeline.analyse(sheet, labels, corrector, suggested.get(sheet_id, ()))
        writer.add_sheet(sheet_id, analysis)
        if feeds:
            sources.append(SourceSheet.of(sheet_id, analysis))
    writer.finish()
    for sheet_id, boxes in suggested.items():
        record_suggestion(landing, sheet_id, offered[sheet_id], boxes)
    _deliver(landing, feeds, sources, settings)
    return landing


def _deliver(landing: Landing, feeds: Sequence[Feed], sources: Sequence[SourceSheet], settings: Settings) -> None:
    landing.deliveries = []
    for index, feed in enumerate(feeds):
        delivery, rows = read_delivery(feed, landing.path, landing.sha256, sources, settings)
        landing.deliveries.append(asdict(delivery))
        if rows is not None:
            landing.tables[f"{FEED_ROWS}{index}"] = rows
