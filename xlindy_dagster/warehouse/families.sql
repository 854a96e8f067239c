-- Layout families. A family's id is its first name, so no id depends on how workbooks were cut into batches.

CREATE TABLE _families (family_id VARCHAR NOT NULL, name VARCHAR NOT NULL, shared VARCHAR NOT NULL, description VARCHAR NOT NULL);

-- Every name that a family relation has had. Those that are not current are views of the one that is.
CREATE TABLE _family_relations (
    name VARCHAR NOT NULL, family_id VARCHAR NOT NULL, stack_id VARCHAR NOT NULL, form VARCHAR NOT NULL,
    is_current BOOLEAN NOT NULL, definition VARCHAR
);

CREATE VIEW families AS
SELECT f.name AS family, r.name AS relation, r.form, f.description
FROM _family_relations r JOIN _families f ON f.family_id = r.family_id
WHERE r.is_current AND r.definition IS NOT NULL;
