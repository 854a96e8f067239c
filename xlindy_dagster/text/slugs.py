"""Users' text as a name that is easy to type."""

import re
import unicodedata


def slug(text: str, length: int = 48) -> str:
    """Lower-case words joined by "_", with Latin accents dropped and other scripts kept. May be empty."""
    plain = re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", text.casefold()))
    kept = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in unicodedata.normalize("NFC", plain))
    words = "_".join(kept.split())
    return words if len(words) <= length else words[: length + 1].rsplit("_", 1)[0][:length]
