ALTER TABLE _workbooks ADD encoding VARCHAR;

CREATE OR REPLACE VIEW workbooks AS
SELECT workbook_id, source, path, sha256, status, error, ingested_at, format, model, settings,
    CASE WHEN sha256 IS NOT NULL
        THEN nullif(first_value(workbook_id) OVER (PARTITION BY sha256 ORDER BY arrival), workbook_id)
    END AS duplicate_of,
    encoding
FROM _workbooks;
