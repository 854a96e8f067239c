"""Lines before which one table may end and another begin. They are features, and they give candidates their cuts."""

from collections.abc import Callable

import numpy as np

from xlindy_dagster.util.arrays import Bools, Floats

Feature = Callable[[str], Floats]  # by its name, a value a line

# The first few of each are rare within one table. It may have many of the others.
ROW_SEAMS = (
    *("new_header", "header_apart", "titled_header", "renamed_header", "names_among_numbers", "periods_after_values"),
    *("page_header", "gap_after_total", "wide_gap", "gap"),
)
COL_SEAMS = (
    *(
        "repeated_stub",
        "recoloured_stub",
        "titled_stub",
        "stub_of_other_length",
        "names_after_gap",
        "repeats_after_gap",
    ),
    *("stub", "other_length", "wide_gap", "gap"),
)
RARE_SEAMS = 6


def row_seams(of: Feature) -> list[Bools]:
    is_full, gaps = of("anchor") > 1, of("gap_before") * (of("lines_before") > 0)
    follows_values = is_full & (of("full_before_filled") > 0) & (of("full_before_header") <= 0.5)
    follows_total = of("full_before_derived") + of("full_before_total_word") > 0
    is_titled = (of("to_full_before") > 1) & (of("previous_page_word") == 0)
    starts, is_seen = follows_values & (of("header") > 0.5), of("repeat") > 0
    is_apart = (gaps > 1) | is_titled | follows_total
    return [
        starts & ~is_seen,
        starts & is_apart,
        starts & is_titled,
        follows_values & (of("repeat_past_head") > 0) & ~is_seen & (starts | (of("period") > 0.5)),
        follows_values & (of("number") == 0) & (of("under_number") > 0) & (of("over_number") > 0),
        follows_values & (of("period") > 0.5) & (of("full_before_period") <= 0.5),
        starts & is_seen & ~is_apart,
        (gaps > 0) & follows_total,
        gaps > 1,
        gaps > 0,
    ]


def col_seams(of: Feature) -> list[Bools]:
    """A stub is a column of names after one of numbers."""
    gaps = of("gap_before") * (of("lines_before") > 0)
    is_names = (of("anchor") > 1) & (of("number") < 0.5)
    is_stub, is_seen = is_names & (of("previous_number") >= 0.5), of("head_text_seen_left") > 0
    is_other_length = (of("lines_before") > 0) & (np.abs(of("short_by") - of("previous_short_by")) > 1)
    return [
        is_stub & is_seen,
        is_stub & (of("head_recoloured") > 0),
        is_stub & (of("head_has_title") > 0),
        is_stub & is_other_length,
        is_names & (gaps > 0),
        (is_seen | (of("heads_seen_ahead") > 1)) & (gaps > 0),
        is_stub,
        is_other_length,
        gaps > 1,
        gaps > 0,
    ]
