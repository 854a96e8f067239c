"""The words that spreadsheet programs write into a pivot table, in their commonest languages."""

import re

PIVOT_HEADER = re.compile(
    r"(?:row|column) labels$|(?:sum|count|counta|average|min|max|distinct count) (?:of|-) "
    r"|(?:zeilen|spalten)beschriftungen"
    r"|(?:summe|anzahl|mittelwert) (?:von|-) |étiquettes de (?:lignes|colonnes)|(?:somme|nombre|moyenne) (?:de|-) "
    r"|etiquetas de (?:fila|columna)|(?:suma|cuenta|promedio|soma|contagem) de |rótulos de (?:linha|coluna)"
    r"|etichette di (?:riga|colonna)|(?:somma|conteggio) di |(?:rij|kolom)labels|(?:som|aantal) van "
    r"|названия (?:строк|столбцов)|[行列](?:ラベル|标签)",
    re.IGNORECASE,
)
FILTER_CHOICE = re.compile(
    r"\((?:all|multiple items|alle|alles|mehrere elemente|tous|plusieurs éléments|todas|todos|varios elementos|tudo"
    r"|vários itens|tutto|più elementi|meerdere items|все|すべて|全部)\)|- (?:all|alle|multiple) -",
    re.IGNORECASE,
)
