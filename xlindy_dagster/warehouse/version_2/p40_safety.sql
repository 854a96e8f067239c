-- The rows that each sheet had in the version before the one shown.
CREATE TABLE _earlier_rows (workbook_id VARCHAR NOT NULL, sheet VARCHAR NOT NULL, row_count BIGINT NOT NULL);

-- The files under the corrections folder. `path_hash` is of the workbook that one was made on, and `content` is null
-- while that workbook is not here.
CREATE TABLE _kept_decisions (
    name VARCHAR NOT NULL, folder VARCHAR NOT NULL, sha256 VARCHAR NOT NULL, path_hash VARCHAR, content BLOB
);
