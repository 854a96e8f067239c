"""What a string says about its role."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xlindy_dagster.util.arrays import Bools

_MANY_STRINGS = 1500  # from here on RE2 repays the time that it takes to compile a pattern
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
PERIOD_WORDS = _words("q1 q2 q3 q4 fy ytd mon tue wed thu fri")
FIELD_WORDS = _words(
    "name id no number date year month day time period type code description item amount price cost qty quantity "
    "value rate status category region country city state address phone email department dept product customer "
    "account unit title comment comments count volume company role owner location age sex group nom année pays "
    "montant prix nombre fecha año país importe precio cantidad datum jahr betrag preis menge anzahl land artikel"
)


def matching(strings: Sequence[str], pattern: re.Pattern[str], test: Callable[[str], object] | None = None) -> Bools:
    """The strings in which a pattern occurs, in any case. `test` tells the same of one string, more quickly."""
    if len(strings) < _MANY_STRINGS:
        return np.fromiter(map(bool, map(test or pattern.search, strings)), bool, len(strings))
    found = pc.match_substring_regex(pa.array(strings, pa.large_string()), pattern.pattern, ignore_case=True)
    return np.asarray(found.to_numpy(zero_copy_only=False))
