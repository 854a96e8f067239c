ALTER TABLE _problems ADD severity VARCHAR;
ALTER TABLE _problems ALTER severity SET DEFAULT 'warning';
ALTER TABLE extracted_tables ADD needs_review BOOLEAN;
CREATE TABLE _acknowledgements (problem_id VARCHAR NOT NULL);
