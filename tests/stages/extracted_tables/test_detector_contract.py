"""What every detector promises."""

from itertools import combinations

import pytest

from support.sheets import sheet_from
from support.thesis import layout_from, random_layout
from xlindy_dagster import plugins
from xlindy_dagster.errors import UsageError
from xlindy_dagster.geometry import Box
from xlindy_dagster.stage_results import Layout

NAMES = "learned", "rac", "genetic", "tirs"
every_detector = pytest.mark.parametrize("name", NAMES)


@every_detector
@pytest.mark.parametrize("seed", range(6))
def test_boxes_are_apart_on_the_sheet_and_the_same_each_time(name, seed):
    tables = plugins.create("detectors", name).detect(random_layout(seed, 9, 7))
    assert tables == plugins.create("detectors", name).detect(random_layout(seed, 9, 7))
    assert not any(a.box.overlaps(b.box) for a, b in combinations(tables, 2))
    for table in tables:
        assert 0 <= table.confidence <= 1
        assert table.box.shared_area(Box(1, 1, 9, 7)) == table.box.area > 0
        assert all(type(side) is int for side in table.box)


@every_detector
@pytest.mark.parametrize("picture", ["", "T", "T\n|\nN\nN"])
def test_no_table_where_there_is_no_data(name, picture):
    assert plugins.create("detectors", name).detect(layout_from(picture)) == []


@every_detector
def test_a_plain_table_is_found(name):
    drawn = layout_from("T\n|\nH|H|H\nD|D|D\nD|D|D\nD|D|D")
    sheet = sheet_from("""
        *Sales by region*
                 |      |
        *Region* | *Q1* | *Q2*
        North    | 10   | 12
        South    | 7    | 9
        East     | 3    | 5
    """)
    tables = plugins.create("detectors", name).detect(Layout(sheet, drawn.labels, drawn.regions, drawn.edges))
    assert [(table.box.a1, table.is_transposed) for table in tables] == [("A3:C6", False)]


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("rac", "min_alignment", 2),
        ("genetic", "generations", 1.5),
        ("genetic", "seed", -1),
        ("tirs", "min_overlap", "x"),
    ],
)
def test_a_bad_option_is_named(name, option, value):
    with pytest.raises(UsageError, match=f"option {option} must be"):
        plugins.create("detectors", name, options={option: value})
