"""Writes the workbooks in examples/drop and examples/sales. Every name and figure in them is made up."""

import csv
import random
from datetime import date, datetime
from pathlib import Path

import xlsxwriter

DROP = Path(__file__).parent / "drop"
SALES = Path(__file__).parent / "sales"
MONEY = "#,##0.00"


def new_workbook(name: str, folder: Path = DROP) -> xlsxwriter.Workbook:
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    workbook = xlsxwriter.Workbook(folder / name)
    workbook.set_properties({"created": datetime(2026, 1, 1)})
    return workbook


def hardware_sales() -> None:
    """Nested headers, quarters as group headers, subtotals, a footnote, and a second table at the side."""
    with new_workbook("hardware_sales.xlsx") as workbook:
        sheet, style = workbook.add_worksheet("2025"), workbook.add_format
        header = style({"bold": True, "bg_color": "#DDEBF7", "border": 1, "align": "center", "valign": "vcenter"})
        total = style({"bold": True, "top": 1})
        sheet.set_column("A:A", 18)
        sheet.set_column("B:E", 10)
        sheet.set_column("H:I", 13)
        sheet.merge_range("A1:E1", "Hardware sales 2025", style({"bold": True, "font_size": 14}))
        sheet.write("A2", "Items sold per month", style({"italic": True}))
        for cells, text in {"A4:A5": "Month", "B4:B5": "Monitor", "C4:C5": "Mouse", "D4:E4": "Cable"}.items():
            sheet.merge_range(cells, text, header)
        sheet.write_row("D5", ["VGA", "HDMI"], header)
        quarters = {
            "1st Quarter": [("January", 500, 200, 85, 61), ("February", 465, 169, 80, 72), ("March", 422, 163, 90, 58)],
            "2nd Quarter": [("April", 421, 127, "n/a", 77), ("May*", 588, 138, 65, 49), ("June", 459, 200, 87, 47)],
        }
        row, year = 6, [0] * 4
        for quarter, months in quarters.items():
            sheet.write(f"A{row}", quarter, style({"bold": True}))
            for offset, (month, *counts) in enumerate(months, 1):
                sheet.write(f"A{row + offset}", month, style({"indent": 1}))
                sheet.write_row(f"B{row + offset}", counts, style({"align": "right"}))
            sheet.write(f"A{row + 4}", "Subtotal", total)
            for index, letter in enumerate("BCDE"):
                subtotal = sum(month[index + 1] for month in months if month[index + 1] != "n/a")
                year[index] += subtotal
                sheet.write(f"{letter}{row + 4}", f"=SUM({letter}{row + 1}:{letter}{row + 3})", total, subtotal)
            row += 6
        sheet.write("A18", "Grand total", total)
        for letter, amount in zip("BCDE", year, strict=True):
            sheet.write(f"{letter}18", f"={letter}10+{letter}16", total, amount)
        sheet.write("A20", "* Includes a one-off order of 120 monitors.", style({"font_size": 9}))
        sheet.write("H3", "List prices", style({"bold": True}))
        sheet.write_row("H4", ["Item", "Price (EUR)"], header)
        for row, (item, price) in enumerate([("Monitor", 189.9), ("Mouse", 14.5), ("VGA", 6.2), ("HDMI", 8.95)], 5):
            sheet.write(f"H{row}", item)
            sheet.write(f"I{row}", price, style({"num_format": MONEY}))


def expense_report(month: int) -> None:
    """One layout sent each month: a key-value block, a ledger of varying length and a total. March adds a column."""
    generator, first_day = random.Random(month), date(2026, month, 1)
    items = ["Freight", "Packaging", "Fuel", "Repairs", "Cleaning", "Software", "Postage", "Training"]
    with new_workbook(f"expenses/expenses_{first_day:%Y-%m}.xlsx") as workbook:
        sheet, style = workbook.add_worksheet("Expenses"), workbook.add_format
        sheet.set_column("A:E", 14)
        sheet.write("A1", "Depot expense report", style({"bold": True, "font_size": 13}))
        sheet.write_column("A2", ["Period:", "Cost centre:"], style({"bold": True}))
        sheet.write_column("B2", [f"{first_day:%B %Y}", "North depot"])
        headers = ["Date", "Account", "Description", "Amount"] + ["Approved"] * (month == 3)
        sheet.write_row("A5", headers, style({"bold": True, "bottom": 2, "bg_color": "#F2F2F2"}))
        days = sorted(generator.sample(range(1, 28), 5 + 2 * month))
        cents = [generator.randrange(1500, 250000) for _ in days]
        for row, (day, amount) in enumerate(zip(days, cents, strict=True), 6):
            sheet.write(f"A{row}", first_day.replace(day=day), style({"num_format": "dd mmm yyyy"}))
            sheet.write(f"B{row}", generator.randrange(410, 480), style({"num_format": "00000"}))
            sheet.write(f"C{row}", generator.choice(items))
            sheet.write(f"D{row}", amount / 100, style({"num_format": MONEY}))
            if month == 3:
                sheet.write(f"E{row}", amount < 200000)
        last, total = 5 + len(days), style({"bold": True, "top": 6, "num_format": MONEY})
        sheet.write(f"A{last + 1}", "Total", total)
        sheet.write(f"D{last + 1}", f"=SUM(D6:D{last})", total, sum(cents) / 100)


