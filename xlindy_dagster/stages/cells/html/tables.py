"""Where the cells of a table lie, by the table model of the HTML standard."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from xlindy_dagster.geometry import Box
from xlindy_dagster.stages.cells.a1_formulas import MAX_COLS
from xlindy_dagster.stages.cells.html.content import attributes_of
from xlindy_dagster.stages.cells.html.styles import Attributes, StyleSheet

_GROUP_ORDER = {"thead": 0, "tbody": 1, "tfoot": 2}
_SPAN = re.compile(r"\s*\+?(\d{1,9})")


class Cell(NamedTuple):
    node: LexborNode
    attributes: Attributes
    is_hidden: bool


class Row(NamedTuple):
    attributes: Attributes
    is_hidden: bool
    cells: list[Cell]
    rows_left: int  # in its group, at whose end every span ends


def children(node: LexborNode, *tags: str) -> list[LexborNode]:
    return [child for child in node.iter() if child.tag in tags]


def rows_of(table: LexborNode, styles: StyleSheet) -> Iterator[Row]:
    for group in sorted(children(table, *_GROUP_ORDER), key=lambda group: _GROUP_ORDER[group.tag or ""]):
        rows, is_hidden = children(group, "tr"), styles.is_hidden(group.tag or "", attributes_of(group))
        for at, row in enumerate(rows, 1):
            own = attributes_of(row)
            described = [(node, attributes_of(node)) for node in children(row, "td", "th")]
            cells = [Cell(node, given, styles.is_hidden(node.tag or "", given)) for node, given in described]
            yield Row(own, is_hidden or styles.is_hidden("tr", own), cells, len(rows) - at)


def hides_whole_columns(table: LexborNode, styles: StyleSheet) -> bool:
    """Whether every row hides the same cells. Then they can keep their places without shifting the others."""
    patterns = (
        [at for at, cell in enumerate(row.cells) if cell.is_hidden]
        for row in rows_of(table, styles)
        if len(row.cells) > 1 and not row.is_hidden
    )
    first = next(patterns, None)
    return bool(first) and all(pattern == first for pattern in patterns)


def hidden_by_col_elements(table: LexborNode, styles: StyleSheet) -> Iterator[range]:
    col_no = 1
    for group in children(table, "colgroup"):
        for col in children(group, "col") or [group]:
            attributes = attributes_of(col)
            cols = range(col_no, col_no := col_no + (_span(attributes, "span") or 1))
            if styles.is_hidden("col", attributes):
                yield cols


def place(row: Row, row_no: int, spans_from_above: list[Box]) -> Iterator[Box]:
    """The box of each cell."""
    col_no, above = 1, sorted(spans_from_above, key=lambda span: -span.first_col)
    for cell in row.cells:
        while above and above[-1].first_col <= col_no:
            col_no = max(col_no, above.pop().last_col + 1)
        height, width = _span(cell.attributes, "rowspan"), min(_span(cell.attributes, "colspan") or 1, MAX_COLS)
        below = min(height - 1, row.rows_left) if height else row.rows_left
        yield Box(row_no, col_no, row_no + below, col_no + width - 1)
        col_no += width


def _span(attributes: Attributes, name: str) -> int:
    found = _SPAN.match(attributes[name]) if name in attributes else None
    return int(found[1]) if found else 1
