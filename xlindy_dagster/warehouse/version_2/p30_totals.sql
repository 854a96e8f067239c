-- NULL in rows of the first release, which knew only data and totals.
ALTER TABLE _records ADD role UTINYINT;
ALTER TABLE extracted_tables ADD all_rows VARCHAR;

UPDATE extracted_tables t SET all_rows = concat(
    '(SELECT ',
    (
        SELECT string_agg(
            format('TRY_CAST(r.fields[{}] AS {}) AS "{}", ', position, data_type, replace(k.name, '"', '""')),
            '' ORDER BY position
        )
        FROM table_columns k WHERE k.table_id = t.table_id
    ),
    'r.line AS ', CASE WHEN is_transposed THEN '_col_no' ELSE '_row_no' END,
    ', r.row_path AS _row_path, r.is_hidden AS _is_hidden, r.table_id AS _table_id, ',
    'CASE WHEN r.is_derived THEN ''total'' ELSE ''data'' END AS _role ',
    'FROM main._records r WHERE r.table_id = ''', table_id, ''')'
);
