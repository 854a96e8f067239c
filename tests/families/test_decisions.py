"""What a user decides is a file, which a warehouse that is built anew obeys too."""

import shutil

import pytest

from support.families_warehouse import Warehouse
from support.monthly_sales import quarter, sales, total, totals
from xlindy_dagster.errors import UsageError
from xlindy_dagster.ingestion.family_decisions import apply_family_decisions, decide
from xlindy_dagster.settings import Settings
from xlindy_dagster.warehouse.connection import writing

SECOND = "sales_2025-03_b.xlsx"


class Office:
    """Opens its warehouse for each step, as the commands do."""

    def __init__(self, db):
        self.settings = Settings(db=db)

    def __getattr__(self, name):
        def call(*arguments, **keywords):
            with writing(self.settings.db) as con:
                return getattr(Warehouse(con, db=self.settings.db), name)(*arguments, **keywords)

        return call

    def decide(self, what, *arguments):
        return (
            self.settings.corrections_folder / decide(self.settings, lambda e: getattr(e, what)(*arguments)).file_name
        )


@pytest.fixture
def office(db):
    return Office(db)


def test_which_file_counts(office):
    office.land(quarter() | {SECOND: sales(3, "b")})
    for counts, march in ("instead", total(3, "b")), ("too", total(3) + total(3, "b")), ("never", total(3)):
        file = office.decide("counts", SECOND, counts, None)
        assert office.sums()["2025-03"] == march
        assert office.alarms() == []
    file.unlink()
    apply_family_decisions(office.settings)
    assert office.alarms() == [(SECOND, "period_repeated", "error")]


def test_the_last_word_on_a_period_holds(office):
    office.land(quarter() | {SECOND: sales(3, "b")})
    office.decide("counts", SECOND, "instead", None)
    office.decide("counts", "sales_2025-03.xlsx", "instead", None)
    assert office.sums() == totals(1, 2, 3)


def test_a_warehouse_built_anew_gets_the_same_names_and_meanings(office, empty_db, tmp_path):
    files = quarter(headers="Town | Units | Commission") | {"sales_late.xlsx": sales(4, title="Sales report")}
    files |= {f"shops_2025-{m:02}.xlsx": sales(m, headers="Town | Visits | Amount", title="Shops") for m in (5, 6)}
    office.land(files)
    assert office.relations() == ["sales_all", "shops_all"]
    office.decide("join_columns", "sales", "Amount", "commission")
    office.decide("period", "sales_late.xlsx", "April 2025", None)
    office.decide("rename", "sales", "takings")
    office.decide("rename", "takings", "Town sales")
    joining = office.decide("join", "town_sales", "shops_all", None)
    anew = Office(shutil.copy(empty_db, tmp_path / "anew.duckdb"))
    anew.land(files)
    for built in office, anew:
        assert built.relations() == ["town_sales_all"]
        assert built.sums(relation="town_sales_all") == built.sums(relation="sales_all") == totals(1, 2, 3, 4, 5, 6)
    assert office.sums(relation="shops_all") == totals(1, 2, 3, 4, 5, 6)
    joining.unlink()
    apply_family_decisions(office.settings)
    assert office.sums(relation="shops_all") == totals(5, 6)
    assert office.sums(relation="town_sales_all") == totals(1, 2, 3, 4)


def test_a_missing_folder_withdraws_nothing_and_a_broken_file_is_an_error(office):
    office.land(quarter())
    office.decide("rename", "sales", "shops")
    shutil.rmtree(office.settings.corrections_folder)
    office.land({"sales_2025-04.xlsx": sales(4)})
    assert office.relations() == ["shops_all"]
    office.decide("period", "sales_2025-04.xlsx", "2025-04", None).write_text('format_version = 1\nperiod = "soon"')
    apply_family_decisions(office.settings)
    assert office.relations() == ["shops_all"]
    assert office.rows("SELECT code, severity FROM problems WHERE stage = 'families'") == [
        ("unreadable_decision", "error")
    ]


def test_columns_that_stand_side_by_side_cannot_be_joined(office):
    office.land(quarter())
    with pytest.raises(UsageError, match="side by side"):
        office.decide("join_columns", "sales", "Units", "Amount")
