"""The text of a number is stored only where it is not the one that DuckDB writes for it."""

_WRITTEN = "CASE WHEN number = trunc(number) THEN TRY_CAST(number AS BIGINT)::VARCHAR ELSE number::VARCHAR END"
STORED_TEXT = f"CASE WHEN kind = 1 AND NOT is_spelled THEN nullif(text, {_WRITTEN}) ELSE text END"
WHOLE_TEXT = f"coalesce(text, CASE WHEN kind = 1 THEN {_WRITTEN} END)"
