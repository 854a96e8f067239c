-- `problem_id` is the cause and the place, in words that outlast the warehouse. A cell is place enough for a doubt; an
-- error, and a problem with no cell, is another one when its message is. A source may move or be named anew, so it
-- counts only where two have the same path.
CREATE OR REPLACE VIEW problems AS
WITH raised AS (
    SELECT workbook_id, sheet_id, table_id, code, message, row_no, col_no, stage, severity, '' AS aside FROM _problems
    UNION ALL
    SELECT workbook_id, NULL, NULL, 'unreadable_file', error, NULL, NULL, 'workbooks', 'error',
        CASE WHEN sha256 IS NULL THEN '' ELSE ' The last good version is still shown.' END
    FROM _workbooks WHERE status = 'failed'
    UNION ALL
    SELECT copy.workbook_id, NULL, NULL, 'duplicate_file',
        copy.path || ' has the same bytes as ' || original.path || ', and counts once for a period.', NULL, NULL,
        'workbooks', 'info', ''
    FROM workbooks copy JOIN _workbooks original ON original.workbook_id = copy.duplicate_of
), places AS (
    SELECT workbook_id, path, CASE WHEN arrival > min(arrival) OVER (PARTITION BY path) THEN source END AS source
    FROM _workbooks
), named AS (
    SELECT p.*, left(md5(concat(
        code, chr(31), w.source, chr(31), w.path, chr(31), s.name, chr(31), p.row_no, chr(31), p.col_no, chr(31),
        CASE WHEN p.row_no IS NULL THEN t.table_no END, chr(31),
        CASE WHEN severity = 'error' OR p.row_no IS NULL THEN message END
    )), 12) AS problem_id
    FROM raised p LEFT JOIN places w ON w.workbook_id = p.workbook_id LEFT JOIN sheets s ON s.sheet_id = p.sheet_id
    LEFT JOIN extracted_tables t ON t.table_id = p.table_id
)
SELECT workbook_id, sheet_id, table_id, code, message || aside AS message, row_no, col_no, stage, severity,
    problem_id IN (SELECT problem_id FROM _acknowledgements) AS is_acknowledged, problem_id
FROM named;

-- `extracted_tables.needs_review` is refreshed only for the sheets in `_sheets_due`, which is empty between commits.
-- `_sheet_doubts` has a hash of each sheet's warnings and errors as they were at the last refresh.
CREATE TABLE _sheets_due AS SELECT sheet_id FROM sheets;
CREATE TABLE _sheet_doubts (sheet_id VARCHAR NOT NULL, digest UBIGINT NOT NULL);

-- A problem of the sheet as a whole counts for each of its tables.
CREATE VIEW _tables_to_review AS
WITH open AS MATERIALIZED (
    FROM problems SEMI JOIN _sheets_due USING (sheet_id) WHERE severity <> 'info' AND NOT is_acknowledged
), due AS MATERIALIZED (
    SELECT table_id, sheet_id, confidence, first_row, first_col, last_row, last_col
    FROM extracted_tables SEMI JOIN _sheets_due USING (sheet_id) WHERE NOT is_approved
)
SELECT table_id FROM due WHERE confidence < 0.5
UNION SELECT table_id FROM due SEMI JOIN open USING (table_id)
UNION SELECT due.table_id FROM due JOIN open USING (sheet_id)
WHERE open.table_id IS NULL AND (
    row_no IS NULL OR row_no BETWEEN first_row AND last_row AND coalesce(col_no, first_col) BETWEEN first_col AND last_col
);

UPDATE extracted_tables SET needs_review = table_id IN (SELECT table_id FROM _tables_to_review);
DELETE FROM _sheets_due;
INSERT INTO _sheet_doubts SELECT DISTINCT sheet_id, 0 FROM _problems WHERE sheet_id IS NOT NULL;
