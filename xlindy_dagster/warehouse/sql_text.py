"""The only ways in which users' text becomes part of an SQL statement or a name."""

import re
import unicodedata

OF_WORKBOOKS = "workbook_id IN (SELECT unnest(?))"  # takes a list of ids


def identifier(name: str) -> str:
    return '"' + _without_nul(name).replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + _without_nul(text).replace("'", "''") + "'"


def _without_nul(text: str) -> str:
    return text.replace("\0", "")


def slug(text: str, length: int = 48) -> str:
    """Lower-case words joined by "_", with Latin accents dropped and other scripts kept. May be empty."""
    plain = re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", text.casefold()))
    kept = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in unicodedata.normalize("NFC", plain))
    words = "_".join(kept.split())
    return words if len(words) <= length else words[: length + 1].rsplit("_", 1)[0][:length]
