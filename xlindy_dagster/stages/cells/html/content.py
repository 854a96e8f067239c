"""What a browser shows of an element: its text, parted by the tables inside it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from xlindy_dagster.stages.cells.html.styles import Attributes, StyleSheet

_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_BLOCKS = {"p", "div", "br", "li", "dt", "dd", "hr", "pre", "center", "section", "header", "footer", *_HEADINGS}
_NOT_SHOWN = {"script", "style", "title", "xml", "select", "template", "noframes", "iframe", "svg", "rt", "rp"}
_EMPHASES = {"b", "strong", "i", "em", "u", "sup", "s", "strike", "del", *_HEADINGS}
_COLLAPSIBLE = re.compile(r"[ \t\r\n\f]+")


@dataclass
class Line:
    runs: list[tuple[str, bool]] = field(default_factory=list)  # text, is superscript
    emphases: frozenset[str] | None = None  # the tags that all of its text lies in; None if it has no text
    link: str = ""
    comments: list[str] = field(default_factory=list)

    def add_text(self, text: str, emphases: frozenset[str]) -> None:
        self.runs.append((_COLLAPSIBLE.sub(" ", text), "sup" in emphases))
        if text.strip():
            self.emphases = emphases if self.emphases is None else self.emphases & emphases


class Table(NamedTuple):
    node: LexborNode
    is_hidden: bool


def attributes_of(node: LexborNode) -> Attributes:
    return {name: value or "" for name, value in node.attributes.items()}


class Contents:
    def __init__(self, tree: LexborHTMLParser, styles: StyleSheet) -> None:
        self._styles = styles
        self._is_by_excel = tree.css_first('meta[name="generator" i][content^="Microsoft Excel"]') is not None
        self._excel_comments = {node.id: node.text().strip() for node in tree.css("div.msocomtxt")}

    def of_cell(self, node: LexborNode) -> tuple[Line, list[Table]]:
        cell, first = Line(), node.first_child
        if first is None or (first.is_text_node and first.next is None):
            cell.add_text(first.text_content or "" if first else "", frozenset())
            return cell, []
        return cell, [part for part in self.parts(node, cell) if isinstance(part, Table)]

    def parts(self, root: LexborNode, cell: Line | None = None) -> Iterator[Line | Table]:
        """Paragraphs and tables in order. With a `cell`, all text goes there instead."""
        line = cell or Line()
        # Pages nest too deep to recurse. Each entry: a node (None ends a block), its emphases, whether it is hidden.
        pending: list[tuple[LexborNode | None, frozenset[str], bool]] = []
        pending += [(child, frozenset(), False) for child in root.iter(include_text=True)][::-1]
        while pending:
            node, emphases, is_hidden = pending.pop()
            if node is not None and node.is_text_node:
                if not is_hidden:
                    line.add_text(node.text_content or "", emphases)
                continue
            tag, attributes = ("br", {}) if node is None else (node.tag or "", {})
            if node is not None:
                if not node.is_element_node or tag in _NOT_SHOWN:
                    continue
                attributes = attributes_of(node)
                if self._takes_comment(node, attributes, line):
                    continue
                is_hidden = is_hidden or self._is_hidden(tag, attributes, line)
            if tag == "table" or (tag in _BLOCKS and not is_hidden):
                if cell:
                    cell.runs.append(("\n", False))
                elif line.runs:
                    yield line
                    line = Line()
            if node is None:
                continue
            if tag == "table":
                yield Table(node, is_hidden)
                continue
            if tag == "a" and not is_hidden:
                line.link = line.link or attributes.get("href", "")
            if tag in _BLOCKS:
                pending.append((None, emphases, is_hidden))
            emphases |= ({tag} & _EMPHASES) | self._styles.emphases(tag, attributes)
            pending += [(child, emphases, is_hidden) for child in node.iter(include_text=True)][::-1]
        yield line

    def _takes_comment(self, node: LexborNode, attributes: Attributes, line: Line) -> bool:
        """LibreOffice puts a comment in its cell. Excel puts a link there, to a list at the end of the page."""
        if node.tag == "comment":
            line.comments.append(node.text())
        elif attributes.get("class") == "msocomanch":
            line.comments.append(self._excel_comments.get(attributes.get("href", "").replace("#_mso", "_"), ""))
        else:
            return "mso-element:comment" in attributes.get("style", "")
        return True

    def _is_hidden(self, tag: str, attributes: Attributes, line: Line) -> bool:
        # Excel hides the end of a text that is too long for its column.
        is_clipped = self._is_by_excel and tag == "span" and line.emphases is not None
        return not is_clipped and self._styles.is_hidden(tag, attributes)
