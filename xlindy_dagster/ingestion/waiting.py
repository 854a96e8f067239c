"""Batches that wait on disk for the warehouse: a zip each, of a JSON index and Arrow streams."""

import json
import time
import zipfile
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from xlindy_dagster.errors import WarehouseError
from xlindy_dagster.settings import Settings
from xlindy_dagster.util.access import private_as
from xlindy_dagster.util.files import replacing
from xlindy_dagster.warehouse import features
from xlindy_dagster.warehouse.commit import Terms
from xlindy_dagster.warehouse.landing import Landing, from_stream, to_stream
from xlindy_dagster.warehouse.version_2.p89_severities import first_release_severity

FORMAT_VERSION = 1


def waiting_batches(settings: Settings) -> list[Path]:
    """Oldest first."""
    return sorted((settings.state_folder / "waiting").glob("*.batch"))


def save_batch(landings: Sequence[Landing], settings: Settings, terms: Terms) -> Path:
    name = f"{time.time_ns():020}-{landings[0].workbook_id}.batch"
    path = settings.state_folder / "waiting" / name
    with private_as(settings.db), replacing(path) as unfinished, zipfile.ZipFile(unfinished, "w") as archive:
        index = [vars(x) | {"rows": {}, "tables": [*x.tables, *x.long_tables], "long_tables": {}} for x in landings]
        archive.writestr(
            "index.json", json.dumps({"format_version": FORMAT_VERSION, "terms": terms._asdict(), "landings": index})
        )
        for number, landing in enumerate(landings):
            archive.writestr(f"{number}/rows.json", json.dumps(landing.rows))
            for name, table in landing.tables.items():
                archive.writestr(f"{number}/{name}.arrow", memoryview(to_stream(table, "zstd")).cast("B"))
            for name, stream in landing.long_tables.items():
                archive.writestr(f"{number}/{name}.arrow", memoryview(stream).cast("B"))
    return path


def batch_terms(path: Path) -> Terms:
    try:
        with zipfile.ZipFile(path) as archive:
            return Terms(**json.loads(archive.read("index.json")).get("terms", {}))
    except (FileNotFoundError, zipfile.BadZipFile):
        return Terms()


def load_batch(path: Path, with_rows: bool = True) -> list[Landing]:
    """Empty for a batch that is gone or torn. Its files are still in their folder, and are found as changed."""
    try:
        with zipfile.ZipFile(path) as archive:
            index = json.loads(archive.read("index.json"))
            if index["format_version"] > FORMAT_VERSION:
                raise WarehouseError(f"The waiting batch {path} comes from a newer release. Upgrade xlindy.")
            landings = [Landing(**entry | {"tables": {}}) for entry in index["landings"]]
            for number, landing in enumerate(landings if with_rows else ()):
                landing.rows = json.loads(archive.read(f"{number}/rows.json"))
                for problem in landing.rows.get("_problems", ()):
                    problem.setdefault("severity", first_release_severity(problem["code"]))
                for name in index["landings"][number]["tables"]:
                    landing.tables[name] = from_stream(archive.read(f"{number}/{name}.arrow"))
                _upgrade_first_release_tables(landing)
            return landings
    except (FileNotFoundError, zipfile.BadZipFile):
        return []


def _upgrade_first_release_tables(landing: Landing) -> None:
    if (values := landing.tables.get("_value_cells")) is not None and "has_cell_number" not in values.column_names:
        landing.tables["_value_cells"] = values.append_column("has_cell_number", pa.repeat(False, len(values)))
    if (whole := landing.tables.pop("cell_features", None)) is not None:
        names, cells = landing.feature_names, whole.drop_columns("features")
        matrices = [features.matrix_of(chunk, len(names)) for chunk in whole["features"].chunks]
        landing.tables |= features.pack(landing.workbook_id, names, cells, matrices)
