"""Readers: the bytes of a file become sparse columnar sheets."""

import warnings
from typing import NamedTuple

from xlindy_dagster import plugins
from xlindy_dagster.errors import UnreadableFileError, XlindyError
from xlindy_dagster.settings import Limits
from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.stages.cells.limits import check_cell_count, check_file_size
from xlindy_dagster.stages.cells.refusals import damaged, why_unreadable
from xlindy_dagster.stages.cells.shown_texts import as_shown
from xlindy_dagster.stages.cells.text_files import text_encoding
from xlindy_dagster.text.readings import shown_decimal_mark

__all__ = ["Workbook", "read_workbook"]
_SAMPLED_STRINGS = 2000


class Workbook(NamedTuple):
    format: str  # the name of the reader
    sheets: list[Sheet]
    encoding: str | None = None  # of a text file


def read_workbook(content: bytes, limits: Limits, encoding: str | None = None) -> Workbook:
    """The sheets in these bytes, by the first reader that accepts them. Raises `UnreadableFileError`."""
    check_file_size(len(content), limits)
    encoding = text_encoding(content, encoding)
    utf8 = content if encoding in (None, "utf-8") else content.decode(encoding, "replace").encode(errors="replace")
    for name, reader in plugins.readers().items():
        takes_utf8 = getattr(reader, "takes_utf8", False)
        if not _accepts(name, reader, given := utf8 if takes_utf8 else content):
            continue
        try:
            sheets = reader.read(given, limits)
        except (XlindyError, MemoryError, ImportError):
            raise
        except Exception as error:
            # Damaged bytes surface from zipfile, xlrd and plug-ins as any exception at all.
            raise damaged(f"the {name} reader met {type(error).__name__}: {error}") from error
        check_cell_count(sum(map(len, sheets)), limits)
        if any((sheet.kinds == Kind.UNCALCULATED).any() for sheet in sheets):
            from xlindy_dagster.stages.cells.calculation import calculate

            sheets = calculate(sheets)
        mark = shown_decimal_mark(text for sheet in sheets for text in sheet.strings[:_SAMPLED_STRINGS])
        for sheet in sheets:
            sheet.decimal_mark = mark
        return Workbook(name, list(map(as_shown, sheets)), encoding if takes_utf8 else None)
    raise UnreadableFileError(why_unreadable(utf8))


def _accepts(name: str, reader: plugins.Reader, content: bytes) -> bool:
    try:
        return reader.accepts(content)
    except Exception as error:
        warnings.warn(f"The reader {name!r} is broken and left out: {error}", plugins.BrokenPluginWarning, stacklevel=3)
        return False
