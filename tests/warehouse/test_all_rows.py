"""`all_rows` has every row of a table with its role, whichever release stored it."""

import lzma
from pathlib import Path

from support.sheets import write_xlsx
from support.warehouses import query
from xlindy_dagster.ingestion.runs import ingest
from xlindy_dagster.settings import load_settings
from xlindy_dagster.warehouse import rows

BUDGET = """
    *Account*      | *Jan* | *Feb*
    *Income*       |       |
    Sales          | 512   | 634
    Fees           | 307   | 298
    *Total income* | *819* | *932*
    *Costs*        |       |
    Rent           | 205   | 205
    Wages          | 351   | 377
    *Total costs*  | *556* | *582*
"""


def all_rows(db, columns, name):
    [(relation,)] = query(db, "SELECT all_rows FROM extracted_tables WHERE name = ?", name)
    return query(db, f"SELECT {columns} FROM {relation}")


def test_headings_and_totals_are_there_in_order(tmp_path, drop):
    write_xlsx(drop / "budget.xlsx", BUDGET)
    settings = load_settings(None, db=tmp_path / "w.duckdb", settle_seconds=0)
    ingest([drop], settings)
    assert all_rows(settings.db, "account, jan, _row_path, _role", "budget")[:5] == [
        ("Income", None, ["Income"], "heading"),
        ("Sales", 512, ["Income", "Sales"], "data"),
        ("Fees", 307, ["Income", "Fees"], "data"),
        ("Total income", 819, ["Total income"], "total"),
        ("Costs", None, ["Costs"], "heading"),
    ]
    assert query(settings.db, "SELECT count(*), sum(jan) FROM budget") == [(4, 1375)]


def test_rows_that_land_without_a_role_are_data_or_totals(tmp_path, drop, monkeypatch):
    """As those of a batch that has waited since the first release do."""
    records = rows.table_records
    monkeypatch.setattr(rows, "table_records", lambda table: {k: v for k, v in records(table).items() if k != "role"})
    write_xlsx(drop / "costs.xlsx", "*Item* | *Cost*\nBolt | 112\nNut | 231\nPin | 57\n*Total* | *400*")
    settings = load_settings(None, db=tmp_path / "w.duckdb", settle_seconds=0, workers=1)
    ingest([drop], settings)
    assert all_rows(settings.db, "cost, _role", "costs")[2:] == [(57, "data"), (400, "total")]


def test_tables_of_the_first_release_get_it_in_the_upgrade(tmp_path, drop):
    settings = load_settings(None, db=tmp_path / "w.duckdb", settle_seconds=0)
    settings.db.write_bytes(lzma.decompress((Path(__file__).parent / "released/1/warehouse.duckdb.xz").read_bytes()))
    write_xlsx(drop / "new.xlsx", BUDGET)
    ingest([drop], settings)
    found = all_rows(settings.db, "*", "regional_budget")
    assert {row[-1] for row in found} == {"data", "total"}
    assert [row[:-1] for row in found if row[-1] == "data"] == query(settings.db, "FROM regional_budget")
