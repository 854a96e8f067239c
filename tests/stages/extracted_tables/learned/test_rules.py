"""The rules that overrule the models, each given the box that the models would have chosen."""

import numpy as np
import pytest

from support.sheets import sheet_from
from xlindy_dagster.geometry import Box
from xlindy_dagster.stage_results import CellLabels, Label
from xlindy_dagster.stages.extracted_tables.learned.choice import choose
from xlindy_dagster.stages.extracted_tables.learned.grid import sheet_to_grids
from xlindy_dagster.stages.extracted_tables.learned.growth import grow_down
from xlindy_dagster.stages.extracted_tables.learned.joins import join_halves

ITEMS = "Item | Qty | Price | Amount\nBolt | 10 | 1.5 | 15\nNut | 20 | 0.5 | 10\nGear | 2 | 37.5 | 75\n"


def grid_of(picture):
    sheet = sheet_from(picture)
    labels = np.where(sheet.rows == 1, Label.HEADER, Label.DATA).astype(np.uint8)
    (grid,) = sheet_to_grids(sheet, CellLabels(labels, np.full(len(sheet), 0.9)))
    return grid


def applied(rule, picture, *references):
    grid = grid_of(picture)
    chosen = [(grid.on_grid(Box.from_a1(reference)), 0.9) for reference in references]
    return [(grid.on_sheet(box).a1, confidence) for box, confidence in rule(grid, chosen)]


@pytest.mark.parametrize("rest", ["", "|\nAxle | 1 | 4 | 4", "Counted in March"])
def test_a_box_takes_in_the_data_that_touches_it_and_loses_confidence(rest):
    assert applied(grow_down, ITEMS + rest, "A1:D2") == [("A1:D4", 0.7)]


def test_a_box_does_not_grow_into_another():
    assert applied(grow_down, ITEMS, "A1:D2", "A3:D4") == [("A1:D2", 0.9), ("A3:D4", 0.9)]


@pytest.mark.parametrize(("name", "expected"), [("Total", ["A1:D5"]), ("4.5", ["A1:B4", "C1:D5"])])
def test_halves_are_joined_if_only_totals_make_one_longer(name, expected):
    assert [box for box, _ in applied(join_halves, ITEMS + f" | | {name} | 100", "A1:B4", "C1:D5")] == expected


@pytest.mark.parametrize(("last_row", "chance", "count"), [(3, 0.3, 1), (3, 0.2, 0), (1, 0.3, 0)])
def test_a_doubtful_box_is_kept_only_if_it_heads_many_numbers(last_row, chance, count):
    assert len(choose(grid_of(ITEMS), np.array([[0, 0, last_row, 3]]), np.full((3, 1), chance), 0.5)) == count
