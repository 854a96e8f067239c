"""Sheets written as text, so that a test shows its input."""

import re
import textwrap
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from openpyxl.styles import Font

from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Kind, Sheet, Style
from xlindy_dagster.stage_results import CellLabels, Label

SHARED = Path(__file__).parents[3] / "shared"
CORPUS = SHARED / "corpus"
needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason="the labelled corpus is not beside the project")

LETTERS = dict(zip("DHBGTNO", Label, strict=True))  # B is derived, as in the thesis


def grid(picture):
    """Row, column, value and boldness of each cell. `*x*` is bold, and `'12` is text."""
    for row_no, line in enumerate(textwrap.dedent(picture).strip("\n").split("\n"), 1):
        for col_no, piece in enumerate(line.split("|"), 1):
            if text := piece.strip():
                is_bold = len(text) > 2 and text[0] == text[-1] == "*"
                text = text[1:-1] if is_bold else text
                if re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?", text):
                    yield row_no, col_no, float(text) if "." in text else int(text), is_bold
                else:
                    yield row_no, col_no, text.removeprefix("'"), is_bold


def sheet_from(picture, merges=(), name="Sheet1", **attributes):
    cells = list(grid(picture))
    strings = list(dict.fromkeys(value for _, _, value, _ in cells if isinstance(value, str)))
    text_ids = np.array([strings.index(c[2]) if isinstance(c[2], str) else -1 for c in cells], np.int32)
    return Sheet(
        name=name,
        rows=np.array([c[0] for c in cells], np.int32),
        cols=np.array([c[1] for c in cells], np.int32),
        kinds=np.where(text_ids >= 0, Kind.TEXT, Kind.NUMBER).astype(np.uint8),
        numbers=np.array([np.nan if isinstance(c[2], str) else c[2] for c in cells], float),
        text_ids=text_ids,
        strings=strings,
        style_ids=np.array([c[3] for c in cells], np.int32),
        styles=[Style(), Style(is_bold=True)],
        formula_ids=np.full(len(cells), -1, np.int32),
        formulas=[],
        merges=[Box.from_a1(merge) for merge in merges],
        **attributes,
    )


def labelled_sheet_from(picture, **attributes):
    """A sheet whose cells are the letters of their own labels, and those labels."""
    labels = np.array([LETTERS[value] for _, _, value, _ in grid(picture)], np.uint8)
    return sheet_from(picture, **attributes), CellLabels(labels, np.ones(len(labels), np.float32))


def write_xlsx(path, picture, name="Sheet1", merges=()):
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet.title = name
    for row_no, col_no, value, is_bold in grid(picture):
        cell = sheet.cell(row_no, col_no, value)
        if is_bold:
            cell.font = Font(name="Calibri", size=11, bold=True)
    for merge in merges:
        sheet.merge_cells(merge)
    path.parent.mkdir(parents=True, exist_ok=True)
    workbook.save(path)
    return path
