-- Layout families. A family's id is its first name, so no id depends on how workbooks were cut into batches.

CREATE TABLE _families (
    family_id VARCHAR NOT NULL, name VARCHAR NOT NULL, shared VARCHAR NOT NULL, description VARCHAR NOT NULL
);

-- The layouts that a new sheet is compared with. Those without a family are the pool.
CREATE TABLE _family_exemplars (
    exemplar_id BIGINT NOT NULL, sheet_id VARCHAR NOT NULL, origin VARCHAR[] NOT NULL, layout VARCHAR NOT NULL,
    family_id VARCHAR
);

-- From a hash of a few headers or words to the first exemplars that have them.
CREATE TABLE _family_index (key BIGINT NOT NULL, exemplar_id BIGINT NOT NULL);

-- Every described sheet. `outline` and `detail` are equal for sheets whose tables have equal headers and equal shapes.
CREATE TABLE _family_sheets (
    sheet_id VARCHAR NOT NULL, workbook_id VARCHAR NOT NULL, sha256 VARCHAR, exemplar_id BIGINT NOT NULL,
    family_id VARCHAR, likeness DOUBLE, period VARCHAR, period_start INTEGER, arrival BIGINT NOT NULL,
    sheet_no INTEGER NOT NULL, workbook_sheets VARCHAR[], outline BIGINT, detail BIGINT
);

-- A stack is one of the tables that a family's sheets have. `state` is JSON: every shape that it has had.
CREATE TABLE _family_stacks (stack_id VARCHAR NOT NULL, family_id VARCHAR NOT NULL, state VARCHAR NOT NULL);

CREATE TABLE _family_tables (
    table_id VARCHAR NOT NULL, sheet_id VARCHAR NOT NULL, workbook_id VARCHAR NOT NULL, family_id VARCHAR NOT NULL,
    stack_id VARCHAR NOT NULL, shape_no INTEGER NOT NULL, period VARCHAR, title VARCHAR, is_held BOOLEAN NOT NULL
);

-- Column k of a relation is field `positions[k]` of a record. The long form has a row here for each period.
CREATE TABLE _family_mappings (
    stack_id VARCHAR NOT NULL, form VARCHAR NOT NULL, shape_no INTEGER NOT NULL, mapping_no INTEGER NOT NULL,
    column_period VARCHAR, is_transposed BOOLEAN NOT NULL, positions INTEGER[] NOT NULL
);

-- Every name that a relation has had is still a view. The digests say what it and its mappings were last made from.
CREATE TABLE _family_relations (
    name VARCHAR NOT NULL, family_id VARCHAR NOT NULL, stack_id VARCHAR NOT NULL, form VARCHAR NOT NULL,
    is_current BOOLEAN NOT NULL, view_digest VARCHAR NOT NULL, mapping_digest VARCHAR NOT NULL
);

-- What all family relations select from, which keeps each of them small in the catalogue. No user's column
-- begins with "_", so none can be mistaken for one of these.
CREATE VIEW _family_records AS
SELECT t.stack_id AS _stack_id, m.form AS _form, r.fields AS _f, m.positions AS _p,
    m.column_period AS _column_period,
    w.path AS _path, s.name AS _sheet, t.period AS _period, t.title AS _title,
    CASE WHEN NOT m.is_transposed THEN r.line END AS _row_no, CASE WHEN m.is_transposed THEN r.line END AS _col_no,
    r.row_path AS _row_path, r.is_hidden AS _is_hidden, t.table_id AS _table_id,
    x.period_start AS _period_start, x.arrival AS _arrival, x.sheet_no AS _sheet_no, r.line AS _line,
    m.mapping_no AS _mapping_no
FROM main._family_tables t
JOIN main._family_mappings m ON m.stack_id = t.stack_id AND m.shape_no = t.shape_no
JOIN main._records r ON r.table_id = t.table_id
JOIN main._family_sheets x ON x.sheet_id = t.sheet_id
JOIN main.sheets s ON s.sheet_id = t.sheet_id
JOIN main.workbooks w ON w.workbook_id = t.workbook_id
WHERE NOT t.is_held AND NOT r.is_derived AND w.duplicate_of IS NULL;

CREATE VIEW families AS
SELECT f.name AS family, r.name AS relation, r.form, f.description
FROM main._family_relations r JOIN main._families f ON f.family_id = r.family_id
WHERE r.is_current;

CREATE VIEW family_members AS
SELECT f.name AS family, s.sheet_id, s.workbook_id, s.period, s.likeness AS similarity
FROM main._family_sheets s JOIN main._families f ON f.family_id = s.family_id;
