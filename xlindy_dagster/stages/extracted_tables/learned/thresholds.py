"""The numbers that bound the detector's work and decide what it reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Thresholds:
    context_lines: int = 3  # kept on each side of a change when like lines are folded
    fine_lines: int = 48  # past this many, lines count as alike when only their rough make-up is
    like_changes: int = 24  # of a change that recurs, this many are kept at each end
    max_grid_lines: int = 4000  # a larger grid is cut in two
    max_grid_cells: int = 250_000
    max_formulas: int = 200  # read for the ranges that they tie together
    min_edge: float = 0.008  # probability from which a line is tried as a border
    min_pair: float = 0.002  # the same for two opposite borders together
    min_against_rival: float = 0.02  # what a span needs beside one that is certain
    band_chance: float = 0.012  # of a run of rows between blank ones that no model proposed
    ends_a_start: int = 4
    new_strips: int = 8  # tried in each round, and more on a long sheet
    boxes_a_sheet: int = 24  # scored in full, and more on a long sheet
    many_tables: int = 12  # a sheet with more is read in windows
    many_like_tables: int = 4  # the same, for tables of one size
    tables_a_window: int = 4
    min_table: float = 0.7  # probability from which a box is reported as a table
    min_draft: float = 0.01  # the borders' chance from which a box is in the draft that generators start from
    sure_draft: float = 0.8  # the same, from which further rounds and the dear generators are spared
    max_thesis_regions: int = 200  # past this many, the thesis's detectors are not asked
    max_thesis_cells: int = 10_000
    proposed_lines: int = 1200  # scanned for the borders of proposed boxes, beyond those of the rules
    box_price: float = 0.5  # what one more box must add to the expected number of right ones
    cover_worth: float = 0.75  # what it adds to hold all the cells that any rival does
    suggested_odds: float = 30  # how many times likelier a box is when the sheet's family suggests it


THRESHOLDS = Thresholds()
