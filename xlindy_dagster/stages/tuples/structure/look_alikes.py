"""What only its column can tell of a value: whether 3M is millions, 1,3 a list, M a size, or 45369 a day."""

import re
from collections.abc import Iterable

import numpy as np

from xlindy_dagster.sheet import Kind, Sheet, spell
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.tuples.grid import Grid
from xlindy_dagster.text.readings import LETTER, Form, Reading, read_text
from xlindy_dagster.text.spelling import EPOCH
from xlindy_dagster.text.units import AMOUNT, PRICE
from xlindy_dagster.text.words import IDENTIFIER
from xlindy_dagster.util.arrays import Bools, Floats, Ints

_NO, _PERHAPS, _YES = range(3)
_SAMPLE = 2000  # different texts of a column
_MEASURED = re.compile(
    r"temp|kelvin|size|length|height|width|depth|distance|weight|duration|tenor|term|maturity|age\b|resolution|seat|room"
    r"|flat|apartment|unit\b|class|model|plan"
)
_LIST = re.compile(r"[1-9]\d?(?:(?:,|[;|] ?|, )[1-9]\d?)+")
_CHOICES = re.compile(r"^(?:q|f|v|frage|question) ?\d|\?|option|choice|select|answer|codes?\b|\bids\b|tags|categor")
_VERSIONS = re.compile(
    r"version|versión|versão|versie|\b(?:ver|release|build|firmware|revision|rev|section|clause|chapter|paragraph|wbs)\W*$"
)
_DOTTED = re.compile(r"v?\d{1,4}(?:\.\d{1,2}){2,}|v\d+(?:\.\d+)?")
_CLASSES = re.compile(
    r"\b(?:size|grade|class|floor|level|room|seat|category|type|group|band|tier|rating|taille|talla|taglia|tamanho|maat"
    r"|storlek|étage|etage|klasse|note)\W*$|gr(?:ö|oe)(?:ß|ss)e"
)
_SIZE = re.compile(r"[2-6]?X{0,4}[SL]|M|S/M|M/L|L/XL|OS|ONE SIZE")
_DATED = re.compile(r"date|datum|fecha|\bdata\b|\bday\b|\bdue\b")
_FIRST_SERIAL = 18_264  # 1950
_SERIAL_REACH = 3660  # days between a serial number and the column's dates
_DAYS_TO_1904 = 1462


def settle_suffixes(grid: Grid) -> None:
    """1.2M and 850k stay numbers where their column is one of amounts. Elsewhere 3M is a name, and 5m a length."""
    if not any(reading.suffix for reading in grid.readings):
        return
    has_suffix = grid.of_readings(lambda reading: bool(reading.suffix))
    is_header = 2 * (grid.labels == int(Label.HEADER)).sum(axis=1) > grid.filled.sum(axis=1)
    is_body = ~np.logical_and.accumulate(is_header)
    is_body[0] = False
    if not is_body.any():
        is_body[1:] = True
    for col in np.flatnonzero(has_suffix.any(axis=0)).tolist():
        is_scaled = _is_abbreviated(grid, is_body, has_suffix[:, col] & is_body, col)
        grid.read_as_words(has_suffix[:, col] & ~(is_body & is_scaled), col)


def _is_abbreviated(grid: Grid, is_body: Bools, has_suffix: Bools, col: int) -> bool:
    heading, forms = grid.heading(col, is_body), grid.forms[is_body, col]
    readings = [grid.readings[index] for index in np.unique(grid.reading_ids[has_suffix, col]).tolist()]
    suffixes = {reading.suffix for reading in readings}
    if any(
        reading.unit or (len(reading.suffix) > 1 and reading.suffix.lower() not in ("mm", "tn")) for reading in readings
    ):
        return True
    if (forms == Form.TEXT).sum() > (forms == Form.NUMBER).sum() or IDENTIFIER.search(heading):
        return False
    if suffixes == {"E"}:
        numbers = grid.numbers[is_body & ~has_suffix, col]
        return bool(AMOUNT.search(heading) or (numbers % 1 > 0).any())
    if AMOUNT.search(heading) or (suffixes & {"k", "K"} and suffixes & {"m", "M", "B"}):
        return bool(suffixes & set("kKMB")) or not re.search(r"\bm\b|qty|quantity|hours|menge", heading)
    is_code = any(
        re.fullmatch(r"\d+ ?[A-Za-z]", text) for text in _texts(grid, is_body & (grid.forms[:, col] == Form.TEXT), col)
    )
    if is_code or _MEASURED.search(heading) or not suffixes & set("kKMB"):
        return False
    has_fraction = any(re.search(r"[.,]\d", text) for text in _texts(grid, has_suffix, col))
    return has_fraction or suffixes <= {"k", "K"} or suffixes == {"M", "B"}


