"""Seeded input files for the benchmarks. They are kept between runs, since writing them is slow."""

import random
from datetime import date, timedelta
from pathlib import Path

import xlsxwriter

from xlindy_dagster.util.files import replacing

REGIONS = ["North", "South", "East", "West", "Central"]
WORDS = ["cable", "bracket", "valve", "filter", "pump", "sensor", "relay", "gasket", "hinge", "nozzle", "lamp", "belt"]
MEASURES = ["Units", "Cost", "Price", "Margin", "Returns", "Stock", "Weight", "Tax", "Freight", "Discount", "Hours"]


def ledger(folder: Path, rows: int) -> Path:
    """One sheet of `rows` x 10 under a title: ids, dates, repeated and distinct text, integers and decimals."""
    path = folder / f"ledger_{rows}" / "ledger.xlsx"
    if path.exists():
        return path
    generator = random.Random(rows)
    with replacing(path) as unfinished, xlsxwriter.Workbook(unfinished) as workbook:
        sheet = workbook.add_worksheet("Orders")
        bold, day, money = map(workbook.add_format, [{"bold": True}, {"num_format": 14}, {"num_format": "#,##0.00"}])
        sheet.write(0, 0, "Orders", bold)
        headers = ["Order", "Date", "Region", "Product", "Reference", "Units", "Price", "Amount", "Weight", "Status"]
        sheet.write_row(2, 0, headers, bold)
        for row in range(3, rows + 3):
            units, price = generator.randint(1, 500), generator.randint(100, 99_999) / 100
            sheet.write_number(row, 0, row - 2)
            sheet.write_datetime(row, 1, date(2024, 1, 1) + timedelta(generator.randrange(700)), day)
            sheet.write_string(row, 2, generator.choice(REGIONS))
            sheet.write_string(row, 3, " ".join(generator.sample(WORDS, 2)))
            sheet.write_string(row, 4, f"REF-{generator.randrange(10**8):08}")
            sheet.write_number(row, 5, units)
            sheet.write_number(row, 6, price, money)
            sheet.write_number(row, 7, round(units * price, 2), money)
            sheet.write_number(row, 8, generator.random() * 40)
            sheet.write_string(row, 9, generator.choice(["open", "shipped", "paid"]))
    return path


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