def regional_budget() -> None:
    """A cover page, figures in thousands, and a total that someone typed in wrong."""
    with new_workbook("regional_budget.xlsx") as workbook:
        style, cover = workbook.add_format, workbook.add_worksheet("Cover")
        cover.write("B3", "Regional budget", style({"bold": True, "font_size": 20}))
        cover.write("B5", "Draft for the planning meeting. Figures may still change.")
        sheet, bold = workbook.add_worksheet("Budget"), style({"bold": True, "num_format": "#,##0"})
        sheet.set_column("B:B", 18)
        sheet.write("B2", "Budget by region", bold)
        sheet.write("B3", "(in thousands of euros)")
        sheet.write_row("B4", ["Region", 2024, 2025, 2026], style({"bold": True, "bottom": 1}))
        regions = [("North", 1240, 1310, 1385), ("South", 980, 1015, 990), ("East", 715, 760, 842)]
        for row, region in enumerate([*regions, ("West", 1105, 1150, 1210)], 5):
            sheet.write_row(f"B{row}", region, style({"num_format": "#,##0"}))
        sheet.write_row("B9", ["Total", 4040, 4235, 4527], bold)
        sheet.write("B11", "Source: planning office.", style({"italic": True, "font_size": 9}))


def stock_list() -> None:
    """A German export: Windows-1252, semicolons, decimal commas, day-first dates and codes with leading zeros."""
    rows = [
        ["Lagerbestand Süd", "", "", "", ""],
        ["", "", "", "", ""],
        ["Artikel-Nr.", "Bezeichnung", "Eingang", "Menge", "Wert"],
        ["00417", "Schraube M6", "03.02.2026", "1.200", "1.234,50"],
        ["00582", "Dübel 8 mm", "14.02.2026", "850", "310,25"],
        ["01033", "Winkel, verzinkt", "27.02.2026", "64", "2.048,00"],
        ["01190", "Türgriff", "02.03.2026", "12", "419,88"],
        ["Summe", "", "", "2.126", "4.012,63"],
    ]
    with (DROP / "lagerbestand.csv").open("w", encoding="cp1252", newline="") as file:
        csv.writer(file, delimiter=";").writerows(rows)


def sales_report(name: str, month: int, revenues: list[float | str]) -> None:
    """For examples/feeds/sales.toml. From February on the table stands lower, and March renames and adds a column."""
    with new_workbook(name, SALES) as workbook:
        sheet, style = workbook.add_worksheet("Summary"), workbook.add_format
        header, money = style({"bold": True, "bottom": 1, "align": "center"}), style({"num_format": MONEY})
        sheet.set_column("A:F", 13)
        sheet.write("A1", f"Store sales, {date(2026, month, 1):%B %Y}", style({"bold": True, "font_size": 13}))
        top = 2 if month == 1 else 4
        if month > 1:
            sheet.write("A3", "Figures are before audit.", style({"italic": True}))
        sheet.merge_range(top, 0, top + 1, 0, "Store" if month < 3 else "Branch", header)
        sheet.merge_range(top, 1, top, 2, "Gross", header)
        sheet.merge_range(top, 3, top, 4, "Net", header)
        sheet.write_row(top + 1, 1, ["Units", "Revenue", "Units", "Revenue"], header)
        if month == 3:
            sheet.merge_range(top, 5, top + 1, 5, "Returns (items)", header)
        rows = []
        for index, (store, net) in enumerate(zip(["Harbour", "Market", "Station"], revenues, strict=True)):
            units, returns = 140 + 37 * index + 11 * month, 2 + index + month
            gross = 1.2 * net if isinstance(net, float) else 5100.0
            rows.append([units + returns, gross, units, net, *[returns] * (month == 3)])
            sheet.write(top + 2 + index, 0, store)
        rows.append([sum(v for v in column if not isinstance(v, str)) for column in zip(*rows, strict=True)])
        sheet.write(top + 5, 0, "Total", style({"bold": True}))
        for index, row in enumerate(rows):
            for col, value in enumerate(row, 1):
                sheet.write(top + 2 + index, col, value, money if col in (2, 4) else None)


if __name__ == "__main__":
    hardware_sales()
    regional_budget()
    stock_list()
    for month in 1, 2, 3:
        expense_report(month)
    sales_report("first/sales_2026-01.xlsx", 1, [4200.5, 3100.25, 2699.25])
    sales_report("first/sales_2026-02.xlsx", 2, [4350.0, 9300.75, 2849.25])
    sales_report("first/sales_2026-03.xlsx", 3, [4800.5, 3950.0, 3249.5])
    sales_report("later/Sales Feb 2026 restated.xlsx", 2, [4350.0, 3800.75, 2849.25])
    sales_report("later/sales_2026-03_v2.xlsx", 3, [4800.5, "see email", 3249.5])
