"""Tables that touch, and very many like ones. Run with `-s` to see the figures."""

from collections import Counter
from random import Random

import pytest

from support.learned_detector import boxes, detected
from support.touching_tables import COLOURED, TOUCHING
from xlindy_dagster.geometry import Box
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.extracted_tables.learned import generators
from xlindy_dagster.training.generated.canvas import BOLD, Canvas
from xlindy_dagster.training.generated.sheets import generated_sheets

PARTS = ("Axle", "Bell", "Chain")


def test_touching_tables_with_headers_of_their_own_are_parted():
    drawn, parted = Counter(), Counter()
    for generated in generated_sheets(160, 20_262, TOUCHING) + generated_sheets(40, 20_263, COLOURED, is_styled=True):
        layout = generated.file.split("-")[0]
        drawn[layout] += 1
        parted[layout] += [table.box for table in detected(generated.sheet)] == sorted(generated.tables)
    print({layout: f"{parted[layout]} of {drawn[layout]}" for layout in sorted(drawn)})
    assert parted.total() >= 0.85 * drawn.total()


def like_tables(count, is_stacked, has_titles, gap):
    canvas, rng = Canvas(), Random(0)
    for number in range(count):
        top, left = (number * (4 + has_titles + gap), 0) if is_stacked else (0, number * (3 + gap))
        canvas.put(top, left, f"Shop {number}" if has_titles else None, Label.TITLE, BOLD)
        rows = [["Part", "Stock", "Price"], *([part, rng.randint(1, 90), rng.randint(4, 900) / 4] for part in PARTS)]
        for row, values in enumerate(rows):
            for col, value in enumerate(values):
                canvas.put(top + has_titles + row, left + col, value, Label.DATA, *[BOLD] * (row == 0))
        canvas.tables.append(Box(top + has_titles, left, top + has_titles + 3, left + 2))
    return canvas.to_sheet("Shops", keeps_styles=True, keeps_structure=True)


@pytest.mark.parametrize(
    ("is_stacked", "has_titles", "gap"), [(True, True, 1), (True, False, 2), (False, True, 1), (False, False, 1)]
)
@pytest.mark.parametrize("count", [7, 100])
def test_each_of_many_like_tables_is_found(count, is_stacked, has_titles, gap):
    drawn = like_tables(count, is_stacked, has_titles, gap)
    assert boxes(drawn.sheet) == [box.a1 for box in drawn.tables]


@pytest.mark.parametrize("is_stacked", [True, False])
def test_a_thousand_like_tables_take_ten_times_the_work_of_a_hundred(is_stacked, monkeypatch):
    described, cells = generators.find_candidates, []
    monkeypatch.setattr(
        generators, "find_candidates", lambda grid, *rest: cells.append(grid.marks.size) or described(grid, *rest)
    )
    work = []
    for count in 100, 1000:
        drawn = like_tables(count, is_stacked, has_titles=True, gap=1)
        assert boxes(drawn.sheet) == [box.a1 for box in drawn.tables]
        work.append(sum(cells))
        cells.clear()
    assert work[1] <= 12 * work[0]
