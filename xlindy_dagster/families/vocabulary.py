"""What the words of titles and headers say that figures are. All are folded, as `text.slugs.fold` does."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from xlindy_dagster.text.slugs import fold


def _by_first(*groups: str) -> dict[str, str]:
    return {word: group.split()[0] for group in groups for word in group.split()}


_SUBJECTS = _by_first(
    "revenue revenues sales sale turnover income takings umsatz umsatze erlose einnahmen ventes recettes ventas"
    " ingresos vendite ricavi vendas receitas omzet",
    "cost costs expense expenses expenditure expenditures spend spending outgoings kosten ausgaben aufwand couts"
    " depenses gastos costes costi spese despesas custos uitgaven",
    "purchase purchases purchasing einkauf achats compras acquisti inkoop",
    "payable payables creditor creditors kreditoren verbindlichkeiten crediteuren pagar",
    "receivable receivables debtor debtors debitoren forderungen debiteuren cobrar receber",
    "refund refunds returns retouren erstattungen remboursements devoluciones",
    "profit profits margin gewinn benefice",
    "discount discounts rabatt remises",
    "tax taxes vat steuer mwst tva iva btw",
    "import imports einfuhr importations importaciones",
    "export exports ausfuhr exportations exportaciones",
    "asset assets aktiva",
    "liability liabilities passiva",
    "inflow inflows receipts deposits incoming inbound arrivals hires joiners",
    "outflow outflows payments disbursements withdrawals outgoing outbound departures leavers",
    "debit debits",
    "credit credits",
    "order orders bookings bestellungen commandes pedidos",
    "shipment shipments deliveries lieferungen livraisons",
    "stock inventory bestand inventario",
    "payroll salary salaries wage wages gehalt salaires",
)
# Figures that no word marks are actual ones, of their own period.
_VIEWS = _by_first(
    "budget budgets budgeted plan planned planung presupuesto begroting orcamento",
    "forecast forecasts projection projections projected outlook prognose prevision previsions previsione",
    "target targets quota quotas ziel objectif objectifs objetivo",
    "ytd cumulative kumuliert cumul cumule acumulado",
)
_ACTUAL = frozenset("actual actuals ist reel realise".split())  # noqa: SIM905
_SYNONYMS = _SUBJECTS | _VIEWS
_SYNONYMS |= _by_first(
    "quantity qty units unit menge anzahl quantite cantidad",
    "amount amt value val betrag montant importe bedrag",
    "number no nr num",
    "pct percent percentage prozent",
    "average avg mean",
    "customer client kunde",
    "supplier vendor lieferant",
    "store shop branch outlet filiale",
    "product item article artikel",
    "description desc narrative details",
    "department dept",
    "account acct",
)
_NO_MEANING = re.compile(
    r"\b(?:the|of|in|for|total|gesamt|insgesamt|actuals?|eur|usd|gbp|chf|euros?|dollars|[kt]eur|kusd|000s?|k|m|mn|bn"
    r"|thousands?|millions?|billions?|tsd|mio)\b"
)
_YEAR_TO_DATE = re.compile(r"year[\W_]to[\W_]date")
_TOKENS = re.compile(r"[^\W\d_]+|\d+")
# A header that gains one of these has become something else.
_QUALIFIERS = frozenset(
    "pct per prior previous last change growth variance difference rate ratio share average number py ly".split()  # noqa: SIM905
)


class Nature(NamedTuple):
    subjects: frozenset[str] = frozenset()
    views: frozenset[str] = frozenset()

    def contradicts(self, other: "Nature") -> bool:
        return self.views != other.views or bool(self.subjects - other.subjects and other.subjects - self.subjects)


def tokens(text: str) -> list[str]:
    return _TOKENS.findall(_YEAR_TO_DATE.sub("ytd", fold(text)))


def nature_of(words: Iterable[str]) -> Nature:
    """Of a report. "Budget against actual" is no budget, and an export is as often a file as a trade."""
    given = set(words) - {"export", "import"}
    views = {_VIEWS[word] for word in given if word in _VIEWS} if given.isdisjoint(_ACTUAL) else set()
    return Nature(frozenset(_SUBJECTS[word] for word in given if word in _SUBJECTS), frozenset(views))


@lru_cache(maxsize=8192)
def plain_words(header: str) -> frozenset[str]:
    """Without those for units and scale, and others that leave a header's meaning as it is."""
    return frozenset(_NO_MEANING.sub(" ", " ".join(tokens(header.replace("%", " pct ")))).split())


def meanings(words: Iterable[str]) -> frozenset[str]:
    return frozenset(_SYNONYMS.get(word) or (word.removesuffix("s") if len(word) > 3 else word) for word in words)


def are_other_things(a: frozenset[str], b: frozenset[str]) -> bool:
    """Whether the `meanings` of two headers rule out that they head one column."""
    differing = a ^ b
    if any(word in _QUALIFIERS or word in _VIEWS or word.isdigit() for word in differing):
        return True
    mine, theirs = (words & _SUBJECTS.keys() for words in (a, b))
    return bool(mine and theirs and mine != theirs)
