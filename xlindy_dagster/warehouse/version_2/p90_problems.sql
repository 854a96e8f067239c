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

-- What `extracted_tables.needs_review` is refreshed from. A problem of the sheet as a whole counts for each of its tables.
CREATE VIEW _tables_to_review AS
WITH open AS (FROM problems WHERE severity <> 'info' AND NOT is_acknowledged)
SELECT table_id FROM extracted_tables t
WHERE NOT is_approved AND (
    confidence < 0.5 OR table_id IN (SELECT table_id FROM open WHERE table_id IS NOT NULL)
    OR sheet_id IN (SELECT sheet_id FROM open WHERE table_id IS NULL AND sheet_id IS NOT NULL AND row_no IS NULL)
    OR EXISTS (
        FROM open WHERE open.table_id IS NULL AND open.sheet_id = t.sheet_id AND row_no BETWEEN first_row AND last_row
            AND coalesce(col_no, first_col) BETWEEN first_col AND last_col
    )
);

UPDATE extracted_tables SET needs_review = table_id IN (SELECT table_id FROM _tables_to_review);
