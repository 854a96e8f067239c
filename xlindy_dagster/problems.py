"""What a stage reports when it cannot be sure, instead of guessing silently."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    """A row of `problems`. Whatever holds it (sheet or table) supplies the ids."""

    code: str
    message: str
    row_no: int | None = None
    col_no: int | None = None
