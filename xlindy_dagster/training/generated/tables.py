"""Generated tables: lists, cross-tabs and transposed ones, with the quirks that people give them."""

from collections.abc import Callable
from dataclasses import dataclass

from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Style
from xlindy_dagster.stage_results import Label
from xlindy_dagster.training.generated.canvas import BOLD, PLAIN, Canvas, Value
from xlindy_dagster.training.generated.words import Writer

_RULED = Style(border_top="thin", border_bottom="thin", border_left="thin", border_right="thin")
_HEADER_STYLES = (
    BOLD,
    BOLD,
    PLAIN,
    Style(is_bold=True, fill_color="DDEBF7", fill_pattern="solid", horizontal="center"),
    Style(is_bold=True, border_bottom="thin"),
)


@dataclass
class Column:
    header: Value
    values: Callable[[int], Value]
    is_number: bool = False


@dataclass(frozen=True)
class Look:
    header: Style
    body: Style


def draw_look(writer: Writer) -> Look:
    if writer.chance(0.15):
        return Look(_RULED._replace(is_bold=True), _RULED)
    return Look(writer.rng.choice(_HEADER_STYLES), PLAIN)


def draw_columns(writer: Writer, count: int, kinds: str = "") -> list[Column]:
    """`kinds` has a letter a column: text, number or date. By default, text comes first and numbers later."""
    rng, wording = writer.rng, writer.wording
    if not kinds:
        lead = rng.choices(["t", "tt", "dt", "nt", "d", "n"], [12, 3, 2, 2, 1, 1])[0]
        kinds = lead + "".join(rng.choices("ntd", [6, 3, 1] if writer.chance(0.55) else [1, 0, 0], k=count))
    makers = {"t": writer.texts, "n": writer.numbers, "d": writer.dates}
    headers = {"t": wording.name_headers, "n": wording.number_headers, "d": wording.date_headers}
    columns: list[Column] = []
    for kind in kinds[:count]:
        options = [writer.one_of(headers[kind]) for _ in range(4)]
        unused = [option for option in options if all(option != column.header for column in columns)]
        columns.append(Column((unused or options)[0], makers[kind](), kind == "n"))
    return columns


def cross_tab_columns(writer: Writer, count: int) -> list[Column]:
    numbers = writer.numbers()
    stubs = draw_columns(writer, 2 if count > 3 and writer.chance(0.2) else 1, "tt")
    if writer.chance(0.45):
        for stub in stubs:
            stub.header = None
    return stubs + [Column(period, numbers, True) for period in writer.periods(count - len(stubs))]


