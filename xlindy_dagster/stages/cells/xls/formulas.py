"""The tokens of an xls formula, written out again. What cannot be written exactly gives no formula at all."""

import struct
from dataclasses import dataclass, field
from typing import Any

from xlrd.biffh import error_text_from_code
from xlrd.formula import func_defs

from xlindy_dagster.stages.cells.a1_formulas import letters_of, sheet_prefix
from xlindy_dagster.stages.cells.binary_fields import Fields

# Each with how tightly it binds.
_BINARY = dict(
    enumerate(
        zip(
            ["+", "-", "*", "/", "^", "&", "<", "<=", "=", ">=", ">", "<>", " ", ",", ":"],
            [3, 3, 4, 4, 5, 2, 1, 1, 1, 1, 1, 1, 9, 8, 10],
            strict=True,
        ),
        0x03,
    )
)
_PERCENT, _SIGN, _ATOM = 6, 7, 11
_SUBEXPRESSION_SIZES = {0x26: 6, 0x27: 6, 0x28: 6, 0x29: 2, 0x2E: 2, 0x2F: 2}  # these only announce what follows
_NAMED_BY_FIRST_ARGUMENT = 255
_LAST_COL = 255


@dataclass
class LinkedBook:
    """The workbook itself, an add-in or another file, as a formula may refer to it."""

    file: str = ""
    sheets: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)


@dataclass
class FormulaContext:
    is_biff8: bool
    encoding: str
    own: LinkedBook = field(default_factory=LinkedBook)
    name_scopes: list[int] = field(default_factory=list)  # for each of own.names: its sheet from 1, or 0
    books: list[LinkedBook] = field(default_factory=list)
    links: list[tuple[int, int, int]] = field(default_factory=list)  # book, first sheet, last sheet


def decompile(content: bytes, context: FormulaContext, row: int, col: int, is_shared: bool = False) -> str | None:
    """`content` is the tokens' length, the tokens, and their constant arrays. Rows and columns count from 0."""
    try:
        return _Decompiler(content, context, row, col, is_shared).run()
    except (LookupError, ValueError, struct.error):
        return None


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _number(number: float) -> str:
    return repr(number).removesuffix(".0").upper()


