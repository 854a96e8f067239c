"""Text into records. Runs of well-formed lines go to the csv module; comments and odd quotes are weighed one by one."""

import csv
import io
import re
from collections.abc import Iterator

from xlindy_dagster.stages.cells.delimited.dialect import Dialect
from xlindy_dagster.stages.cells.delimited.quoting import unquoted

_END = r"(?:\r\n?|\n|\Z)"
_LINE = re.compile(rf"([^\r\n]*+){_END}")
_LONGEST_FIELD = (1 << 31) - 1
_LINES_A_RUN = 4096
_MARKED_COMMENT = re.compile(r"#(?:[ #=*-]|$)")
_NUMBER = re.compile(r"[-+($€£]*\d[\d.,:/ -]*[%)]?")


class Splitter:
    """Yields the records of a text, and notes the numbers of those that were comments or stay in doubt."""

    def __init__(self, text: str, dialect: Dialect) -> None:
        self.comment_rows: list[int] = []
        self.unclosed_quotes: list[tuple[int, int]] = []  # row, column
        self._text, self._dialect = text, dialect
        self._row_no = 0
        self._has_header = False
        mark, lead = re.escape(dialect.delimiter), " *" if dialect.has_space_after_delimiters else ""
        ends_field = rf"(?![^{mark}\r\n])"
        on_one_line = r'"[^"\r\n]*+(?:""[^"\r\n]*+)*+"'
        field = rf'(?:{lead}{on_one_line} *+|(?!{lead}")[^{mark}\r\n]*+)'
        is_wrapped = rf'"[^"\r\n]*+(?:""[^"\r\n]*+)++"{mark}*+{_END}'
        record = rf'(?!"?#|\Z)(?:[^"\r\n]*+{_END}|(?!{is_wrapped}){field}(?:{mark}{field})*+{_END})'
        self._run = re.compile(rf"(?:{record}){{1,{_LINES_A_RUN}}}")
        self._quoted = re.compile(rf'{lead}("(?:[^"]++|"")*+") *{ends_field}')
        self._loosely_quoted = re.compile(rf'{lead}("[^\r\n]{{0,1000}}?"){ends_field}(?!{mark} [^"])')
        self._bare = re.compile(rf"[^{mark}\r\n]*+")

    def __iter__(self) -> Iterator[list[str]]:
        csv.field_size_limit(_LONGEST_FIELD)
        text, dialect, at = self._text, self._dialect, 0
        while at < len(text):
            if run := self._run.match(text, at):
                lines = io.StringIO(run[0], newline="")
                records = list(
                    csv.reader(lines, delimiter=dialect.delimiter, skipinitialspace=dialect.has_space_after_delimiters)
                )
                at = run.end()
            else:
                record, at = self._odd_record(at)
                records = [record]
            self._row_no += len(records)
            self._has_header = self._has_header or any(sum(map(bool, record)) > 1 for record in records)
            yield from records

    def _line(self, at: int) -> tuple[str, int]:
        line = _LINE.match(self._text, at)
        assert line
        return line[1], line.end()

    def _odd_record(self, at: int) -> tuple[list[str], int]:
        line, next_line = self._line(at)
        if line.startswith("#") and self._is_comment(line, next_line):
            self.comment_rows.append(self._row_no + 1)
            return [line.rstrip(self._dialect.delimiter)], next_line
        fields, end, stray = self._fields(self._text, at, is_loose=True)
        if len(fields) != self._dialect.width:
            literal = self._fields(self._text, at, is_loose=False)
            fields, end, stray = literal if len(literal[0]) == self._dialect.width else (fields, end, stray)
        if not any(fields[1:]) and self._dialect.width > 1:
            if _MARKED_COMMENT.match(fields[0]):
                self.comment_rows.append(self._row_no + 1)
            elif '"' in fields[0] and not stray:
                inner, _, is_astray = self._fields(fields[0], 0, is_loose=False)
                fields = inner if len(inner) == self._dialect.width and not is_astray else fields
        is_cut_off = end == len(self._text) and stray == len(fields) and fields[-1].count('"') == 1
        if stray and (is_cut_off or (self._has_header and len(fields) != self._dialect.width)):
            self.unclosed_quotes.append((self._row_no + 1, stray))
        return fields, self._line(end)[1]

    def _fields(self, text: str, at: int, is_loose: bool) -> tuple[list[str], int, int]:
        """The fields from here, where they end, and the column of a quote that opens nothing, or 0.

        If `is_loose`, a quoted field may hold quotes that are not doubled.
        """
        fields: list[str] = []
        stray = 0
        while True:
            found = self._quoted.match(text, at)
            if found and self._swallows_records(text, found, fields):
                found = None
            elif not found and is_loose:
                found = self._loosely_quoted.match(text, at)
            if found:
                fields.append(unquoted(found[1]))
            else:
                found = self._bare.match(text, at)
                assert found
                fields.append(found[0])
                stray = stray or (len(fields) if found[0].startswith('"') else 0)
            at = found.end()
            if not text.startswith(self._dialect.delimiter, at):
                return fields, at, stray
            at += 1

    def _swallows_records(self, text: str, quoted: re.Match[str], before: list[str]) -> bool:
        """Whether two stray quotes happen to pair up: then each line between them is a whole record as it stands."""
        delimiter, width = self._dialect.delimiter, self._dialect.width
        if width < 2 or delimiter not in quoted[1] or not re.search("[\r\n]", quoted[1]):
            return False
        rest = _LINE.match(text, quoted.end())
        assert rest
        records = [line.split(delimiter) for line in re.split("[\r\n]+", quoted[1] + rest[1])]
        records[0] = before + records[0]
        if any(len(record) != width for record in records):
            return False
        # Prose has commas by chance, so there the lines must also have their numbers in the same places.
        shapes = {tuple(bool(_NUMBER.fullmatch(field)) for field in record) for record in records}
        has_numbers_alike = any(map(all, zip(*shapes, strict=True)))
        return delimiter == "\t" or has_numbers_alike

    def _is_comment(self, line: str, next_line: int) -> bool:
        """`#1001`, `#N/A` and `# of staff` start records too, and `# x,y` may be the header."""
        delimiter, width = self._dialect.delimiter, self._dialect.width
        fields = self._fields(line, 0, is_loose=False)[0]
        others = [field for field in fields[1:] if field]
        if not _MARKED_COMMENT.match(fields[0]) or (fields[0] == "#" and others):
            if self._has_header or len(fields) == width:
                return len(fields) == 1 < width and not line[1:].isdigit()
            return not self._has_width(next_line, len(fields))
        following = self._line(next_line)[0]
        if not others or (all(field[0] == " " for field in others) and f"{delimiter} " not in following):
            return True
        if self._has_header:
            return len(fields) != width and not any(map(_NUMBER.fullmatch, others))
        if len(fields) != width or following.startswith("# "):
            return True
        has_number = any(map(_NUMBER.fullmatch, others))
        return has_number and not any(map(_NUMBER.fullmatch, following.split(delimiter)))

    def _has_width(self, at: int, width: int) -> bool:
        line = self._line(at)[0]
        return width > 1 and not line.startswith("#") and line.count(self._dialect.delimiter) == width - 1
