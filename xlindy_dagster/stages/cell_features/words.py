"""What a string says about its role. The patterns are valid in both Python's `re` and RE2."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xlindy_dagster.util.arrays import Bools

_MANY_STRINGS = 1500  # from here on RE2 repays the time that it takes to compile a pattern
_SPACE = " \u00a0\u202f\u2009"
_TOTAL_WORDS = (
    "(?:sub|grand)?tot(?:al[esit]?|ales|aux|aal|ais)|sum|summ[ae]|suma|som[am]|somme|zwischensumme|ensemble|"
    "(?:ins)?gesamt(?:summe|betrag|ergebnis)?|zusammen|yhteensä|i alt|ialt|razem|ogółem|celkem|spolu|összesen|"
    "toplam|ukupno|skupaj|kokku|iš viso|kopā|jumlah|tổng|итого|всего|усього|всього|разом|общо|σύνολο|overall"
)
_TOTAL_SIGNS = "合计|合計|总计|總計|総計|小计|小計|総数|總數|합계|소계|총계|مجموع|جمالي|الجملة|סה.כ|कुल|รวม"
TOTAL = re.compile(f"(?:^|[^a-zа-я])(?:{_TOTAL_WORDS})(?:$|[^a-zа-я])|{_TOTAL_SIGNS}", re.IGNORECASE)
NUMBER = re.compile(
    f"^[{_SPACE}]*[(<>~]?[-+−–]?(?:[$€£¥₹]|R\\$|USD|EUR|CHF)?[{_SPACE}]*[-−]?"
    f"(?:[0-9]{{1,3}}(?:[.,'’{_SPACE}][0-9]{{2,3}})*(?:[.,][0-9]+)?|[0-9]*[.,]?[0-9]+)"
    f"[{_SPACE}]*(?:[%$€£¥-]|EUR|USD|kr|zł|\\*+|[epr]|\\([a-z0-9]\\)|[¹²³])?\\)?[{_SPACE}]*$",
    re.IGNORECASE,
)
DATE = re.compile(
    r"^ *(?:[0-9]{1,4}[-/.](?:[0-9]{1,2}|[a-z]{3})[-/.][0-9]{2,4}(?:[ T][0-9:.]+ ?(?:[ap]m|z)?)?"
    r"|[0-9]{1,2}:[0-9:]{2,5}) *$",
    re.IGNORECASE,
)
PLACEHOLDER = re.compile(
    f"^[{_SPACE}]*(?:[-–—.…:*/_·]{{1,4}}|x|n[./]?[ad]\\.?|nan|null|[(\\[](?:[a-z]|na|-)[)\\]]|#[a-z/0]+[!?]?)[{_SPACE}]*$",
    re.IGNORECASE,
)
INDENTED = re.compile(f"^[{_SPACE}\t\u3000]")
AGGREGATE_CALL = re.compile(r"(?:SUM|SUBTOTAL|AVERAGE|AGGREGATE)\(", re.IGNORECASE)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


NOTE_WORDS = _words(
    "note notes nota notas footnote footnotes anmerkung anmerkungen hinweis remarque opmerking примечание 注 ملاحظة"
)
SOURCE_WORDS = _words(
    "source sources fuente fuentes fonte quelle bron källa kilde lähde źródło zdroj источник المصدر 出典 資料 资料来源 "
    "http https www copyright see includes excludes including excluding represents prepared updated contact please"
)
TITLE_WORDS = _words(
    "table tableau tabelle tabla tabela tabella tabel cuadro quadro tavola figure graphique chart exhibit appendix "
    "annex schedule report summary statement list overview analysis bericht rapport informe таблица جدول 表"
)
UNIT_WORDS = _words(
    "thousands thousand millions million billions percent percentage dollars euros tonnes tons units milliers miles "
    "millones prozent pourcentage porcentaje"
)
SUMMARY_WORDS = _words(
    "all average avg mean median net balance both tous toutes moyenne todos todas ambos promedio media alle "
    "durchschnitt mittelwert saldo gemiddelde"
)
PERIOD_WORDS = _words(
    "jan feb mar apr may jun jul aug sep sept oct nov dec january february march april june july august september "
    "october november december q1 q2 q3 q4 fy ytd monday tuesday wednesday thursday friday saturday sunday mon tue "
    "wed thu fri januar februar märz mai juni juli oktober dezember janvier février mars avril juin juillet août "
    "septembre octobre novembre décembre enero febrero marzo abril mayo junio julio agosto septiembre octubre"
)
FIELD_WORDS = _words(
    "name id no number date year month day time period type code description item amount price cost qty quantity "
    "value rate status category region country city state address phone email department dept product customer "
    "account unit title comment comments count volume company role owner location age sex group nom année pays "
    "montant prix nombre fecha año país importe precio cantidad datum jahr betrag preis menge anzahl land artikel"
)


def matching(strings: Sequence[str], patterns: Sequence[re.Pattern[str]]) -> Bools:
    """A row for each pattern: the strings in which it occurs."""
    if len(strings) < _MANY_STRINGS:
        return np.array([list(map(bool, map(pattern.search, strings))) for pattern in patterns], bool)
    column = pa.array(strings, pa.large_string())
    found = [pc.match_substring_regex(column, pattern.pattern, ignore_case=True) for pattern in patterns]
    return np.array([hits.to_numpy(zero_copy_only=False) for hits in found])