def _texts(grid: Grid, rows: Bools, col: int) -> list[str]:
    """The different texts that some slots are written with."""
    text_ids = np.unique(grid.sheet.text_ids[grid.cells[rows & grid.filled[:, col], col]])
    return [grid.sheet.strings[index].strip() for index in text_ids[text_ids >= 0][:_SAMPLE].tolist()]


def settle_look_alikes(grid: Grid, is_record: Bools) -> None:
    is_number = (grid.forms == Form.NUMBER) & is_record[:, None]
    is_spelled = grid.filled & is_record[:, None] & (grid.sheet.text_ids[grid.cells] >= 0)
    has_dates = (grid.forms[is_record] == Form.DATE).any(axis=0)
    is_letter = grid.of_readings(lambda reading: reading == LETTER) & is_record[:, None]
    flagged_cols = (is_letter.any(axis=0) & is_number.any(axis=0)).sum()
    for col in np.flatnonzero(is_number.any(axis=0) & (is_spelled.any(axis=0) | has_dates)).tolist():
        heading, numbers = grid.heading(col, is_record), grid.numbers[is_number[:, col], col]
        if has_dates[col]:
            _read_serials(grid, is_record, col, heading)
        if ((numbers < 0) & (numbers > -1)).any():
            _read_no_francs(grid, is_number[:, col] & is_spelled[:, col], col)
        if AMOUNT.search(heading) or PRICE.search(heading) or numbers.min() < 0:
            continue
        texts, plain = _texts(grid, is_spelled[:, col], col), grid.numbers[is_number[:, col] & ~is_spelled[:, col], col]
        is_whole = bool((numbers == np.floor(numbers)).all())
        verdict = max(
            _are_lists(grid.sheet, texts, heading, numbers),
            _are_versions(texts, heading, numbers, plain),
            _YES * _are_classes(texts, heading, numbers, is_whole and flagged_cols == 1),
            _YES * (is_whole and _are_guarded_codes(grid, is_number[:, col], col)),
        )
        if verdict:
            grid.read_as_words(is_record & (is_number[:, col] | is_letter[:, col]), col)
        if verdict == _PERHAPS:
            message = "The column of {cells} looks like codes, so it is text. If it holds fractions, give it a type."
            grid.report_cells("mixed_types", [(int((is_number & is_spelled)[:, col].argmax()), col)], message)
    _read_letters_as_words(grid, is_record)


def _read_no_francs(grid: Grid, is_written: Bools, col: int) -> None:
    """Who writes 12.– for twelve francs writes –.80 for eighty cents."""
    if any(re.search(r"\d[.,][-–—]", text) for text in _texts(grid, is_written, col)):
        small = np.flatnonzero(is_written & (grid.numbers[:, col] < 0) & (grid.numbers[:, col] > -1)).tolist()
        texts = {row: re.subn(r"–(?=[.,]\d)", "0", grid.text(row, col)) for row in small}
        readings = {row: read_text(text) for row, (text, count) in texts.items() if count}
        grid.reread(np.array(list(readings), np.int64), col, list(readings.values()), np.arange(len(readings)))


def _are_lists(sheet: Sheet, texts: list[str], heading: str, numbers: Floats) -> int:
    """The codes of a question with several answers: 1,3 beside 2 and 1,2,5."""
    lists = [text for text in texts if re.match(r"\d+[,;|]", text)]
    if not lists or numbers.max() >= 100 or not all(map(_LIST.fullmatch, lists)):
        return _NO
    if any(read_text(text).form != Form.NUMBER for text in lists):
        return _YES
    pairs = [list(map(int, text.split(","))) for text in lists]
    if not all(one < two for one, two in pairs):
        return _NO
    is_odd = sheet.delimiter == "," and sheet.decimal_mark != "," and any(two != 5 for _, two in pairs)
    return _YES if _CHOICES.search(heading) else _PERHAPS * (is_odd and all(two < 20 for _, two in pairs))


