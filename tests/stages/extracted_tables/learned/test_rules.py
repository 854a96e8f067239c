"""Generators, each given the boxes of a draft, and the choice, given the scorer's chances."""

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
    return [grid.on_sheet(box).a1 for box in rule(grid, [grid.on_grid(Box.from_a1(a1)) for a1 in references])]


@pytest.mark.parametrize("rest", ["", "|\nAxle | 1 | 4 | 4", "Counted in March"])
def test_a_box_takes_in_the_data_that_touches_it(rest):
    assert applied(grow_down, ITEMS + rest, "A1:D2") == ["A1:D4"]


def test_a_box_does_not_grow_into_another():
    assert applied(grow_down, ITEMS, "A1:D2", "A3:D4") == ["A1:D2", "A3:D4"]


@pytest.mark.parametrize(("name", "expected"), [("Total", ["A1:D5"]), ("4.5", ["A1:B4", "C1:D5"])])
def test_halves_are_joined_if_only_totals_make_one_longer(name, expected):
    assert applied(join_halves, ITEMS + f" | | {name} | 100", "A1:B4", "C1:D5") == expected


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("Cost;40;7;12;59", ["A2:A5"]),
        ("2024;40;7;12;59", ["A2:A5"]),
        ("Cost;40;7;|;47", ["A2:A5"]),
        ("Cost;40;7;12;60", []),
        ("Rank;1;2;3", []),
    ],
)
def test_numbers_that_end_in_their_sum_are_found_without_formulas(column, expected):
    grid = grid_of(column.replace(";", "\n"))
    assert [grid.on_sheet(Box(*run)).a1 for run in grid.sums.tolist()] == expected


@pytest.mark.parametrize(("last_row", "chance", "count"), [(3, 0.3, 1), (3, 0.2, 0), (1, 0.3, 0)])
def test_a_doubtful_box_is_kept_only_if_it_heads_many_numbers(last_row, chance, count):
    assert len(choose(grid_of(ITEMS), np.array([[0, 0, last_row, 3]]), np.full((3, 1), chance), 0.5)) == count


@pytest.mark.parametrize(
    ("chances", "expected"),
    [
        ({"A1:D4": 0.5, "A1:D2": 0.6}, ["A1:D4"]),
        ({"A1:D4": 0.5, "A1:B4": 0.75}, ["A1:D4"]),
        ({"A1:D4": 0.2, "A1:D2": 0.95}, ["A1:D2"]),
        ({"A1:D4": 0.5, "A1:B4": 0.4, "C1:D4": 0.4}, ["A1:D4"]),
        ({"A1:D4": 0.3, "A1:B4": 0.6, "C1:D4": 0.6}, ["A1:B4", "C1:D4"]),
        ({"A1:D4": 0.01, "A1:B4": 0.9, "C1:D4": 0.05}, ["A1:B4", "C1:D4"]),
    ],
)
def test_parts_must_be_clearly_likelier_than_the_whole_and_each_keeps_its_own_chance(chances, expected):
    grid, exact = grid_of(ITEMS), [*chances.values()]
    boxes = np.array([grid.on_grid(Box.from_a1(reference)) for reference in chances])
    chosen = choose(grid, boxes, np.array([exact, exact, [0.9] * len(exact)]), 0.5)
    assert {grid.on_sheet(box).a1: chance for box, chance in chosen} == pytest.approx(
        {a1: chances[a1] for a1 in expected}
    )
