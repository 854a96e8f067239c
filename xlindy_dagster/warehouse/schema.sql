-- Version 1 of the warehouse. Relations whose names begin with "_" are storage, and may change through migrations.
-- There are no keys or indexes: they would slow every commit, and each workbook is replaced whole.

CREATE TABLE _meta (schema_version INTEGER NOT NULL);

CREATE TABLE _workbooks (
    workbook_id VARCHAR NOT NULL, source VARCHAR NOT NULL, path VARCHAR NOT NULL,
    sha256 VARCHAR, status VARCHAR NOT NULL, error VARCHAR, ingested_at TIMESTAMP NOT NULL,
    format VARCHAR, model VARCHAR, settings VARCHAR,
    arrival BIGINT NOT NULL,  -- the order in which workbooks first landed
    -- The file as it was at the last attempt.
    root VARCHAR, location BLOB, size BIGINT, mtime_ns BIGINT, ctime_ns BIGINT, read_ns BIGINT,
    attempted_sha256 VARCHAR, attempted_recipe VARCHAR
);

CREATE VIEW workbooks AS
SELECT workbook_id, source, path, sha256, status, error, ingested_at, format, model, settings,
    CASE WHEN sha256 IS NOT NULL
        THEN nullif(first_value(workbook_id) OVER (PARTITION BY sha256 ORDER BY arrival), workbook_id)
    END AS duplicate_of
FROM _workbooks;

CREATE TABLE workbook_history (
    workbook_id VARCHAR NOT NULL, version INTEGER NOT NULL, sha256 VARCHAR, size BIGINT,
    status VARCHAR NOT NULL, error VARCHAR, ingested_at TIMESTAMP NOT NULL
);

CREATE TABLE sheets (
    sheet_id VARCHAR NOT NULL, workbook_id VARCHAR NOT NULL, name VARCHAR NOT NULL, family VARCHAR,
    sheet_no INTEGER NOT NULL, is_hidden BOOLEAN NOT NULL, cell_count INTEGER NOT NULL, no_table_reason VARCHAR
);

-- Styles, merges, sizes and the rest of what a reader found beside the cells, as JSON.
CREATE TABLE _sheet_looks (sheet_id VARCHAR NOT NULL, looks VARCHAR NOT NULL);

-- The description that families are built from, as JSON. A sheet with nothing to describe has no row.
CREATE TABLE _sheet_layouts (sheet_id VARCHAR NOT NULL, layout VARCHAR NOT NULL);

CREATE TABLE _cells (
    sheet_id VARCHAR NOT NULL, row_no INTEGER NOT NULL, col_no INTEGER NOT NULL, text VARCHAR, formula VARCHAR,
    is_hidden BOOLEAN NOT NULL, kind UTINYINT NOT NULL, number DOUBLE, is_spelled BOOLEAN NOT NULL,
    style_id INTEGER NOT NULL
);

CREATE VIEW cells AS
SELECT sheet_id, row_no, col_no, text, formula, is_hidden,
    ['text', 'number', 'date', 'time', 'duration', 'boolean', 'error', 'uncalculated'][kind + 1] AS kind
FROM _cells;

-- A column for each feature is added when the feature is first committed.
CREATE TABLE cell_features (sheet_id VARCHAR NOT NULL, row_no INTEGER NOT NULL, col_no INTEGER NOT NULL);

CREATE TABLE _cell_labels (
    sheet_id VARCHAR NOT NULL, row_no INTEGER NOT NULL, col_no INTEGER NOT NULL,
    predicted UTINYINT NOT NULL, confidence FLOAT NOT NULL, corrected UTINYINT
);

CREATE VIEW cell_labels AS
SELECT sheet_id, row_no, col_no, CASE WHEN corrected IS NULL THEN confidence ELSE 1 END AS confidence,
    ['data', 'header', 'derived', 'group_header', 'title', 'note', 'other'][coalesce(corrected, predicted) + 1] AS label,
    corrected IS NOT NULL AS is_corrected
FROM _cell_labels;

CREATE TABLE _regions (
    sheet_id VARCHAR NOT NULL, region_no INTEGER NOT NULL, label UTINYINT NOT NULL,
    first_row INTEGER NOT NULL, first_col INTEGER NOT NULL, last_row INTEGER NOT NULL, last_col INTEGER NOT NULL
);

CREATE VIEW regions AS
SELECT sheet_id || '-' || region_no AS region_id, sheet_id, ['data', 'header', 'metadata'][label + 1] AS label,
    first_row, first_col, last_row, last_col
FROM _regions;

CREATE TABLE _region_edges (
    sheet_id VARCHAR NOT NULL, source_no INTEGER NOT NULL, target_no INTEGER NOT NULL,
    direction UTINYINT NOT NULL, distance INTEGER NOT NULL
);

CREATE VIEW region_edges AS
SELECT sheet_id, sheet_id || '-' || source_no AS source_id, sheet_id || '-' || target_no AS target_id,
    ['top', 'bottom', 'left', 'right'][direction + 1] AS direction, distance
FROM _region_edges;

CREATE TABLE extracted_tables (
    table_id VARCHAR NOT NULL, sheet_id VARCHAR NOT NULL,
    first_row INTEGER NOT NULL, first_col INTEGER NOT NULL, last_row INTEGER NOT NULL, last_col INTEGER NOT NULL,
    title VARCHAR, confidence DOUBLE NOT NULL, is_transposed BOOLEAN NOT NULL, relation VARCHAR NOT NULL,
    name VARCHAR NOT NULL, table_no INTEGER NOT NULL, row_count INTEGER NOT NULL, reconciliation VARCHAR NOT NULL,
    unit VARCHAR, scale DOUBLE, is_approved BOOLEAN NOT NULL
);

