"""A warehouse of the first release, in which a user had renamed a family and kept a column apart."""

import json
import lzma
from pathlib import Path

import duckdb

from xlindy_dagster.families.decisions import Decision
from xlindy_dagster.ingestion.family_decisions import apply_family_decisions
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.connection import reading

RELEASED = Path(__file__).parents[1] / "warehouse/released/1/warehouse.duckdb.xz"


def test_it_opens_with_its_rows_and_its_decisions_become_files(tmp_path):
    settings = Settings(db=tmp_path / "old.duckdb")
    settings.db.write_bytes(lzma.decompress(RELEASED.read_bytes()))
    with duckdb.connect(str(settings.db)) as con:
        before = con.execute("FROM expenses_all")
        names, rows = [column[0] for column in before.description], before.fetchall()
        [(state,)] = con.execute("SELECT state FROM _family_stacks WHERE family_id = 'expenses'").fetchall()
        state = json.dumps(json.loads(state) | {"kept_apart": ["amount"]})
        con.execute("UPDATE _family_stacks SET state = ? WHERE family_id = 'expenses'", [state])
        con.execute("UPDATE _families SET name = 'outlay' WHERE family_id = 'expenses'")

    with reading(settings.db) as con:
        assert con.execute("FROM expenses_all").fetchall() == rows
    apply_family_decisions(settings)

    saved = [Decision.from_toml(file.read_text()) for file in sorted(settings.corrections_folder.glob("families/*"))]
    assert [(decision.keep_apart, decision.name) for decision in saved] == [("amount", None), (None, "outlay")]
    with reading(settings.db) as con:
        assert con.execute(f"SELECT {', '.join(names)} FROM expenses_all").fetchall() == rows
        assert con.execute(
            "SELECT DISTINCT family, state FROM family_files WHERE relation = 'expenses_all'"
        ).fetchall() == [("outlay", "counted")]
