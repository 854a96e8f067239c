"""Delimited text: CSV, TSV and their kin, as one sheet with a row for each record."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from xlindy_dagster.cells.draft import NAN, Cells, SheetDraft
from xlindy_dagster.cells.limits import Budget
from xlindy_dagster.cells.text_files import decode_text, foreign_text_kind, text_head
from xlindy_dagster.settings import Limits
from xlindy_dagster.sheet import Kind, Sheet

_PLAIN_NUMBER = re.compile(r"-?(?:[1-9][0-9]{0,2}\.(?![0-9]{3}$)[0-9]+|(?:0|[1-9][0-9]{3,})\.[0-9]+|[1-9][0-9]*)|0")


class DelimitedReader:
    priority = -100

    def accepts(self, content: bytes) -> bool:
        return bool(text_head(content)) and not foreign_text_kind(content)

    def read(self, content: bytes, limits: Limits) -> list[Sheet]:
        text = decode_text(content).rstrip("\0\x1a")
        csv.field_size_limit(1 << 30)
        if named := re.match(r'"?sep=(.)"?[^\S\r\n]*(?:\r\n?|\n)', text):
            delimiter, text = named[1], text[named.end() :]
        else:
            delimiter = max("\t;,|", key=lambda d: _score(text[:65536], d))
        draft = SheetDraft("Sheet1", Budget(limits))
        for row, record in enumerate(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter), 1):
            for col, value in enumerate(record, 1):
                if _PLAIN_NUMBER.fullmatch(plain := value.strip()):
                    says_more = len(plain) > 15 or ("." in plain and plain[-1] == "0")
                    draft.add(row, col, Kind.NUMBER, float(plain), draft.strings.add(plain) if says_more else -1)
                elif plain:
                    draft.add(row, col, Kind.TEXT, NAN, draft.strings.add(value))
        return [draft.finish()]


def _score(sample: str, delimiter: str) -> float:
    widths = Counter(len(r) for r in csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter) if len(r) > 1)
    return max(widths.values(), default=0) + widths.total()
