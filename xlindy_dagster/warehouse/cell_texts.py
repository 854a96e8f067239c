"""The text of a plain number is not stored, since DuckDB writes the same one."""

_WRITTEN = "CASE WHEN number = trunc(number) THEN TRY_CAST(number AS BIGINT)::VARCHAR ELSE number::VARCHAR END"
WHOLE_TEXT = f"coalesce(text, CASE WHEN kind = 1 THEN {_WRITTEN} END)"
