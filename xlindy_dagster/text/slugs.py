"""Users' text as a name that is easy to type."""

import re
import unicodedata


def fold(text: str) -> str:
    """Lower case, without Latin accents."""
    if text.isascii():
        return text.lower()
    plain = re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", text.casefold()).lower())
    return unicodedata.normalize("NFC", plain)


class _WordCharacters(dict[int, str]):
    def __missing__(self, code: int) -> str:
        return self.setdefault(code, chr(code) if unicodedata.category(chr(code))[0] in "LMN" else " ")


_AS_IN_A_WORD = _WordCharacters()


def slug(text: str, length: int = 48) -> str:
    """Folded words joined by "_", in any script. May be empty."""
    words = "_".join(fold(text).translate(_AS_IN_A_WORD).split())
    return words if len(words) <= length else words[: length + 1].rsplit("_", 1)[0][:length]
