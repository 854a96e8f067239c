"""Telling text from binary data, and which encoding and kind of text it is."""

import codecs
import io
import re
from contextlib import suppress
from itertools import islice

from chardetng_py import EncodingDetector

from xlindy_dagster.stages.cells.signatures import has_foreign_signature

_HEAD_BYTES = 1 << 14
_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF32_LE: "utf-32", b"\xff\xfe": "utf-16", b"\xfe\xff": "utf-16"}
# The Encoding Standard, whose names the detector and web pages use, means Windows' wider code pages by these.
_WIDER = {"iso8859-1": "cp1252", "ascii": "cp1252", "shift_jis": "cp932", "euc_kr": "cp949", "gb2312": "gbk"}
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1b]")
_MARKUP = re.compile(
    r"<(\?xml|!doctype|!--|(html|head|body|table|meta|div|style|svg|script|link|title|h[1-6]|p|b|br|span|font|center|form)[\s>]|[\w:]+\s+xmlns)",
    re.I,
)
_JSON = re.compile(r'(\[\s*)?\{\s*"[^"\n]*"\s*:')
_DECLARED = re.compile(rb"""<[^<>]{0,200}(?:encoding|charset)\s*=\s*["']?(?!utf|unicode)([\w-]{1,30})""", re.I)


def text_encoding(content: bytes, chosen: str | None = None) -> str | None:
    """None for what is not text."""
    given = next((name for mark, name in _MARKS.items() if content.startswith(mark)), chosen)
    if not text_head(content, given or "utf-8"):
        return None
    if given:
        return given
    # The detector reads 2 MB a second, so it gets only lines that tell. The domain makes it lean to the West.
    telling = b"".join(islice((line for line in io.BytesIO(content) if not line.isascii()), 2000))
    detector = EncodingDetector()
    detector.feed(telling[: 1 << 19], last=len(telling) <= 1 << 19)
    return _codec(content, detector.guess(tld=b"de", allow_utf8=True))


def _codec(content: bytes, guess: str) -> str:
    """What a page declares goes before a guess at a code page. Exporters write UTF-8 under any declaration."""
    if guess != "UTF-8" and (declared := _DECLARED.search(content, 0, _HEAD_BYTES)):
        with suppress(LookupError):
            guess = codecs.lookup(declared[1].decode().lower().replace("windows-", "cp")).name
    name = codecs.lookup(guess.replace("windows-", "cp")).name
    return _WIDER.get(name, name)


def text_head(content: bytes, encoding: str = "utf-8") -> str:
    """The start of a text file, good enough to tell its kind; empty if it is not text."""
    if has_foreign_signature(content):
        return ""
    head = content[:_HEAD_BYTES].decode(encoding, "replace").rstrip("\0").lstrip("\ufeff")
    allowed = len(head) / 100 + 2 * head.count(
        "\n"
    )  # a stray NUL or a terminal's colour codes, in however short a file
    return "" if len(_CONTROL.findall(head)) > allowed else head.lstrip()


def is_markup(head: str) -> bool:
    return bool(_MARKUP.match(head))


def foreign_text_kind(content: bytes) -> str | None:
    head = text_head(content)
    if is_markup(head):
        return "a web page with no table" if re.search("<html|<!doctype html", head, re.I) else "an XML document"
    if head.startswith(("ID;P", "TABLE\r\n0,1", "TABLE\n0,1")) and re.search(r"\n(C;|VECTORS)", head):
        return "in the SYLK or DIF format, which is not supported"
    return "a JSON document" if _JSON.match(head) else None
