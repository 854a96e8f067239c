import pytest

from support.thesis import found, layout_from
from xlindy_dagster.stages.extracted_tables.tirs import TirsDetector

TIRS = TirsDetector()


@pytest.mark.parametrize(
    ("picture", "expected"),
    [
        pytest.param("T\nH|H\n|\nD|D\nN", ["A2:B4"], id="S1: a fence need not touch its data"),
        pytest.param("G|D|D\nG|D|D", ["A1:C2"], id="S1: attributes are a fence"),
        pytest.param("H|N|H|N|H\nD|D|D|D|D", ["A1:E2"], id="S2: a composite fence"),
        pytest.param("H|H|H\nD|D|D\nD|H|H\nD|D|D", ["A1:C2", "A3:C4"], id="S3: a fence inside the data"),
        pytest.param("H|H|H\nD|D|D\nD|H|D\nD|D|D", ["A1:C4"], id="S3: a short fence breaks nothing"),
        pytest.param("D|D|D\nD|D|D\nD|H|H\nD|D|D\n|\nD", ["A1:C6"], id="S3 then S8: data with no fence above"),
        pytest.param("H|H|H|H|H\nD||D||D", ["A1:E2"], id="S4: sparse data"),
        pytest.param("H||H||H\nD||D||D", ["A1:E2"], id="S5: everything sparse"),
        pytest.param("H|H\nD|D\n|\n|\nB|B\nH|H\nD|D", ["A1:B5", "A6:B7"], id="S6: between goes to the upper table"),
        pytest.param("H|H||||H|H\nD|D|||B|D|D", ["A1:E2", "F1:G2"], id="S6: or to the left one"),
        pytest.param("H|H|H\nD|D|D\nD||H|H\nD||D|D", ["A1:D4"], id="S7: tables that overlap are merged"),
        pytest.param("H|H||H|H\nD|D||D|D\n|\n||||B", ["A1:B2", "D1:E4"], id="S8: the rest joins the nearest"),
        pytest.param("H\nD\n|\nD", [], id="a table is at least two by two"),
        pytest.param("D|D\nH|H", [], id="C1: a fence is above or on the left"),
    ],
)
def test_steps(picture, expected):
    assert found(TIRS, picture) == expected


def test_a_fence_must_overlap_its_data():
    picture = "H|H\nD|D|D|D|D"
    assert found(TIRS, picture) == []
    assert found(TirsDetector(min_overlap=0.4), picture) == ["A1:E2"]


def test_headers_on_the_left_make_a_transposed_table():
    [table] = TIRS.detect(layout_from("H|D|D\nH|D|D"))
    assert (table.box.a1, table.is_transposed) == ("A1:C2", True)
