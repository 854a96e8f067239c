"""What a stage reports when it cannot be sure, instead of guessing silently."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

# error: data is missing, refused or held back. warning: a value may be wrong, so look. info: nothing to do.
Severity: TypeAlias = Literal["info", "warning", "error"]
SEVERITIES: tuple[Severity, ...] = ("info", "warning", "error")


@dataclass(frozen=True)
class Problem:
    """A row of `problems`. Whatever holds it (sheet or table) supplies the ids."""

    code: str
    message: str
    row_no: int | None = None
    col_no: int | None = None
    severity: Severity = "warning"
