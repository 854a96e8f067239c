"""A total that the boxes cut off from its table."""

import pytest

from support.extraction import given


@pytest.mark.parametrize(("first", "codes"), [(132, ["possible_total"]), (133, [])])
def test_a_first_record_that_sums_the_table_above_is_reported(first, codes):
    picture = (
        f"Topic | Votes\nLaw | 41\nSeeds | 17\nFunds | 52\nParks | 22\n | \nTopic | Votes\nChart | {first}\nLate | 4"
    )
    above, below = given(picture, ["A1:B5", "A7:B9"]).extraction.tables
    assert (above.problems, [problem.code for problem in below.problems]) == ([], codes)