def _are_versions(texts: list[str], heading: str, numbers: Floats, plain: Floats) -> int:
    """1.10 follows 1.9, and is not 1.1. `plain` are the numbers that have no text of their own."""
    if not texts:
        return _NO
    dotted = [text for text in texts if re.fullmatch(r"\d+\.\d+", text)]
    if _VERSIONS.search(heading):
        return _YES * (bool(dotted) or any(map(_DOTTED.fullmatch, texts)))
    minors = np.round(numbers % 1 * 100, 6)
    if not ((minors % 10 == 0) | ((minors > 10) & (minors < 30) & (minors % 1 == 0))).all():
        return _NO
    if minors.any() and sum(map(bool, map(_DOTTED.fullmatch, texts))) > 1:
        return _YES
    padded = [text for text in dotted if text[-1] == "0" and not text.endswith(".0")]
    if not padded or not all(text.endswith((".10", ".20")) for text in padded):
        return _NO
    plain = np.append(plain, [float(text) for text in dotted if text[-1] != "0"])
    if not np.isin(list(map(float, padded)), plain).any():
        return _NO
    return _YES if (np.diff(np.floor(numbers)) >= 0).all() else _PERHAPS


def _are_classes(texts: Iterable[str], heading: str, numbers: Floats, has_the_only_letters: bool) -> bool:
    """M and L among 38 and 40. Letters that stand in several columns are flags for missing figures."""
    words = [text for text in texts if (reading := read_text(text)) == LETTER or reading.form == Form.TEXT]
    if not words or numbers.max() >= 200 or (numbers % 0.5).any():
        return False
    if _CLASSES.search(heading):
        return True
    are_sizes = all(_SIZE.fullmatch(word.upper()) for word in words)
    return (are_sizes and max(map(len, words)) > 1) or (
        has_the_only_letters and len(words) > 1 and all(len(word) == 1 and word.isupper() for word in words)
    )


def _are_guarded_codes(grid: Grid, is_number: Bools, col: int) -> bool:
    """Whole numbers of one length, each of which the export told Excel to keep as text."""
    forced = grid.facts.forced_texts
    if not len(forced) or not np.isin(grid.sheet.text_ids[grid.cells[is_number, col]], forced).all():
        return False
    texts = _texts(grid, is_number, col)
    return all(map(str.isdigit, texts)) and len(set(map(len, texts))) == 1 and len(texts[0]) > 3


def _read_letters_as_words(grid: Grid, is_record: Bools) -> None:
    if LETTER not in grid.readings:
        return
    is_letter = grid.of_readings(lambda reading: reading == LETTER)
    letters, values = is_letter[is_record].sum(axis=0), (grid.forms[is_record] >= Form.NUMBER).sum(axis=0)
    for col in np.flatnonzero(letters > values).tolist():
        if not values[col] or len(np.unique(grid.reading_ids[is_letter[:, col], col])) > 2:
            grid.forms[is_letter[:, col], col] = Form.TEXT
    grid.forms[is_letter & ~is_record[:, None]] = Form.TEXT


def _read_serials(grid: Grid, is_record: Bools, col: int, heading: str) -> None:
    """Dates that have lost their format, near those that still have it."""
    days = _days(grid, np.flatnonzero(is_record & (grid.forms[:, col] == Form.DATE)), col)
    rows = np.flatnonzero(is_record & (grid.forms[:, col] == Form.NUMBER))
    serials, first, last = grid.numbers[rows, col], days.min(), days.max()
    is_near = (serials >= max(first - _SERIAL_REACH, _FIRST_SERIAL)) & (serials <= min(last + _SERIAL_REACH, 80_000))
    if _DATED.search(heading):
        is_near |= (serials >= _FIRST_SERIAL) & (serials <= 60_000)
    elif AMOUNT.search(heading) or len(rows) > len(days) * (3 if is_near.all() else 1):
        return
    # A workbook that counts from 1904 has other serials, and a sheet does not say which system it had.
    early = first - serials[is_near]
    if not len(early) or ((early > 366) & (np.abs(early - _DAYS_TO_1904) <= last - first + 62)).all():
        return
    distinct, which = np.unique(serials[is_near], return_inverse=True)
    texts = [spell(Kind.DATE, serial) for serial in distinct.tolist()]
    grid.reread(rows[is_near], col, [Reading(Form.DATE, text, text) for text in texts], which)


def _days(grid: Grid, rows: Ints, col: int) -> Floats:
    days = grid.sheet.numbers[grid.cells[rows, col]]
    reading_ids, which = np.unique(grid.reading_ids[rows, col], return_inverse=True)
    readings = (grid.readings[index] for index in reading_ids.tolist())
    written = np.array([(reading.first or reading.second or "NaT")[:10] for reading in readings], "datetime64[D]")
    return np.asarray(np.where(np.isnan(days), (written - np.datetime64(EPOCH, "D")).astype(float)[which], days))
