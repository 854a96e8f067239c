"""Content features (4.2.1): what a cell's value is like."""

import re
from array import array
from functools import lru_cache

import numpy as np

from xlindy_dagster.stages.cell_features import words
from xlindy_dagster.stages.cell_features.grid import Columns, Grid, Runs, changes
from xlindy_dagster.stages.cell_features.survey import Content
from xlindy_dagster.text import looks
from xlindy_dagster.text.calendar import YEAR, are_years, has_calendar_word

_READ_CHARACTERS = 200
_WORD = re.compile(r"[^\W_]+")
_SPECIAL = re.compile(r"[^\w\s.,;:!?'\"()-]")
_PUNCTUATION = re.compile(r"[.,;!?'\"()-]")
_DIGIT = re.compile(r"\d")
_YEAR = re.compile(rf"(?<!\d){YEAR}(?!\d)")
_NUMBERED = re.compile(r"\d+[.)]")
_FOOTNOTE = re.compile(r"(?:[(\[]\w{1,2}[)\]]|\\?\d{1,2}[/)\\]?\s|[a-z][/).]\s|[*†‡¹²³]+)\s*\S")
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")


def _describe(text: str) -> dict[str, float]:
    bare = text.strip()[:_READ_CHARACTERS]
    tokens = _WORD.findall(bare.lower())
    vocabulary = set(tokens)
    letters_and_digits = "".join(bare.split())
    has_digit = bool(_DIGIT.search(bare))
    return {
        "value_length": len(text),
        "value_tokens": len(text.split()),
        "is_lower": bare.islower(),
        "is_upper": bare.isupper(),
        "is_capitalized": bare.istitle(),
        "is_alpha": letters_and_digits.isalpha(),
        "is_alphanumeric": has_digit and any(map(str.isalpha, bare)),
        "contains_special": bool(_SPECIAL.search(bare)),
        "first_is_special": not bare[:1].isalnum(),
        "is_numbered_list": has_digit and bool(_NUMBERED.match(bare)),
        "multiple_punctuations": len(_PUNCTUATION.findall(bare)) > 1,
        "contains_colon": ":" in bare,
        "last_is_colon": bare.endswith(":"),
        "last_is_period": text.rstrip().endswith("."),
        "contains_notes": not vocabulary.isdisjoint(words.NOTE_WORDS),
        "is_email": "@" in bare and bool(_EMAIL.fullmatch(bare)),
        "leading_spaces": len(text) - len(text.lstrip(" .\t\u00a0\u3000")),
        "starts_like_footnote": bool(_FOOTNOTE.match(bare)),
        "contains_year": has_digit and bool(_YEAR.search(bare)),
        "contains_source_word": not vocabulary.isdisjoint(words.SOURCE_WORDS),
        "contains_title_word": not vocabulary.isdisjoint(words.TITLE_WORDS),
        "contains_unit_word": "%" in bare or not vocabulary.isdisjoint(words.UNIT_WORDS),
        "contains_summary_word": not vocabulary.isdisjoint(words.SUMMARY_WORDS),
        "contains_period_word": not vocabulary.isdisjoint(words.PERIOD_WORDS) or has_calendar_word(bare.lower()),
        "contains_field_word": len(tokens) < 5 and not vocabulary.isdisjoint(words.FIELD_WORDS),
        "total_word_place": _total_word_place(bare.lower()) if looks.says_total(text) else 0,
    }


def _total_word_place(text: str) -> int:
    """0 no total word, 1 inside the text, 2 at its start, 3 at its end, 4 the whole of it."""
    match = looks.TOTAL.search(text)
    if not match:
        return 0
    is_first = text[: match.start()].strip(" .*-") in ("", "grand", "sub", "sous")
    is_last = not any(map(str.isalpha, text[match.end() :]))
    return 1 + is_first + 2 * is_last


_NAMES = tuple(_describe(""))
_NOT_TEXT = tuple(float(name in ("value_length", "value_tokens")) for name in _NAMES)


@lru_cache(maxsize=20_000)  # the sheets of a workbook, and the files of a family, say much the same
def _profile(text: str) -> bytes:
    return array("f", _describe(text).values()).tobytes()


def content_features(grid: Grid) -> Columns:
    survey = grid.survey
    is_text = survey.contents == Content.TEXT.value
    text_ids, profile_ids = np.unique(np.where(is_text, grid.sheet.text_ids[grid.scored], -1), return_inverse=True)
    not_text = np.array(_NOT_TEXT, np.float32).tobytes()
    profiles = b"".join(_profile(grid.sheet.strings[index]) if index >= 0 else not_text for index in text_ids.tolist())
    table = np.frombuffer(profiles, np.float32).reshape(-1, len(_NAMES))
    values = np.where(np.isfinite(survey.values), survey.values, 0)
    is_float = values != np.floor(values)
    # A merged cell that was exported to CSV may be written out in each column that it covered.
    echoes = Runs(changes(profile_ids) | changes(grid.rows) | ~is_text)
    return {
        "repeats_across": echoes.sizes[echoes.ids],
        "repeats_left": echoes.before() > 0,
        "content_type": survey.contents,
        "is_float": is_float,
        "is_year_range": ~is_float & are_years(values),
        "magnitude": np.log10(1 + np.abs(values)),
        "is_na": survey.contents == Content.PLACEHOLDER.value,
        "is_indented": survey.is_indented,
        "contains_total": survey.says_total,
        "text_repeats": np.bincount(profile_ids)[profile_ids] * is_text,
        **dict(zip(_NAMES, table.T[:, profile_ids], strict=True)),
    }
