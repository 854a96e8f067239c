"""Words that mean the same in any spreadsheet, in the languages that are most often met."""

import re

# Valid in RE2 too, in which the cell features look for them.
TOTAL_WORDS = (
    r"(?:sub|sous|grand|sotto)?[- ]?tota(?:ls?|les?|ux|al|lt|li|is)|sums?|summ[ae]|somme|suma|^soma"
    r"|(?:zwischen|gesamt|end)summe|(?:ins)?gesamt(?:ergebnis|betrag)?|zusammen|^ensemble|yhteensä|i ?alt|samtals"
    r"|razem|ogółem|celkem|spolu|összesen|ukupno|skupaj|kokku|kopā|iš viso|toplam|jumlah|tổng(?: cộng| số)?|итого"
    r"|всего|[ву]сього|разом|общо|σύνολο|(?:ال)?مجموع|(?:ال)?[إا]جمالي|(?:ال)?جملة|סך הכל|סה\"כ|합계|소계|총계"
)
TOTAL_SIGNS = r"[合小总總総][计計]|総数|总数|總數|^計$|รวม|कुल"
_FILLER = r"grand|overall|general|général|generale|geral|all|net|the|for|of|year|annual"

TOTAL = re.compile(rf"(?<![^\W\d])(?:{TOTAL_WORDS})(?![^\W\d])|{TOTAL_SIGNS}")
# What is left of a label that says "total" and names nothing: punctuation, figures, asides.
TOTAL_TRIMMINGS = re.compile(rf"\([^)]*\)|\[[^\]]*\]|\b(?:{_FILLER})\b|[\W\d_]")
SHARE_OF_TOTAL = re.compile(
    r"(?:%|per ?cent(?:age)?|share|proportion) (?:of|du|del|to) (?:the )?tota|(?: to |/ ?)total"
)
AVERAGE = re.compile(r"\b(?:average|avg|mean|moyenne|durchschnitt|mittelwert|promedio|média|gemiddelde)\b|平均")
FORWARDED = re.compile(
    r"(?:carried|brought|carry) (?:forward|fwd|over)|\b[bc]/f(?:wd)?\b"
    r"|übertrag|à reporter|^report$|suma y sigue|riporto"
)
EVERYTHING = re.compile(r"(?:all|alle|tous|toutes|todos|todas|tutti|both sexes|overall)\b")
ADMITS_ROUNDING = re.compile(
    r"\b(?:not (?:necessarily )?(?:add|sum|equal)|random(?:ly)? (?:round|adjust)|perturb|arrondi)"
)
OF_WHICH = re.compile(r"\W*(?:of which|thereof|dont|darunter|davon|di cui|waarvan)\b", re.IGNORECASE)

IDENTIFIER = re.compile(
    r"\b(?:id|ids|code|codes|código|codigo|zip|postcode|plz|phone|tel|fax|sku|isbn|ean|upc|iban|ssn|ref|fips)\b"
    r"|\w (?:no|nr|number)\.?$|#$|^(?:no|nr)\.?$"
)
PERIOD = re.compile(r"\b(?:year|quarter|qtr|month|week|day|jahr|monat|année|mois|año|mes|anno|jaar)\b")
NOT_ADDITIVE = re.compile(
    r"%|\b(?:per ?cent\w*|pct|rate|ratio|price|average|avg|mean|median|index|per|margin|error|change|growth|share"
    r"|taux|prix|preis|precio|tasa|anteil|prozent|balance|min|max|minimum|maximum|cv|rse|se)\b"
)
NOTE = re.compile(
    r"\W*(?:(?:foot)?notes?|sources?|data sources?|n\.?b|remarks?|quellen?|anmerkung(?:en)?|hinweis|fuentes?|notas?"
    r"|fonte|bron|lecture|champ|источник|примечание|المصدر)\s*(?:\(s\))?\s*\d{0,2}\s*[:.\-–]",
    re.IGNORECASE,
)
CAPTION = re.compile(
    r"\s*(?:table|tab\.|tableau|tabelle|tabel|tabla|cuadro|tabella|tavola|figure|exhibit|schedule|annex|appendix)"
    r"\s*[A-Z]{0,3}[-. ]?[\dIVX]",
    re.IGNORECASE,
)

PLACEHOLDERS = frozenset(
    [
        *["n/a", "na", "n.a", "n. a", "#n/a", "nan", "null", "none", "nil", "n/d", "nd", "n.d", "n/s", "ns", "n.s"],
        *["n/m", "nm", "n.m", "np", "n.p", "nr", "n/r", "n.r", "nc", "n.c", "k.a", "s.o", "s/o", "tbd", "tbc", "xx"],
        *["xxx", "not available", "not applicable", "no data", "missing", "suppressed", "unknown", "n.e.s"],
    ]
)


def tidy(text: str) -> str:
    """One line, with single spaces and without the dots that lead the eye to a figure."""
    text = " ".join(text.split())
    if text.endswith(("..", "…", ". .", "….")):
        return text.rstrip(". …") or text
    return text
