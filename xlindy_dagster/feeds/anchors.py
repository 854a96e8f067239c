"""The cells of a sheet that say what a feed's headers say."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xlindy_dagster.feeds.patterns import HeaderPattern, loosened
from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.text.readings import Form, read_text
from xlindy_dagster.text.spelling import EPOCH
from xlindy_dagster.util.arrays import Ints

_MANY_STRINGS = 100


def anchor_cells(sheet: Sheet, patterns: Mapping[str, Sequence[HeaderPattern]]) -> dict[str, Ints]:
    """For each column of the feed. They may head it: only the header path tells."""
    anchors = [pattern.anchor for own in patterns.values() for pattern in own if pattern.anchor]
    texts = {index: loosened(_without_tail(sheet, index)) for index in _worth_a_look(sheet.strings, anchors)}
    found: dict[str, Ints] = {}
    for name, own in patterns.items():
        text_ids = [index for index, text in texts.items() if any(pattern.may_head(text) for pattern in own)]
        is_anchor = np.isin(sheet.text_ids, text_ids)
        for pattern in own:
            reading = read_text(
                pattern.text.rpartition(" / ")[2]
            )  # a year, a size or a date, which is not stored as text
            if reading.form == Form.NUMBER and reading.first:
                is_anchor |= (sheet.numbers == float(reading.first)) & (sheet.kinds == Kind.NUMBER)
            elif reading.form == Form.DATE and reading.first:
                is_anchor |= (sheet.numbers == (datetime.fromisoformat(reading.first) - EPOCH).days) & (
                    sheet.kinds == Kind.DATE
                )
        found[name] = np.flatnonzero(is_anchor)
    return found


def _without_tail(sheet: Sheet, text_id: int) -> str:
    text = sheet.strings[text_id]
    return text[: len(text) - sheet.superscript_tails.get(text_id, 0)]


def _worth_a_look(strings: list[str], anchors: Sequence[str]) -> Sequence[int]:
    """Of many strings, those that are not plain ASCII or that hold the longest word of an anchor."""
    words = [max(re.findall(r"[a-z0-9]+", anchor) or ["\0"], key=len) for anchor in anchors]
    if len(strings) < _MANY_STRINGS or not words:
        return range(len(strings) if words else 0)
    plain = pc.ascii_lower(pa.array(strings, pa.large_string()))
    pattern = "|".join([r"[^\x00-\x7f]", *(r"[\s\-]*".join(word) for word in words if word != "\0")])
    if any("\0" in word and anchor.isascii() for word, anchor in zip(words, anchors, strict=True)):
        pattern += r"|^[^a-z0-9]+$"
    found: list[int] = pc.indices_nonzero(pc.match_substring_regex(plain, pattern)).to_pylist()
    return found
