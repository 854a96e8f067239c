"""Comments, styles and hyperlinks as relations, and the mark on calculated cells."""

from duckdb import DuckDBPyConnection

from xlindy_dagster.warehouse.looks import UNPACK_LOOKS
from xlindy_dagster.warehouse.version_2.public_names import create_public_view

_STORAGE = """
    ALTER TABLE _cells ADD is_calculated BOOLEAN DEFAULT false;
    CREATE OR REPLACE VIEW cells AS
    SELECT sheet_id, row_no, col_no, text, formula, is_hidden,
        ['text', 'number', 'date', 'time', 'duration', 'boolean', 'error', 'uncalculated'][kind + 1] AS kind,
        is_calculated
    FROM _cells;

    ALTER TABLE _sheet_looks ADD styles
        STRUCT(fill_color VARCHAR, font_color VARCHAR, is_bold BOOLEAN, is_struck_out BOOLEAN, number_format VARCHAR)[];
    ALTER TABLE _sheet_looks ADD comments STRUCT(row_no INTEGER, col_no INTEGER, text VARCHAR, author VARCHAR)[];
    ALTER TABLE _sheet_looks ADD hyperlinks STRUCT(row_no INTEGER, col_no INTEGER, "to" VARCHAR)[]"""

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
    con.execute(_STORAGE)
    con.execute(UNPACK_LOOKS)
    create_public_view(con, "cell_comments", _COMMENTS)
    create_public_view(con, "cell_styles", _STYLES)
