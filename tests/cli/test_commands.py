import csv
import json
import subprocess
import sys
from decimal import Decimal

import pyarrow.parquet as pq
import pytest

from support.sheets import write_xlsx
from support.warehouses import environment, query, sales, units, xlindy


def test_a_broken_file_fails_alone_with_its_reason(drop, db):
    write_xlsx(drop / "good.xlsx", sales())
    (drop / "empty.xlsx").touch()
    run = xlindy("ingest", drop, "--db", db)

    assert run.returncode == 1
    assert run.stderr.startswith("empty.xlsx is empty")
    assert "Traceback" not in run.stderr
    assert "1 workbook ingested with 1 table, 1 failed." in run.stdout
    assert f"sql --db {db} 'FROM good'" in run.stdout
    assert units(db, "good.xlsx") == 42


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["nowhere"], "does not exist"), (["drop", "--detector", "x"], "no detector named 'x'")]
)
def test_a_wrong_call_exits_with_2_and_makes_no_warehouse(tmp_path, drop, arguments, cause):
    run = xlindy("ingest", *arguments, cwd=tmp_path)
    assert (run.returncode, cause in run.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == [drop]


def test_ingest_loads_no_heavy_library(drop, db):
    write_xlsx(drop / "a.xlsx", sales())
    command = [sys.executable, "-X", "importtime", "-m", "xlindy_dagster", "ingest", drop, "--db", db]
    imports = subprocess.run(command, env=environment(), capture_output=True, text=True, check=True).stderr
    heavy = {"dagster", "sklearn", "scipy", "networkx", "pandas.core"}
    assert {line.split()[-1] for line in imports.splitlines()} & heavy == set()


def test_sql_is_read_only_and_reports_errors_plainly(example_warehouse):
    assert "│ 00417 " in xlindy("sql", "--db", example_warehouse, "FROM lagerbestand").stdout
    run = xlindy("sql", "--db", example_warehouse, "DELETE FROM sheets")
    assert (run.returncode, "read-only" in run.stderr, "Traceback" in run.stderr) == (1, True, False)


def test_tables_lists_and_filters(example_warehouse):
    [table] = json.loads(xlindy("tables", "budget", "--db", example_warehouse, "--format", "json").stdout)
    assert (table["name"], table["range"], table["rows"], table["totals"]) == (
        "regional_budget",
        "B4:E9",
        4,
        "disagrees",
    )


def test_export_keeps_numbers_exact_and_text_text(drop, db, tmp_path):
    (drop / "orders.csv").write_text("Item,Note,Amount\nBolt,=1+1,-0.10\nNut,@home,12345678901234567.89\nPin,ok,3.00\n")
    xlindy("ingest", drop, "--db", db)
    for file_format in "csv", "json", "parquet":
        assert xlindy("export", "--db", db, "--format", file_format, cwd=tmp_path).returncode == 0

    amounts = [Decimal("-0.10"), Decimal("12345678901234567.89"), Decimal("3.00")]
    from_csv = list(csv.DictReader((tmp_path / "export/orders.csv").read_text().splitlines()))
    assert [row["note"] for row in from_csv] == ["'=1+1", "'@home", "ok"]
    assert [Decimal(row["amount"]) for row in from_csv] == amounts
    from_json = json.loads((tmp_path / "export/orders.json").read_text(), parse_float=Decimal)
    for rows in from_json, pq.read_table(tmp_path / "export/orders.parquet").to_pylist():
        assert [(row["note"], row["amount"]) for row in rows] == list(
            zip(["=1+1", "@home", "ok"], amounts, strict=True)
        )

    assert "never overwritten" in xlindy("export", "--db", db, "--out", drop).stderr
    assert query(db, "SELECT count(*) FROM orders") == [(3,)]
