"""Arithmetic evidence that a row adds up its neighbours, whatever its label says."""

import numpy as np

from xlindy_dagster.sheet import Sheet
from xlindy_dagster.stages.cell_features.grid import Columns, Grid, Runs, changes, stable_order
from xlindy_dagster.stages.cell_features.outline import outline_terms
from xlindy_dagster.util.arrays import Bools, Floats, Ints, places_of

_MAX_NUMBERS = 120_000  # a larger sheet is judged by as many of its fullest columns as fit
_MAX_OUTLINE_ROWS = 1000  # a longer sheet is a list, and not worth a loop over its rows
_SHORT_SHEET_ROWS = 60
_LARGEST = 1e13  # beyond this a number is an identifier
_TOLERANCE = 0.004  # published figures are rounded
# A total lies below or above its terms. A grand total is half of a range that holds subtotals too.
_WAYS = ("above", "below", "nested_above", "nested_below")
_FACTORS = np.array([[-1.0], [1.0], [-2.0], [2.0]])
_IS_BELOW = np.array([[0], [1], [0], [1]])
_LAST_PLACES = np.full(100_000, 10.0**-2)  # by the last digits of a number of cents
for _zeros in range(1, 6):
    _LAST_PLACES[:: 10**_zeros] = 10.0 ** (_zeros - 2)
_NAMES = (
    *(f"sum_{way}_{measure}" for measure in ("share", "digits") for way in _WAYS),
    *("sum_span", "outline_terms_above", "outline_terms_below", "row_largest_share"),
)


def sum_evidence(sheet: Sheet, values: Floats) -> tuple[Ints, Floats, Ints]:
    """The cells examined, in reading order, and for each of them and each way of summing: the digits that agree
    beyond what chance gives (0 if there is no such sum), and the row of the farthest term."""
    cells = places_of((np.abs(values) > 1e-9) & (np.abs(values) < _LARGEST))
    if len(cells) > _MAX_NUMBERS:
        cells = cells[_in_fullest_columns(sheet.cols[cells])]
    if not len(cells):
        return cells, np.zeros((len(_WAYS), 0)), np.zeros((len(_WAYS), 0), np.int32)
    order = stable_order(sheet.cols[cells])
    ordered = cells[order]
    digits, far_terms = _sums_in_columns(np.abs(values[ordered]), Runs.of(sheet.cols[ordered]))
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return cells, digits[:, places], sheet.rows[ordered][far_terms[:, places]]


def _in_fullest_columns(cols: Ints) -> Bools:
    counts = np.bincount(cols)
    # Coarse counts, so that the rightmost of about equally full columns wins: amounts stand right of identifiers.
    fullest = np.argsort(np.ceil(4 * counts / counts.max()), kind="stable")[::-1]
    is_chosen = np.zeros(len(counts), bool)
    is_chosen[fullest[: max(1, int(counts[fullest].cumsum().searchsorted(_MAX_NUMBERS)))]] = True
    return is_chosen[cols]


def _sums_in_columns(sizes: Floats, columns: Runs) -> tuple[Floats, Ints]:
    # Scaled, so that a column of billions does not drown the cents of the next in the one running sum.
    scales = np.maximum.reduceat(sizes, columns.starts)[columns.ids]
    scaled = sizes / scales
    running = np.concatenate(([0.0], scaled.cumsum()))
    near = np.arange(len(sizes)) + _IS_BELOW
    targets = running[near] + _FACTORS * scaled
    far = ((running[1:] + running[:-1]) / 2).searchsorted(targets)
    far = np.minimum(np.maximum(far, columns.starts[columns.ids]), columns.stops[columns.ids])
    terms = np.abs(far - near)
    errors = np.abs(running[far] - targets) * scales
    units = _last_places(sizes)
    fits = (terms > np.abs(_FACTORS)) & (errors <= _TOLERANCE * sizes)
    digits = np.zeros(fits.shape, np.float32)
    cells = fits.nonzero()[1]
    typical_terms = sizes[cells] / terms[fits]
    digits[fits] = np.log10(typical_terms / np.maximum(2 * errors[fits], units[cells])).clip(0.1, 5)
    return digits, np.minimum(np.maximum(far - _IS_BELOW, 0), len(sizes) - 1)


