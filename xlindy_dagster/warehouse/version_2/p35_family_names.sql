-- A column's name in its family's relation, where a correction of its sheet alone has given it another.
ALTER TABLE table_columns ADD family_name VARCHAR;