class TableDrawer:
    """Draws one table from the top down."""

    def __init__(self, writer: Writer, look: Look, columns: list[Column], quirks: float) -> None:
        """`quirks` scales the chance of each irregularity."""
        self.writer, self.rng, self.look, self.columns, self.quirks = writer, writer.rng, look, columns, quirks
        self.canvas, self.row, self.records = Canvas(), 0, 0
        self.title = ""  # one that each page repeats
        self.places = list(range(len(columns)))
        numbers = [index for index, column in enumerate(columns) if column.is_number and index]
        if numbers and self._has(0.1):
            for spacer in numbers if writer.chance(0.2) else [self.rng.choice(numbers)]:
                self.places[spacer:] = [place + 1 for place in self.places[spacer:]]
        self.has_sums = bool(numbers) and not columns[0].is_number
        self.blanks = self.rng.choice([0.1, 0.3, 0.6]) if len(columns) > 2 and self._has(0.18) else 0.0

    def _has(self, probability: float) -> bool:
        return self.writer.chance(probability * self.quirks)

    def draw(self, length: int, totals: float = 0.3) -> Canvas:
        self._spoil_a_column(length)
        if self.has_sums and self.columns[1].is_number and self.columns[1].header is not None and self._has(0.06):
            self.columns[0].header = None
        self._header()
        header = Canvas()
        header.paste(self.canvas, 0, 0)
        self.row += bool(length) and self._has(0.08)
        if length >= 4 and len(self.columns) > 1 and self._has(0.25):
            self._groups(length)
        elif length >= 4 and len(self.columns) > 1 and self._has(0.25):
            self._pages(length, header)
        else:
            self._records(length, self.rng.choice([0.1, 0.3, 1]) if self._has(0.14) else 0)
        if length > 1 and self.has_sums and self.writer.chance(totals):
            self.row += self._has(0.2)
            if len(self.columns) > 2 and self.columns[-1].is_number and self._has(0.25):
                self._totals_on_the_right(header.height)
            else:
                self._total(self.rng.choice(["Total", "Total", "TOTAL", "Grand total", "All", "Sum"]), header.height)
        rows, cols = zip(*self.canvas.cells, strict=True)
        self.canvas.tables.append(Box(min(rows), min(cols), self.canvas.height - 1, self.canvas.width - 1))
        if not self.title:
            return self.canvas
        titled = Canvas()
        titled.put(0, 0, self.title, Label.TITLE, BOLD)
        titled.paste(self.canvas, 1, 0)
        return titled

    def _spoil_a_column(self, length: int) -> None:
        """It starts blank, turns to text, is all but empty, or has no header."""
        if len(self.columns) < 3 or length < 3 or not self._has(0.25):
            return
        column = self.rng.choice([*self.columns[1:], self.columns[-1]])
        values, texts, turn = column.values, self.writer.texts(), self.rng.randint(1, length - 1)
        spoiled: list[Callable[[int], Value]] = [
            lambda row: values(row) if row >= turn else None,
            lambda row: values(row) if row < turn else texts(row),
            lambda row: texts(row) if row == turn else values(row),
            lambda row: texts(row) if row == turn else None,
        ]
        if self.writer.chance(0.25) and self.columns[0].header is not None:
            column.header = None
        else:
            column.values = self.rng.choice(spoiled)

    def _header(self) -> None:
        count, style = len(self.columns), self.look.header
        for span in [4, 2] if count > 6 and self._has(0.1) else [self.rng.choice([2, 2, 3, count - 1])]:
            if (
                count > 2
                and all(column.is_number for column in self.columns[1:])
                and (self.row or span == 4 or self._has(0.4))
            ):
                self._parents(span)
        stub_is_high = self.row > 0 and self.writer.chance(0.5)
        for place, column in zip(self.places, self.columns, strict=True):
            self.canvas.put(0 if stub_is_high and not place else self.row, place, column.header, Label.HEADER, style)
        if stub_is_high and self.columns[0].header is not None and self.canvas.merges:
            self.canvas.merge(Box(0, 0, self.row, 0))
        self.row += 1
        if count > 2 and self.has_sums and self._has(0.05):
            for place in self.places[1:]:
                self.canvas.put(self.row, place, self.rng.choice(["(kg)", "%", "EUR", "no."]), Label.HEADER, style)
            self.row += 1

    def _parents(self, span: int) -> None:
        starts, is_merged = range(1, len(self.columns), span), self.writer.chance(0.65)
        names = [self.writer.one_of(self.writer.wording.number_headers) for _ in starts]
        for start, name in zip(starts, self.writer.periods(len(starts)) if self._has(0.5) else names, strict=True):
            self.canvas.put(self.row, self.places[start], name, Label.HEADER, self.look.header)
            if is_merged:
                self.canvas.merge(Box(self.row, self.places[start], self.row, self.places[start : start + span][-1]))
            for index in range(start, min(start + span, len(self.columns))):
                self.columns[index].header = self.columns[index - start + 1].header
        self.row += 1

    def _records(self, count: int, spacing: float = 0, indent: int = 0, is_stub_once: bool = False) -> None:
        for index in range(count):
            if index and self.writer.chance(spacing):
                self.row += 2 if spacing < 1 and self.writer.chance(0.2) else 1
            for place, column in zip(self.places, self.columns, strict=True):
                if not (self.writer.chance(self.blanks) if place else is_stub_once and index):
                    style = self.look.body if place or not indent else self.look.body._replace(indent=indent)
                    self.canvas.put(self.row, place, column.values(self.records), Label.DATA, style)
            self.row, self.records = self.row + 1, self.records + 1

    def _groups(self, length: int) -> None:
        count = self.rng.randint(2, min(length // 2, 6))
        has_heading, has_subtotal, has_gap = (self.writer.chance(chance) for chance in (0.6, 0.45, 0.4))
        is_stub_once = not has_heading and len(self.columns) > 2
        is_merged, indent = is_stub_once and self.writer.chance(0.5), int(has_heading and self.writer.chance(0.5))
        for group in range(count):
            self.row += bool(group) and has_gap
            name = self.writer.one_of(self.writer.wording.names)
            if has_heading:
                self.canvas.put(self.row, 0, name, Label.GROUP_HEADER, BOLD if self.look.header.is_bold else PLAIN)
                self.row += 1
            start = self.row
            self._records(length // count, 0, indent, is_stub_once)
            if is_merged:
                self.canvas.merge(Box(start, 0, self.row - 1, 0))
            if has_subtotal and self.has_sums:
                self._total(self.rng.choice(["Subtotal", f"Total {name}", f"{name} total"]), start)

    def _pages(self, length: int, header: Canvas) -> None:
        """The header comes again at once, after a blank row, or after a page's footer and the same title."""
        has_footer, has_title = self.writer.chance(0.25), self.writer.chance(0.12)
        count, gap = self.rng.randint(2, min(length // 2, 5)), self.rng.randint(0, 1 + has_footer + has_title)
        if has_title:
            self.title = self.writer.one_of(self.writer.wording.titles)
        continued = self.rng.choice(["", "", " (continued)"])
        for page in range(count):
            if page:
                if has_footer:
                    self.canvas.put(self.row + gap // 2, 0, f"Page {page} of {count}", Label.NOTE)
                self.row += has_footer + gap + has_title
                if has_title:
                    self.canvas.put(self.row - 1, 0, self.title + continued, Label.TITLE, BOLD)
                self.canvas.paste(header, self.row, 0)
                self.row += header.height
            self._records(length // count)

    def _total(self, name: str, start: int) -> None:
        style = self.look.body._replace(is_bold=self.look.header.is_bold)
        has_formulas = self.writer.chance(0.5)
        self.canvas.put(self.row, 0, name, Label.DERIVED, style)
        for place, column in zip(self.places[1:], self.columns[1:], strict=True):
            if column.is_number:
                total = self.canvas.sum_of_data(range(start, self.row), place)
                self.canvas.put(self.row, place, total, Label.DERIVED, style, (self.row - start) * has_formulas)
        self.row += 1

    def _totals_on_the_right(self, start: int) -> None:
        """As on an invoice: under the last column alone, each with its name beside it."""
        place = self.places[-1]
        lines = [("Subtotal", self.canvas.sum_of_data(range(start, self.row), place))]
        for name in self.rng.sample(["Tax", "VAT 19%", "Delivery", self.writer.word()], self.rng.randint(0, 2)):
            lines.append((name, round(lines[0][1] * self.rng.uniform(0.02, 0.2), 2)))
        total = self.rng.choice(["Total", "Total:", "Amount due", "Grand total"]), sum(amount for _, amount in lines)
        style = self.look.body._replace(is_bold=self.look.header.is_bold and self.writer.chance(0.5))
        for name, amount in [*lines, total] if len(lines) > 1 else [total]:
            self.canvas.put(self.row, self.places[-2], name, Label.DERIVED, style)
            self.canvas.put(self.row, place, amount, Label.DERIVED, style)
            self.row += 1


def transposed_table(writer: Writer, look: Look) -> Canvas:
    """A field a row and a record a column."""
    canvas, records = Canvas(), writer.rng.randint(3, 9)
    later = writer.rng.choices("ntd", [3, 2, 1], k=writer.rng.randint(2, 7))
    if set(later) == {"n"}:  # it would be a cross-tab, with its header on top
        later[writer.rng.randrange(len(later))] = writer.rng.choice("td")
    kinds = "t" + "".join(later)
    for row, column in enumerate(draw_columns(writer, len(kinds), kinds)):
        canvas.put(row, 0, column.header, Label.HEADER, look.header)
        for record in range(records):
            canvas.put(row, record + 1, column.values(record), Label.DATA, look.body)
    canvas.tables.append(Box(0, 0, len(kinds) - 1, records))
    return canvas
