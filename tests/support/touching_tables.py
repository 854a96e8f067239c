"""Generated tables with not a line between them. Training draws the same kinds with other code."""

from xlindy_dagster.sheet import Style
from xlindy_dagster.stage_results import Label
from xlindy_dagster.training.generated.canvas import BOLD, PLAIN, Canvas
from xlindy_dagster.training.generated.sheets import Layouts
from xlindy_dagster.training.generated.tables import (
    Column,
    Look,
    TableDrawer,
    draw_columns,
    draw_look,
)
from xlindy_dagster.training.generated.words import Writer

_FILLS = ("DDEBF7", "FCE4D6", "E2EFDA", "FFF2CC", "1F4E78")


def _columns(writer: Writer, most: int = 4) -> list[Column]:
    count = writer.rng.randint(2, most)
    return draw_columns(writer, count, "t" + "n" * count)


def _table(writer: Writer, look: Look, columns: list[Column], length: int, totals: float = 0) -> Canvas:
    return TableDrawer(writer, look, columns, 0).draw(length, totals)


def _coloured(fill: str) -> Look:
    return Look(Style(is_bold=True, fill_color=fill, fill_pattern="solid"), PLAIN)


def _abreast(tables: list[Canvas], gap: int = 0) -> Canvas:
    canvas = Canvas()
    for table in tables:
        canvas.paste(table, 0, canvas.width and canvas.width + gap)
    return canvas


def _titled(title: str, table: Canvas) -> Canvas:
    canvas = Canvas()
    canvas.put(0, 0, title, Label.TITLE, BOLD)
    canvas.paste(table, 1, 0)
    return canvas


def touching_below(writer: Writer) -> Canvas:
    """Each under a header of its own."""
    canvas, look = Canvas(), draw_look(writer)
    for _ in range(writer.rng.choice([2, 2, 3])):
        columns = _columns(writer, 5) if writer.chance(0.6) else draw_columns(writer, writer.rng.randint(3, 5), "ttnnn")
        canvas.paste(_table(writer, look, columns, writer.rng.randint(3, 12), 0.2), canvas.height, 0)
    return canvas


def touching_with_one_header(writer: Writer) -> Canvas:
    look, columns, length = draw_look(writer), _columns(writer), writer.rng.randint(3, 12)
    return _abreast([_table(writer, look, columns, length) for _ in range(writer.rng.choice([2, 2, 3]))])


def touching_in_colours(writer: Writer) -> Canvas:
    """Of one length, so that only the colours of their headers part them. It needs its styles."""
    length, fills = writer.rng.randint(3, 14), writer.rng.sample(_FILLS, writer.rng.choice([2, 2, 3]))
    return _abreast([_table(writer, _coloured(fill), _columns(writer), length) for fill in fills])


def touching_of_two_lengths(writer: Writer) -> Canvas:
    look, length = draw_look(writer), writer.rng.randint(3, 9)
    lengths = writer.rng.sample([length, length + writer.rng.randint(2, 8)], 2)
    return _abreast([_table(writer, look, _columns(writer), own, 0.2) for own in lengths])


def touching_under_titles(writer: Writer) -> Canvas:
    look, length = draw_look(writer), writer.rng.randint(3, 12)
    titles = writer.rng.sample(writer.wording.titles, 2)
    return _abreast([_titled(title, _table(writer, look, _columns(writer), length)) for title in titles])


TOUCHING: Layouts = dict.fromkeys(
    [touching_below, touching_with_one_header, touching_of_two_lengths, touching_under_titles], 1
)
COLOURED: Layouts = {touching_in_colours: 1}
