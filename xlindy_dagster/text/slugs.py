"""Users' text as a name that is easy to type."""

import re
import unicodedata


def fold(text: str) -> str:
    """Lower case, without Latin accents."""
    if text.isascii():
        return text.lower()
    plain = re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", text.casefold()).lower())
    return unicodedata.normalize("NFC", plain)


def slug(text: str, length: int = 48) -> str:
    """Folded words joined by "_", in any script. May be empty."""
    words = "_".join("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in fold(text)).split())
    return words if len(words) <= length else words[: length + 1].rsplit("_", 1)[0][:length]
