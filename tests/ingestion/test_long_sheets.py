"""A sheet of over a million cells takes paths of its own to save memory. They must give the same rows."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from support.warehouses import analyst, query
from xlindy_dagster.corrections import Corrections
from xlindy_dagster.ingestion.changes import find_changes
from xlindy_dagster.ingestion.committer import Committer
from xlindy_dagster.ingestion.runs import commit_waiting, ingest
from xlindy_dagster.ingestion.tasks import task_from_file
from xlindy_dagster.ingestion.work import Context, process
from xlindy_dagster.models.model import Model
from xlindy_dagster.util.arrays import MANY_CELLS
from xlindy_dagster.util.memory import joined_texts, take_texts
from xlindy_dagster.warehouse import landing

ROWS = 108_000
ORDERS = f"""
    SELECT 'Nº ' || i AS "order", ['North', 'Süd', 'East'][i % 3 + 1] AS region, i * 7 % 53 AS units,
        DATE '2020-01-01' + i::INT % 900 AS day, (i * 31 % 9973 / 100)::DECIMAL(9, 2) AS price,
        (i * 17 % 89989 / 100)::DECIMAL(9, 2) AS amount, if(i % 11 = 0, NULL, 'note ' || i % 500) AS remark,
        i * 13 % 101 AS weight, 'C' || i % 977 AS customer, i * 3 % 19 AS boxes
    FROM range(1, {ROWS + 1}) AS t(i)
"""


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "orders.csv"
    duckdb.execute(f"COPY ({ORDERS}) TO '{path}'")
    return path


@pytest.mark.parametrize("waits", [False, True])
def test_every_row_and_cell_lands_from_compressed_tables(orders, quick_settings, db, drop, monkeypatch, waits):
    monkeypatch.setattr(landing, "_LONG_BYTES", 1 << 20)
    # In this process, since a spawned worker would not see the lower bound.
    [job] = find_changes([orders], quick_settings, refresh=True).jobs
    context = Context(quick_settings, Model.load(None), Corrections(quick_settings.corrections_folder))
    result = process(context, task_from_file(job, quick_settings, "", False, {}))
    assert result.long_tables.keys() == {"_cells", "_cell_labels", "_records", "_value_cells"}
    committer = Committer(quick_settings)
    committer.add(result)
    if waits:
        ingest([drop], quick_settings)
        with analyst(db, read_only=True):
            committer.finish(0)
        assert [outcome.state for outcome in committer.outcomes.values()] == ["waiting"]
        commit_waiting(quick_settings)
    else:
        committer.finish(0)

    [(relation, cells)] = query(db, "SELECT relation, (SELECT count(text) FROM cells) FROM extracted_tables")
    assert cells == 10 * (ROWS + 1) - ROWS // 11 > MANY_CELLS
    landed = f"SELECT COLUMNS('^[a-z]') FROM {relation}"
    assert query(db, f"SELECT count(*) FROM (({ORDERS}) INTERSECT ALL ({landed}))") == [(ROWS,)]
    assert query(db, f"SELECT count(*) FROM {relation}") == [(ROWS,)]
    assert query(db, "SELECT text FROM cells WHERE row_no = ? AND col_no = 1", ROWS + 1) == [(f"Nº {ROWS}",)]


def test_texts_are_joined_as_arrow_joins_them():
    blocks = [pa.array(["a", None, "ü"]), pa.array(["x", "", "yz", None])[1:], pa.array([None], pa.string())]
    assert joined_texts(blocks).equals(pa.concat_arrays(blocks))


def test_many_texts_are_taken_as_arrow_takes_them():
    texts, indices = pa.array(["one", None, "", "drei"]), np.arange(MANY_CELLS + 5) * 3 % 4
    assert take_texts(texts, indices).equals(texts.take(indices))
