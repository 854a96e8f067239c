"""XML without entities, and without the namespaces in which writers differ."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NoReturn
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers import expat

from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.stages.cells.refusals import damaged

_REFERENCE = re.compile(r"&(#?\w*;?)")
_PREDEFINED = {"lt;": "<", "gt;": ">", "amp;": "&", "quot;": '"', "apos;": "'"}


class _RootReachedError(Exception):
    pass


@lru_cache(maxsize=4096)
def local_name(name: str) -> str:
    return name.rpartition("}")[2].rpartition(":")[2]


def _refuse_entities(*_: object) -> NoReturn:
    raise UnreadableFileError(
        "uses XML entities, which no spreadsheet program writes and which can expand without limit; "
        "no setting allows them. Save it again from a spreadsheet program."
    )


def _stop_at_root(*_: object) -> NoReturn:
    raise _RootReachedError


def new_parser() -> expat.XMLParserType:
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.EntityDeclHandler = _refuse_entities
    parser.SkippedEntityHandler = _refuse_entities
    return parser


@contextmanager
def well_formed(part: str) -> Iterator[None]:
    try:
        yield
    except (expat.ExpatError, ElementTree.ParseError) as error:
        raise damaged(f"{part} is cut short or is not well-formed XML: {error}") from error


def parse_text(parser: expat.XMLParserType, text: str) -> None:
    """Decoded text, whose declaration of an encoding no longer holds."""
    with well_formed("its content"):
        parser.Parse(text.lstrip(), True)


def parse_tree(content: bytes, part: str) -> Element:
    """The whole of a small part, with local names for tags."""
    prolog = new_parser()
    prolog.StartElementHandler = _stop_at_root
    content = content.lstrip()
    with well_formed(part):
        try:
            prolog.Parse(content, True)
        except _RootReachedError:
            del prolog
        root = ElementTree.fromstring(content)
    for element in root.iter():
        element.tag = local_name(element.tag)
    return root


def unescape_xml(text: str) -> str:
    """Character data as a parser would give it. Raises ValueError where a parser would stop."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _REFERENCE.sub(_referenced_character, text) if "&" in text else text


def _referenced_character(reference: re.Match[str]) -> str:
    name = reference[1]
    if name in _PREDEFINED:
        return _PREDEFINED[name]
    if not re.fullmatch("#([0-9]{1,7}|x[0-9A-Fa-f]{1,6});", name):
        raise ValueError(f"&{name} is not a character")
    character = chr(int(name[2:-1], 16) if name[1] == "x" else int(name[1:-1]))
    return character.encode().decode()  # refuses half a surrogate pair


def local_attributes(attributes: dict[str, str]) -> dict[str, str]:
    return {local_name(name): value for name, value in attributes.items()}


def is_true(value: str | None) -> bool:
    return value in ("1", "true")


def to_float(value: str | None, default: float = 0.0) -> float:
    """For sizes and the like, where a bad one is no reason to refuse the file."""
    if not value:
        return default
    try:
        number = float(value)
    except ValueError:
        return default
    return number if abs(number) < 1e9 else default
