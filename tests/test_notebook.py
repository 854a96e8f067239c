"""The Python call."""

import subprocess
import sys
from datetime import time
from decimal import Decimal

import pandas as pd
import pytest

import xlindy_dagster
from support.sheets import write_xlsx
from xlindy_dagster.errors import UnreadableFileError, UsageError

SHIFTS = """
    *Shifts in March*
    |
    *Name* | *Day*      | *Start* | *Worked* | *Pay* | *Calls* | *Paid*
    Ann    | 01/03/2024 | 09:30   | 36:00    | 10.25 | 4       | true
    Bo     | 02/03/2024 |         | 7:30     | 7.5   | n/a     |
    Cy     | 04/03/2024 | 14:00   |          | 2     | 9       | false
    Total  |            |         |          | 19.75 |         |
"""


def test_tables_come_as_typed_frames_with_their_facts(tmp_path):
    (frame,) = xlindy_dagster.read_tables(write_xlsx(tmp_path / "shifts.xlsx", SHIFTS), day_first=True)
    assert frame.iloc[0].to_dict() == {
        **{"name": "Ann", "day": pd.Timestamp(2024, 3, 1), "start": time(9, 30), "worked": pd.Timedelta(hours=36)},
        **{"pay": Decimal("10.25"), "calls": 4, "paid": True},
        **{"_row_no": 4, "_row_path": ["Ann", "01/03/2024"], "_is_hidden": False},
    }
    assert (frame["pay"].sum(), frame["calls"].isna().tolist()) == (Decimal("19.75"), [False, True, False])
    facts = [frame.attrs[name] for name in ("title", "sheet", "box", "reconciliation")]
    assert facts == ["Shifts in March", "Sheet1", "A3:G7", "agrees"]
    assert [problem["code"] for problem in frame.attrs["problems"]] == ["missing_value"]


def test_neither_dagster_nor_duckdb_is_loaded(tmp_path):
    code = "import sys, xlindy_dagster as x; "
    code += "print(len(x.read_tables(sys.argv[1])), {'dagster', 'duckdb'} & set(sys.modules))"
    path = write_xlsx(tmp_path / "shifts.xlsx", SHIFTS)
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True, cwd=tmp_path) == "1 set()\n"
    assert list(tmp_path.iterdir()) == [path]


def test_errors_name_the_file_or_the_setting(tmp_path):
    with pytest.raises(UnreadableFileError, match=r"gone\.xlsx cannot be read"):
        xlindy_dagster.read_tables(tmp_path / "gone.xlsx")
    with pytest.raises(UsageError, match="no setting dayfirst"):
        xlindy_dagster.read_tables(tmp_path / "gone.xlsx", dayfirst=True)
