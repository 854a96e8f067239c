"""Seeded properties: what is written comes back, and whatever a box holds casts and is accounted for."""

import os
from itertools import product
from random import Random

import numpy as np
import pytest

from support.extraction import cast_records, given, land, read_sheet
from support.extraction_tables import WRITERS, random_table
from support.sheets import sheet_from
from xlindy_dagster.geometry import Box, address
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.tuples.results import ColumnEdit, TableEdits

SEEDS = range(int(os.environ.get("EXTRACTION_SEEDS", "14")))
ODDMENTS = [
    *["", "", "", "", "1", "2", "3", "-7", "2.5", "2024", "0", "123456789012345", "0.00000012", "Total", "*Total*"],
    *[
        "North",
        "*South*",
        "Total North",
        "Average",
        "1,234",
        "1.234,5",
        "'1.234",
        "(3)",
        "12%",
        "$4",
        "007",
        "n/a",
        "-",
        "a",
    ],
    *["1E+199", "99999999999999999999.5", "01/02/2024", "31.12.99", "2024-02-30", "2024-01-01 10:00", "9:30", "-99:30"],
    *["true", "#REF!", "Note: see below", "(1) A footnote.", "Key:", "in thousands", "٣", "²", "- of which", "...."],
]
TYPES = [None] * 8 + ["VARCHAR", "BIGINT", "DECIMAL(3,2)", "DOUBLE", "DATE", "TIMESTAMP", "TIME", "INTERVAL", "BOOLEAN"]


def written(folder, seed, file_format, may_transpose):
    table = random_table(Random(f"{file_format} {seed}"), file_format == "csv", may_transpose)
    WRITERS[file_format](folder / f"table.{file_format}", table)
    return table, folder / f"table.{file_format}"


def assert_same_data(landed, table):
    assert landed.header_paths == table.header_paths
    assert landed.rows == table.rows
    assert (landed.table.reconciliation, landed.problems) == ("agrees" if table.has_total else "not_checkable", [])


@pytest.mark.parametrize("file_format", WRITERS)
@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_table_comes_back_from_its_box(tmp_path, seed, file_format):
    table, path = written(tmp_path, seed, file_format, may_transpose=True)
    landed = given(read_sheet(path), [table.box.a1], is_transposed=table.is_transposed, **table.locale.settings)
    assert_same_data(landed, table)


def test_random_tables_come_back_through_the_default_pipeline(tmp_path):
    """The detector is a model and may miss a few boxes. Where it does not, nothing may differ."""
    cases, found = list(product(SEEDS, WRITERS)), 0
    for seed, file_format in cases:
        table, path = written(tmp_path, seed, file_format, may_transpose=False)
        landed = land(path, **table.locale.settings)
        if [extracted.box for extracted in landed.extraction.tables] == [table.box]:
            found += 1
            assert_same_data(landed, table)
    assert found >= 0.9 * len(cases)


def random_jumble(random):
    height, width = random.randint(1, 9), random.randint(1, 5)
    pools = [random.sample(ODDMENTS, random.choice([2, 4, 20])) for _ in range(width)]
    lines = [[random.choice(pool) for pool in pools] for _ in range(height)]
    lines[0][0], merges = lines[0][0] or "Name", []
    for row in range(1, height - 1, 2):
        col, down, across = random.randrange(width), random.randint(0, 1), random.randint(0, 1)
        if random.random() < 0.3 and col + across < width and down + across:
            anchor = lines[row][col]
            for line in lines[row : row + down + 1]:
                line[col : col + across + 1] = [""] * (across + 1)
            lines[row][col] = anchor
            merges.append(Box(row + 1, col + 1, row + 1 + down, col + 1 + across).a1)
    return sheet_from("\n".join(" | ".join(line) + " |" for line in lines), merges)


@pytest.mark.parametrize("seed", SEEDS)
def test_any_jumble_casts_and_no_cell_is_lost(seed):
    random = Random(seed)
    for _ in range(12):
        sheet = random_jumble(random)
        cells = [address(*position) for position in zip(sheet.rows.tolist(), sheet.cols.tolist(), strict=True)]
        labels, told = (
            {cell: random.choice(list(Label)) for cell in cells if random.random() < p} for p in (0.4, 0.03)
        )
        edits = TableEdits({line: ColumnEdit(data_type=random.choice(TYPES)) for line in range(1, 10)})
        landed = given(sheet, None, labels, told, edits, is_transposed=random.random() < 0.3)
        table = landed.table
        assert len(cast_records(table)) == len(table.row_paths) == len(table.record_lines)
        assert len({name.lower() for name in landed.names}) == len(table.columns)
        along, across = (sheet.cols, sheet.rows) if table.is_transposed else (sheet.rows, sheet.cols)
        in_record = np.isin(along, table.record_lines) & np.isin(across, [column.line for column in table.columns])
        elsewhere = [*landed.header_paths, *landed.row_paths, [item.text for item in landed.extraction.context]]
        texts = {text for path in elsewhere for text in path}
        assert {sheet.text_at(cell) for cell in np.flatnonzero(~in_record)} <= texts
