"""Excel 2 to 2003 binary workbooks, through xlrd."""

import io
from functools import cache, partial
from typing import Any

from xlindy_dagster.cells.draft import NAN, SheetDraft, Strings, superscript_tail
from xlindy_dagster.cells.limits import Budget
from xlindy_dagster.cells.refusals import COMPOUND_MAGIC, has_stream
from xlindy_dagster.cells.serial_dates import DAYS_1900_TO_1904
from xlindy_dagster.cells.xls_styles import xls_style
from xlindy_dagster.geometry import Box
from xlindy_dagster.settings import Limits
from xlindy_dagster.sheet import Kind, Sheet


class XlsReader:
    priority = -10

    def accepts(self, content: bytes) -> bool:
        if content.startswith(COMPOUND_MAGIC):
            return any(has_stream(content, name) for name in ("Workbook", "Book", "WORKBOOK", "BOOK"))
        return content[:2] in (b"\x09\x00", b"\x09\x02", b"\x09\x04", b"\x09\x08") and content[2:4] in (
            b"\x04\x00",
            b"\x06\x00",
            b"\x08\x00",
            b"\x10\x00",
        )

    def read(self, content: bytes, limits: Limits) -> list[Sheet]:
        import xlrd

        book = xlrd.open_workbook(
            file_contents=content,
            formatting_info=True,
            ragged_rows=True,
            logfile=io.StringIO(),
            ignore_workbook_corruption=True,
        )
        style_of = cache(partial(xls_style, book))
        budget = Budget(limits)
        return [
            _sheet(book, s, SheetDraft(s.name, budget, style_of, Strings(), DAYS_1900_TO_1904 * book.datemode))
            for s in book.sheets()
        ]


def _sheet(book: Any, source: Any, draft: SheetDraft) -> Sheet:
    import xlrd

    for row in range(source.nrows):
        for col, (kind, value) in enumerate(zip(source.row_types(row), source.row_values(row), strict=True)):
            if kind in (0, 6):
                continue
            style = source.cell_xf_index(row, col)
            if kind == 1:
                tail = 0
                if runs := source.rich_text_runlist_map.get((row, col)):
                    starts = [(0, book.xf_list[style].font_index), *runs]
                    ends = [start for start, _ in runs] + [len(value)]
                    tail = superscript_tail(
                        [
                            (value[a:b], f < len(book.font_list) and book.font_list[f].escapement == 1)
                            for (a, f), b in zip(starts, ends, strict=True)
                        ]
                    )
                draft.add(row + 1, col + 1, Kind.TEXT, NAN, draft.strings.add(value, tail), style)
            elif kind == 5:
                draft.add(
                    row + 1,
                    col + 1,
                    Kind.ERROR,
                    NAN,
                    draft.strings.add(xlrd.error_text_from_code.get(value, "#N/A")),
                    style,
                )
            else:
                draft.add(row + 1, col + 1, Kind.BOOLEAN if kind == 4 else Kind.NUMBER, value, -1, style)
    draft.merges = [Box(top + 1, left + 1, bottom, right) for top, bottom, left, right in source.merged_cells]
    for row, info in source.rowinfo_map.items():
        draft.row_heights[row + 1] = info.height / 20
        if info.hidden:
            draft.hidden_rows.append(row + 1)
        if info.outline_level:
            draft.row_outline_levels[row + 1] = info.outline_level
    for col, info in source.colinfo_map.items():
        draft.describe_columns([col + 1], info.width / 256, bool(info.hidden))
    if source.panes_are_frozen:
        draft.frozen_rows, draft.frozen_cols = source.horz_split_pos, source.vert_split_pos
    draft.is_hidden = bool(source.visibility)
    draft.is_right_to_left = bool(source.columns_from_right_to_left)
    return draft.finish()
