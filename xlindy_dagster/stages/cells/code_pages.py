"""The code page of text that is not Unicode and does not say."""

import re
from typing import NamedTuple

WESTERN = "cp1252"
# The accented letters of each language.
_WEST = ("äöüßé", "àâæçéèêëîïôœùûüÿ", "áéíóúñüªº", "áâãàçéêíóôõúüªº", "àèéìíòóùúªº", "àçèéíïòóúü", "áéèëíïóöúü")
_NORTH = ("æøåéü", "åäöéü", "äöõüšž", "áæðéíóöøúýþ")
_CENTRE = ("áčďéěíňóřšťúůýž", "áäčďéíĺľňóôŕšťúýž", "áéíóöőúüű", "ąćęłńóśźż", "čćđšž", "ăâîşţ")
# The first of equally good readings wins.
_LATIN_PAGES = {
    WESTERN: _WEST + _NORTH,
    "cp1250": _CENTRE,
    "cp1254": ("âçğıİîöşûü",),
    "cp1257": ("āčēģīķļņšūž", "ąčęėįšųūž"),
    "cp850": _WEST + _NORTH,
    "mac_roman": _WEST + _NORTH,
}
_ALPHABET_PAGES = ("cp1251", "cp1253", "cp1255", "cp1256")
_TWO_BYTE_PAGES = ("cp932", "gb18030", "cp949", "big5")
_UNLIKELY_IN_ASIA = re.compile("[\ufffd\uff61-\uff9f\ue000-\uf8ff]")  # no character, half-width kana, private use
_COMMON_IN_THE_WEST = "äöüßéèàçñåæø€£§°•·…–—‘’“”„«»\xa0"
_WORD = re.compile(r"[^\x00-\x40\x5b-\x60\x7b-\x7f’‘´–—•·…×°«»€£®™©µ²\xa0\xad]+")
_DASH_IN_A_WORD = re.compile(r"(?<=[A-Za-z])[–—](?=[a-z]{1,2}\b)")  # as in "A–o", a Macintosh "Año"
_SIGNS_AROUND_WORDS = "“”¡¿¹³¼½¾†‡§¢¥±‰‹›"
_NONSENSE_SHARE = 0.05  # of the accented words


class Guess(NamedTuple):
    encoding: str
    rival: str | None = None  # another reading that the user should know of


class _Misfit(NamedTuple):
    nonsense: float  # the share of accented words that no language has
    foreign: float  # the share that are not in the language that has the most of them
    words: int


def guess_code_page(content: bytes) -> Guess:
    """Windows-1252 unless it reads as nonsense: detectors often mistake a few accents for another code page."""
    sample = _accented_lines(content)
    accented = re.findall(r"[^\x00-\x7f]", sample.decode("utf-8", "replace"))
    if accented.count("\ufffd") < len(accented) / 5:
        return Guess("utf-8")
    runs = re.findall(r"[^\x00-\x7f]{3,}", sample.decode(WESTERN, "replace"))
    if sum(len(run) for run in runs if run.lower().strip(_COMMON_IN_THE_WEST)) < len(accented) / 3:
        return _latin_page(sample)
    return _page_of_another_script(sample)


def _accented_lines(content: bytes) -> bytes:
    first = re.search(rb"[\x80-\xff]", content)
    start = max(first.start() - 100, 0) if first else 0
    lines = content[start : start + (1 << 22)].splitlines()
    return b"\n".join([line[:2000] for line in lines if not line.isascii()][:500])


def _page_of_another_script(sample: bytes) -> Guess:
    from charset_normalizer import from_bytes

    if best := from_bytes(sample, cp_isolation=[WESTERN, "cp1250", *_ALPHABET_PAGES, *_TWO_BYTE_PAGES]).best():
        return Guess(best.encoding)
    # The detector gives up on one stray byte, and on headers that are spaced out with ideographic blanks.
    for page in _TWO_BYTE_PAGES:
        accented = re.findall(r"[^\x00-\x7f]", sample.decode(page, "replace"))
        if len(_UNLIKELY_IN_ASIA.findall("".join(accented))) < _NONSENSE_SHARE * len(accented):
            return Guess(page, "another code page")
    return Guess(WESTERN, "another code page")


def _latin_page(sample: bytes) -> Guess:
    readings = {page: sample.decode(page, "replace") for page in _LATIN_PAGES}
    misfits = {page: _misfit(text, _LATIN_PAGES[page]) for page, text in readings.items()}
    best, western = min(misfits, key=lambda page: misfits[page][:2]), misfits[WESTERN]
    if readings[best] == readings[WESTERN] or misfits[best].nonsense > _NONSENSE_SHARE:
        return Guess(WESTERN)
    if western.nonsense > _NONSENSE_SHARE:
        # One odd word proves little, and neither does a reading that turns letters into signs.
        is_proven = misfits[best].words >= max(western.words, 2)
        return Guess(best, WESTERN) if is_proven else Guess(WESTERN, best)
    # Names from several Western countries can look just like one language further east.
    return Guess(WESTERN, None if misfits[best].foreign else best)


def _misfit(text: str, alphabets: tuple[str, ...]) -> _Misfit:
    text = _DASH_IN_A_WORD.sub("\ufffd", text)
    words = {word.lstrip("„‚").strip(_SIGNS_AROUND_WORDS) for word in _WORD.findall(text)}
    words = {word for word in words if not word.isascii()}
    fits = [{word for word in words if _is_spelled_with(word, alphabet)} for alphabet in alphabets]
    count = max(len(words), 1)
    return _Misfit(len(words.difference(*fits)) / count, (len(words) - max(map(len, fits))) / count, len(words))


def _is_spelled_with(word: str, alphabet: str) -> bool:
    """An accented capital stands only at the start, or among capitals."""
    both_cases = alphabet + alphabet.upper()
    inner = both_cases if word.replace("ß", "").isupper() else alphabet
    return all(letter.isascii() or letter in (inner if place else both_cases) for place, letter in enumerate(word))