class _Decompiler:
    def __init__(self, content: bytes, context: FormulaContext, row: int, col: int, is_shared: bool) -> None:
        end = 2 + int.from_bytes(content[:2], "little")
        encoding = None if context.is_biff8 else context.encoding
        self._tokens, self._extra = Fields(content[2:end], encoding), Fields(content[end:], encoding)
        if end > len(content):
            raise ValueError("the tokens are cut short")
        self._context = context
        self._row, self._col, self._is_shared = row, col, is_shared
        self._stack: list[tuple[str, int]] = []

    def run(self) -> str:
        while self._tokens:
            token = self._tokens.integer(1)
            # Above 0x20 each token comes in three classes, which read alike.
            self._apply(token if token < 0x20 else token & 0x1F | 0x20)
        ((text, _),) = self._stack
        return "=" + text

    def _pop(self, binding: int = 0) -> str:
        text, own_binding = self._stack.pop()
        return f"({text})" if own_binding < binding else text

    def _apply(self, token: int) -> None:
        if token in _BINARY:
            symbol, binding = _BINARY[token]
            right = self._pop(binding + 1)
            self._stack.append((self._pop(binding) + symbol + right, binding))
        elif token in (0x12, 0x13):
            self._stack.append(("+-"[token - 0x12] + self._pop(_PERCENT), _SIGN))
        elif token == 0x14:
            self._stack.append((self._pop(_PERCENT) + "%", _PERCENT))
        elif token == 0x19:
            self._attribute()
        elif token in _SUBEXPRESSION_SIZES:
            self._tokens.skip(_SUBEXPRESSION_SIZES[token])
            if token == 0x26 and self._extra:
                self._extra.skip(self._extra.integer(2) * (8 if self._context.is_biff8 else 6))
        else:
            self._stack.append((self._operand(token), _ATOM))

    def _attribute(self) -> None:
        flags, count = self._tokens.unpack("<BH")
        if flags & 0x04:
            self._tokens.skip(2 * count + 2)  # the jump table of CHOOSE
        elif flags & 0x10:
            self._stack.append((f"SUM({self._pop()})", _ATOM))

    def _operand(self, token: int) -> str:
        tokens = self._tokens
        match token:
            case 0x24 | 0x25 | 0x2C | 0x2D:
                return self._reference(is_area=token & 1, is_offset=token >= 0x2C)
            case 0x3A | 0x3B:
                return self._sheets() + self._reference(is_area=token & 1, is_offset=self._is_shared)
            case 0x2A | 0x2B | 0x3C | 0x3D:
                prefix = self._sheets() if token >= 0x3C else ""
                self._reference(is_area=token & 1, is_offset=False)
                return prefix.removesuffix("#REF!") + "#REF!"
            case 0x15:
                return f"({self._pop()})"
            case 0x16:
                return ""
            case 0x17:
                return _quoted(tokens.text(tokens.integer(1)))
            case 0x1C:
                return str(error_text_from_code[tokens.integer(1)])
            case 0x1D:
                return "TRUE" if tokens.integer(1) else "FALSE"
            case 0x1E:
                return str(tokens.integer(2))
            case 0x1F:
                return _number(*tokens.unpack("<d"))
            case 0x20 if self._context.is_biff8:
                return self._array()
            case 0x21:
                function = tokens.integer(2)
                return self._call(function, self._fixed_count(func_defs[function]))
            case 0x22:
                count, function = tokens.unpack("<BH")
                return self._call(function, count & 0x7F)
            case 0x23:
                return self._context.own.names[_from_one(*tokens.unpack("<H2x" if self._context.is_biff8 else "<H12x"))]
            case 0x39 if self._context.is_biff8:
                return self._linked_name()
        raise ValueError(f"token {token:#x} is not known")

    @staticmethod
    def _fixed_count(definition: Any) -> int:
        _, least, most, *_ = definition
        if least != most:
            raise ValueError("the number of arguments is not known")
        return int(least)

    def _call(self, function: int, count: int) -> str:
        arguments = [self._pop() for _ in range(count)][::-1]
        name = arguments.pop(0) if function == _NAMED_BY_FIRST_ARGUMENT else func_defs[function][0]
        return f"{name}({','.join(arguments)})"

    def _array(self) -> str:
        self._tokens.skip(7)
        last_col, last_row = self._extra.unpack("<BH")
        rows = [",".join([self._constant() for _ in range(last_col + 1)]) for _ in range(last_row + 1)]
        return "{" + ";".join(rows) + "}"

    def _constant(self) -> str:
        extra, kind = self._extra, self._extra.integer(1)
        if kind == 1:
            return _number(*extra.unpack("<d"))
        if kind == 2:
            return _quoted(extra.text(extra.integer(2)))
        (code,) = extra.unpack("<B7x")
        return str({0: {code: ""}, 4: {0: "FALSE", 1: "TRUE"}, 16: error_text_from_code}[kind][code])

    def _reference(self, is_area: int, is_offset: bool) -> str:
        count = 2 if is_area else 1
        fields = self._tokens.unpack(f"<{count}H{count}{'H' if self._context.is_biff8 else 'B'}")
        corners = [self._corner(row, col, is_offset) for row, col in zip(fields[:count], fields[count:], strict=True)]
        if is_area:
            (left, top), (right, bottom) = corners
            if top.lstrip("$") == "1" and bottom.lstrip("$") == ("65536" if self._context.is_biff8 else "16384"):
                return f"{left}:{right}"
            if left.lstrip("$") == "A" and right.lstrip("$") == "IV":
                return f"{top}:{bottom}"
        return ":".join(letters + digits for letters, digits in corners)

    def _corner(self, row: int, col: int, is_offset: bool) -> tuple[str, str]:
        flags, last_row = (col, 0xFFFF) if self._context.is_biff8 else (row, 0x3FFF)
        row_is_relative, col_is_relative = flags & 0x8000, flags & 0x4000
        row = (row + (self._row if is_offset and row_is_relative else 0)) & last_row
        col = (col + (self._col if is_offset and col_is_relative else 0)) & _LAST_COL
        return "$" * (not col_is_relative) + letters_of(col + 1), "$" * (not row_is_relative) + str(row + 1)

    def _sheets(self) -> str:
        if self._context.is_biff8:
            book_index, first, last = self._context.links[self._tokens.integer(2)]
            book = self._context.books[book_index]
        else:
            link, first, last = self._tokens.unpack("<h8xhh")
            if link >= 0:
                raise ValueError("a reference to another file")
            book = self._context.own
        if min(first, last) < 0:
            return "#REF!"
        names = [book.sheets[first]] if first == last else [book.sheets[first], book.sheets[last]]
        return sheet_prefix(f"[{book.file}]{names[0]}", *names[1:]) if book.file else sheet_prefix(*names)

    def _linked_name(self) -> str:
        link, number = self._tokens.unpack("<HH2x")
        book = self._context.books[self._context.links[link][0]]
        name: str = book.names[_from_one(number)]
        if book is self._context.own and (scope := self._context.name_scopes[number - 1]):
            return sheet_prefix(book.sheets[scope - 1]) + name
        return sheet_prefix(book.file) + name if book.file else name


def _from_one(number: int) -> int:
    if number < 1:
        raise IndexError(number)
    return number - 1
