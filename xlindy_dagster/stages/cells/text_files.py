"""Telling text from binary data, and which encoding and kind of text it is."""

import codecs
import re

from xlindy_dagster.stages.cells.code_pages import Guess, guess_code_page
from xlindy_dagster.stages.cells.signatures import has_foreign_signature

_HEAD_BYTES = 1 << 14
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1b]")
_MARKUP = re.compile(
    r"<(\?xml|!doctype|!--|(html|head|body|table|meta|div|style|svg|script|link|title|h[1-6]|p|b|br|span|font|center|form)[\s>]|[\w:]+\s+xmlns)",
    re.I,
)
_JSON = re.compile(r'(\[\s*)?\{\s*"[^"\n]*"\s*:')
_DECLARED_ENCODING = re.compile(rb"""(?:encoding|charset)\s*=\s*["']?([\w-]{1,30})""", re.IGNORECASE)


def _unicode_encoding(content: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return encoding
    head = content[:4096]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 8 and min(even, odd) < max(even, odd) / 10:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def text_head(content: bytes) -> str:
    """The start of a text file, good enough to tell its kind; empty if it is not text."""
    if has_foreign_signature(content):
        return ""
    head = content[:_HEAD_BYTES].decode(_unicode_encoding(content) or "utf-8", "replace").rstrip("\0")
    return "" if len(_CONTROL.findall(head)) > len(head) / 100 else head.lstrip()


def is_markup(head: str) -> bool:
    return bool(_MARKUP.match(head))


def foreign_text_kind(content: bytes) -> str | None:
    head = text_head(content)
    if is_markup(head):
        return "a web page with no table" if re.search("<html|<!doctype html", head, re.I) else "an XML document"
    if head.startswith(("ID;P", "TABLE\r\n0,1", "TABLE\n0,1")) and re.search(r"\n(C;|VECTORS)", head):
        return "in the SYLK or DIF format, which is not supported"
    return "a JSON document" if _JSON.match(head) else None


def text_encoding(content: bytes, declared: str | None = None) -> Guess:
    if encoding := _unicode_encoding(content):
        return Guess(encoding)
    for encoding in filter(None, ["utf-8", declared]):
        try:
            content.decode(encoding)
        except (UnicodeError, LookupError):
            continue
        return Guess(encoding)
    return guess_code_page(content)


def decode_markup(content: bytes) -> str:
    """Exporters often declare one encoding and write another, so what is declared is only tried."""
    declared = _DECLARED_ENCODING.search(content, 0, _HEAD_BYTES)
    name = declared[1].decode().lower() if declared else "utf-8"
    # As in browsers, Latin-1 means its superset. A name that could be read as ASCII cannot be UTF-16.
    name = "cp1252" if name in ("iso-8859-1", "latin1") else "utf-8" if name.startswith(("utf", "unicode")) else name
    return content.decode(text_encoding(content, name).encoding, "replace")
