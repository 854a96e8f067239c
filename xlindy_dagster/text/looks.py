"""What a text looks like, for the models. The public patterns are valid in both Python's `re` and RE2."""

import re
from functools import lru_cache

from xlindy_dagster.text.words import TOTAL_SIGNS, TOTAL_WORDS

_TOTAL_WORD = f"(?:{TOTAL_WORDS}|overall)(?:$|[^a-zа-я])"
TOTAL = re.compile(f"(?:^|[^a-zа-я]){_TOTAL_WORD}|{TOTAL_SIGNS}")  # in lower case
_AFTER_A_BREAK = re.compile(f"[^a-z]{_TOTAL_WORD}")  # which `re` can skip ahead to
INDENTED = re.compile("^[ \u00a0\u202f\u2009\t\u3000]")


@lru_cache(maxsize=1 << 15)
def says_total(text: str) -> bool:
    text = text.lower()
    return bool((TOTAL.match(text) or _AFTER_A_BREAK.search(text)) if text.isascii() else TOTAL.search(text))
