"""Seeded mutations of our own files: each gives sound sheets or a clear refusal. FUZZ_ROUNDS makes the run longer."""

import os
import random
import re

import pytest

from support.cells import formulas, sheets_of, unzipped, values, xlsx_parts, zipped
from support.cells_samples import (
    SAMPLES,
    xls_sample,
)
from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.stages.cells.xlsx import stream as xlsx_stream

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "150"))
PIECES = [b"", b"0", b"-1", b"1e999", b"nan", b"4294967296", b"999999", b"\xff\xff", b"\0", b'"', b"&", b"&#xD800;"]
TARGETS = SAMPLES | {"xls records": lambda: xls_sample(bare=True)}


def mutated(content, chance):
    start = chance.randrange(len(content) + 1)
    stop = start + chance.choice([1, 2, 4, 30])
    spans = list(re.finditer(rb'(?<==")[^"<]*|(?<=>)[^<>]+(?=</)', content))
    match chance.randrange(6):
        case 0 | 1 if spans:
            value = chance.choice(spans)
            return content[: value.start()] + chance.choice([*PIECES, chance.choice(spans)[0]]) + content[value.end() :]
        case 0 | 1 | 2:
            piece = chance.choice([chance.randbytes(chance.choice([1, 2])), b"\xff" * 4, bytes(4)])
            return content[:start] + piece + content[start + len(piece) :]
        case 3:
            return content[:start] + chance.choice(PIECES) + content[stop:]
        case 4:
            return content[:stop] + content[start:]
    return content[:start]


def mutated_file(content, chance):
    """Most changes to a zip are made inside it, or its checksums would stop them all."""
    if not content.startswith(b"PK") or chance.random() < 0.2:
        return mutated(content, chance)
    parts = unzipped(content)
    name = chance.choice([name for name in parts if not re.search("theme|docProps|chart|drawing", name)])
    return zipped(parts | {name: mutated(parts[name], chance)})


def outcome(content):
    try:
        return [(values(sheet), formulas(sheet), sheet.row_heights) for sheet in sheets_of(content, max_cells=10_000)]
    except UnreadableFileError as error:
        assert re.fullmatch(r"(is|has|uses|inflates|holds) .{5,400}\.", str(error))
        return None


@pytest.mark.parametrize("name", TARGETS)
def test_every_outcome_is_a_result_or_a_clear_refusal(name):
    content = TARGETS[name]()
    outcomes = [outcome(mutated_file(content, random.Random(seed))) for seed in range(ROUNDS)]
    assert any(outcomes)


def test_the_scan_never_reads_other_values_than_the_parser(monkeypatch):
    rows = """<row r="1" ht="20"><c r="A1" t="s"><v>0</v></c><c r="B1" s="0"><f>A1&amp;1</f><v>1.5</v></c></row>
        <row r="10"><c r="A10" t="inlineStr"><is><t>a&lt;</t></is></c>
        <c r="AB10" t="b"><v>1</v></c><c r="AC10"/></row>"""
    compared = 0
    for seed in range(4 * ROUNDS):
        parts = xlsx_parts("ROWS", strings="<si><t>x</t></si>")
        sheet = parts["xl/worksheets/sheet1.xml"].encode().replace(b"ROWS", mutated(rows.encode(), random.Random(seed)))
        content = zipped(parts | {"xl/worksheets/sheet1.xml": sheet})
        monkeypatch.setattr(xlsx_stream, "SMALLEST_SCAN", 0)
        scanned = outcome(content)
        monkeypatch.setattr(xlsx_stream, "SMALLEST_SCAN", 1 << 40)
        if parsed := outcome(content):
            assert scanned == parsed, sheet
            compared += 1
    assert compared > ROUNDS / 2
