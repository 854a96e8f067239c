"""Refusing a page before its tree is built, if that would take time or memory out of proportion."""

import re
from collections import Counter

from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.settings import Limits
from xlindy_dagster.stages.cells.limits import check_cell_count

_TAGS_A_CELL = 10
_MOST_OPEN = 2000
_BETWEEN_CELLS = re.compile(r"(?:<(?!t[dhr][\s>])[^<]*+)++", re.IGNORECASE)
_TAG = re.compile(r"<(/?)([a-z][^\s/<>]*)", re.IGNORECASE)
# These have no end tag, or the next of their kind implies it.
_NEVER_PILE_UP = {
    *("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source", "track", "wbr"),
    *("p", "li", "dd", "dt", "option", "rt", "rp", "a"),
}


def check_size(page: str, limits: Limits) -> None:
    cells = sum(map(page.count, ("<td", "<TD", "<th>", "<th ", "<TH>", "<TH ")))
    check_cell_count(max(cells, page.count("<") // _TAGS_A_CELL - _MOST_OPEN), limits)
    # The standard has the parser look through the open elements at each tag, as far back as the cell.
    for stretch in _BETWEEN_CELLS.finditer(page):
        if stretch.end() - stretch.start() > 3 * _MOST_OPEN:
            _check_nesting(stretch[0].lower())


def _check_nesting(markup: str) -> None:
    unclosed: Counter[str] = Counter()
    depth = 0
    for tag in _TAG.finditer(markup):
        is_end, name = tag.groups()
        step = 0 if name in _NEVER_PILE_UP or ":" in name else -min(unclosed[name], 1) if is_end else 1
        unclosed[name] += step
        depth += step
        if depth > _MOST_OPEN:
            raise UnreadableFileError(
                f"is a web page that nests more than {_MOST_OPEN:,} elements. Save the data as xlsx, ods or csv."
            )
