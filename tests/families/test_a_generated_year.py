"""A year of reports with mishaps, in any order: each month's sum is the truth, or an error names the file."""

import random
import shutil

import pytest

from support.families_warehouse import Warehouse, report
from support.monthly_sales import figures, sales, total
from xlindy_dagster.warehouse.connection import writing


def plain(month, path):
    return {path: sales(month)}, total(month)


def resent(month, path):
    names = path.replace(".", "_restated."), f"resent/{path}", path.replace(".", "_corrected_2026-01-10.")
    return {path: sales(month), names[month % 3]: sales(month, "anew")}, total(month, "anew")


def unclear(month, path):
    return {path: sales(month), path.replace(".", "_jm."): sales(month, more=9)}, total(month) + 9


def copied(month, path):
    return {path: sales(month), f"mail/{path}": sales(month)}, total(month)


def in_thousands(month, path):
    return {path: sales(month, headers="Town | Units | Amount (thousands)", amount=lambda v: v // 1000)}, total(month)


def replaced_column(month, path):
    return {path: sales(month, headers="Town | Units | Refunds")}, None


def inserted_column(month, path):
    rows = [f"{town} | {units % 7} | {units} | {amount}" for town, (units, amount) in figures(month).items()]
    return {path: report("Town | Staff | Units | Amount", *rows, title="Sales report")}, total(month)


def stray_words(month, path):
    return {path: sales(month) + "\nEly | 4 | see note\nWells | 2 | closed"}, total(month)


def no_header(month, path):
    return {path: sales(month, title="").partition("\n")[2]}, total(month)


def hidden_copy(month, path):
    return {path: {"Sheet1": sales(month), ".Backup": sales(month, more=3)}}, total(month)


def with_budget(month, path):
    return {path: sales(month), path.replace("_", "_budget_"): sales(month, "plan", title="Sales budget")}, total(month)


def unchanged(month, path):
    return {path: sales(1)}, total(1)


MISHAPS = (
    *(resent, unclear, copied, in_thousands, replaced_column, inserted_column),
    *(stray_words, no_header, hidden_copy, with_budget, unchanged),
)


def deliver(db, files, paths, batch):
    with writing(db) as con:
        warehouse = Warehouse(con)
        for start in range(0, len(paths), batch):
            warehouse.land({path: files[path] for path in paths[start : start + batch]})
        [(relation,)] = warehouse.rows("SELECT relation FROM family_files WHERE path = 'sales_2025-01.xlsx'")
        [amount] = [name for name in warehouse.columns(relation) if name.startswith("amount")]
        errors = warehouse.rows("SELECT message FROM problems WHERE severity = 'error'")
        return warehouse.sums(amount, relation), sorted(warehouse.columns(relation).values()), str(errors)


@pytest.mark.parametrize("seed", (0, 1, 4, 16))
def test_each_month_is_right_or_an_error_names_its_file(seed, empty_db, tmp_path):
    rng = random.Random(seed)
    mishaps = [plain, *rng.sample([*MISHAPS, resent, plain, plain], 11)]
    months = {
        f"2025-{month:02}": mishap(month, f"sales_2025-{month:02}.xlsx") for month, mishap in enumerate(mishaps, 1)
    }
    files = {path: sheets for sent, _ in months.values() for path, sheets in sent.items()}
    deliveries = (sorted(files), len(files)), (rng.sample(sorted(files), len(files)), rng.choice((2, 3, 5)))
    results = [
        deliver(shutil.copy(empty_db, tmp_path / f"{batch}.duckdb"), files, paths, batch) for paths, batch in deliveries
    ]
    for sums, _, errors in results:
        assert sums.keys() <= months.keys()
        for period, (sent, truth) in months.items():
            assert (period in sums and sums[period] == truth) or any(path in errors for path in sent), period
    assert results[0][1] == results[1][1]
