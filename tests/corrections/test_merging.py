"""Unsaved edits on top of what was saved meanwhile."""

from dataclasses import replace

import pytest

from support.review import markup
from xlindy_dagster.corrections.merging import merged
from xlindy_dagster.corrections.model import ColumnMark, Markup

BASE = markup("A1:C4", "E1:F4")


@pytest.mark.parametrize(
    ("theirs", "mine", "expected"),
    [
        (markup("A1:C9", "E1:F4"), markup("A1:C4", "E1:F4", names={2: "b"}), markup("A1:C9", "E1:F4", names={2: "b"})),
        (markup("A1:C4", "E1:F4", names={2: "b"}), markup("A1:C9", "E1:F4"), markup("A1:C9", "E1:F4", names={2: "b"})),
        (markup("A1:C9", "E1:F4"), markup("A1:C4"), markup("A1:C9")),
        (markup("A1:C4"), markup("A1:C4", "E1:F4", "H1:I2"), markup("A1:C4", "H1:I2")),
        (markup("A1:C9", "E1:F4"), markup("A1:F4"), markup("A1:F4")),
        (
            markup("A1:C4", "E1:F4", labels={"A2": "H"}, names={1: "a", 2: "theirs"}),
            markup("A1:C4", "E1:F4", labels={"A4": "B"}, names={2: "mine"}),
            markup("A1:C4", "E1:F4", labels={"A2": "H", "A4": "B"}, names={1: "a", 2: "mine"}),
        ),
        (Markup("list", (), ()), markup("A1:C9", "E1:F4"), markup("A1:C9")),
        (markup("A1:C9", "E1:F4"), Markup("list", (), ()), Markup("list", (), ())),
    ],
)
def test_each_side_keeps_what_it_changed(theirs, mine, expected):
    found = merged(BASE, theirs, mine)
    assert replace(found, tables=tuple(sorted(found.tables, key=lambda table: table.range))) == expected


def test_one_sides_name_and_the_others_type_meet_in_a_column():
    def with_column(**change):
        return Markup(tables=(replace(BASE.tables[0], columns=(ColumnMark(line=2, **change),)),))

    found = merged(markup("A1:C4"), with_column(name="cost"), with_column(type="DOUBLE"))
    assert found == with_column(name="cost", type="DOUBLE")
