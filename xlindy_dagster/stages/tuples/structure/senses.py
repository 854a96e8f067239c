"""What a text says about the figures beside it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xlindy_dagster.stages.tuples.structure.row_labels import WORDING_HINT, Wording, wording
from xlindy_dagster.text import words
from xlindy_dagster.util.arrays import Ints

_PATTERNS = [words.BALANCE, words.RESULT, words.OF_WHICH, *words.STATISTIC_NAMES.values()]
_SEARCHES = [pattern.match if pattern.pattern[0] == "^" else pattern.search for pattern in _PATTERNS]
# For Arrow, whose word boundaries know only ASCII.
_ANY_SENSE = "|".join([r"[^ -~]", WORDING_HINT, *(pattern.pattern for pattern in _PATTERNS)])
_MAX_LABEL = 100  # characters; more are prose
_MANY_TEXTS = 500


class Sense:
    """Bits."""

    TOTAL: Final = 1
    HAS_TOTAL: Final = 2
    ALL: Final = 4
    BALANCE: Final = 8
    RESULT: Final = 16
    PART: Final = 32
    STATISTIC: Final = -64  # every higher bit: one for each of `words.STATISTIC_NAMES`


SENSE_OF_WORDING = {
    Wording.EVERYTHING: Sense.ALL,
    Wording.PHRASE: Sense.HAS_TOTAL,
    Wording.TOTAL: Sense.TOTAL,
    Wording.BARE: Sense.TOTAL,
}


@lru_cache(maxsize=1 << 14)
def _sense(text: str) -> int:
    text = words.tidy(text)
    if len(lower := text.lower()) > _MAX_LABEL:
        return 0
    found = Sense.TOTAL if words.AVERAGE.fullmatch(lower.rstrip(":")) else SENSE_OF_WORDING.get(wording(text), 0)
    for bit, search in enumerate(_SEARCHES):
        if search(lower):
            found |= Sense.BALANCE << bit
    return found


def read_senses(texts: Sequence[str]) -> Ints:
    found, worth = np.zeros(len(texts), np.int16), np.arange(len(texts))
    if len(texts) > _MANY_TEXTS:
        worth = pc.indices_nonzero(pc.match_substring_regex(pc.ascii_lower(pa.array(texts)), _ANY_SENSE)).to_numpy()
    found[worth] = [_sense(texts[index]) for index in worth.tolist()]
    return found


def statistics_named(sense: int) -> Sequence[str]:
    return list(words.STATISTIC_NAMES)[(sense // -Sense.STATISTIC).bit_length() - 1]
