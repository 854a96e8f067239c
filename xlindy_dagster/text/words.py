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

TOTAL = re.compile(rf"(?<![^\W\d])(?:{TOTAL_WORDS})(?![^\W\d])|{TOTAL_SIGNS}|\s計$")
# What is left of a label that says "total" and names nothing: punctuation, figures, asides.
TOTAL_TRIMMINGS = re.compile(rf"\([^)]*\)|\[[^\]]*\]|\b(?:{_FILLER})\b|[\W\d_]")
SHARE_OF_TOTAL = re.compile(
    r"(?:%|per ?cent(?:age)?|share|proportion) (?:of|du|del|to) (?:the )?tota|(?: to |/ ?)total"
)
SHARE = re.compile(r"%|\b(?:per ?cent\w*|proportion|ratio|taux|anteil|prozent|porcentaje)\b")
AVERAGE = re.compile(r"\b(?:average|avg|mean|moyenne|durchschnitt|mittelwert|promedio|média|gemiddelde)\b|平均")
STATISTIC_NAMES = {
    ("average",): AVERAGE,
    ("min",): re.compile(r"^(?:min|minimum|mínimo|minimo|lowest)\W*$"),
    ("max",): re.compile(r"^(?:max|maximum|máximo|massimo|highest)\W*$"),
    ("median",): re.compile(r"^(?:median|médiane|mediana|mediaan)\W*$"),
    ("count",): re.compile(r"^(?:count|anzahl|n)\W*$"),
    ("stdev", "stdevp"): re.compile(r"^(?:sd|std?\.? ?(?:dev\w*)?|standard ?(?:dev|abw)\w*|écart[- ]type)\W*$"),
}
BALANCE = re.compile(
    r"^\W*(?:(?:opening|closing|beginning|ending|starting|start|end|previous|new|initial|final|statement) "
    r"(?:\w+ )?bal(?:ance)?\b|(?:\w+ )?(?:(?:carried|brought|carry) (?:forward|fwd|over|down)|[bc]/(?:f|fwd|d)\b)"
    r"|balance (?:forward|(?:as )?(?:at|of|on) )|(?:anfangs|end|schluss|eröffnungs|start|begin|eind)(?:saldo|bestand)"
    r"|(?:alter|neuer) (?:kontostand|saldo)|kontostand|saldovortrag|übertrag\W*$|à reporter|report(?: à nouveau)?$"
    r"|(?:ancien|nouveau) solde|solde (?:initial|final|précédent|au |d.ouverture|de clôture|de départ)|suma y sigue"
    r"|saldo (?:ini[cz]ial|final|anterior|atual|actual|precedente|do dia|per |al |em |początkowe|końcowe)|riporto"
    r"|(?:in|ut)gående (?:saldo|balans)|(?:входящий|исходящий) остаток|(?:остаток|сальдо) на )"
    r"|^(?:[前次翌][期月]繰越|期[首初末][残余])"
)
RUNNING = re.compile(r"\b(?:balance|bal|saldo|solde|kontostand|running|cumul\w*)\b|остаток|残高|余额")
# Lines that a statement works out from those before them.
RESULT = re.compile(
    r"\b(?:net|netto?|profit|loss|margin|surplus|deficit|ebit|ebitda|ebt|earnings|results?|(?:operating|gross) \w+"
    r"|income (?:bef|aft|from)\w*|cash.?flows?|contribution|balance|bal|remaining|difference|variance|ending|due|ytd"
    r"|saldo|solde|marge|margen|margem|margine|résultat|resultado|risultato|resultaat|resultat|bénéfice|beneficio"
    r"|utile|utilidad|lucro|rohertrag)\b|ergebnis|gewinn|überschuss|deckungsbeitrag|winst|прибыль|利益|利润|^\s*="
)
SUBTOTAL = re.compile(r"sub.?tot|sous|sotto|zwischen|小[计計]|소계")
TAX = re.compile(r"\b(?:vat|gst|hst|pst|tax|mwst|ust|tva|iva|btw|moms|mva|alv|ндс)\b|(?:mehrwert|umsatz)steuer|消費税")
# Figures that are set under a total to be compared with it.
COMPARISON = re.compile(
    r"%|\b(?:(?:prior|previous|last) \w+|budget|target|plan|variance|difference|change|growth|per|memo|check|vorjahr)\b"
)
EVERYTHING = re.compile(r"(?:all|alle|tous|toutes|todos|todas|tutti|both sexes|overall)\b")
ADMITS_ROUNDING = re.compile(
    r"\b(?:not (?:necessarily )?(?:add|sum|equal)|random(?:ly)? (?:round|adjust)|perturb|arrondi)"
)
OF_WHICH = re.compile(
    r"^\W*(?:(?:out )?of (?:which|whom)|o/w|thereof|whereof|dont|darunter|davon|hiervon|di cui|waarvan|varav|heraf"
    r"|hvorav|josta|de l[oa]s? cual(?:es)?|del cual|d[oa]s quais|w tym|z toho|в том числе|из них)\b"
    r"|^\W*(?:including\b|in[ck]l\.|y compris\b|うち|其中)",
    re.IGNORECASE,
)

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
        *["n/avail", "not avail", "unavailable", "not reported", "not known", "undetermined", "withheld"],
        *["confidential", "insufficient", "insufficient data"],
    ]
)


def tidy(text: str) -> str:
    """One line, with single spaces and without the dots that lead the eye to a figure."""
    text = " ".join(text.split())
    if text.endswith(("..", "…", ". .", "….")):
        return text.rstrip(". …") or text
    return text
