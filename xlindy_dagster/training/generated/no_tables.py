"""Generated sheets that hold no table: forms, cover pages and prose."""

from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Style
from xlindy_dagster.stage_results import Label
from xlindy_dagster.training.generated.canvas import BOLD, PLAIN, Canvas, Value
from xlindy_dagster.training.generated.words import Writer

HEADING = Style(is_bold=True, font_size=14)


def key_values(writer: Writer, count: int, pairs_a_row: int = 1, spacing: float = 0.0) -> Canvas:
    """Fields and their answers, some of which may be left open."""
    rng, canvas, row = writer.rng, Canvas(), 0
    ending, style, offset = rng.choice([":", ":", "", "", ""]), rng.choice([PLAIN, BOLD]), rng.choice([1, 1, 1, 2])
    unanswered, blank = rng.choice([0, 0, 0, 0.3, 1]), rng.choice([None, None, "__________"])
    stride = offset + rng.choice([1, 2, 2])
    fields = rng.sample(writer.wording.fields, min(count * pairs_a_row, len(writer.wording.fields)))
    for index, field in enumerate(fields):
        col = index % pairs_a_row * stride
        row += bool(index) and not col and 1 + writer.chance(spacing)
        canvas.put(row, col, writer.one_of((field,)) + ending, Label.OTHER, style)
        canvas.put(row, col + offset, blank if writer.chance(unanswered) else _answer(writer), Label.OTHER)
    return canvas


def _answer(writer: Writer) -> Value:
    rng = writer.rng
    answers: list[Value] = [
        writer.one_of(writer.wording.names),
        f"{writer.word()} {writer.word()}",
        writer.day(),
        rng.randrange(10 ** rng.randint(1, 5)),
        writer.sentence(3, 9),
        f"{writer.word()[0]}-{rng.randrange(9999)}",
        rng.choice(["Yes", "No", "[ ] Yes  [ ] No"]),
    ]
    return rng.choices(answers, [4, 2, 2, 2, 1, 1, 0.5])[0]


def form(writer: Writer) -> Canvas:
    rng, canvas = writer.rng, Canvas()
    if writer.chance(0.85):
        canvas.put(0, 0, writer.one_of(writer.wording.titles), Label.TITLE, HEADING)
    if writer.chance(0.25):
        canvas.put(canvas.height, 0, writer.sentence(), Label.NOTE)
    sections, pairs, spacing = rng.choice([1, 1, 2, 3]), rng.choice([1, 1, 1, 2]), rng.choice([0, 0, 0.3, 1])
    for _ in range(sections):
        row = canvas.height + rng.choice([0, 1, 1, 1, 2])
        if sections > 1 and writer.chance(0.7):
            canvas.put(row, 0, writer.one_of(writer.wording.titles), Label.TITLE, BOLD)
            row += 1
        canvas.paste(key_values(writer, rng.randint(2, 4 + 8 // sections), pairs, spacing), row, 0)
    if writer.chance(0.3):
        canvas.paste(key_values(writer, 1, 2), canvas.height + rng.randint(1, 3), 0)
    if writer.chance(0.3):
        canvas.put(canvas.height + rng.randint(0, 2), 0, writer.sentence(), Label.NOTE)
    return canvas


def cover_page(writer: Writer) -> Canvas:
    rng, canvas, wording = writer.rng, Canvas(), writer.wording
    spacing, span, drift = rng.choice([0, 0.5, 0.5, 1]), rng.choice([0, 0, 4]), rng.choice([0, 0, 0, 2])
    for line in range(rng.randint(1, 7)):
        row, col = canvas.height + writer.chance(spacing) * rng.randint(1, 3), rng.randint(0, drift)
        lines: list[Value] = [writer.one_of(wording.titles), writer.one_of(wording.subtitles), writer.day()]
        text = rng.choices([*lines, writer.sentence()], [1, 4, 0.7, 0.7])[0] if line else lines[0]
        style = rng.choice([PLAIN, PLAIN, Style(is_italic=True), HEADING]) if line else HEADING._replace(font_size=20)
        canvas.put(row, col, text, Label.NOTE if line > 1 else Label.TITLE, style)
        canvas.merge(Box(row, col, row, col + span))
    if writer.chance(0.35):
        canvas.paste(key_values(writer, rng.randint(2, 5)), canvas.height + rng.randint(1, 3), 0)
    return canvas


def prose(writer: Writer) -> Canvas:
    rng, canvas = writer.rng, Canvas()
    if writer.chance(0.7):
        canvas.put(0, 0, writer.one_of(writer.wording.titles), Label.TITLE, HEADING)
    spacing, bullet, longest = rng.choice([0, 0, 0.3, 1]), rng.choice(["", "", "", "{}.", "•"]), rng.choice([9, 16, 40])
    is_bullet_apart, headings = bool(bullet) and writer.chance(0.4), rng.choice([0, 0, 0.25])
    for index in range(rng.randint(2, 16)):
        row, mark = canvas.height + writer.chance(spacing), bullet.format(index + 1)
        if writer.chance(headings):
            canvas.put(row, 0, writer.one_of(writer.wording.titles), Label.TITLE, BOLD)
            row += 1
        if is_bullet_apart:
            canvas.put(row, 0, mark, Label.NOTE)
            canvas.put(row, 1, writer.sentence(5, longest), Label.NOTE)
        else:
            canvas.put(row, 0, f"{mark} {writer.sentence(5, longest)}".strip(), Label.NOTE)
    return canvas
