import re
from dataclasses import replace

import numpy as np
import pytest

from support.sheets import sheet_from
from xlindy_dagster.geometry import position
from xlindy_dagster.sheet import Style
from xlindy_dagster.stages.cell_features import is_categorical, sheet_to_features, words
from xlindy_dagster.stages.cell_features.formula import FormulaType
from xlindy_dagster.stages.cell_features.survey import Content
from xlindy_dagster.text import looks

SALES = """
    *Sales* |     |
    Region  | Q1  | Q2
    North   | 137 | 12.5
    South   | 709 | 91.25
    Total   | 846 | 103.75
            |     |
    Note: provisional
"""


def features_at(sheet, reference):
    features = sheet_to_features(sheet)
    row, col = position(reference)
    cell = sheet.find(np.array([row]), np.array([col]))[0]
    return dict(zip(features.names, features.matrix[features.stand_ins[cell]].tolist(), strict=True))


def with_formulas(sheet, **formulas):
    formula_ids = sheet.formula_ids.copy()
    formula_ids[sheet.find(*np.array([position(reference) for reference in formulas]).T)] = range(len(formulas))
    return replace(sheet, formula_ids=formula_ids, formulas=list(formulas.values()))


def test_every_sheet_gets_the_same_finite_features_with_names_fit_for_sql():
    one, other = sheet_to_features(sheet_from("7")), sheet_to_features(sheet_from(SALES))
    assert one.names == other.names
    assert all(re.fullmatch(r"[a-z][a-z_]*", name) for name in one.names)
    assert np.isfinite(one.matrix).all() and np.isfinite(other.matrix).all()
    assert is_categorical("top_content_type") and not is_categorical("top_matches_type")


def test_empty_sheet_has_no_features():
    assert sheet_to_features(sheet_from("|")).matrix.size == 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("NET SALES", {"is_upper": 1, "value_tokens": 2, "value_length": 9, "is_alpha": 1}),
        ("Period:", {"last_is_colon": 1, "is_capitalized": 1}),
        ("1) Estimated", {"is_numbered_list": 1, "starts_like_footnote": 1}),
        ("a@b.org", {"is_email": 1, "contains_special": 1}),
        ("n/a", {"is_na": 1}),
        ("Zwischensumme", {"contains_total": 1}),
        ("ИТОГО", {"contains_total": 1}),
        ("合計", {"contains_total": 1}),
        ("Summer totally", {"contains_total": 0}),
        ("2019", {"is_year_range": 1, "value_length": 1}),
        ("'1.234,50", {"content_type": Content.NUMBER, "is_float": 1}),
        ("(1,200)", {"content_type": Content.NUMBER, "is_float": 0}),
        ("31/12/2024", {"content_type": Content.DATE}),
    ],
)
def test_content(text, expected):
    assert features_at(sheet_from(text), "A1").items() >= expected.items()


def test_both_regex_engines_agree():
    strings = ["Grand TOTAL", "Summer", "ВСЕГО", "1\u00a0234,5", "€ 5", "(NA)", "…", "2024-01-31", "\u00a0a", "合計"]
    for way in (looks.TOTAL, looks.says_total), (looks.INDENTED, looks.INDENTED.match):
        few = words.matching(strings, *way)
        assert few.any()
        assert (words.matching(strings * 200, *way)[:10] == few).all()


def test_style_font_and_geometry():
    sheet = sheet_from(SALES, merges=["A1:C1"], col_widths={1: 20, 2: 10, 3: 5}, row_heights={1: 30})
    sheet.styles[1] = Style(is_bold=True, font_size=14, fill_color="FF0000", horizontal="center", border_top="double")
    expected = {"is_bold": 1, "font_size": 14, "has_fill_color": 1, "horizontal_alignment": 3, "border_top": 13}
    expected |= {"is_merged": 1, "cell_n_cols": 3, "cell_is_horizontal": 1, "cell_width": 35, "cell_height": 30}
    assert features_at(sheet, "A1").items() >= expected.items()


def test_neighbours():
    sheet = sheet_from(SALES, merges=["A1:C1"])
    expected = {"top_is_merged": 1, "right_content_type": Content.OUTSIDE, "bottom_content_type": Content.NUMBER}
    assert features_at(sheet, "C2").items() >= (expected | {"left_matches_type": 1, "is_second_row": 1}).items()
    expected = {"top_content_type": Content.EMPTY, "top_distance": 2, "right_distance": 0, "is_last_row": 1}
    assert features_at(sheet, "A7").items() >= expected.items()


def test_formulas_and_the_cells_that_they_read():
    sheet = with_formulas(sheet_from(SALES), B5="=SUM(B3:B4)", C5="=SUM(C3:C4)", A1='=IF(A3="SUM(",LEFT(A4,2),1)')
    expected = {"formula_type": FormulaType.AGGREGATE, "is_shared_formula": 1, "formula_rows_read": 2}
    assert features_at(sheet, "B5").items() >= expected.items()
    assert features_at(sheet, "A1").items() >= {"formula_type": FormulaType.MIXED, "has_aggregate_function": 0}.items()
    types = [features_at(sheet, reference)["reference_type"] for reference in ("B3", "A3", "A4", "A5")]
    assert types == [FormulaType.AGGREGATE, FormulaType.LOGIC, FormulaType.TEXT, FormulaType.NONE]


def test_row_that_sums_others_is_noticed_in_numbers_stored_as_text():
    sheet = sheet_from("a | 1.200,50 \n b | 3.411,25 \n c | 4.611,75 \n d | 977,10")
    assert [features_at(sheet, f"A{row}")["sum_above_share"] for row in (2, 3, 4)] == [0, 1, 0]


def test_total_of_totals_counts_only_its_own_terms():
    sheet = sheet_from("all | 1000 \n a | 700 \n a1 | 450 \n a2 | 130 \n a3 | 120 \n b | 300")
    assert [features_at(sheet, f"A{row}")["outline_terms_below"] for row in (1, 2, 3)] == [2, 3, 0]


def test_hiding_lines_changes_no_feature():
    hidden = sheet_from(SALES, hidden_rows=np.array([3]), hidden_cols=np.array([2]), row_heights={3: 0})
    assert (sheet_to_features(hidden).matrix == sheet_to_features(sheet_from(SALES)).matrix).all()
