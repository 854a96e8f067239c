"""Seeded input files for the benchmarks. They are kept between runs, since writing them is slow."""

import csv
import random
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import xlsxwriter

from xlindy_dagster.util.files import replacing

REGIONS = ["North", "South", "East", "West", "Central"]
WORDS = ["cable", "bracket", "valve", "filter", "pump", "sensor", "relay", "gasket", "hinge", "nozzle", "lamp", "belt"]
ORDER_HEADERS = ["Order", "Date", "Region", "Product", "Reference", "Units", "Price", "Amount", "Weight", "Status"]
MEASURES = ["Units", "Cost", "Price", "Margin", "Returns", "Stock", "Weight", "Tax", "Freight", "Discount", "Hours"]


def _orders(rows: int, seed: int) -> Iterator[tuple[object, ...]]:
    """Ids, dates, repeated and distinct text, integers and decimals."""
    generator = random.Random(seed)
    for number in range(1, rows + 1):
        units, price = generator.randint(1, 500), generator.randint(100, 99_999) / 100
        day, region = date(2024, 1, 1) + timedelta(generator.randrange(700)), generator.choice(REGIONS)
        product, reference = " ".join(generator.sample(WORDS, 2)), f"REF-{generator.randrange(10**8):08}"
        figures = units, price, round(units * price, 2), generator.random() * 40
        yield number, day, region, product, reference, *figures, generator.choice(["open", "shipped", "paid"])


def ledger(folder: Path, rows: int) -> Path:
    """One sheet of `rows` x 10 under a title."""
    path = folder / f"ledger_{rows}" / "ledger.xlsx"
    if path.exists():
        return path
    with replacing(path) as unfinished, xlsxwriter.Workbook(unfinished) as workbook:
        sheet = workbook.add_worksheet("Orders")
        bold, day, money = map(workbook.add_format, [{"bold": True}, {"num_format": 14}, {"num_format": "#,##0.00"}])
        sheet.write(0, 0, "Orders", bold)
        sheet.write_row(2, 0, ORDER_HEADERS, bold)
        formats = {1: day, 6: money, 7: money}
        for row, order in enumerate(_orders(rows, rows), 3):
            for col, value in enumerate(order):
                sheet.write(row, col, value, formats.get(col))
    return path


def monthly_ledgers(folder: Path, rows: int, files: int) -> Path:
    """A folder of CSV files, one a month, with `rows` x 10 in all."""
    drop = folder / f"orders_{rows}_in_{files}"
    for month in range(files):
        if not (path := drop / f"orders_{2001 + month // 12}-{month % 12 + 1:02}.csv").exists():
            with replacing(path) as unfinished, unfinished.open("w", newline="") as file:
                writer = csv.writer(file)
                writer.writerow(ORDER_HEADERS)
                writer.writerows(_orders(rows // files, month))
    return drop


def small_report(path: Path, seed: int) -> Path:
    """A titled table of 10 to 30 rows with a total, in one of 50 layouts."""
    layout, generator = random.Random(seed % 50), random.Random(seed)
    measures, subject = layout.sample(MEASURES, layout.randint(3, 6)), layout.choice(WORDS)
    values = [[generator.randint(1, 9999) for _ in measures] for _ in range(generator.randint(10, 30))]
    with replacing(path) as unfinished, xlsxwriter.Workbook(unfinished, {"in_memory": True}) as workbook:
        sheet, bold = workbook.add_worksheet("Report"), workbook.add_format({"bold": True})
        sheet.write(0, 0, f"{subject.title()} report, {layout.choice(REGIONS)}", bold)
        sheet.write_row(2, 0, [subject.title(), *measures], bold)
        for row, numbers in enumerate(values, 3):
            sheet.write_row(row, 0, [f"{generator.choice(WORDS)} {row}", *numbers])
        sheet.write_row(len(values) + 3, 0, ["Total", *map(sum, zip(*values, strict=True))], bold)
    return path


def small_reports(folder: Path, count: int) -> Path:
    drop = folder / f"reports_{count}"
    for seed in range(count):
        if not (path := drop / f"report_{seed:05}.xlsx").exists():
            small_report(path, seed)
    return drop
