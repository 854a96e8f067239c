"""Deterministic ids. Twelve characters carry 60 bits, and DuckDB stores a string of that length inline."""

import base64
import hashlib
import json


def digest(*parts: object) -> str:
    return base64.b32encode(hashlib.sha256(json.dumps(parts).encode()).digest()[:10]).decode()[:12].lower()


def workbook_id(source: str, path: str) -> str:
    return digest(source, path)


def sheet_ids(workbook: str, names: list[str]) -> list[str]:
    """By name, so that a sheet keeps its id when another is put before it."""
    seen: dict[str, int] = {}
    ids = []
    for name in names:
        seen[name] = seen.get(name, 0) + 1
        ids.append(digest(workbook, name, seen[name]))
    return ids


def table_id(sheet: str, table_no: int) -> str:
    return digest(sheet, table_no)
