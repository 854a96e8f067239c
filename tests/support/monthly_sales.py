"""A monthly sales report as pictures, with figures that differ by month and by branch."""

import calendar
import random

from support.families_warehouse import report

TOWNS = ("Leeds", "York", "Bath", "Hull", "Derby")


def figures(month, branch=""):
    """By town, its units and its amount. Towns differ much more than months do."""
    rng = random.Random(f"{month}{branch}")
    return {town: (rng.randrange(11, 90), 1000 * (31 + 47 * n * n + rng.randrange(9))) for n, town in enumerate(TOWNS)}


def total(month, branch=""):
    return sum(amount for _, amount in figures(month, branch).values())


def sales(month, branch="", headers="Town | Units | Amount", title=None, more=0, amount=str, rows=None):
    """`more` is added to the first town's amount, and `amount` spells each."""
    lines = [
        f"{town} | {units} | {amount(value + more * (town == TOWNS[0]))}"
        for town, (units, value) in (rows or figures(month, branch)).items()
    ]
    return report(headers, *lines, title=f"Sales report, {calendar.month_name[month]} 2025" if title is None else title)


def quarter(**march):
    """January to March. Keywords go for March."""
    return {f"sales_2025-{month:02}.xlsx": sales(month, **(march if month == 3 else {})) for month in (1, 2, 3)}


def totals(*months, more=0):
    """`more` goes for the last."""
    return {f"2025-{month:02}": total(month) + more * (month == months[-1]) for month in months}
