"""Generated layouts for the detector alone: tables that touch or repeat, and single ones that only seem to."""

from collections.abc import Callable
from datetime import timedelta

from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Style
from xlindy_dagster.stage_results import Label
from xlindy_dagster.training.generated.canvas import BOLD, PLAIN, Canvas, Value
from xlindy_dagster.training.generated.sheets import Layouts, one_table
from xlindy_dagster.training.generated.tables import (
    Column,
    Look,
    TableDrawer,
    cross_tab_columns,
    draw_columns,
    draw_look,
)
from xlindy_dagster.training.generated.words import Writer

_FILLS = ("DDEBF7", "FCE4D6", "E2EFDA", "FFF2CC", "1F4E78")


def _columns(writer: Writer, most: int = 4) -> list[Column]:
    count = writer.rng.randint(2, most)
    return draw_columns(writer, count, writer.rng.choices(["t", "tt", "dt"], [9, 1, 1])[0][: count - 1] + "n" * count)


def _table(writer: Writer, look: Look, columns: list[Column], length: int, totals: float = 0) -> Canvas:
    return TableDrawer(writer, look, columns, 0).draw(length, totals)


def _coloured(fill: str) -> Look:
    return Look(Style(is_bold=True, fill_color=fill, fill_pattern="solid"), PLAIN)


def _abreast(tables: list[Canvas], gap: int = 0) -> Canvas:
    canvas = Canvas()
    for table in tables:
        canvas.paste(table, 0, canvas.width and canvas.width + gap)
    return canvas


def _stacked(tables: list[Canvas], gap: int = 0) -> Canvas:
    canvas = Canvas()
    for table in tables:
        canvas.paste(table, canvas.height and canvas.height + gap, 0)
    return canvas


def _titled(title: str, table: Canvas, gap: int = 0) -> Canvas:
    canvas = Canvas()
    canvas.put(0, 0, title, Label.TITLE, BOLD)
    canvas.paste(table, 1 + gap, 0)
    return canvas


def _maybe_titled(writer: Writer, table: Canvas) -> Canvas:
    title = writer.one_of(writer.wording.titles)
    return _titled(title, table, writer.rng.randint(0, 1)) if writer.chance(0.25) else table


def touching_below(writer: Writer) -> Canvas:
    """Each under a header of its own."""
    rng, look = writer.rng, draw_look(writer)
    tables = [_table(writer, look, _columns(writer, 5), rng.randint(2, 12), 0.2) for _ in range(rng.choice([2, 2, 3]))]
    return _maybe_titled(writer, _stacked(tables))


def touching_beside(writer: Writer) -> Canvas:
    """Told apart by one header that starts again, by their titles, or by their lengths."""
    rng, look, sign = writer.rng, draw_look(writer), writer.rng.choice(["header", "titles", "lengths"])
    alike, length, tables = _columns(writer), rng.randint(2, 12), []
    step = rng.randint(2, 8) if sign == "lengths" or writer.chance(0.2) else 0
    for index, title in enumerate(rng.sample(writer.wording.titles, rng.choice([2, 2, 3]))):
        table = _table(writer, look, alike if sign == "header" else _columns(writer), length + step * index, 0.1)
        tables.append(_titled(title, table) if sign == "titles" else table)
    return _maybe_titled(writer, _abreast(rng.sample(tables, len(tables))))


def touching_in_colours(writer: Writer) -> Canvas:
    """Of one length, so that only the colours of their headers part them."""
    length, fills = writer.rng.randint(3, 14), writer.rng.sample(_FILLS, writer.rng.choice([2, 2, 3]))
    tables = [_table(writer, _coloured(fill), _columns(writer), length) for fill in fills]
    return _maybe_titled(writer, _abreast(tables))


def coloured_columns(writer: Writer) -> Canvas:
    """One table, whose header changes colour over some of its numbers."""
    length, fills = writer.rng.randint(3, 14), writer.rng.sample(_FILLS, 2)
    columns = _columns(writer), draw_columns(writer, writer.rng.randint(1, 4), writer.rng.choice(["nnnn", "nntn"]))
    canvas = _abreast([_table(writer, _coloured(fill), own, length) for fill, own in zip(fills, columns, strict=True)])
    canvas.tables = [canvas.tables[0].union(canvas.tables[1])]
    return _maybe_titled(writer, canvas)


