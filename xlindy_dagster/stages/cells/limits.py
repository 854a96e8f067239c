"""Refusing a workbook that is past a limit, before it has cost the time and memory."""

from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.settings import MIB, Limits


def _past(what: str, setting: str) -> UnreadableFileError:
    return UnreadableFileError(f"{what}. Split the file, or raise the setting limits.{setting}.")


def check_file_size(size: int, limits: Limits) -> None:
    if size > limits.max_file_mb * MIB:
        raise _past(f"is {size / MIB:,.1f} MB, past the limit of {limits.max_file_mb:g} MB", "max_file_mb")


def check_inflated_size(size: int, limits: Limits) -> None:
    if size > limits.max_inflated_mb * MIB:
        raise _past(f"inflates past the limit of {limits.max_inflated_mb:g} MB", "max_inflated_mb")


def check_cell_count(count: int, limits: Limits) -> None:
    if count > limits.max_cells:
        raise _past(f"has too many cells, more than the limit of {limits.max_cells:,}", "max_cells")


class Budget:
    """What all the sheets of one workbook have used so far."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.cells = 0

    def spend_cells(self, count: int) -> None:
        self.cells += count
        check_cell_count(self.cells, self.limits)
