"""Generated ledgers, for the mistakes that spoil a sum: totals that do not say so, and data that looks like a total,
a header or a note."""

from random import Random

from xlindy_dagster.corpus.labelled import LabelledSheet
from xlindy_dagster.sheet import Style
from xlindy_dagster.stage_results import Label
from xlindy_dagster.training.generated.canvas import BOLD, PLAIN, Canvas, Value, listed
from xlindy_dagster.training.generated.tables import Column, cross_tab_columns, draw_columns
from xlindy_dagster.training.generated.words import Wording, Writer

_TOTALS = listed("Total; Total; TOTAL; Total:; Totals; Grand Total; Summe; Gesamt; Totaal; Totale; Итого; 合計; Sum")
_SUBTOTALS = listed("Subtotal; Sub-total; Total {}; {} Total; {} subtotal; Zwischensumme; Sous-total; Total; Summe {}")
_LOOKALIKES = listed("""Total {} Ltd; Total {} & More; {} Total Care 500 ml; Dim Sum; Dim sum platter; Lump sum grant;
    All {}; Net {}; Balance board; Sticky notes; Note books; Source code audit; Table lamp; Report binding; Other;
    {} overall, blue; Average Joe; Total station hire; Name tags; May; (none); * {}; 1. {}; {} (see below); {}:""")
_MISSING = listed("n/a; -; ..; tbd; pending; see note; unknown; x; closed")