def names_among_numbers(writer: Writer) -> Canvas:
    """One list, with nothing to part it at its later columns of text."""
    kinds = "".join(writer.rng.choices(["tn", "tnn", "tnnn", "ttn"], k=writer.rng.choice([2, 2, 3])))
    columns = draw_columns(writer, len(kinds), kinds)
    return _maybe_titled(writer, _table(writer, draw_look(writer), columns, writer.rng.randint(2, 10), 0.2))


def ranked_list(writer: Writer) -> Canvas:
    """One list, whose ranks and codes end above its totals, since those start under the names."""
    rng, look, lead = writer.rng, draw_look(writer), writer.rng.randint(1, 3)
    length, names = rng.randint(4, 15), draw_columns(writer, lead, "t" * lead)
    numbering: list[Callable[[int], Value]] = [lambda row: row + 1, *[lambda _: rng.randint(10, 999)] * 2]
    ranks = [Column(name.header, values) for name, values in zip(names, numbering, strict=False)]
    body = _table(writer, look, _columns(writer, 6), length, 1)
    for row in range(body.height, body.height + rng.randint(0, 2)):
        for col in range(body.width):
            value = rng.randrange(10**5) if col else f"Total, {writer.word()}"
            body.put(row, col, value, Label.DERIVED, look.body)
    canvas = _abreast([_table(writer, look, ranks, length), body])
    canvas.tables = [Box(0, 0, canvas.height - 1, canvas.width - 1)]
    return _maybe_titled(writer, canvas)


def pages(writer: Writer) -> Canvas:
    """One list, whose header comes again at once, after a blank row, or after a page's number."""
    rng, look, columns, canvas = writer.rng, draw_look(writer), _columns(writer, 6), Canvas()
    count, has_footer, gap = rng.choice([2, 2, 3, 6]), writer.chance(0.3), rng.randint(0, 1)
    length = rng.choice([2, 3, 3, 4, 6, 15])
    for page in range(count):
        if page and has_footer:
            canvas.put(canvas.height, 0, f"Page {page} of {count}", Label.NOTE)
        canvas.paste(_table(writer, look, columns, length), canvas.height and canvas.height + gap, 0)
    canvas.tables = [canvas.tables[0].union(canvas.tables[-1])]
    return _maybe_titled(writer, canvas)


def far_strays(writer: Writer) -> Canvas:
    """Some scratch figures, well below a table."""
    rng = writer.rng
    canvas = _table(writer, draw_look(writer), _columns(writer, 6), rng.randint(4, 12), 0.2)
    row, numbers = canvas.height + rng.randint(5, 15), writer.numbers()
    for col in range(rng.randint(1, canvas.width - 1), canvas.width):
        canvas.put(row, col, numbers(col), Label.OTHER)
    return canvas


def many_alike(writer: Writer) -> Canvas:
    rng, look, columns = writer.rng, draw_look(writer), _columns(writer)
    is_stacked, has_titles, totals = writer.chance(0.6), writer.chance(0.5), rng.choice([0, 0, 1])
    gap = rng.randint(1, 3) if has_titles or totals or not is_stacked else rng.randint(2, 3)
    name, length, varies = writer.word(), rng.randint(2, 6), writer.chance(0.3)
    count = rng.choice([2, 3, 3, 4, 4, 5, 7, 12])
    tables = [_table(writer, look, columns, length + varies * rng.randint(0, 3), totals) for _ in range(count)]
    if has_titles:
        tables = [_titled(f"{name} {number}", table) for number, table in enumerate(tables, 1)]
    return (_stacked if is_stacked else _abreast)(tables, gap)


def named_in_the_corner(writer: Writer) -> Canvas:
    """Small cross-tabs over the same periods, each with its own name over the row labels."""
    rng, look, tables = writer.rng, draw_look(writer), []
    columns, length = cross_tab_columns(writer, rng.randint(4, 12)), rng.randint(2, 6)
    for name in rng.sample(writer.wording.names, rng.randint(2, 7)):
        columns[0].header = name
        tables.append(_table(writer, look, columns, length))
    return _maybe_titled(writer, _stacked(tables, rng.randint(1, 2)))


def panels(writer: Writer) -> Canvas:
    """As on a dashboard or a price sheet: stacks of small tables side by side, whose rows do not line up."""
    rng, look, stacks = writer.rng, draw_look(writer), []
    for _ in range(rng.choice([2, 2, 3])):
        width, titles = rng.randint(2, 5), rng.sample(writer.wording.titles, rng.randint(2, 4))
        alike = draw_columns(writer, width, rng.choice("ttn") + "n" * width) if writer.chance(0.5) else None
        tables = [
            _table(writer, look, alike or draw_columns(writer, width, "t" + "n" * width), rng.randint(2, 8), 0.2)
            for _ in titles
        ]
        if alike or writer.chance(0.5):
            tables = [_titled(title, table) for title, table in zip(titles, tables, strict=True)]
        stacks.append(_stacked(tables, rng.randint(1, 4)))
    return _maybe_titled(writer, _abreast(stacks, rng.choice([0, 1, 1, 2])))


