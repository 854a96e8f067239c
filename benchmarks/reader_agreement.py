"""Which files land, and whether their cell values agree with python-calamine, which shares no code with our readers.

    python benchmarks/reader_agreement.py FOLDER...

Exits 1 if a difference is of no known kind.
"""

import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from pathlib import Path

import click
from python_calamine import CalamineError, CalamineWorkbook

from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.geometry import address
from xlindy_dagster.settings import Limits
from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.stages.cells import read_workbook
from xlindy_dagster.stages.cells.shown_texts import shows_as_text
from xlindy_dagster.text.spelling import EPOCH

AGREES = "agrees"
UNEXPLAINED = "UNEXPLAINED"
_COMPARED_FORMATS = "xlsx", "xls", "xlsb", "ods"
_MILLISECOND = 1 / 86_400_000
_CALENDAR_KINDS = Kind.DATE, Kind.TIME, Kind.DURATION

Value = tuple[Kind, float | str]


@dataclass
class Report:
    landed: Counter[str] = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)
    not_compared: list[str] = field(default_factory=list)
    cells: Counter[str] = field(default_factory=Counter)
    examples: dict[str, dict[str, str]] = field(default_factory=dict)  # for each verdict, one a file


def _their_value(value: object) -> Value:
    day = timedelta(1)
    match value:
        case bool():
            return Kind.BOOLEAN, float(value)
        case int() | float():
            return Kind.NUMBER, float(value)
        case datetime():
            return Kind.DATE, (value - EPOCH) / day
        case date():
            return Kind.DATE, (value - EPOCH.date()) / day
        case time():
            return Kind.TIME, (datetime.combine(EPOCH, value) - EPOCH) / day
        case timedelta():
            return Kind.DURATION, value / day
    return Kind.TEXT, str(value)


def _their_cells(workbook: CalamineWorkbook, name: str) -> dict[tuple[int, int], Value]:
    sheet = workbook.get_sheet_by_name(name)
    top, left = sheet.start or (0, 0)
    return {
        (row_no, col_no): _their_value(value)
        for row_no, row in enumerate(sheet.to_python(), top + 1)
        for col_no, value in enumerate(row, left + 1)
        if not isinstance(value, str) or value.strip()
    }


def _our_cells(sheet: Sheet) -> Iterator[tuple[tuple[int, int], Value]]:
    columns = (column.tolist() for column in (sheet.rows, sheet.cols, sheet.kinds, sheet.numbers, sheet.text_ids))
    for row_no, col_no, kind, number, text_id in zip(*columns, strict=True):
        yield (row_no, col_no), (Kind(kind), sheet.strings[text_id] if kind in (Kind.TEXT, Kind.ERROR) else number)


def _verdict(ours: Value, theirs: Value | None, number_format: str, lacks_cached_value: bool) -> str:
    kind, value = ours
    if ours == theirs:
        return AGREES
    if lacks_cached_value and theirs in (None, (Kind.NUMBER, 0)):
        return "a formula with no cached value: calamine gives a blank or the placeholder 0"
    if kind == Kind.TEXT and theirs and theirs[0] != Kind.TEXT and shows_as_text(number_format):
        return "a number that its format shows as an identifier or as a missing date"
    if kind == Kind.ERROR and theirs in (None, (Kind.TEXT, value)):
        return "an error value: calamine gives a blank or text"
    if theirs is None:
        return UNEXPLAINED
    their_kind, their_value = theirs
    if isinstance(value, str) and isinstance(their_value, str):
        is_spacing = re.sub(r"\s", "", value) == re.sub(r"\s", "", their_value)
        return "white space in text: the two keep different spaces" if is_spacing else UNEXPLAINED
    if isinstance(value, str) or isinstance(their_value, str):
        return UNEXPLAINED
    if kind == Kind.NUMBER and their_kind == Kind.DATE and number_format == "General":
        return "a number under the format General, which calamine takes for a date"
    if kind == Kind.NUMBER and their_kind == Kind.DATE and int(value) == 60:
        return "29 February 1900, which never was: we keep the number"
    if kind == their_kind and kind in _CALENDAR_KINDS and abs(value - their_value) <= _MILLISECOND:
        return AGREES
    return UNEXPLAINED


def _compare_sheet(sheet: Sheet, theirs: dict[tuple[int, int], Value]) -> Iterator[tuple[str, str]]:
    lacking = (sheet.cell_is_calculated | (sheet.kinds == Kind.UNCALCULATED)).tolist()
    for (place, ours), style_id, lacks in zip(_our_cells(sheet), sheet.style_ids.tolist(), lacking, strict=True):
        other = theirs.pop(place, None)
        verdict = _verdict(ours, other, sheet.styles[style_id].number_format, lacks)
        yield verdict, "" if verdict == AGREES else f"{sheet.name}!{address(*place)}: {ours[1]!r:.60} / {other!r:.90}"
    for place, other in theirs.items():
        is_covered = any(merge.holds(*place) and merge[:2] != place for merge in sheet.merges)
        verdict = "under a merge: we keep the anchor, and report any other value" if is_covered else UNEXPLAINED
        yield verdict, f"{sheet.name}!{address(*place)}: nothing / {other!r:.90}"


def compare(paths: list[Path]) -> Report:
    report = Report()
    for path in paths:
        content = path.read_bytes()
        try:
            workbook = read_workbook(content, Limits())
        except UnreadableFileError as error:
            report.failures.append(f"{path.name} {error}")
            continue
        report.landed[workbook.format] += 1
        if workbook.format in _COMPARED_FORMATS:
            try:
                _compare_workbook(
                    path.name, workbook.sheets, CalamineWorkbook.from_filelike(io.BytesIO(content)), report
                )
            except BaseException as error:  # a panic in Rust is no `Exception`
                if not isinstance(error, CalamineError) and type(error).__name__ != "PanicException":
                    raise
                report.not_compared.append(f"{path.name}: {error}")
    return report


def _compare_workbook(file: str, sheets: list[Sheet], theirs: CalamineWorkbook, report: Report) -> None:
    if [sheet.name for sheet in sheets] != theirs.sheet_names:
        raise CalamineError(f"calamine lists the sheets {theirs.sheet_names}")
    for sheet, listed in zip(sheets, theirs.sheets_metadata, strict=True):
        cells = _their_cells(theirs, sheet.name) if "WorkSheet" in str(listed.typ) else {}
        for verdict, example in _compare_sheet(sheet, cells):
            report.cells[verdict] += 1
            if example:
                report.examples.setdefault(verdict, {}).setdefault(file, example)


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folders: tuple[Path, ...]) -> None:
    paths = sorted(path for folder in folders for path in folder.rglob("*") if path.is_file())
    report = compare([path for path in paths if path.suffix not in (".jsonl", ".md")])
    click.echo(
        f"Landed {report.landed.total()} of {report.landed.total() + len(report.failures)}: {dict(report.landed)}"
    )
    for line in report.failures:
        click.echo(f"  failed: {line}")
    for line in report.not_compared:
        click.echo(f"  not compared: {line}")
    for verdict, count in report.cells.most_common():
        examples = list(report.examples.get(verdict, {}).items())
        click.echo(f"{count:>12,}  {verdict}" + f" ({len(examples)} files)" * bool(examples))
        for file, example in examples[: None if verdict == UNEXPLAINED else 3]:
            click.echo(f"{'':14}{file} {example}")
    raise SystemExit(bool(report.cells[UNEXPLAINED]))


if __name__ == "__main__":
    main()