def _last_places(sizes: Floats) -> Floats:
    """The unit of the last digit that is not zero: 100 + 200 = 300 proves no more than 1 + 2 = 3."""
    cents = np.rint(sizes * 100).astype(np.int64)
    units: Floats = _LAST_PLACES[cents % len(_LAST_PLACES)]
    return units


def row_evidence(sheet: Sheet, values: Floats) -> Floats:
    """A row for each of `_NAMES`, a column for each row that has cells. For each way of summing, the share of its
    numbers that are such a sum and the digits that agree; the rows that the best spans; then its `_outline`."""
    all_rows = sheet.rows[changes(sheet.rows)]
    evidence = np.zeros((len(_NAMES), len(all_rows)), np.float32)
    cells, digits, far_rows = sum_evidence(sheet, values)
    if len(cells) > 2 and len(all_rows) <= _MAX_OUTLINE_ROWS:
        evidence[-3:] = _outline(all_rows.searchsorted(sheet.rows[cells]), sheet.cols[cells], values[cells], all_rows)
    if not digits.any():
        return evidence
    rows = sheet.rows[cells]
    by_row = Runs.of(rows)
    # Chance matches reach back to different rows; those of a true total mostly reach the same one.
    strongest = np.maximum.reduceat((digits * 100).astype(np.int64) << 32 | far_rows, by_row.starts, axis=1)
    reach = strongest & 0xFFFFFFFF
    agreed = digits * np.where(far_rows == reach[:, by_row.ids], 1, 0.3)
    # Among 100,000 rows some add up by chance to four digits, so a long sheet needs that much more proof.
    row_digits = np.maximum(by_row.sums(agreed) - np.log10(max(len(by_row) / _SHORT_SHEET_ROWS, 1)), 0)
    shares = by_row.means(digits > 0) * (row_digits > 0)
    spans = np.abs(reach - rows[by_row.starts])[row_digits.argmax(axis=0), np.arange(len(by_row))]
    found = np.vstack((shares, np.minimum(row_digits, 20), spans * row_digits.any(axis=0)))
    evidence[:-3, all_rows.searchsorted(rows[by_row.starts])] = found
    return evidence


def _outline(row_ids: Ints, cols: Ints, values: Floats, all_rows: Ints) -> Floats:
    """For each row: the terms that it adds up above and below, and the share of its numbers that top their column."""
    sizes, counts = np.abs(values), np.bincount(cols)
    largest = np.zeros(len(counts))
    np.maximum.at(largest, cols, sizes)
    # Of the full columns, those whose largest number stands out most are the likeliest to hold totals.
    spread = largest * counts / np.maximum(np.bincount(cols, sizes), 1e-9)
    merit = (counts >= 0.9 * counts.max()) * np.minimum(spread, 3) * np.log10(1 + largest)
    chosen = merit.argsort(kind="stable")[-2:]
    pair = np.zeros((2, len(all_rows)))
    for place, col in enumerate((chosen[-1], chosen[0] if merit[chosen[0]] else chosen[-1])):
        pair[place, row_ids[cols == col]] = sizes[cols == col]
    used = pair[0].nonzero()[0]
    found = np.zeros((3, len(all_rows)))
    found[0, used] = outline_terms(pair[0, used], pair[1, used])
    found[1, used[::-1]] = outline_terms(pair[0, used[::-1]], pair[1, used[::-1]])
    found[2] = np.bincount(row_ids, sizes == largest[cols], len(all_rows))
    found[2] /= np.maximum(np.bincount(row_ids, minlength=len(all_rows)), 1)
    return found


def looks_summed(evidence: Floats) -> Bools:
    """The rows of `row_evidence` that must be scored themselves."""
    shares, digits = evidence[: len(_WAYS)], evidence[len(_WAYS) : 2 * len(_WAYS)]
    return np.asarray(((shares >= 0.5) & (digits >= 2.5)).any(axis=0))


def sum_features(grid: Grid) -> Columns:
    return dict(zip(_NAMES, grid.sums, strict=True))
