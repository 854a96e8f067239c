"""The thresholds of extraction."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rules:
    # Values
    max_misfit_share: float = 0.34  # of a typed column; with more it is text
    max_stray_words: int = 2  # that a column of amounts bears however short it is
    min_long_column: int = 200  # rows; when so long a column of whole numbers ends in words, it has turned to text
    max_exact_decimals: int = 6  # a stored double with more is a measurement or a quotient
    # Structure
    max_header_rows: int = 12
    max_depth: int = 12  # of row parents
    max_group_label_share: float = 0.7  # of rows that carry a label which is written once a group
    # Numbers outside every table
    min_loose_numbers: int = 4  # in a block that adjoins no table; fewer are the fields of a form
    max_loose_gap: int = 2  # lines without a number, within a block
    # Bounds on what one table or sheet yields
    max_blank_slots: int = 4_000_000
    max_slots_per_cell: int = 20
    max_problems: int = 100  # of one code
    max_named_cells: int = 5  # in one problem
    max_reported_columns: int = 3  # with a problem each for one cause; more share one
    max_listed_checks: int = 200  # of one total row or column and one outcome
    max_context_cells: int = 4000
    max_tables_a_passage: int = 50


RULES = Rules()
