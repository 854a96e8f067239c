"""Comments, styles and hyperlinks as relations, and the mark on calculated cells."""

from duckdb import DuckDBPyConnection

from xlindy_dagster.warehouse.inserts import insert_looks
from xlindy_dagster.warehouse.version_2.public_names import create_public_view

_STORAGE = """
    ALTER TABLE _cells ADD is_calculated BOOLEAN DEFAULT false;
    CREATE OR REPLACE TABLE _sheet_looks (
        sheet_id VARCHAR NOT NULL, looks BLOB NOT NULL,
        styles STRUCT(
            fill_color VARCHAR, font_color VARCHAR, is_bold BOOLEAN, is_struck_out BOOLEAN, number_format VARCHAR
        )[],
        comments STRUCT(row_no INTEGER, col_no INTEGER, text VARCHAR, author VARCHAR)[],
        hyperlinks STRUCT(row_no INTEGER, col_no INTEGER, "to" VARCHAR)[]
    )"""

_COMMENTS = """
    SELECT sheet_id, row_no, col_no, text, nullif(author, '') AS author
    FROM (SELECT sheet_id, unnest(comments, recursive := true) FROM _sheet_looks)"""

_STYLES = """
    SELECT sheet_id, row_no, col_no, '#' || fill_color AS fill, '#' || font_color AS font_color,
        coalesce(is_bold, false) AS is_bold, coalesce(is_struck_out, false) AS is_struck_out,
        coalesce(number_format, 'General') AS number_format, "to" AS hyperlink
    FROM _cells
    JOIN (SELECT sheet_id, unnest(range(len(styles))) AS style_id, unnest(styles, recursive := true) FROM _sheet_looks)
        USING (sheet_id, style_id)
    LEFT JOIN (SELECT sheet_id, unnest(hyperlinks, recursive := true) FROM _sheet_looks)
        USING (sheet_id, row_no, col_no)"""


def upgrade(con: DuckDBPyConnection) -> None:
    looks = con.sql("FROM _sheet_looks").to_arrow_table().to_pylist()
    con.execute(_STORAGE)
    insert_looks(con, looks)
    create_public_view(con, "cell_comments", _COMMENTS)
    create_public_view(con, "cell_styles", _STYLES)
