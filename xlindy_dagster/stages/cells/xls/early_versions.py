"""Files of Excel 2 to 4, whose values, styles and layout xlrd reads."""

from typing import Any

import xlrd

from xlindy_dagster.sheet import Kind
from xlindy_dagster.stages.cells.draft import NAN, SheetDraft
from xlindy_dagster.stages.cells.xls.styles import HORIZONTAL


def fill(draft: SheetDraft, source: Any) -> SheetDraft:
    alignments = (xf.alignment.hor_align for xf in source.book.xf_list)
    centred = {index for index, alignment in enumerate(alignments) if alignment == HORIZONTAL.index("centerContinuous")}
    for row in range(source.nrows):
        for col, (cell_type, value) in enumerate(zip(source.row_types(row), source.row_values(row), strict=True)):
            if cell_type == xlrd.XL_CELL_BLANK:
                if centred and source.cell_xf_index(row, col) in centred:
                    draft.add_centred_blank(row + 1, col + 1)
            elif cell_type != xlrd.XL_CELL_EMPTY:
                draft.add(row + 1, col + 1, *_value(draft, cell_type, value), source.cell_xf_index(row, col))
    for (row, col), note in source.cell_note_map.items():
        draft.add_comment(row + 1, col + 1, note.text)
    for row, line in source.rowinfo_map.items():
        draft.describe_rows([row + 1], line.height / 20 or None, bool(line.hidden), line.outline_level or 0)
    for col, line in source.colinfo_map.items():
        draft.describe_columns(
            range(col + 1, col + 2), line.width / 256 if line.width >= 0 else None, bool(line.hidden)
        )
    if source.panes_are_frozen:
        draft.frozen_rows, draft.frozen_cols = source.horz_split_pos, source.vert_split_pos
    return draft


def _value(draft: SheetDraft, cell_type: int, value: Any) -> tuple[Kind, float, int]:
    if cell_type == xlrd.XL_CELL_TEXT:
        return Kind.TEXT, NAN, draft.strings.add(value)
    if cell_type == xlrd.XL_CELL_ERROR:
        return Kind.ERROR, NAN, draft.strings.add(xlrd.error_text_from_code.get(value, "#N/A"))
    if value - value != 0:  # infinite, or not a number
        return Kind.ERROR, NAN, draft.strings.add("#NUM!")
    return (Kind.BOOLEAN, bool(value), -1) if cell_type == xlrd.XL_CELL_BOOLEAN else (Kind.NUMBER, value, -1)