def described_series(writer: Writer) -> Canvas:
    """One table, as a statistics portal exports it: a few rows of facts head each series."""
    rng, canvas, length = writer.rng, Canvas(), writer.rng.randint(8, 40)
    day, step, units = writer.day(), rng.choice([1, 7, 30, 91]), [writer.word(), writer.word()]
    facts: list[Callable[[], Value]] = [
        *(lambda: rng.choice(units), lambda: units[0], lambda: units[1], writer.word, writer.day, lambda: day),
        *(lambda: length, lambda: rng.choice([1, 1000]), lambda: rng.randint(1, 900)),
    ]
    rows = [lambda: writer.sentence(2, 9), *rng.sample(facts, rng.randint(2, 8))]
    rows.insert(rng.choice([0, 1, len(rows), len(rows)]), lambda: f"{units[0][0]}{rng.randrange(10**6)}")
    stub_style, width = rng.choice([BOLD, PLAIN]), rng.choice([2, 3, 5, 9, 20])
    for row, fact in enumerate(rows):
        name = writer.one_of(writer.wording.fields) if row or writer.chance(0.4) else None
        canvas.put(row, 0, name, Label.HEADER, stub_style)
        for col in range(1, width):
            canvas.put(row, col, fact(), Label.HEADER)
    for col in range(width):
        size, first = 10 ** rng.randint(1, 6), rng.randrange(length) if col > 1 and writer.chance(0.2) else 0
        for index in range(first, length):
            value = round(rng.random() * size, 1) if col else day + timedelta(step * index)
            canvas.put(len(rows) + index, col, value, Label.DATA)
    canvas.tables.append(Box(0, 0, canvas.height - 1, width - 1))
    return canvas


def unit_over_the_corner(writer: Writer) -> Canvas:
    """A unit touches the header from above, at its right end. It is no part of the table."""
    rng, canvas = writer.rng, Canvas()
    table = _table(writer, draw_look(writer), cross_tab_columns(writer, rng.randint(3, 9)), rng.randint(3, 12), 0.3)
    unit = rng.choice(["in %", "in thousands", "(EUR m)", "Unit: tonnes", f"({writer.word()})"])
    canvas.put(0, table.width - 1, unit, Label.TITLE)
    canvas.paste(table, 1, 0)
    return _titled(writer.one_of(writer.wording.titles), canvas, rng.randint(0, 1))


def summed_list(writer: Writer) -> Canvas:
    """Names and amounts over their sum, with no header."""
    rng, canvas = writer.rng, Canvas()
    if writer.chance(0.4):
        canvas.paste(one_table(writer), 0, 0)
    top = canvas.height and canvas.height + rng.randint(2, 3)
    if canvas.height or writer.chance(0.7):
        canvas.put(top, 0, writer.one_of(writer.wording.titles), Label.TITLE, BOLD)
        top += rng.randint(1, 2)
    names, col, length, size = writer.texts(), rng.choice([1, 1, 2, 3]), rng.randint(3, 9), 10 ** rng.randint(2, 5)
    for index in range(length):
        canvas.put(top + index, 0, names(index), Label.DATA)
        canvas.put(top + index, col, rng.randrange(size), Label.DATA)
    last = top + length
    canvas.put(last, 0, rng.choice(["Total", "Total:", "TOTAL", None]), Label.DERIVED)
    canvas.put(last, col, canvas.sum_of_data(range(top, last), col), Label.DERIVED, PLAIN, length * rng.randint(0, 1))
    canvas.tables.append(Box(top, 0, last, col))
    return canvas


CROWDED: Layouts = {
    touching_below: 1,
    touching_beside: 2.5,
    names_among_numbers: 1,
    ranked_list: 0.8,
    pages: 1.5,
    far_strays: 0.4,
    many_alike: 2,
    named_in_the_corner: 0.7,
    panels: 1.5,
    described_series: 1.5,
    unit_over_the_corner: 0.7,
    summed_list: 1,
}
COLOURED: Layouts = {touching_in_colours: 2, coloured_columns: 1}  # these need their styles
