"""Which relations are stored in typed columns. A native table costs a quarter of a MiB, and slows every opening."""

FEWEST_ROWS = 10_000
_FEWEST_VALUES = 200_000


def is_large(rows: int, columns: int) -> bool:
    return rows >= FEWEST_ROWS and rows * columns >= _FEWEST_VALUES