class _Ledger:
    def __init__(self, writer: Writer) -> None:
        self.writer, self.rng, self.canvas = writer, writer.rng, Canvas()
        lead = self.rng.choices(["t", "tt", "dt", "nt", "dtt", "ttt"], [10, 3, 3, 2, 1, 1])[0]
        count = len(lead) + self.rng.choice([1, 1, 1, 2, 2, 3, 4, 6])
        is_cross_tab = lead == "t" and count > 2 and writer.chance(0.4)
        self.columns = cross_tab_columns(writer, count) if is_cross_tab else draw_columns(writer, count, lead + "n" * 6)
        self.amounts = [place for place in range(len(lead), count) if self.columns[place].is_number]
        self.label_place = lead.index("t")
        self.is_toy = writer.chance(0.3)
        for place in self.amounts:
            self.columns[place] = self._amount_column(self.columns[place])
        self.summed = [place for place in self.amounts if place == count - 1 or writer.chance(0.85)]
        self.total_style = self.rng.choice([PLAIN, BOLD, BOLD, Style(is_bold=True, border_top="thin")])
        self.has_formulas, self.oddities = writer.chance(0.4), self.rng.choice([0, 0, 0.1, 0.25])
        self.total_place = self.rng.choice([0, 0, self.label_place, self.amounts[0] - 1])
        self.row = self.records = 0

    def _amount_column(self, column: Column) -> Column:
        """Toy amounts, such as 10, 20, 30, add up by chance."""
        rng = self.rng
        step, start = rng.choice([1, 1, 5, 10, 10, 100, 1000, 1.5, 10.5, 11, 1.25]), rng.choice([1, 1, 1, 2, 10])
        size, decimals, least = 10 ** rng.randint(2, 6), rng.choice([0, 0, 2]), rng.choice([0, 0, 0, 0.3, -0.3])
        if not self.is_toy and self.writer.chance(0.25):
            return Column(column.header, lambda _: round(rng.lognormvariate(6, 2), decimals), True)
        if not self.is_toy:
            return Column(column.header, lambda _: round(rng.uniform(least, 1) * size, decimals), True)
        is_series = self.writer.chance(0.6)
        return Column(column.header, lambda row: step * (start + row if is_series else rng.randint(1, 9)), True)

    def draw(self) -> Canvas:
        writer, rng = self.writer, self.rng
        if writer.chance(0.4):
            self.canvas.put(0, 0, writer.one_of(writer.wording.titles), Label.TITLE, rng.choice([BOLD, PLAIN]))
            self.row = rng.choice([1, 1, 2])
        style = rng.choice([BOLD, BOLD, PLAIN])
        for place, column in enumerate(self.columns):
            self.canvas.put(self.row, place, column.header, Label.HEADER, style)
        self.row += 1
        start = self.row
        if writer.chance(0.35):
            self._groups()
        else:
            self._records(rng.choice([2, 3, 3, 3, 4, 4, 5, 6, 9, 15, 60]))
        if writer.chance(0.55):
            self.row += writer.chance(0.15)
            is_unsaid = not self.is_toy and self.records > 3 and writer.chance(0.2)
            self._total(self._unsaid() if is_unsaid else rng.choice(_TOTALS), start)
        if writer.chance(0.12):
            self._total(rng.choice(["Average", "Mean", "Avg"]), start, self.records)
        if writer.chance(0.25):
            self.canvas.put(self.row + rng.randint(0, 2), 0, writer.one_of(writer.wording.notes), Label.NOTE)
        return self.canvas

    def _unsaid(self) -> Value:
        return self.writer.word() if len(self.summed) > 1 and self.writer.chance(0.4) else None

    def _groups(self) -> None:
        writer, rng = self.writer, self.rng
        has_headings, has_gaps = writer.chance(0.6), writer.chance(0.3)
        wording = rng.choice(_SUBTOTALS) if not has_headings or writer.chance(0.7) else None
        is_unsaid, style = not self.is_toy and writer.chance(0.15), rng.choice([BOLD, PLAIN])
        for _ in range(rng.randint(2, 4)):
            name = writer.one_of(writer.wording.names)
            if has_headings:
                self.canvas.put(self.row, 0, name, Label.GROUP_HEADER, style)
                self.row += 1
            start = self.row
            self._records(rng.choice([1 + is_unsaid, 2, 2, 3, 3, 4, 9, 30]))
            if wording:
                self._total(None if is_unsaid else wording.format(name), start)
            self.row += has_gaps

    def _records(self, count: int) -> None:
        for _ in range(count):
            values = [column.values(self.records) for column in self.columns]
            style = self._spoil(values) if self.writer.chance(self.oddities) else PLAIN
            for place, value in enumerate(values):
                self.canvas.put(self.row, place, value, Label.DATA, style)
            self.row, self.records = self.row + 1, self.records + 1

    def _spoil(self, values: list[Value]) -> Style:
        """Make a record look like something else."""
        kind = self.rng.choice(["name", "name", "name", "long", "missing", "gap", "large", "year", "bold"])
        if kind in ("name", "long"):
            name = self.rng.choice(_LOOKALIKES).format(self.writer.word())
            values[self.label_place] = name if kind == "name" else self.writer.sentence(6, 16)
        elif kind == "gap" and len(values) > 2:
            values[self.rng.randrange(len(values))] = None
        for place in self.amounts:
            if kind == "missing" and self.records:
                values[place] = self.rng.choice(_MISSING)
            elif kind == "large":
                values[place] = self.rng.randrange(10**5, 10**7)
            elif kind == "year" and place == self.amounts[-1]:
                values[place] = self.rng.choice([2000, self.rng.randint(1900, 2050)])
        return BOLD if kind == "bold" else PLAIN

    def _total(self, name: Value, start: int, divisor: int = 1) -> None:
        self.canvas.put(self.row, self.total_place, name, Label.DERIVED, self.total_style)
        error = self.rng.randint(1, 50) if name and name in _TOTALS and self.writer.chance(0.15) else 0
        rows = range(start, self.row)
        for place in self.summed:
            total = round(self.canvas.sum_of_data(rows, place) / divisor + error, 2)
            self.canvas.put(self.row, place, total, Label.DERIVED, self.total_style, len(rows) * self.has_formulas)
        self.row += 1


def _register(writer: Writer) -> Canvas:
    """A table of text alone, whose header may come again after each page."""
    rng, canvas = writer.rng, Canvas()
    count = rng.randint(2, 6)
    columns, style = draw_columns(writer, count, "t" * count), rng.choice([BOLD, PLAIN])
    gap, length, blanks = rng.choice([0, 0, 1]), rng.choice([2, 3, 5, 9, 30]), rng.choice([0, 0, 0.2, 0.3])
    for page in range(rng.choice([1, 2, 3, 4])):
        top = canvas.height and canvas.height + gap
        for place, column in enumerate(columns):
            canvas.put(top, place, column.header, Label.HEADER, style)
            for line in range(length):
                value = (
                    rng.choice([None, None, "NA", "None"])
                    if place and writer.chance(blanks)
                    else column.values(page * length + line)
                )
                canvas.put(top + 1 + line, place, value, Label.DATA)
    return canvas


def generated_ledgers(count: int, seed: int) -> list[LabelledSheet]:
    """Half have styles and formulas."""
    writer, sheets = Writer(Random(seed), Wording()), []
    for index in range(count):
        canvas, is_rich = _register(writer) if writer.chance(0.14) else _Ledger(writer).draw(), writer.chance(0.5)
        sheets.append(canvas.to_sheet(f"ledger-{seed}-{index}", is_rich, is_rich))
    return sheets
