"""What the generators add to the border models' boxes, and that only candidates are ever reported."""

from dataclasses import replace

import pytest

from support.learned_detector import boxes, pipeline, unstyled
from support.sheets import sheet_from
from xlindy_dagster.geometry import Box
from xlindy_dagster.stages.extracted_tables.plain import find_plain_table

TWO = "Part | Stock | Price\nAxle | 4 | 9.5\nBell | 7 | 2.5\n|\n|\nFitter | Shifts\nIda | 5\nJon | 4\nKai | 2"
CORNERS = "North | 2023 | 2024\nFigs | 4 | 9\nPlums | 7 | 2\n|\nSouth | 2023 | 2024\nFigs | 1 | 5\nPlums | 3 | 8"
PROSE = "Costs of the move are shared by all members of the club.\n|\n"


def layout_of(picture):
    return pipeline().analyse(sheet_from(picture)).layout


def found(picture, *suggested):
    layout = replace(layout_of(picture), suggested=[*map(Box.from_a1, suggested)])
    return {table.box.a1: table.confidence for table in pipeline().detector.detect(layout)}


def test_both_readings_of_a_repeated_header_are_candidates_and_one_is_chosen():
    candidates = {box.a1 for box in pipeline().detector.candidates(layout_of(CORNERS))}
    assert {"A1:C3", "A5:C7", "A1:C7"} <= candidates
    assert set(found(CORNERS)) in ({"A1:C3", "A5:C7"}, {"A1:C7"})


def test_a_suggested_box_gains_confidence():
    assert found(TWO, "A6:B9")["A6:B9"] > found(TWO)["A6:B9"]


@pytest.mark.parametrize("suggested", ["A3:B7", "B2:B2", "H20:K30"])
def test_a_suggestion_that_does_not_fit_changes_no_box(suggested):
    assert found(TWO, suggested).keys() == {"A1:C3", "A6:B9"}


@pytest.mark.parametrize(
    "rows",
    [
        "Van | 310\nBoxes | 45\nTape | 12\nLunch | 88\n | 455",
        "310 | Van\n45 | Boxes\n12 | Tape\n88 | Lunch\n455 | In all",
    ],
)
def test_amounts_over_their_sum_are_a_table_without_a_header(rows):
    assert boxes(sheet_from(PROSE + rows)) == ["A3:B7"]


@pytest.mark.parametrize(
    ("picture", "expected"),
    [
        (
            "*Part* | *Stock* | *Price* | *Weeks*\nAxle | 4 | 9.5 | 1\nBell | 7 | 2.5 | 3\nChain | 2 | 14 | 2\n"
            "*Fitter* | *Shifts*\nIda | 5\nJon | 4\nKai | 2",
            ["A1:D4", "A5:B8"],
        ),
        (
            "Fitter | Shifts | Part | Stock | Price\nIda | 5 | Axle | 4 | 9.5\nJon | 4 | Bell | 7 | 2.5\n"
            " | | Chain | 2 | 14\n | | Dynamo | 1 | 22\n | | Fork | 3 | 41\n | | Grip | 9 | 3.5",
            ["A1:B3", "C1:E7"],
        ),
    ],
    ids=["narrower below", "longer on the right"],
)
def test_tables_that_touch_are_not_taken_for_one_plain_table(picture, expected):
    assert find_plain_table(unstyled(sheet_from(picture))) is None
    assert boxes(sheet_from(picture)) == expected


def test_ranks_and_codes_stay_with_a_list_whose_totals_start_under_the_names():
    items = "".join(
        f"{n} | {(n * 37) % 90 + 10} | Goods {chr(64 + n)} | {900 - 71 * n} | {500 - 43 * n}\n" for n in range(1, 9)
    )
    totals = "| | *Total, top eight* | *4644* | *2452*\n| | *Total, all goods* | *7310* | *3985*"
    picture = f"*Trade by commodity*\n|\n*Rank* | *Code* | *Commodity* | *Exports* | *Imports*\n{items}{totals}"
    assert boxes(sheet_from(picture)) == ["A3:E13"]


def test_rows_of_facts_stay_with_the_series_that_they_describe():
    facts = """*Title* | Output of coal | Output of gas
        *Measured in* | Tonnes | Cubic metres
        *Begins* | 2024-01-01 | 2024-01-01
        *Months* | 12 | 12
        *Key* | C4471 | G9082
    """
    months = "\n".join(f"2024-{n:02}-01 | {n * 37 % 90 + 100.5} | {n * 53 % 70 + 300.5}" for n in range(1, 13))
    assert boxes(sheet_from(facts.strip() + "\n" + months)) == ["A1:C17"]
