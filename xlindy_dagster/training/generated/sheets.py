"""Generated sheets with known labels and boxes, for the layouts that real labelled sheets rarely show."""

from collections.abc import Callable, Mapping
from random import Random

from xlindy_dagster.corpus.labelled import LabelledSheet
from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Style
from xlindy_dagster.stage_results import Label
from xlindy_dagster.training.generated.canvas import BOLD, PLAIN, Canvas, Value
from xlindy_dagster.training.generated.no_tables import HEADING, cover_page, form, key_values, prose
from xlindy_dagster.training.generated.statements import statement
from xlindy_dagster.training.generated.tables import (
    Column,
    Look,
    TableDrawer,
    cross_tab_columns,
    draw_columns,
    draw_look,
    transposed_table,
)
from xlindy_dagster.training.generated.words import Wording, Writer

Layouts = Mapping[Callable[[Writer], Canvas], float]  # how often each is drawn


def _length(writer: Writer) -> int:
    return writer.rng.choices([1, 2, 3, 4, 5, 6, 8, 12, 20, 45], [1.5, 4, 5, 4, 3, 3, 3, 2, 1, 0.6])[0]


def _columns(writer: Writer, text_share: float = 0.1) -> list[Column]:
    count = writer.rng.choices([2, 3, 4, 5, 6, 8, 13], [4, 6, 4, 3, 2, 1.5, 0.6])[0]
    if writer.chance(text_share):
        return draw_columns(writer, count, "t" * count)
    return cross_tab_columns(writer, count) if count > 2 and writer.chance(0.35) else draw_columns(writer, count)


def _stub_and_numbers(writer: Writer) -> list[Column]:
    """Columns whose header and left side can be told from the body even where another table touches them."""
    count = writer.rng.randint(2, 5)
    return draw_columns(writer, count, "t" + "".join(writer.rng.choices("ntd", [8, 1, 1], k=count - 2)) + "n")


def _with_text_around(writer: Writer, table: Canvas, titles: float, notes: float) -> Canvas:
    rng, canvas, wording = writer.rng, Canvas(), writer.wording
    if writer.chance(titles):
        title = writer.one_of(wording.titles) if writer.chance(0.6) else f"{writer.word()} {rng.choice(wording.names)}"
        canvas.put(0, 0, title, Label.TITLE, rng.choice([HEADING, BOLD, BOLD, PLAIN]))
        if writer.chance(0.25):
            canvas.merge(Box(0, 0, 0, table.width - 1))
        for _ in range(rng.choice([0, 0, 0, 1, 1, 2])):
            canvas.put(canvas.height, 0, writer.one_of(wording.subtitles), Label.TITLE)
    canvas.paste(table, canvas.height and canvas.height + rng.choice([0, 0, 0, 1, 1, 2, 3]), 0)
    if writer.chance(notes):
        row, style = canvas.height + rng.choice([0, 1, 1, 2]), rng.choice([PLAIN, Style(is_italic=True, font_size=9)])
        for line in range(rng.choice([1, 1, 2, 3])):
            canvas.put(row + line, 0, writer.one_of(wording.notes), Label.NOTE, style)
    return canvas


def _table(writer: Writer, look: Look, columns: list[Column], length: int, quirks: float, declared: float) -> Canvas:
    is_declared = writer.chance(declared)
    table = TableDrawer(writer, look, columns, 0 if is_declared else quirks).draw(length)
    table.declared += table.tables * is_declared
    return table


def one_table(writer: Writer) -> Canvas:
    rng, look = writer.rng, draw_look(writer)
    if writer.chance(0.08):
        table = transposed_table(writer, look)
    else:
        length = 0 if writer.chance(0.04) else _length(writer)
        columns = _columns(writer) if length else draw_columns(writer, rng.randint(3, 7))
        table = _table(writer, look, columns, length, 1.3 * bool(length), 0.06)
    canvas, body = Canvas(), _with_text_around(writer, table, 0.55, 0.35)
    if writer.chance(0.15 if table.height > 1 else 0.6):
        if writer.chance(0.7):
            canvas.put(0, 0, writer.one_of(writer.wording.titles), Label.TITLE, HEADING)
        canvas.paste(key_values(writer, rng.randint(1, 4)), canvas.height + rng.randint(0, 1), 0)
    canvas.paste(body, canvas.height and canvas.height + rng.randint(1, 2), 0)
    if writer.chance(0.06):
        canvas.paste(key_values(writer, rng.randint(1, 3)), canvas.height + rng.randint(1, 3), 0)
    if writer.chance(0.05):
        canvas.paste(
            key_values(writer, rng.randint(2, 3)), canvas.tables[0].first_row, canvas.width + rng.randint(1, 2)
        )
    if writer.chance(0.14):
        row = rng.choice([0, canvas.tables[0].first_row, rng.randrange(canvas.height), canvas.height + 500])
        strays: list[Value] = [writer.one_of(writer.wording.notes), writer.word(), "x", 1.0]
        stray = rng.choice(strays)
        canvas.put(row, canvas.width + rng.choice([1, 2, 3, 6, 40, 16_000]), stray, Label.OTHER)
    return canvas


def report(writer: Writer) -> Canvas:
    canvas, look, count = Canvas(), draw_look(writer), writer.rng.randint(1, 6)
    for _ in range(writer.rng.choice([1, 1, 1, 2])):
        body = _with_text_around(writer, statement(writer, look, count), 0.9, 0.3)
        canvas.paste(body, canvas.height and canvas.height + writer.rng.randint(1, 4), 0)
    return canvas