-- `position` counts from 1. A transposed table's columns have a row_no, and a null col_no.
CREATE TABLE table_columns (
    table_id VARCHAR NOT NULL, col_no INTEGER, row_no INTEGER, name VARCHAR NOT NULL, header_path VARCHAR[] NOT NULL,
    data_type VARCHAR NOT NULL, position INTEGER NOT NULL, is_row_label BOOLEAN NOT NULL, is_derived BOOLEAN NOT NULL,
    unit VARCHAR, scale DOUBLE
);

-- A row of a table. `fields[position]` is exact text that casts to that column's type, so a relation needs no pivot.
-- `line` is the row in the sheet, or the column for a transposed table.
CREATE TABLE _records (
    table_id VARCHAR NOT NULL, line INTEGER NOT NULL, is_derived BOOLEAN NOT NULL, is_hidden BOOLEAN NOT NULL,
    row_path VARCHAR[] NOT NULL, fields VARCHAR[] NOT NULL
);

CREATE TABLE _value_cells (
    table_id VARCHAR NOT NULL, row_no INTEGER NOT NULL, col_no INTEGER NOT NULL,
    line INTEGER NOT NULL, position INTEGER NOT NULL, number DOUBLE, is_derived BOOLEAN NOT NULL
);

CREATE VIEW tuples AS
SELECT v.table_id, v.row_no, v.col_no, r.row_path, k.header_path AS column_path, c.text AS value_text,
    v.number AS value_number, v.is_derived
FROM _value_cells v
JOIN extracted_tables t ON t.table_id = v.table_id
JOIN _records r ON r.table_id = v.table_id AND r.line = v.line
JOIN table_columns k ON k.table_id = v.table_id AND k.position = v.position
JOIN _cells c ON c.sheet_id = t.sheet_id AND c.row_no = v.row_no AND c.col_no = v.col_no;

CREATE TABLE total_checks (
    table_id VARCHAR NOT NULL, row_no INTEGER NOT NULL, col_no INTEGER NOT NULL,
    stated DOUBLE, recomputed DOUBLE, method VARCHAR NOT NULL, outcome VARCHAR NOT NULL
);

CREATE TABLE context (
    sheet_id VARCHAR NOT NULL, table_id VARCHAR, kind VARCHAR NOT NULL, row_no INTEGER NOT NULL, col_no INTEGER NOT NULL,
    text VARCHAR NOT NULL, key VARCHAR, value VARCHAR
);

CREATE TABLE footnotes (
    sheet_id VARCHAR NOT NULL, table_id VARCHAR, row_no INTEGER NOT NULL, col_no INTEGER NOT NULL,
    mark VARCHAR NOT NULL, note VARCHAR NOT NULL, note_row_no INTEGER NOT NULL, note_col_no INTEGER NOT NULL
);

-- `stage` is the asset that raised the problem. Rows of a workbook are deleted when it is replaced.
CREATE TABLE _problems (
    workbook_id VARCHAR, sheet_id VARCHAR, table_id VARCHAR, code VARCHAR NOT NULL, message VARCHAR NOT NULL,
    row_no INTEGER, col_no INTEGER, stage VARCHAR NOT NULL
);

CREATE VIEW problems AS
SELECT * FROM _problems
UNION ALL
SELECT workbook_id, NULL, NULL, 'unreadable_file',
    error || CASE WHEN sha256 IS NULL THEN '' ELSE ' The last good version is still shown.' END, NULL, NULL, 'workbooks'
FROM _workbooks WHERE status = 'failed'
UNION ALL
SELECT copy.workbook_id, NULL, NULL, 'duplicate_file',
    copy.path || ' has the same bytes as ' || original.path || ', and counts once in a family.', NULL, NULL, 'workbooks'
FROM workbooks copy JOIN _workbooks original ON original.workbook_id = copy.duplicate_of;

CREATE TABLE _applied_corrections (sheet_id VARCHAR NOT NULL, correction_id VARCHAR NOT NULL);

-- A name outlives its table, so that a table that comes back gets it again and no other table does.
CREATE TABLE _table_names (
    workbook_id VARCHAR NOT NULL, table_id VARCHAR NOT NULL, name VARCHAR NOT NULL, view_width INTEGER NOT NULL,
    sheet VARCHAR NOT NULL, title VARCHAR, headers VARCHAR NOT NULL
);

-- Every cell of every table, with where it came from.
CREATE VIEW lineage AS
SELECT t.table_id, c.row_no, c.col_no, k.name AS column_name, w.source, w.path, w.sha256, s.name AS sheet,
    CASE WHEN c.col_no > 702 THEN chr(65 + (c.col_no - 703) // 676) ELSE '' END
        || CASE WHEN c.col_no > 26 THEN chr(65 + (c.col_no - 27) // 26 % 26) ELSE '' END
        || chr(65 + (c.col_no - 1) % 26) || c.row_no AS address,
    c.text, c.formula
FROM extracted_tables t
JOIN sheets s ON s.sheet_id = t.sheet_id
JOIN _workbooks w ON w.workbook_id = s.workbook_id
JOIN _cells c ON c.sheet_id = t.sheet_id
    AND c.row_no BETWEEN t.first_row AND t.last_row AND c.col_no BETWEEN t.first_col AND t.last_col
LEFT JOIN table_columns k ON k.table_id = t.table_id
    AND coalesce(k.col_no, k.row_no) = CASE WHEN t.is_transposed THEN c.row_no ELSE c.col_no END;
