"""Calculate the formulas of real workbooks afresh, and compare with the values that their own programs cached.

python benchmarks/formula_agreement.py FOLDER...
"""

import math
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.geometry import address
from xlindy_dagster.settings import Limits
from xlindy_dagster.sheet import Kind, Sheet
from xlindy_dagster.stages.cells import read_workbook
from xlindy_dagster.stages.cells.calculation import calculate


def without_results(sheet: Sheet) -> Sheet:
    has_formula = sheet.formula_ids >= 0
    return replace(
        sheet,
        kinds=np.where(has_formula, Kind.UNCALCULATED, sheet.kinds).astype(np.uint8),
        numbers=np.where(has_formula, np.nan, sheet.numbers),
        text_ids=np.where(has_formula, -1, sheet.text_ids).astype(np.int32),
    )


def outcomes(cached: Sheet, ours: Sheet) -> Iterator[tuple[str, str]]:
    cells = np.flatnonzero(cached.formula_ids >= 0)
    for cell, twin in zip(cells.tolist(), ours.find(cached.rows[cells], cached.cols[cells]).tolist(), strict=True):
        theirs, own = cached.text_at(cell), ours.text_at(twin) if twin >= 0 else ""
        if twin >= 0 and ours.kinds[twin] == Kind.UNCALCULATED:
            yield "refused", ""
        elif theirs == own or (twin >= 0 and math.isclose(cached.numbers[cell], ours.numbers[twin], abs_tol=1e-7)):
            yield "same", ""
        else:
            place = f"{cached.name}!{address(cached.rows[cell], cached.cols[cell])}"
            yield "different", f"{place} {cached.formulas[cached.formula_ids[cell]][:120]}: {theirs!r}, not {own!r}"


def main(folders: list[str]) -> None:
    totals: Counter[str] = Counter()
    for path in sorted(path for folder in folders for path in Path(folder).rglob("*") if path.is_file()):
        try:
            sheets = read_workbook(path.read_bytes(), Limits()).sheets
        except UnreadableFileError:
            continue
        pairs = zip(sheets, calculate([without_results(sheet) for sheet in sheets]), strict=True)
        found = [outcome for pair in pairs for outcome in outcomes(*pair)]
        totals.update([outcome for outcome, _ in found] + ["workbooks"] * bool(found))
        if differences := [detail for _, detail in found if detail]:
            print(f"{path.name}: {len(differences)} differ, first {differences[0]}")
    print(dict(totals))


if __name__ == "__main__":
    main(sys.argv[1:])