def thin_table(writer: Writer) -> Canvas:
    """A single column, or a header with no rows."""
    look = draw_look(writer)
    if writer.chance(0.6):
        columns = draw_columns(writer, 1, writer.rng.choice("ttnnd"))
        table = _table(writer, look, columns, _length(writer) + 1, 0, 0.05)
    else:
        table = _table(writer, look, draw_columns(writer, writer.rng.randint(2, 8)), 0, 0, 0.05)
    return _with_text_around(writer, table, 0.4, 0.1)


def stacked(writer: Writer) -> Canvas:
    rng, canvas, look = writer.rng, Canvas(), draw_look(writer)
    gap, titles = rng.choice([0, 0, 0, 1, 1, 1, 2, 2, 3, 5]), rng.choice([0, 0, 0.5, 1, 1])
    alike = _stub_and_numbers(writer) if titles == 1 and writer.chance(0.5) else None
    for _ in range(rng.choice([2, 2, 2, 3, 4])):
        columns = alike or (_columns(writer, 0.08 * (gap > 1)) if gap else _stub_and_numbers(writer))
        table = _table(
            writer, look, columns, rng.choice([2, 2, 3, 3, 4, 5, 8, 12]), 0.4 * (gap > 0 and not alike), 0.06
        )
        body = _with_text_around(writer, table, titles, 0.15 * (gap > 0))
        canvas.paste(body, canvas.height and canvas.height + gap, writer.chance(0.08))
    return canvas


def stacked_alike(writer: Writer) -> Canvas:
    """Tables with one header. A total under each, or much space, tells them from the pages of one table."""
    canvas, look, columns, gap = Canvas(), draw_look(writer), _stub_and_numbers(writer), writer.rng.randint(1, 4)
    totals = 1 if gap == 1 else writer.rng.choice([0, 1])
    for _ in range(writer.rng.randint(2, 4)):
        table = TableDrawer(writer, look, columns, 0).draw(writer.rng.randint(2, 8), totals)
        canvas.paste(table, canvas.height and canvas.height + gap, 0)
    return _with_text_around(writer, canvas, 0.3, 0.2)


def touching(writer: Writer) -> Canvas:
    """Tables of one width with not a line between them."""
    canvas, look, count = Canvas(), draw_look(writer), writer.rng.randint(2, 5)
    for _ in range(writer.rng.choice([2, 2, 3])):
        columns = draw_columns(writer, count, "t" + "n" * count)
        canvas.paste(TableDrawer(writer, look, columns, 0).draw(writer.rng.randint(2, 7), 0.15), canvas.height, 0)
    return _with_text_around(writer, canvas, 0.2, 0.1)


def side_by_side(writer: Writer) -> Canvas:
    rng, canvas, look = writer.rng, Canvas(), draw_look(writer)
    gap, has_titles, declared = rng.choice([0, 0, 1, 1, 1, 2, 3]), writer.chance(0.35), writer.chance(0.12)
    alike = _stub_and_numbers(writer) if writer.chance(0.3) else None
    lengths = rng.sample([2, 4, 6, 9, 14] if not gap or writer.chance(0.5) else [2, 3, 4, 5], rng.choice([2, 2, 2, 3]))
    # Tables of one length that touch are one table, unless something else tells them apart.
    if (gap or alike or has_titles or declared) and writer.chance(0.5):
        lengths = [lengths[0]] * len(lengths)
    for length in lengths:
        col, row = canvas.width and canvas.width + gap, rng.randint(1, 2) * writer.chance(0.12)
        if has_titles:
            canvas.put(row, col, writer.one_of(writer.wording.titles), Label.TITLE, BOLD)
        canvas.paste(
            _table(writer, look, alike or _stub_and_numbers(writer), length, 0, declared), row + has_titles, col
        )
    if writer.chance(0.25):
        canvas.paste(rng.choice([one_table, side_by_side])(writer), canvas.height + rng.randint(1, 3), 0)
    return _with_text_around(writer, canvas, 0.25, 0.15)


NO_TABLE: Layouts = {form: 19, cover_page: 6, prose: 6}
EVERY_LAYOUT: Layouts = {
    one_table: 42,
    report: 8,
    thin_table: 8,
    stacked: 20,
    touching: 5,
    stacked_alike: 2.5,
    side_by_side: 13,
    **NO_TABLE,
}


def generated_sheets(
    count: int, seed: int, layouts: Layouts = EVERY_LAYOUT, wording: Wording | None = None, is_styled: bool = False
) -> list[LabelledSheet]:
    """Unless all are styled, about half are, and a quarter hold no more than a CSV file does."""
    writer, sheets = Writer(Random(seed), wording or Wording()), []
    for index in range(count):
        canvas, draw = Canvas(), writer.rng.choices(list(layouts), list(layouts.values()))[0]
        row, col = (writer.rng.randint(0, 3), writer.rng.randint(0, 2)) if writer.chance(0.3) else (0, 0)
        canvas.paste(draw(writer), row, col)
        richness = writer.rng.random() + is_styled
        sheets.append(canvas.to_sheet(f"{draw.__name__}-{seed}-{index}", richness > 0.5, richness > 0.25))
    return sheets
