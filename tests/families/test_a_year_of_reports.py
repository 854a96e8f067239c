"""From real files, through ingestion and the command line."""

import calendar
import json
import shutil

import duckdb
import pytest
from click.testing import CliRunner

from support.families_warehouse import report
from support.sheets import write_xlsx
from support.warehouses import query
from xlindy_dagster.cli import xlindy
from xlindy_dagster.ingestion.runs import ingest
from xlindy_dagster.settings import Settings

TOWNS = ["Leeds", "York", "Bath", "Hull", "Derby", "Luton", "Ely"]
DRIFT = "SELECT path, code FROM problems JOIN workbooks USING (workbook_id) WHERE stage = 'families' ORDER BY 1"


def records(month):
    rows = [(town, 10 * month + n * n, 100 * month + 7 * n, month + n) for n, town in enumerate(TOWNS[: 2 + month % 6])]
    return rows if month >= 5 else [row[:3] for row in rows]


def monthly_report(month):
    headers = f"Town | Units | {'Revenue' if month >= 9 else 'Amount'}{' | Returns' * (month >= 5)}"
    rows = [" | ".join(map(str, row)) for row in records(month)]
    return report(headers, *rows, title=f"Sales, {calendar.month_name[month]} 2024")


@pytest.fixture(scope="module")
def year(tmp_path_factory):
    """The warehouse, and the relations that the sales family had after each month."""
    folder = tmp_path_factory.mktemp("year")
    settings, names = Settings(db=folder / "year.duckdb", settle_seconds=0, workers=1), []
    for month in range(1, 13):
        write_xlsx(folder / "drop" / f"sales_2024-{month:02}.xlsx", monthly_report(month))
        if month % 4 == 1:
            staff = report("Team | Heads | Salary", f"Legal | {month} | 900", "Audit | 6 | 700", title="Staff")
            write_xlsx(folder / "drop" / f"staff_2024-{month:02}.xlsx", staff)
        if month == 6:
            write_xlsx(folder / "drop" / "prices.xlsx", report("Town | Petrol | Diesel", title="Fuel prices"))
        ingest([folder / "drop"], settings)
        names.append(query(settings.db, "SELECT relation FROM families WHERE family LIKE 'sales%'"))
    return settings.db, names


@pytest.fixture
def copy(year, tmp_path):
    return shutil.copy(year[0], tmp_path / "copy.duckdb")


def families(db, *arguments):
    return CliRunner().invoke(xlindy, ["families", "--db", str(db), *arguments])


def test_twelve_months_become_one_relation_with_both_changes_reported(year):
    db, names = year
    assert names == [[]] + [[("sales_all",)]] * 11
    expected = [(*row, None)[:4] for month in range(1, 13) for row in records(month)]
    assert query(db, "SELECT town, units, amount, returns FROM sales_all") == expected
    assert query(db, DRIFT) == [("sales_2024-05.xlsx", "column_added"), ("sales_2024-09.xlsx", "column_renamed")]


def test_relation_works_when_the_file_is_attached_under_another_name(copy):
    with duckdb.connect() as con:
        con.execute(f"ATTACH '{copy}' AS elsewhere (READ_ONLY)")
        assert con.execute("SELECT count(DISTINCT _period) FROM elsewhere.sales_all").fetchall() == [(12,)]


def test_listing(copy):
    listed = json.loads(families(copy, "--format", "json").stdout)
    assert [(f["family"], f["sheets"], f["relations"], f["last_period"], f["changes"]) for f in listed] == [
        ("sales", 12, "sales_all", "2024-12", 2),
        ("staff", 3, "staff_all", "2024-09", 0),
    ]
    members = json.loads(families(copy, "staff", "--format", "json").stdout)
    assert [member["period"] for member in members] == ["2024-01", "2024-05", "2024-09"]


def test_explanation(copy):
    member = families(copy, "--explain", "sales_2024-09.xlsx").output
    assert "is in the family sales" in member
    assert "the headers town, units, revenue, returns" in member
    assert "says_units(" in member
    assert "column_renamed" in member
    assert "is in no family yet" in families(copy, "--explain", "prices.xlsx").output


def test_rename_keeps_old_sql_working_and_survives_new_files(copy, tmp_path):
    assert families(copy, "--rename", "sales", "Town sales").exit_code == 0
    wider = report("Town | Units | Revenue | Returns | Tax", title="Sales, January 2025")
    write_xlsx(tmp_path / "more" / "sales_2025-01.xlsx", wider)
    ingest([tmp_path / "more"], Settings(db=copy, settle_seconds=0, workers=1))
    assert query(copy, "SELECT relation FROM families WHERE family = 'town_sales'") == [("town_sales_all",)]
    assert query(copy, "SELECT count(*) FROM sheets WHERE family = 'town_sales'") == [(13,)]
    assert query(copy, "SELECT count(tax) FROM sales_all") == query(copy, "SELECT count(tax) FROM town_sales_all")
    assert families(copy, "--rename", "town_sales", "sales").exit_code == 0
    assert query(copy, "SELECT relation FROM families WHERE family = 'sales'") == [("sales_all",)]


def test_column_can_be_kept_apart(copy):
    assert families(copy, "--keep-apart", "sales", "Revenue").exit_code == 0
    assert query(copy, "SELECT max(_period) FILTER (amount > 0), min(_period) FILTER (revenue > 0) FROM sales_all") == [
        ("2024-08", "2024-09")
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nothing"], "no family named 'nothing'"),
        (["--rename", "sales", "staff"], "Another family"),
        (["--rename", "sales", "?!"], "letters and digits"),
        (["--keep-apart", "sales", "Profit"], "has a column 'Profit'"),
        (["--explain", "nothing.xlsx"], "has no nothing.xlsx"),
        (["--sheet", "Sheet1"], "needs --explain"),
    ],
)
def test_wrong_call_names_its_cause(copy, arguments, message):
    result = families(copy, *arguments)
    assert result.exit_code == 2
    assert message in result.output
