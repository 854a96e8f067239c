"""Units and scale, as titles and headers give them: "(in thousands)", "$ millions", "€'000"."""

import re
from functools import lru_cache
from typing import NamedTuple

from xlindy_dagster.text.readings import CURRENCY

_SIGNS = r"[$€£¥]|usd|eur|gbp|chf"
_SCALES = {
    1e9: rf"billions?|milliards?|milliarden|mrd|mld|bn|miles de millones|(?:{_SIGNS}) ?bn?",
    1e6: rf"millions?|millionen|millones|milioni|milhões|miljoen|mio|mill|mln|mn|млн|百万"
    rf"|(?:{_SIGNS}) ?m{{1,2}}|m(?:€|eur)",
    1e3: (
        rf"thousands?|milliers?|tausend|tsd|en miles|miles de|migliaia|milhares"
        rf"|(?:{_SIGNS}) ?k|k(?:€|eur|usd|\$)|teur|тыс"
        rf"|(?:['’‘(]|{_SIGNS}) ?000'?s?|000'?s|(?:in|en|x|×|\() ?1[ ,.]?000s?(?! (?:to|or|and|-))"
    ),
}
_SCALE_WORDS = "|".join(rf"(?P<e{len(str(int(scale))) - 1}>{words})" for scale, words in _SCALES.items())
_SCALE = re.compile(rf"(?<![^\W_])(?:{_SCALE_WORDS})(?![^\W_]|[,.]\d)")
# "per thousand" is a rate, and "over 5 million" is a threshold.
_NO_SCALE = re.compile(r"(?:\b(?:per|pour|pro|je|por|a|one)\s+(?:\w+ )?|(?<![\d/-])\d{1,3}(?:[.,]\d+)?\s*)$")
_CURRENCY = re.compile(
    rf"(?<![A-Za-z])(?:(?:{CURRENCY})(?![A-Za-z]{{3}})(?! ?[1-9])|(?i:\b(?:dollars|euros?|pounds sterling)\b))"
)
_PERCENT = re.compile(
    r"(?<![\d ])\s*%|^%|(?<=[^\d\s] )%|\b(?:per ?cent|percentages?|prozent|pourcentage|porcentaje)\b", re.I
)
_MEASURE = re.compile(
    r"(?:[(\[]|,|\bin )\s*(?:in )?(?:\w+ (?:of )?)?\b(kg|g|t|tonnes|tons|lbs?|km|km2|km²|m|m2|m²|m3|m³|cm|mm|ha|acres"
    r"|litres|liters|gallons|barrels|[kMGT]Wh?|MMBtu|hours|days|years|minutes|persons|people|units|°C|°F)\s*(?:[)\]]|$)"
)
_UNIT_LINE = re.compile(
    r"\W*(?:units?\s*:|(?:all )?(?:figures|amounts|values|numbers|data)(?: are)? in|in |en |[(\[]).{1,70}",
    re.IGNORECASE,
)
# Headers, in lower case, of what is summed.
AMOUNT = re.compile(
    r"(?<![^\W_])(?:amounts?|amt|totals?|revenues?|sales|costs?|income|expenses?|spend|balance|debits?|credits?|paid|fees?"
    r"|net|gross|budget|actuals?|salary|wages|pay|rent|turnover|profit|units|qty|quantity|hours|montants?|solde|ventes"
    r"|importe|importo|valor|bedrag|omzet|belopp|saldo|menge|anzahl)(?![^\W_])|betrag|umsatz|kosten"
)
PRICE = re.compile(r"price|preis|prix|precio|prezzo|preço|prijs|\bpris\b|tarif|\brate\b|kurs")
PER_UNIT = re.compile(
    r"\b(?:per|pro|je|par|por|al) (?:gal|lit|l\b|kwh|unit|share|km|mile|kg|stück|therm|minute)"
    r"|/ ?(?:gal|lit|l\b|kwh|unit|share|km|mi\b|kg|stk|min)|unit (?:price|cost)"
    r"|diesel|petrol|gasol|unleaded|benzin|gazole"
    r"|exchange rate|\bfx\b|kurs\b"
)
UNITS_WORD = re.compile(
    r"\W*(?:units?|uom|units? of measure(?:ment)?|einheit(?:en)?|unités?|unidad(?:es)?|unidade|unità|eenheid|enhet)\W*",
    re.IGNORECASE,
)
_SYMBOL = (
    r"(?:[kMGTmµμunchd]?(?:g|m|s|[lL]|Wh?|V|A|Ah|VA|Pa|J|N|Nm|Hz|mol|bar|S|Ω|[oO]hm|B|cal|t)|K|°? ?[CF]|°"
    r"|[dD]eg(?:rees)?(?: ?[CF])?"
    r"|%|‰|pp[mbt]|h|hrs?|min|sec|d|yr|ha|ft|in|mi|lbs?|oz|gal"
    r"|psi|rpm|dBA?|dBm|mph|kph|kn|kts?|cfs|NTU|pH|PSU|lu?x|pcs|Stk"
    r"|[vV]olts|[wW]atts|[aA]mps|met(?:er|re)s|lit(?:er|re)s|tonnes|tons|hours|days|years"
    r"|minutes|seconds|count|percent|mmHg)"
    r"(?:\^?-?[123]|[²³])?"
)
_UNIT_NAME = re.compile(rf"(?:{_SYMBOL}|{CURRENCY})(?:(?: ?[/·*] ?| )(?:{_SYMBOL}|day|year))*")


class Unit(NamedTuple):
    name: str | None = None
    scale: float | None = None


@lru_cache(maxsize=1 << 14)
def read_unit(text: str) -> Unit:
    text = text[:400]
    lower = text.lower()
    scales = {
        10.0 ** int((m.lastgroup or "")[1:]) for m in _SCALE.finditer(lower) if not _NO_SCALE.search(lower[: m.start()])
    }
    scale = scales.pop() if len(scales) == 1 else None
    if currency := _CURRENCY.search(text):
        return Unit(currency[0], scale)
    if not scale and ("%" in text or "ent" in lower) and _PERCENT.search(text):
        return Unit("%")
    measure = _MEASURE.search(text)
    return Unit(measure[1] if measure else None, scale)


def is_unit_name(text: str) -> bool:
    """Whether a cell holds a unit and nothing else: kg, m^3/s, [°C], EUR '000."""
    return bool(
        _UNIT_NAME.fullmatch(text.strip("()[] "))
        or re.fullmatch(r"\[[^\]]{2,12}\]", text)
        or (len(text) < 30 and any(read_unit(text)) and is_unit_line(text))
    )


def is_unit_line(text: str) -> bool:
    """Whether a line says nothing but what the figures are counted in."""
    return any(read_unit(text)) and (
        bool(_UNIT_LINE.fullmatch(text)) or len(re.findall(r"[^\W\d]{2,}", _without_units(text))) < 1
    )


def _without_units(text: str) -> str:
    return re.sub(r"\b(?:of|us)\b", "", _SCALE.sub("", _PERCENT.sub("", _CURRENCY.sub("", text)).lower()))
