import pytest

from support.sheets import sheet_from
from xlindy_dagster.sheet import Kind, spell
from xlindy_dagster.text.formulas import references


def test_numbers_are_spelled_in_plain_digits():
    assert sheet_from("12 | -1.5 | 123456789012345 | 0.00000012").texts.to_pylist() == [
        "12",
        "-1.5",
        "123456789012345",
        "0.00000012",
    ]


@pytest.mark.parametrize(
    ("kind", "number", "text"),
    [
        (Kind.DATE, 45658, "2025-01-01"),
        (Kind.DATE, 45658.75, "2025-01-01 18:00:00"),
        (Kind.TIME, 0.5, "12:00:00"),
        (Kind.DURATION, -1.5, "-36:00:00"),
        (Kind.BOOLEAN, 1, "TRUE"),
    ],
)
def test_other_values_have_one_spelling(kind, number, text):
    assert spell(kind, number) == text


def test_references_leave_out_strings_functions_and_other_sheets():
    formula = "=SUM($B$2:B9)+LOG10(C1)&\"D4\"+Other!E5+'Q1 A1'!F6:F9"
    assert [box.a1 for box in references(formula)] == ["B2:B9", "C1:C1"]
