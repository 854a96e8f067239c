"""Feeding a large part to the XML parser, while its plain stretches take a faster way round it."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from xml.parsers.expat import XMLParserType

from xlindy_dagster.stages.cells.safe_xml import unescape_xml
from xlindy_dagster.stages.cells.values import unescape_ooxml
from xlindy_dagster.stages.cells.xlsx.events import SharedStringEvents, WorksheetEvents

# Below this the fixed cost of the NumPy pass is more than the parser's.
SMALLEST_SCAN = 3000
_LONGEST_ITEM = 1 << 23
_OTHER_ENCODING = re.compile(rb"""encoding\s*=\s*["'](?!utf-8)""", re.IGNORECASE)
_PLAIN_STRING = re.compile(r'<si><t(?: xml:space="preserve")?>([^<]*)</t>(?:<phoneticPr [^<>]*/>)?</si>')


def read_worksheet(chunks: Iterator[bytes], events: WorksheetEvents) -> None:
    _feed(chunks, events.parser, b"sheetData", b"row", partial(_scan_rows, events))


def read_shared_strings(chunks: Iterator[bytes], events: SharedStringEvents) -> None:
    _feed(chunks, events.parser, b"sst", b"si", partial(_scan_strings, events))


def _feed(
    chunks: Iterator[bytes], parser: XMLParserType, container: bytes, item: bytes, scan: Callable[[bytes, bytes], bool]
) -> None:
    """Offers `scan` runs of whole items and their namespace prefix. The parser gets all that it does not take."""
    pending = next(chunks, b"")
    opening = re.search(rb"<(\w+:|)%b(?:\s[^<>]*)?>" % container, pending)
    if opening and b"<!" not in pending[: opening.end()] and not _OTHER_ENCODING.search(pending, 0, 100):
        parser.Parse(pending[: opening.end()])
        pending, closing = pending[opening.end() :], b"</%b%b>" % (opening[1], item)
        for chunk in chain([b""], chunks):
            items, found, pending = (pending + chunk).rpartition(closing)
            if found and not scan(items := items + found, opening[1]):
                parser.Parse(items)
                if _may_hide_tags(items):
                    break
            if len(pending) > _LONGEST_ITEM:
                break
    for chunk in chain([pending], chunks):
        parser.Parse(chunk)
    parser.Parse(b"", True)


def _may_hide_tags(content: bytes) -> bool:
    """In a comment or CDATA, what looks like the end of an item may be none."""
    return b"<!" in content or b"<?" in content


def _scan_rows(events: WorksheetEvents, rows: bytes, prefix: bytes) -> bool:
    if len(rows) < SMALLEST_SCAN:
        return False
    from xlindy_dagster.stages.cells.xlsx.scan import scan_rows

    return scan_rows(events, rows.replace(b"<" + prefix, b"<").replace(b"</" + prefix, b"</") if prefix else rows)


def _scan_strings(events: SharedStringEvents, items: bytes, prefix: bytes) -> bool:
    if prefix or _may_hide_tags(items):
        return False
    try:
        pieces = _PLAIN_STRING.split(items.decode())
        texts = [
            unescape_ooxml(unescape_xml(text)) if "&" in text or "_x" in text or "\r" in text else text
            for text in pieces[1::2]
        ]
    except ValueError:
        return False
    done = 0
    for position, other_items in enumerate(pieces[::2]):
        if other_items and not other_items.isspace():
            events.strings.extend(texts[done:position])
            events.parser.Parse(other_items.encode())
            done = position
    events.strings.extend(texts[done:])
    return True
