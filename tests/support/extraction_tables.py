"""Random tables with known contents, written in random layouts, locales and file formats."""

import csv
import zipfile
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from xml.sax.saxutils import escape

import xlsxwriter
import xlwt

from xlindy_dagster.geometry import Box

WORDS = ["Alder", "Birch", "Cedar", "Dogwood", "Élan", "Fir", "Gorse", "Hazel", "Ivy", "Juniper", "Køge", "Larch"]
HEADERS = {
    "count": ["Units", "Orders", "Visits"],
    "money": ["Revenue", "Cost", "Tax"],
    "share": ["Margin", "Uptake"],
    "day": ["Ordered", "Shipped"],
    "word": ["Owner", "Status"],
    "code": ["Account", "Batch"],
}


@dataclass(frozen=True)
class Locale:
    decimal_mark: str
    group_mark: str
    date_format: str
    total: str
    negative: str = "-{}"
    money: str = "{}"

    @property
    def settings(self):
        return {"decimal_mark": self.decimal_mark, "day_first": not self.date_format.startswith("%m")}

    def spell(self, kind, value):
        if kind == "day":
            return value.strftime(self.date_format)
        if kind in ("word", "code"):
            return value
        digits = f"{abs(value) * 100:.1f}%" if kind == "share" else f"{abs(value):,}"
        digits = digits.translate({ord(","): self.group_mark, ord("."): self.decimal_mark})
        digits = self.money.format(digits) if kind == "money" else digits
        return self.negative.format(digits) if value < 0 else digits


LOCALES = [
    Locale(".", ",", "%m/%d/%Y", "Total", "({})", "${}"),
    Locale(".", ",", "%d/%m/%Y", "Grand total", money="£{}"),
    Locale(",", ".", "%d.%m.%Y", "Summe", money="{} €"),
    Locale(",", "\u202f", "%d/%m/%Y", "Total", "−{}"),
    Locale(".", "'", "%Y-%m-%d", "Totale"),
    Locale(".", "", "%d %b %Y", "合計"),
]


@dataclass
class RandomTable:
    locale: Locale
    box: Box = None
    is_transposed: bool = False
    has_total: bool = False
    lines: list = field(default_factory=list)  # the whole sheet
    header_paths: list = field(default_factory=list)
    rows: list = field(default_factory=list)


def random_value(random, kind):
    return {
        "count": lambda: random.randrange(1, 10 ** random.randint(2, 7)),
        "money": lambda: Decimal(random.randrange(-20_000, 10 ** random.randint(4, 9))).scaleb(-2),
        "share": lambda: Decimal(random.randrange(1000)).scaleb(-3),
        "day": lambda: date(2020, 1, 1) + timedelta(random.randrange(2000)),
        "word": lambda: random.choice(WORDS),
        "code": lambda: f"0{random.randrange(10_000):04}",
    }[kind]()


def random_table(random, is_text_only, may_transpose):
    table = RandomTable(random.choice(LOCALES), has_total=random.random() < 0.6)
    choices = [(kind, header) for kind, headers in HEADERS.items() for header in headers if header != "Units"]
    columns = [("count", "Units"), *random.sample(choices, random.randint(1, 5))]
    is_text = [is_text_only or random.random() < 0.3 for _ in columns]
    is_grouped, is_nested = random.random() < 0.4, random.random() < 0.3 and len(columns) % 2 == 0
    table.is_transposed = may_transpose and not is_grouped and random.random() < 0.25

    def cells(values):
        triples = zip(columns, values, is_text, strict=True)
        return [table.locale.spell(kind, v) if as_text and v is not None else v for (kind, _), v, as_text in triples]

    def total(rows):
        parts = zip(columns, list(zip(*rows, strict=True))[-len(columns) :], strict=True)
        return cells([sum(filter(None, part)) if kind in ("count", "money") else None for (kind, _), part in parts])

    stub = ["Region", "Site"] if is_grouped else ["Site"]
    header = [[*stub, *(name for _, name in columns)]]
    table.header_paths = [[name] for name in header[0]]
    if is_nested:
        header.insert(0, [None] * len(stub) + [None if n % 2 else f"Phase {WORDS[n]}" for n in range(len(columns))])
        for n, path in enumerate(table.header_paths[len(stub) :]):
            path.insert(0, f"Phase {WORDS[n - n % 2]}")
    body, has_subtotals = [], table.has_total and random.random() < 0.5
    for region in ["North", "South", "West"] if is_grouped else [None]:
        start = len(table.rows)
        for number in range(random.randint(3, 6 if is_grouped else 14)):
            values = [
                None if number and n and random.random() < 0.08 else random_value(random, kind)
                for n, (kind, _) in enumerate(columns)
            ]
            site = f"{random.choice(WORDS)} {random.choice(['Road', 'Park', 'Mill'])}"
            table.rows.append((*[region] * is_grouped, site, *values))
            body.append([*[None if number else region] * is_grouped, site, *cells(values)])
        if is_grouped and has_subtotals:
            body.append([f"{region} total", None, *total(table.rows[start:])])
    if table.has_total:
        body.append([table.locale.total, *[None] * is_grouped, *total(table.rows)])
    lines = [list(line) for line in zip(*header, *body, strict=True)] if table.is_transposed else header + body
    above, left = (
        random.choice([[], [["Site report"]], [["Site report"], []], [[], ["Site report"], [], []]]),
        random.randrange(3),
    )
    below = random.choice([[], [[], ["Source: site survey"]]])
    table.lines = [[None] * left + line for line in above + lines + below]
    table.box = Box(len(above) + 1, left + 1, len(above) + len(lines), left + len(lines[0]))
    return table


def filled(lines):
    return [(row, col, value) for row, line in enumerate(lines) for col, value in enumerate(line) if value is not None]


def write_xlsx(path, table):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as workbook:
        sheet = workbook.add_worksheet()
        for cell in filled(table.lines):
            sheet.write(*cell)


def write_xls(path, table):
    workbook, as_date = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    sheet = workbook.add_sheet("Sheet1")
    for cell in filled(table.lines):
        sheet.write(*cell, *[as_date] * isinstance(cell[2], date))
    workbook.save(path)


def write_csv(path, table):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=";" if table.locale.decimal_mark == "," else ",").writerows(table.lines)


def write_ods(path, table):
    def cell(value):
        if value is None:
            return "<table:table-cell/>"
        kind = {str: '"string"', date: f'"date" office:date-value="{value}"'}.get(
            type(value), f'"float" office:value="{value}"'
        )
        return f"<table:table-cell office:value-type={kind}><text:p>{escape(str(value))}</text:p></table:table-cell>"

    rows = "".join(f"<table:table-row>{''.join(map(cell, line))}</table:table-row>" for line in table.lines)
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    body = f'<office:spreadsheet><table:table table:name="Sheet1">{rows}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body>{body}</office:body></office:document-content>",
        )


WRITERS = {"xlsx": write_xlsx, "xls": write_xls, "csv": write_csv, "ods": write_ods}
