-- The sheets whose tables were chosen among boxes that their family suggested. `shape` and `confidence` are what the
-- detector found alone, and `basis` is a digest of the members that the boxes came from.
CREATE TABLE _suggestions (
    sheet_id VARCHAR NOT NULL, shape INTEGER[] NOT NULL, confidence DOUBLE NOT NULL, basis VARCHAR NOT NULL,
    boxes VARCHAR[] NOT NULL
);
