"""All of a sheet but its cells, to and from the JSON in `_sheet_looks`."""

import json
from dataclasses import astuple
from typing import Any

import numpy as np

from xlindy_dagster.geometry import Box
from xlindy_dagster.problems import Problem
from xlindy_dagster.sheet import Comment, Sheet, Style, TableObject

_PLAIN = ("frozen_rows", "frozen_cols", "is_right_to_left", "delimiter", "decimal_mark")
_LINE_SETS = ("hidden_rows", "hidden_cols")
_BY_LINE = ("row_heights", "col_widths", "row_outline_levels")

# The views read these typed copies, since not every client of DuckDB has its JSON extension.
TYPED_LOOKS = """
    from_json(json -> 'styles', '[{"fill_color": "VARCHAR", "font_color": "VARCHAR", "is_bold": "BOOLEAN",
        "is_struck_out": "BOOLEAN", "number_format": "VARCHAR"}]') AS styles,
    from_json(json -> 'comments',
        '[{"row_no": "INTEGER", "col_no": "INTEGER", "text": "VARCHAR", "author": "VARCHAR"}]') AS comments,
    from_json(json -> 'hyperlinks', '[{"row_no": "INTEGER", "col_no": "INTEGER", "to": "VARCHAR"}]') AS hyperlinks"""


def used_styles(sheet: Sheet) -> tuple[list[Style], Any]:
    """The styles that the cells have, and each cell's index among them."""
    is_used = np.zeros(len(sheet.styles), bool)
    is_used[sheet.style_ids] = True
    ids = sheet.style_ids if is_used.all() else (np.cumsum(is_used) - 1)[sheet.style_ids]
    return [sheet.styles[i] for i in np.flatnonzero(is_used).tolist()], ids


def looks_to_json(sheet: Sheet, styles: list[Style]) -> str:
    defaults = Style._field_defaults
    looks = {
        "styles": [{k: v for k, v in zip(Style._fields, s, strict=True) if v != defaults[k]} for s in styles],
        "merges": sheet.merges,
        "comments": [comment._asdict() for comment in sheet.comments],
        "hyperlinks": [{"row_no": row, "col_no": col, "to": to} for (row, col), to in sheet.hyperlinks.items()],
        "table_objects": sheet.table_objects,
        "superscript_tails": {sheet.strings[i]: length for i, length in sheet.superscript_tails.items()},
        "problems": [astuple(problem) for problem in sheet.problems],
        **{name: getattr(sheet, name) for name in _PLAIN},
        **{name: getattr(sheet, name).tolist() for name in _LINE_SETS},
        **{name: [list(getattr(sheet, name)), list(getattr(sheet, name).values())] for name in _BY_LINE},
    }
    return json.dumps(looks, separators=(",", ":"), default=lambda scalar: scalar.item())


def looks_from_json(text: str, strings: list[str]) -> dict[str, Any]:
    """Keyword arguments for `Sheet`."""
    looks = json.loads(text)
    tails = looks["superscript_tails"]
    return {
        "styles": [Style(**style) for style in looks["styles"]] or [Style()],
        "comments": [Comment(**comment) for comment in looks.get("comments", ())],
        "hyperlinks": {(link["row_no"], link["col_no"]): link["to"] for link in looks.get("hyperlinks", ())},
        "merges": [Box(*merge) for merge in looks["merges"]],
        "table_objects": [TableObject(Box(*box), *rest) for box, *rest in looks["table_objects"]],
        "superscript_tails": {i: tails[string] for i, string in enumerate(strings) if string in tails} if tails else {},
        "problems": [Problem(*problem) for problem in looks["problems"]],
        **{name: looks[name] for name in _PLAIN if name in looks},
        **{name: np.array(looks[name], np.int32) for name in _LINE_SETS},
        **{name: dict(zip(*looks[name], strict=True)) for name in _BY_LINE},
    }
