import shutil
from decimal import Decimal

import duckdb
import pytest

from support.warehouses import EXAMPLES, query, xlindy

CONTRACT = {
    "workbooks": "workbook_id source path sha256 status error ingested_at",
    "sheets": "sheet_id workbook_id name family",
    "cells": "sheet_id row_no col_no text formula is_hidden",
    "cell_features": "sheet_id row_no col_no is_bold",
    "cell_labels": "sheet_id row_no col_no confidence label",
    "regions": "region_id sheet_id label first_row first_col last_row last_col",
    "region_edges": "sheet_id source_id target_id direction distance",
    "extracted_tables": "table_id sheet_id first_row first_col last_row last_col title confidence "
    "is_transposed relation",
    "table_columns": "table_id col_no name header_path data_type",
    "tuples": "table_id row_no col_no row_path column_path value_text value_number is_derived",
    "families": "family relation",
    "problems": "workbook_id sheet_id table_id code message",
}


@pytest.mark.parametrize("relation", CONTRACT)
def test_each_relation_has_its_columns_and_rows(example_warehouse, relation):
    assert query(example_warehouse, f"SELECT {', '.join(CONTRACT[relation].split())} FROM {relation}")


def test_every_cell_has_a_label_and_every_edge_its_regions(example_warehouse):
    assert query(example_warehouse, "FROM cells ANTI JOIN cell_labels USING (sheet_id, row_no, col_no)") == []
    assert query(example_warehouse, "FROM region_edges ANTI JOIN regions ON region_id = target_id") == []


def test_a_tuple_has_both_paths(example_warehouse):
    assert query(example_warehouse, "SELECT row_path, column_path FROM tuples WHERE value_text = '421'")[:1] == [
        (["2nd Quarter", "April"], ["Monitor"])
    ]


def test_a_renamed_copy_works_when_attached(example_warehouse, tmp_path):
    shutil.copy(example_warehouse, tmp_path / "copy.db")
    with duckdb.connect() as con:
        con.execute(f"ATTACH '{tmp_path / 'copy.db'}' AS other (READ_ONLY)")
        for (name,) in con.execute("SELECT view_name FROM duckdb_views() WHERE NOT internal").fetchall():
            con.execute(f'FROM other."{name}"').fetchall()
        assert con.execute("SELECT sum(wert) FROM other.lagerbestand").fetchall() == [(Decimal("4012.63"),)]
        [(tags,)] = con.execute("SELECT tags FROM duckdb_databases() WHERE database_name = 'other'").fetchall()
    assert tags["storage_version"].startswith("v1.0.0")


def test_the_catalogue_carries_titles_and_headers(example_warehouse):
    title = "SELECT comment FROM duckdb_views() WHERE view_name = 'lagerbestand'"
    headers = "SELECT comment FROM duckdb_columns() WHERE table_name = 'lagerbestand' AND column_index = 1"
    assert query(example_warehouse, title) == [("Lagerbestand Süd",)]
    assert query(example_warehouse, headers) == [("Artikel-Nr.",)]


def test_past_the_cap_on_views_a_table_is_a_query_that_keeps_its_name(db):
    xlindy("ingest", EXAMPLES / "lagerbestand.csv", "--db", db, max_view_columns=0)
    [(relation,)] = query(db, "SELECT relation FROM extracted_tables")
    assert relation.startswith("(SELECT ")
    assert query(db, f"SELECT count(*) FROM {relation}") == [(4,)]
    assert xlindy("sql", "--db", db, "--format", "csv", "SELECT count(*) n FROM lagerbestand").stdout == "n\n4\n"

    xlindy("tables", "--db", db, "--pin", "lagerbestand")
    assert query(db, "SELECT count(*) FROM lagerbestand") == [(4,)]
