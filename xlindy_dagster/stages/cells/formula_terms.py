"""A formula made ready for the calculator, which must never see what it would get silently wrong."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from xlindy_dagster.geometry import Box, column_number
from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stages.cells.a1_formulas import MAX_COLS, MAX_ROWS, letters_of

_CELL = r"\$?[A-Z]{1,3}\$?[0-9]{1,7}"
_BRACKETED = r"\[(?:[^\[\]']|'.)*+\]"
_TERM = re.compile(
    rf"""\s*+(?:(?P<constant>"(?:[^"]|"")*+"|\#(?:N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)|(?:TRUE|FALSE)(?![\w.(!\[]))
    |(?P<external>\[[^\]]*\][\w.]*!|'[^']*[\[\#][^']*\][^']*'!|\['[^']*'\#)
    |(?:(?P<sheet>'(?:[^']|'')++'|[\w.]++(?::[\w.]++)?)!)?(?:
        (?P<area>{_CELL}(?::(?:(?P=sheet)!)?{_CELL})?|\$?[A-Z]{{1,3}}:\$?[A-Z]{{1,3}}|\$?[0-9]{{1,7}}:\$?[0-9]{{1,7}})(?![\w.(\[])
        |(?P<name>(?:[^\W\d]|\\)[\w.\\?]*+)(?![(\[]))
    |(?P<function>[^\W\d][\w.]*+)\(
    |(?P<table>[\w.\\]*+)\[(?P<items>(?:[^\[\]']|'.|{_BRACKETED})*+)\]
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:E[-+]?[0-9]+)?)
    |(?P<sign>\S))""",
    re.IGNORECASE | re.VERBOSE,
)
_CORNER = re.compile(r"\$?([A-Z]*)\$?([0-9]*)")
_ABSOLUTE = re.compile(r"(?:\$[A-Z]+|\$[0-9]+|:)+")
_NEWER_PREFIXES = re.compile(r"^(?:_XLFN\.|_XLWS\.)+")
_VOLATILE = {"NOW", "TODAY", "RAND", "RANDBETWEEN", "RANDARRAY", "CELL", "INFO"}
_READS_FORMULAS = {"ISFORMULA", "FORMULATEXT"}  # the calculator gets cached values without their formulas
_READS_ANYWHERE = {"INDIRECT", "OFFSET"}
_TAKES_ARRAYS = {"SUMPRODUCT", "LOOKUP", "INDEX", "MMULT", "FILTER", "XLOOKUP", "XMATCH", "SORTBY", "UNIQUE", "LET"}
_OPERATORS = set("+-*/^&=<>%")
_MOST_TERMS = 20_000  # with its names written out
_DEEPEST = 128  # twice what Excel allows
_NOT_EXCELS = "it is not written as Excel stores formulas, with commas between arguments and English names"


class IncalculableError(Exception):
    """Its text completes "cannot be calculated: "."""


@dataclass
class Prepared:
    pieces: list[str] = field(default_factory=list)
    reads: list[tuple[int, Box]] = field(default_factory=list)  # with the index of the sheet
    reads_anywhere: bool = False

    @property
    def hides_subtotal(self) -> bool:
        """Excel leaves any formula with a SUBTOTAL out of another; the calculator only one that is nothing else."""
        return "SUBTOTAL(" in self.pieces and (
            self.pieces[0] != "SUBTOTAL(" or self.pieces.index(")") < len(self.pieces) - 1
        )

    @property
    def text(self) -> str:
        return "=" + "".join(self.pieces)


class Preparer:
    """Writes out names, table references and runs of sheets, and notes which cells a formula reads."""

    def __init__(self, sheets: Sequence[Sheet], prefixes: Sequence[str], is_known: Callable[[str], bool]) -> None:
        self._sheets, self._prefixes, self._is_known = sheets, prefixes, is_known
        self._sheet_nos = {sheet.name.lower(): no for no, sheet in enumerate(sheets)}
        tables = ((no, table) for no, sheet in enumerate(sheets) for table in sheet.table_objects if table.name)
        self._tables = {table.name.lower(): (no, table) for no, table in tables}
        self._columns: dict[str, dict[str, int]] = {}

    def prepare(self, formula_id: int, sheet_no: int, row_no: int, col_no: int) -> Prepared:
        """Raises `IncalculableError`."""
        self._result, self._place = Prepared(), (sheet_no, row_no, col_no)
        self._opened: list[str] = []  # brackets, and the names of functions
        self._ranges: list[int] = []  # the pieces that are ranges, where Excel expects no array
        self._operators: list[int] = []  # the pieces that stand between two values, outside all brackets
        self._write(self._sheets[sheet_no].formulas[formula_id], sheet_no, 0)
        if formula_id in self._sheets[sheet_no].workings.arrays:
            return self._result
        if any(map(self._is_operand, self._ranges)):
            # Excel takes one cell of the range, and the calculator all of them.
            raise IncalculableError("it calculates with a range where Excel takes one cell, as it is no array formula")
        self._cancel_exactly()
        return self._result

    def _cancel_exactly(self) -> None:
        """If a formula's last step adds two numbers that cancel but for rounding, Excel gives 0, which others test."""
        pieces = self._result.pieces
        sums = [at for at in self._operators if pieces[at] in "+-"]
        if sums and not any(pieces[at] in "&=<>" for at in self._operators):
            left, result = pieces[: sums[-1]], pieces[sums[-1] :]
            self._result.pieces = [
                "LET(left_,",
                *left,
                ",all_,left_",
                *result,
                ",IF(ABS(all_)<ABS(left_)*2^-48,0,all_))",
            ]

    def _is_operand(self, at: int) -> bool:
        pieces, reach = self._result.pieces, 1
        while at >= reach and pieces[at - reach] == "(" and pieces[at + reach] == ")":
            reach += 1
        return not _OPERATORS.isdisjoint([*pieces[: at - reach + 1][-1:], *pieces[at + reach :][:1]])

    def _add_reference(self, text: str, box: Box) -> None:
        if box.area > 1 and _TAKES_ARRAYS.isdisjoint(self._opened):
            self._ranges.append(len(self._result.pieces))
        self._result.pieces.append(text)

    def _write(self, formula: str, scope: int, depth: int) -> None:
        """The calculator stops at the first term that it does not expect, and answers for what came before."""
        result, opened, follows_value = self._result, self._opened, False
        outer = len(opened)
        for term in _TERM.finditer(formula.removeprefix("=").rstrip()):
            sign = term["sign"]
            if len(result.pieces) > _MOST_TERMS or depth + len(opened) > _DEEPEST:
                raise IncalculableError("it is too long, or nested too deeply")
            if term["external"]:
                raise IncalculableError("it refers to another file")
            if follows_value and (not sign or sign in "({"):
                raise IncalculableError(_NOT_EXCELS)
            if follows_value and sign and not opened and not depth:
                self._operators.append(len(result.pieces))
            follows_value = not term["function"] and (not sign or sign in ")}%")
            if sign:
                self._sign(sign, opened[-1] if len(opened) > outer else "")
            elif term["function"]:
                opened.append(self._function(term["function"]))
                result.pieces.append(opened[-1] + "(")
            elif term["area"]:
                self._area(term["sheet"], term["area"].replace(f"{term['sheet']}!", "").upper(), is_in_name=depth > 0)
            elif term["name"]:
                named_scope = self._sheets_named(term["sheet"])[0] if term["sheet"] else scope
                self._name(term["name"], named_scope, depth, "LET" in opened)
            elif term["items"] is not None:
                self._table_reference(term["table"], term["items"])
            else:
                result.pieces.append(term["number"] or term["constant"])
        if len(opened) > outer:
            raise IncalculableError(_NOT_EXCELS)

    def _sign(self, sign: str, inside: str) -> None:
        allowed = "+-*/^&=<>%:({@" + {"(": ")", "{": ",;}", "": ""}.get(inside, ",)")
        if sign not in allowed:
            raise IncalculableError(_NOT_EXCELS)
        if sign in "({":
            self._opened.append(sign)
        elif sign in ")}":
            self._opened.pop()
        self._result.reads_anywhere |= sign == ":"  # as in A1:INDEX(...)
        self._result.pieces.append(sign)

    def _function(self, written: str) -> str:
        name = _NEWER_PREFIXES.sub("", written.upper())
        if name in _VOLATILE:
            raise IncalculableError(f"the result of {name} depends on when or where the file is opened")
        if name in _READS_FORMULAS or not self._is_known(name):
            raise IncalculableError(f"the function {name} is not supported")
        sheet = self._sheets[self._place[0]]
        if name == "SUBTOTAL" and sheet.table_objects and len(sheet.hidden_rows):
            raise IncalculableError(f"{name} depends on which of the hidden rows a filter has hidden")
        self._result.reads_anywhere |= name in _READS_ANYWHERE
        return name

    def _sheets_named(self, written: str) -> range:
        names = (written[1:-1].replace("''", "'") if written[0] == "'" else written).lower()
        ends = [self._sheet_nos.get(name, -1) for name in ([names] if names in self._sheet_nos else names.split(":"))]
        if -1 in ends:
            raise IncalculableError(f"the file has no sheet {written}")
        return range(min(ends), max(ends) + 1)

    def _area(self, sheets: str | None, area: str, is_in_name: bool) -> None:
        if is_in_name and not _ABSOLUTE.fullmatch(area):
            raise IncalculableError("it uses a name that stands for other cells in each place")
        corners = [_CORNER.findall(corner)[0] for corner in area.split(":")]
        cols = [column_number(letters) for letters, _ in corners if letters] or [1, MAX_COLS]
        rows = [int(digits) for _, digits in corners if digits] or [1, MAX_ROWS]
        box = Box(min(rows), min(cols), max(rows), max(cols))
        if box.first_row < 1 or box.last_row > MAX_ROWS or box.last_col > MAX_COLS:
            raise IncalculableError(f"{area} is no cell")
        sheet_nos = self._sheets_named(sheets) if sheets else [self._place[0]]
        self._result.reads += ((no, box) for no in sheet_nos)
        # A run of sheets can stand only in a list of arguments, as in SUM(Jan:Dec!B2).
        self._add_reference(",".join(self._prefixes[no] + area for no in sheet_nos) if sheets else area, box)

    def _name(self, name: str, scope: int, depth: int, may_be_variable: bool) -> None:
        pieces, key = self._result.pieces, name.lower()
        definition = self._sheets[scope].workings.names.get(key)
        is_defined = definition is not None or key in self._tables
        if key.startswith("_xlpm.") or (may_be_variable and not is_defined):
            pieces.append(key.removeprefix("_xlpm."))
        elif definition is not None:
            pieces.append("(")
            self._write(definition, scope, depth + 1)
            pieces.append(")")
        elif is_defined:
            self._table_reference(name, "")
        else:
            raise IncalculableError(f"the name {name} is not defined")

    def _table_reference(self, name: str, items: str) -> None:
        """Such as Sales[Net], [@Net] or Sales[[#This Row],[Net]:[Tax]]."""
        sheet_no, row_no, col_no = self._place
        here = Box(row_no, col_no, row_no, col_no)
        around = (key for key, (no, table) in self._tables.items() if no == sheet_no and table.box.overlaps(here))
        key = name.lower() or next(around, "")
        if key not in self._tables:
            raise IncalculableError(f"the file has no table {name}".rstrip())
        sheet_no, table = self._tables[key]
        top, left, bottom, right = table.box
        first, last = top + table.header_rows, bottom - table.total_rows
        parts = {
            **{"#all": (top, bottom), "#headers": (top, first - 1), "#data": (first, last)},
            **{"#totals": (last + 1, bottom), "#this row": (row_no, row_no) if first <= row_no <= last else (1, 0)},
        }
        bare = items.removeprefix("@")
        listed = re.findall(rf"({_BRACKETED})|([^\[\],:]+)", bare) if bare.lstrip()[:1] == "[" else [("", bare)]
        words = [(bracketed[1:-1] or plain).strip() for bracketed, plain in listed]
        words = [word.lower() for word in words if word] + ["#this row"] * items.startswith("@")
        spans = [parts[word] for word in words if word in parts] or [parts["#data"]]
        cols = [self._column(key, word) for word in words if word not in parts] or [left, right]
        box = Box(min(span[0] for span in spans), min(cols), max(span[1] for span in spans), max(cols))
        if box.height < 1:
            raise IncalculableError(f"the table {table.name} has no such rows as {items}")
        area = f"{letters_of(box.first_col)}{box.first_row}"
        area += f":{letters_of(box.last_col)}{box.last_row}" * (box.area > 1)
        self._result.reads.append((sheet_no, box))
        self._add_reference(self._prefixes[sheet_no] + area, box)

    def _column(self, key: str, word: str) -> int:
        sheet_no, table = self._tables[key]
        if key not in self._columns:
            sheet = self._sheets[sheet_no]
            headers = sheet.cells_in(table.box._replace(last_row=table.box.first_row + table.header_rows - 1)).tolist()
            self._columns[key] = {sheet.text_at(cell).strip().lower(): int(sheet.cols[cell]) for cell in headers}
        header = re.sub("'(.)", r"\1", word)
        if header not in self._columns[key]:
            raise IncalculableError(f"the table {table.name} has no column {header}")
        return self._columns[key][header]
