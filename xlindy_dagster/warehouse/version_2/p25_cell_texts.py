"""What is not stored twice: the text of a plain number, and a tuple's number where it is its cell's and not 0."""

from duckdb import DuckDBPyConnection

_WRITTEN = "CASE WHEN number = trunc(number) THEN TRY_CAST(number AS BIGINT)::VARCHAR ELSE number::VARCHAR END"
_WHOLE_TEXT = f"coalesce(text, CASE WHEN kind = 1 THEN {_WRITTEN} END)"
_VIEWS = f"""
    ALTER TABLE _value_cells ADD has_cell_number BOOLEAN DEFAULT false;

    CREATE OR REPLACE VIEW cells AS
    SELECT sheet_id, row_no, col_no, {_WHOLE_TEXT} AS text, formula, is_hidden,
        ['text', 'number', 'date', 'time', 'duration', 'boolean', 'error', 'uncalculated'][kind + 1] AS kind,
        is_calculated
    FROM _cells;

    CREATE OR REPLACE VIEW tuples AS
    SELECT v.table_id, v.row_no, v.col_no, r.row_path, k.header_path AS column_path, c.text AS value_text,
        CASE WHEN has_cell_number THEN c.number ELSE v.number END AS value_number, v.is_derived
    FROM _value_cells v
    JOIN extracted_tables t ON t.table_id = v.table_id
    JOIN _records r ON r.table_id = v.table_id AND r.line = v.line
    JOIN table_columns k ON k.table_id = v.table_id AND k.position = v.position
    JOIN (SELECT sheet_id, row_no, col_no, number, {_WHOLE_TEXT} AS text FROM _cells) c
        ON c.sheet_id = t.sheet_id AND c.row_no = v.row_no AND c.col_no = v.col_no;

    CREATE OR REPLACE VIEW lineage AS
    SELECT t.table_id, c.row_no, c.col_no, k.name AS column_name, w.source, w.path, w.sha256, s.name AS sheet,
        CASE WHEN c.col_no > 702 THEN chr(65 + (c.col_no - 703) // 676) ELSE '' END
            || CASE WHEN c.col_no > 26 THEN chr(65 + (c.col_no - 27) // 26 % 26) ELSE '' END
            || chr(65 + (c.col_no - 1) % 26) || c.row_no AS address,
        c.text, c.formula
    FROM extracted_tables t
    JOIN sheets s ON s.sheet_id = t.sheet_id
    JOIN _workbooks w ON w.workbook_id = s.workbook_id
    JOIN cells c ON c.sheet_id = t.sheet_id
        AND c.row_no BETWEEN t.first_row AND t.last_row AND c.col_no BETWEEN t.first_col AND t.last_col
    LEFT JOIN table_columns k ON k.table_id = t.table_id
        AND coalesce(k.col_no, k.row_no) = CASE WHEN t.is_transposed THEN c.row_no ELSE c.col_no END"""


def upgrade(con: DuckDBPyConnection) -> None:
    con.execute(_VIEWS)
