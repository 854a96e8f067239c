import duckdb
import pytest

from support.sheets import write_xlsx
from support.warehouses import query, sales
from xlindy_dagster.ingestion.runs import ingest
from xlindy_dagster.text.slugs import slug
from xlindy_dagster.warehouse.names import TableName, inherit_names


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Größe (m²)", "grosse_m2"), ("../../etc", "etc"), ("売上 データ", "売上_データ"), ("Май", "май"), ("?!", "")],
)
def test_slug(text, expected):
    assert slug(text) == expected


def test_names_avoid_keywords_and_other_relations_and_survive_a_new_version(drop, db, quick_settings):
    files = ["2025.xlsx", "a/sales.xlsx", "b/sales.xlsx", "cells.xlsx", "order.xlsx"]
    listing = "SELECT relation FROM extracted_tables JOIN sheets USING (sheet_id) JOIN workbooks USING (workbook_id)"
    for version in 0, 1:
        for number, file in enumerate(files):
            write_xlsx(drop / file, sales(10 * version + number), name=f"Version {version}")
        ingest([drop], quick_settings)
        names = [name for (name,) in query(db, f"{listing} ORDER BY path")]
        assert names == ["t_2025", "sales", "b_sales", "cells_2", "order_2"]
    assert query(db, "SELECT sum(units) FROM b_sales") == [(44,)]


def test_a_table_added_above_does_not_take_the_name_of_the_one_below():
    earlier = [TableName("w", "first", "Sheet1", None, "Region\nUnits", "sales")]
    now = [
        TableName("w", "first", "Sheet1", None, "Item\nCost"),
        TableName("w", "second", "Sheet1", None, "Region\nUnits"),
    ]
    inherit_names(now, earlier)
    assert [table.name for table in now] == ["", "sales"]


def test_a_relation_that_the_user_put_under_a_tables_name_is_left_alone(drop, db, quick_settings):
    write_xlsx(drop / "sales.xlsx", sales())
    ingest([drop], quick_settings)
    with duckdb.connect(str(db)) as con:
        con.execute("DROP VIEW sales; CREATE TABLE sales AS SELECT 'mine' AS note")
    write_xlsx(drop / "sales.xlsx", sales(11))
    ingest([drop], quick_settings)

    [(relation,)] = query(db, "SELECT relation FROM extracted_tables")
    assert query(db, f"SELECT sum(units) FROM {relation}") == [(43,)]
    assert query(db, "FROM sales") == [("mine",)]
