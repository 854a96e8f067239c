"""Generated financial statements and budgets: one header over many sections, with much blank space."""

from xlindy_dagster.geometry import Box
from xlindy_dagster.stage_results import Label
from xlindy_dagster.training.generated.canvas import BOLD, PLAIN, Canvas, Value
from xlindy_dagster.training.generated.tables import Look
from xlindy_dagster.training.generated.words import Writer


def statement(writer: Writer, look: Look, count: int) -> Canvas:
    """`count` columns of amounts. Items may be indented by a column, and amounts set apart by blank columns."""
    rng, canvas, wording = writer.rng, Canvas(), writer.wording
    indent, stride = rng.choice([0, 0, 1]), rng.choice([1, 1, 2])
    start = indent + rng.choice([1, 1, 2, 3])
    places = range(start, start + count * stride, stride)
    names: list[Value] = [writer.one_of(wording.number_headers) for _ in places]
    for line in rng.sample([writer.periods(count), names], rng.choice([1, 1, 2])):
        row = canvas.height
        for place, name in zip(places, line, strict=True):
            canvas.put(row, place, name, Label.HEADER, look.header)
    amounts, blanks, gap = writer.numbers(), rng.choice([0, 0, 0.2, 0.6]), rng.choice([1, 1, 1, 2])
    strong = BOLD if look.header.is_bold else PLAIN

    def put_amounts(row: int, col: int, name: str | None, label: Label) -> None:
        style = PLAIN if label == Label.DATA else strong
        canvas.put(row, col, name, label, style)
        for place in places:
            if label != Label.DATA or not writer.chance(blanks):
                canvas.put(row, place, amounts(row), label, style)

    for section in range(rng.randint(2, 5)):
        heading = writer.one_of(wording.names)
        row = canvas.height + (gap if section else rng.choice([0, 1]))
        if writer.chance(0.2):
            canvas.put(row, 0, writer.one_of(wording.titles).upper(), Label.GROUP_HEADER, strong)
            row += rng.choice([1, 2])
        canvas.put(row, 0, heading + rng.choice(["", "", ":"]), Label.GROUP_HEADER, strong)
        for _ in range(rng.randint(1, 6)):
            name = writer.sentence(2, 7) if writer.chance(0.3) else writer.one_of(wording.names)
            put_amounts(canvas.height, indent, name, Label.DATA)
        if writer.chance(0.75):
            put_amounts(canvas.height + writer.chance(0.25), 0, rng.choice([f"Total {heading}", None]), Label.DERIVED)
    closing = rng.choice(["Net result", "Total", "Balance", writer.word()])
    put_amounts(canvas.height + rng.choice([0, gap]), 0, closing, Label.DERIVED)
    canvas.tables.append(Box(0, 0, canvas.height - 1, canvas.width - 1))
    return canvas
