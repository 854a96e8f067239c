"""What is stored in brief comes back whole."""

import time

import numpy as np
import pytest

from support.families_warehouse import pipeline
from support.sheets import sheet_from
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.commit import commit, forget
from xlindy_dagster.warehouse.connection import writing
from xlindy_dagster.warehouse.features import SCORED_CELLS, SHARED
from xlindy_dagster.warehouse.landing import Landing
from xlindy_dagster.warehouse.rows import RowWriter

PICTURE = """
    *Site* | *Reading*            | *Share*
    North  | 12                   | 0.1
    South  | -3                   | 0.30000000000000004
    East   | 1000000000000000000000 | 0.000001
    West   | 0                    | 1234567.25
"""


@pytest.fixture
def con(db):
    with writing(db) as con:
        yield con


def land(con, name, analysis):
    file = {"root": "", "location": name, "size": 0, "mtime_ns": 0, "ctime_ns": 0, "attempted_recipe": ""}
    writer = RowWriter(landing := Landing(name, "drop", name, "workbooks", time.time_ns(), name, file, is_forced=True))
    for sheet_no in 1, 2:
        writer.add_sheet(f"{name}{sheet_no}", analysis)
    writer.finish()
    commit(con, [landing], Settings())


def features_of(con, sheet_id, names):
    rows = con.execute(
        f"SELECT {', '.join(names)} FROM cell_features WHERE sheet_id = ? ORDER BY row_no, col_no", [sheet_id]
    )
    return np.array(rows.fetchall(), np.float32)


def test_texts_and_features_come_back_as_they_were_and_go_with_their_workbook(con):
    analysis = pipeline().analyse(sheet_from(PICTURE))
    features = analysis.features
    for name in "a", "b", "a":
        land(con, name, analysis)
    texts = con.execute("SELECT text FROM cells WHERE sheet_id = 'a1' ORDER BY row_no, col_no").fetchall()
    assert [text for (text,) in texts] == analysis.sheet.texts.to_pylist()
    assert [column[0] for column in con.execute("FROM cell_features").description[3:]] == list(features.names)
    np.testing.assert_array_equal(features_of(con, "a2", features.names), features.matrix)

    features.names, features.matrix = ("is_bold", "row_novelty"), np.arange(30, dtype=np.float32).reshape(15, 2)
    land(con, "c", analysis)
    np.testing.assert_array_equal(features_of(con, "c1", features.names), features.matrix)
    assert np.isnan(features_of(con, "b1", ["row_novelty"])).all()

    forget(con, ["a", "b", "c"], Settings())
    assert not any(con.execute(f"FROM {table}").fetchall() for table in (SCORED_CELLS, *SHARED))


def test_every_number_comes_back_in_its_own_spelling(con):
    random = np.random.default_rng(0)
    sizes = np.concatenate([10 ** random.uniform(-7, 18, 3000), 2.0 ** np.arange(-20, 40), [1e-4, 1e10, 0]])
    numbers = np.concatenate([sizes, -sizes, sizes.round(), sizes.round(2), sizes.astype(np.float32)])
    sheet = sheet_from("Reading\n" + "1\n" * len(numbers))
    sheet.numbers[1:] = numbers
    land(con, "a", pipeline().analyse(sheet))
    texts = con.execute("SELECT text FROM cells WHERE sheet_id = 'a1' ORDER BY row_no").fetchall()
    assert [text for (text,) in texts] == sheet.texts.to_pylist()
    assert [float(text) for (text,) in texts[1:]] == numbers.tolist()
