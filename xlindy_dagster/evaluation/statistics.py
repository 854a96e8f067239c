"""The survey of section 3.3 of the thesis, for any labelled sheets."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product
from statistics import median

import numpy as np

from xlindy_dagster.corpus.labelled import LabelledSheet
from xlindy_dagster.evaluation.scores import Row, percent
from xlindy_dagster.geometry import Box
from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.stage_results import Label
from xlindy_dagster.stages.cell_labels.groups import COLS, ROWS, strict_regions
from xlindy_dagster.stages.regions.line_sizes import LineSizes, empty_runs
from xlindy_dagster.text.formulas import references
from xlindy_dagster.util.arrays import Ints

_AXES = {ROWS: "row", COLS: "column"}
_UNITS = {ROWS: "points", COLS: "characters"}


class _Survey:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.shares: dict[str, list[bool]] = defaultdict(list)
        self.samples: dict[str, list[float]] = defaultdict(list)

    def note(self, name: str, is_so: object) -> None:
        self.shares[name].append(bool(is_so))

    def choose(self, name: str, choices: Iterable[str], chosen: str | None) -> None:
        for choice in choices if chosen else ():
            self.note(f"{name}: {choice}", choice == chosen)


def survey(sheets: Iterable[LabelledSheet]) -> Row:
    found = _Survey()
    for labelled in sheets:
        if not len(labelled.sheet):
            continue
        found.counts["sheets"] += 1
        found.samples["sheet density"].append(_density(labelled.sheet, np.arange(len(labelled.sheet))))
        if labelled.tables is not None:
            found.counts["tables"] += len(labelled.tables)
            found.note("sheets with no table", not labelled.tables)
            found.note("sheets with several tables", len(labelled.tables) > 1)
        if labelled.tables:
            _survey_layout(found, labelled.sheet, labelled.tables)
            _survey_gaps(found, labelled.sheet, labelled.tables)
            _survey_references(found, labelled.sheet, labelled.tables)
        if labelled.roles is not None:
            _survey_roles(found, labelled.sheet, labelled.roles, labelled.tables or ())
    row: Row = dict(found.counts)
    row |= {f"median {name}": round(median(values), 2) for name, values in sorted(found.samples.items())}
    return row | {f"% {name}": percent(sum(values), len(values)) for name, values in sorted(found.shares.items())}


def _cell_boxes(sheet: Sheet, cells: Ints) -> Ints:
    return np.column_stack([lines[cells] for lines in (sheet.rows, sheet.cols, *sheet.far_corners)])


def _density(sheet: Sheet, cells: Ints) -> float:
    """The filled share of the box around some cells."""
    return len(cells) / ((int(np.ptp(sheet.rows[cells])) + 1) * (int(np.ptp(sheet.cols[cells])) + 1))


def _survey_layout(found: _Survey, sheet: Sheet, tables: Sequence[Box]) -> None:
    is_inside = np.zeros(len(sheet), np.uint8)
    for table in tables:
        if len(cells := sheet.cells_in(table)):
            is_inside[cells] = 1
            found.samples["table density"].append(density := _density(sheet, cells))
            found.note("tables with density below 0.9", density < 0.9)
    found.samples["coverage"].append(coverage := float(is_inside.mean()))
    found.note("sheets with coverage above 0.8", coverage > 0.8)
    regions = strict_regions(sheet, is_inside)
    outside = [Box(*box) for box in regions.boxes[regions.labels == 0].tolist()]
    for name, pairs in ("tables", combinations(tables, 2)), ("outside cells", product(tables, outside)):
        ways = {("vertical", "horizontal")[axis] for axis, _, _ in _gaps_between(pairs)}
        chosen = "mixed" if len(ways) > 1 else min(ways, default=None)
        found.choose(f"arrangement of {name}", ("vertical", "horizontal", "mixed"), chosen)


def _gaps_between(pairs: Iterable[tuple[Box, Box]]) -> Iterator[tuple[int, int, int]]:
    """For boxes in line with one another: the axis, and the first and last line between them."""
    for a, b in pairs:
        spans = [(min(a[axis + 2], b[axis + 2]) + 1, max(a[axis], b[axis]) - 1) for axis in _AXES]
        apart = [axis for axis, (first, last) in enumerate(spans) if first <= last + 1]
        if len(apart) == 1:
            yield apart[0], *spans[apart[0]]


def _survey_gaps(found: _Survey, sheet: Sheet, tables: Sequence[Box]) -> None:
    """Of each sheet, the widest gap inside a table and the narrowest between two."""
    contents = [_cell_boxes(sheet, sheet.cells_in(table)) for table in tables]
    between = list(_gaps_between(combinations(tables, 2)))
    for axis, line in _AXES.items():
        sizes = LineSizes(sheet, axis)
        inside = [sizes.total(*empty_runs(boxes[:, axis], boxes[:, axis + 2])) for boxes in contents]
        for gaps in inside:
            found.note(f"tables with an empty {line}", len(gaps))
        if len(gaps := np.concatenate(inside)):
            found.samples[f"widest {line} gap inside tables ({_UNITS[axis]})"].append(float(gaps.max()))
        if spans := [(first, last) for along, first, last in between if along == axis]:
            narrowest = float(sizes.total(*np.array(spans).T).min())
            found.samples[f"narrowest {line} gap between tables ({_UNITS[axis]})"].append(narrowest)


def _survey_references(found: _Survey, sheet: Sheet, tables: Sequence[Box]) -> None:
    for table in tables:
        ids = np.unique(sheet.formula_ids[sheet.cells_in(table)])
        formulas = [sheet.formulas[index] for index in ids[ids >= 0].tolist()]
        targets = {box for formula in formulas for box in references(formula)}
        outside = [box for box in targets if not box.overlaps(table)]
        in_others = [any(box.overlaps(other) for other in tables) for box in outside]
        found.note("tables that refer to themselves", len(targets) > len(outside))
        found.note("tables that refer to another table", any(in_others))
        found.note("tables that refer to cells outside tables", not all(in_others))
        # Splitting at quotes leaves a formula's strings in the odd places.
        found.note("tables that refer to another sheet", any("!" in "".join(f.split('"')[::2]) for f in formulas))


def _survey_roles(found: _Survey, sheet: Sheet, roles: Ints, tables: Sequence[Box]) -> None:
    contents = np.where(sheet.formula_ids >= 0, "formula", np.where(sheet.kinds == Kind.TEXT, "text", "number"))
    for label in Label:
        name, own = label.name.lower(), contents[roles == label]
        found.note(f"sheets with {name}", len(own))
        for content in "text", "number", "formula":
            found.shares[f"{name} cells that hold a {content}"] += (own == content).tolist()
    if tables:
        header_rows = (sheet.rows[cells][roles[cells] == Label.HEADER] for cells in map(sheet.cells_in, tables))
        found.note("sheets with nested headers", any(len(np.unique(rows)) > 1 for rows in header_rows))
