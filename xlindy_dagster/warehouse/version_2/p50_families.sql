-- Stacks now follow from a family's members at each change, so nothing of a forgotten member stays. The relations of the
-- first release go on reading `_family_records` until their family changes.

-- `origin` is the names of the file and the sheet, without what changes from one issue to the next.
ALTER TABLE _family_sheets ADD origin VARCHAR;
ALTER TABLE _family_sheets ADD is_dated BOOLEAN;
ALTER TABLE _family_sheets DROP outline;
ALTER TABLE _family_sheets DROP detail;

-- The names of families that were merged into another.
CREATE TABLE _family_names (name VARCHAR NOT NULL, family_id VARCHAR NOT NULL);

-- What is known of a table by itself, worked out when it is first held against others.
CREATE TABLE _family_facts (
    table_id VARCHAR NOT NULL, sheet_id VARCHAR NOT NULL, workbook_id VARCHAR NOT NULL, ordinal INTEGER NOT NULL,
    title VARCHAR, caption VARCHAR NOT NULL, shape BLOB NOT NULL, period VARCHAR, named_period VARCHAR,
    is_doubtful BOOLEAN NOT NULL, has_row_above BOOLEAN NOT NULL, row_count INTEGER NOT NULL, digest BIGINT NOT NULL,
    rows BIGINT[] NOT NULL, labels BIGINT[] NOT NULL, sums DOUBLE[] NOT NULL, sizes DOUBLE[] NOT NULL
);

ALTER TABLE _family_tables ADD state VARCHAR;
ALTER TABLE _family_tables ADD reason VARCHAR;
ALTER TABLE _family_tables ADD series VARCHAR;
ALTER TABLE _family_tables ADD first_day DATE;
ALTER TABLE _family_tables ADD last_day DATE;
ALTER TABLE _family_tables ADD period_order INTEGER;

ALTER TABLE _family_mappings ADD first_day DATE;
ALTER TABLE _family_mappings ADD last_day DATE;

-- A name stays with the tables `anchors`, which it was given for. `columns` is JSON: their names and types.
ALTER TABLE _family_relations ADD anchors VARCHAR[];
ALTER TABLE _family_relations ADD columns VARCHAR;
ALTER TABLE _family_relations ADD pieces VARCHAR[];
-- A digest of what its stack was last worked out from.
ALTER TABLE _family_relations ADD basis VARCHAR;

-- The members whose rows a native piece of a large relation has, in order. `digest` is null once they are outdated.
CREATE TABLE _family_piece_members (
    piece VARCHAR NOT NULL, member_no INTEGER NOT NULL, workbook_id VARCHAR NOT NULL, digest VARCHAR
);

CREATE TABLE _family_gaps (
    stack_id VARCHAR NOT NULL, family_id VARCHAR NOT NULL, period VARCHAR NOT NULL, series VARCHAR, first_day DATE,
    last_day DATE
);

-- The records of the few tables whose values are scaled, or read from text, to fit their family's columns.
CREATE TABLE _family_conversions (
    table_id VARCHAR NOT NULL, workbook_id VARCHAR NOT NULL, plan VARCHAR NOT NULL, findings VARCHAR NOT NULL
);
CREATE TABLE _family_values (
    table_id VARCHAR NOT NULL, workbook_id VARCHAR NOT NULL, line INTEGER NOT NULL, fields VARCHAR[] NOT NULL
);

-- The files of decisions as they were last applied. `unsaved` is the text of one that has no file yet.
CREATE TABLE _family_decisions (
    name VARCHAR NOT NULL, digest VARCHAR NOT NULL, sheet_ids VARCHAR[] NOT NULL, unsaved VARCHAR
);

-- What all family relations select from, which keeps each of them small in the catalogue. No user's column
-- begins with "_", so none can be mistaken for one of these.
CREATE VIEW _family_rows AS
SELECT t.stack_id AS _stack_id, m.form AS _form, coalesce(v.fields, r.fields) AS _f, m.positions AS _p,
    m.column_period AS _column_period, m.first_day AS _column_period_start, m.last_day AS _column_period_end,
    w.path AS _path, s.name AS _sheet, t.period AS _period, t.first_day AS _period_start, t.last_day AS _period_end,
    t.series AS _series, t.title AS _title,
    CASE WHEN NOT m.is_transposed THEN r.line END AS _row_no, CASE WHEN m.is_transposed THEN r.line END AS _col_no,
    r.row_path AS _row_path, r.is_hidden AS _is_hidden, t.table_id AS _table_id,
    t.period_order AS _period_order, w.arrival AS _arrival, s.sheet_no AS _sheet_no, r.line AS _line,
    m.mapping_no AS _mapping_no
FROM main._family_tables t
JOIN main._family_mappings m ON m.stack_id = t.stack_id AND m.shape_no = t.shape_no
JOIN main._records r ON r.table_id = t.table_id
LEFT JOIN main._family_values v ON v.table_id = r.table_id AND v.line = r.line
JOIN main.sheets s ON s.sheet_id = t.sheet_id
JOIN main._workbooks w ON w.workbook_id = t.workbook_id
WHERE NOT r.is_derived AND (t.state = 'counted' OR (t.state = 'superseded' AND m.form = 'revisions'));

CREATE VIEW _family_files AS
WITH files AS (
    SELECT stack_id, period, first_day, last_day, series, state, reason, path, s.name AS sheet, t.workbook_id, sheet_id,
        table_id
    FROM main._family_tables t JOIN main.sheets s USING (sheet_id)
    JOIN main._workbooks w ON w.workbook_id = t.workbook_id
    UNION ALL BY NAME
    SELECT stack_id, period, first_day, last_day, series, 'missing' AS state FROM main._family_gaps
)
SELECT f.name AS family, r.name AS relation, period, first_day AS period_start, last_day AS period_end, series, state,
    reason, path, sheet, workbook_id, sheet_id, table_id
FROM files JOIN main._family_relations r USING (stack_id) JOIN main._families f USING (family_id)
WHERE r.is_current AND r.form = 'wide';
