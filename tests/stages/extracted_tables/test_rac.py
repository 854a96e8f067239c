from support.thesis import found, layout_from
from xlindy_dagster.stages.extracted_tables.rac import RacDetector

RAC = RacDetector()


def test_titles_and_notes_stay_outside_and_gaps_inside():
    picture = """
        T |
        H | H
          |
        D | D
        B | B
        N |
    """
    assert found(RAC, picture) == ["A2:B5"]


def test_tables_side_by_side_fall_apart_when_long_edges_are_removed():
    picture = """
        H | H | | H | H
        D | D | | D | D
    """
    assert found(RAC, picture) == ["A1:B2", "D1:E2"]
    assert found(RacDetector(max_inner_gap=1), picture) == ["A1:E2"]


def test_a_valid_header_starts_a_table_even_where_tables_touch():
    assert found(RAC, "H|H\nD|D\nH|H\nD|D") == ["A1:B2", "A3:B4"]


def test_upper_headers_join_the_last_valid_one():
    """Figure 6.8 a."""
    picture = """
        H |   | H |
        H | H | H | H
        D | D | D | D
    """
    assert found(RAC, picture) == ["A1:D3"]


def test_misclassified_cells_do_not_split_a_table():
    """Figure 6.8 b."""
    picture = """
        H | H | H | H | H
        H | D | H | H | H
        D | D | D | D | D
        D | H | H | D | D
        D | D | D | D | D
    """
    assert found(RAC, picture) == ["A1:E5"]
    assert found(RacDetector(min_alignment=0.4), picture) == ["A1:E3", "A4:E5"]


def test_a_column_cut_off_by_a_gap_joins_the_nearest_table():
    """Figures 6.7 and 6.9: the lone column hangs on the upper table until the overlap is handled."""
    picture = """
        H | H | H | H | H | H | H | H | H
        D | D | D | D | D | D | D | D | D
          |   |   |   |   |   |   |   |
        H | H |   | H |   |   | N | H | H
        D | D |   | D |   |   |   | D | D
    """
    assert found(RAC, picture) == ["A1:I2", "A4:D5", "H4:I5"]
    assert found(RacDetector(max_pairing_gap=0), picture) == ["A1:I2", "A4:B5", "H4:I5"]


def test_a_column_midway_between_two_tables_joins_neither():
    assert found(RAC, "H|H||D||H|H\nD|D||D||D|D") == ["A1:B2", "F1:G2"]


def test_a_table_needs_a_header_data_and_two_columns():
    assert [found(RAC, picture) for picture in ("H\nD", "H|H", "D|D\nD|D")] == [[], [], []]


def test_the_top_header_is_still_tried_after_very_many_invalid_ones():
    layout = layout_from("H|H|H\n" + "D|D|D\nH|D|D\n" * 600)
    assert [table.box.a1 for table in RAC.detect(layout)] == ["A1:C1201"]
