-- The files of the corrections folder, as they were when the warehouse last caught up with it.
CREATE TABLE _corrections (
    correction_id VARCHAR NOT NULL, scope VARCHAR, path VARCHAR, sheet VARCHAR, sha256 VARCHAR NOT NULL, error VARCHAR
);

-- `path` and `sheet` say where a correction was made, and `sheet_ids` where it is in force.
CREATE VIEW corrections AS
SELECT c.correction_id, c.correction_id || '.toml' AS file, c.scope, c.path, c.sheet, c.sha256, c.error,
    coalesce(a.sheet_ids, []) AS sheet_ids
FROM _corrections c
LEFT JOIN (
    SELECT correction_id, list(sheet_id ORDER BY sheet_id) AS sheet_ids FROM _applied_corrections GROUP BY correction_id
) a ON a.correction_id = c.correction_id;
