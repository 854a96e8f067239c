-- The rows that each sheet had in the version before the one shown.
CREATE TABLE _earlier_rows (workbook_id VARCHAR NOT NULL, sheet VARCHAR NOT NULL, row_count BIGINT NOT NULL);
