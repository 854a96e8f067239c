import json
import random

import pytest

from support.families_warehouse import Warehouse, described, pipeline, report
from support.sheets import CORPUS, needs_corpus
from support.warehouses import snapshot
from xlindy_dagster.corpus.labelled import read_labelled_folder
from xlindy_dagster.evaluation.family_scores import family_report
from xlindy_dagster.families import same_family
from xlindy_dagster.families.description import Description
from xlindy_dagster.families.naming import Origin
from xlindy_dagster.families.placement import CANDIDATES, Exemplar, Placer
from xlindy_dagster.warehouse.connection import writing
from xlindy_dagster.warehouse.families.reports import list_members

STAFF = report("Team | Heads | Vacancies | Salary", title="Staff list")


def test_two_months_give_one_clause_whatever_their_row_counts():
    rows = [f"Town {chr(65 + n)} | {n * n + 3} | {n * 7 + 11}" for n in range(20)]
    short = described(report("Region | Units | Amount", *rows[:3], title="Sales, January 2024"))
    long = described(report("Region | Units | Amount", *rows, title="Sales, February 2024"))
    assert Description.from_json(short).clause == Description.from_json(long).clause
    assert same_family(short, long)


def test_reports_of_one_outline_with_other_words_are_two_families():
    assert not same_family(described(report()), described(report("Region | Heads | Salary", title="Staff list")))


def test_sheet_without_text_has_no_description():
    assert described("1 | 2\n3 | 4") is None


def test_description_of_another_version_is_refused():
    with pytest.raises(ValueError, match="version 1"):
        same_family(described(report()), json.dumps({"version": 2}))


def test_sheet_waits_in_the_pool_until_a_second_comes(warehouse):
    warehouse.land({"sales_2024-01.xlsx": report(), "staff.xlsx": STAFF})
    assert warehouse.families() == {"sales_2024-01.xlsx": None, "staff.xlsx": None}
    warehouse.land({"sales_2024-01.xlsx": report()})
    assert warehouse.relations() == []
    warehouse.land({"sales_2024-02.xlsx": report(title="Sales report, February")})
    assert warehouse.families() == {"sales_2024-01.xlsx": "sales", "sales_2024-02.xlsx": "sales", "staff.xlsx": None}
    assert warehouse.rows("SELECT family, relation, description FROM families") == [
        (
            "sales",
            "sales_all",
            'Sheets with the title words "sales report"; the headers region, units, amount; '
            "the labels north, south, east.",
        )
    ]


def test_family_is_named_after_its_title_when_files_are_only_numbered(warehouse):
    warehouse.land({"2024-01.xlsx": report(), "2024-02.xlsx": report(title="Sales report 2")})
    assert warehouse.relations() == ["sales_report_all"]


def test_reports_with_other_names_and_one_other_header_are_two_families(warehouse):
    files = {
        f"{name}_{n}.xlsx": report(f"Region | Units | {name}", title=None) + " " * n
        for n in (1, 2)
        for name in ("price", "stock")
    }
    warehouse.land(files)
    assert warehouse.relations() == ["price_all", "stock_all"]


def test_file_sent_again_keeps_its_family_unless_it_is_another_report(warehouse):
    warehouse.land({f"sales_{n}.xlsx": report(title=f"Sales report {n}") for n in (1, 2, 3)})
    warehouse.land({"sales_1.xlsx": report("Region | Units | Amount | Tax | Freight")})
    assert set(warehouse.families().values()) == {"sales"}
    warehouse.land({"sales_2.xlsx": "*Team* | *Heads*\nLegal | 4\nAudit | 6"})
    assert warehouse.families() == {"sales_1.xlsx": "sales", "sales_2.xlsx": None, "sales_3.xlsx": "sales"}
    assert warehouse.rows("SELECT DISTINCT _path FROM sales_all ORDER BY 1") == [("sales_1.xlsx",), ("sales_3.xlsx",)]


def test_analysing_again_changes_nothing(warehouse):
    files = {"sales_1.xlsx": {"A": report(), "B": report()}, "sales_2.xlsx": report("Region | Units | Amount | Tax")}
    states = []
    for _ in range(2):
        warehouse.land(files)
        states.append(
            [warehouse.rows(f"FROM {name} ORDER BY ALL") for name in ("family_members", "problems", "sales_all")]
        )
    assert states[0] == states[1]


def test_pool_sheet_that_its_new_file_lacks_is_not_drawn_in(warehouse):
    warehouse.land({"a.xlsx": STAFF, "b.xlsx": {"Old": report()}})
    warehouse.land({"a.xlsx": report(), "b.xlsx": {"New": STAFF}})
    assert warehouse.families()["b.xlsx"] is None


def test_forgetting_every_member_leaves_nothing_of_the_family(warehouse):
    files = {f"sales_{n}.xlsx": report(title=f"Sales report {n}") for n in (1, 2)} | {"staff.xlsx": STAFF}
    warehouse.land(files)
    warehouse.forget("sales_1.xlsx")
    assert warehouse.rows("SELECT count(*) FROM sales_all") == [(3,)]
    warehouse.forget("sales_2.xlsx", "staff.xlsx")
    tables = warehouse.rows("SELECT table_name FROM duckdb_tables() WHERE starts_with(table_name, '_famil')")
    assert len(tables) > 5
    assert [name for (name,) in tables if warehouse.rows(f"FROM {name}")] == []
    assert warehouse.rows("FROM duckdb_views() WHERE view_name = 'sales_all'") == []


def test_state_does_not_depend_on_batches(tmp_path):
    rng = random.Random(1)
    headers = ["Region | Units | Amount", "Region | Units | Revenue", "Region | Amount | Units | Tax"]
    files = {f"sales_2024-{n:02}.xlsx": report(rng.choice(headers), title=f"Sales report {n}") for n in range(1, 6)}
    files |= {f"plan_{n}.xlsx": report(f"Item | {2020 + n} | {2021 + n}", title="Plan") for n in range(3)}
    files |= {"staff.xlsx": {"A": STAFF, "B": STAFF}, "copy.xlsx": files["plan_1.xlsx"]}
    order = rng.sample(list(files), len(files))
    states = []
    for size in 1, 4:
        with writing(tmp_path / f"{size}.duckdb") as con:
            for start in range(0, len(order), size):
                Warehouse(con).land({path: files[path] for path in order[start : start + size]})
        states.append(snapshot(tmp_path / f"{size}.duckdb"))
    assert {"sales_all", "plan_all", "plan_long", "staff_all"} <= states[0].keys()
    assert states[0] == states[1]


def test_placing_a_sheet_compares_it_with_a_few_only():
    rng, placer = random.Random(2), Placer()
    words = ["".join(rng.choices("bcdfghklmnprstvz", k=6)) for _ in range(300)]

    def place(number, headings):
        layout = Description(headings=headings, columns=headings, phrases=headings).to_json()
        return placer.place(Exemplar.of(str(number), Origin("", "", ""), layout)).exemplar

    layouts = [rng.sample(words, 8) for _ in range(1000)]
    pool = [place(number, headings) for number, headings in enumerate(layouts)]
    before = placer.comparisons
    assert place(1000, [*layouts[900][:7], "renamed"]).family_id == pool[900].family_id is not None
    assert placer.comparisons - before <= CANDIDATES


@needs_corpus
def test_accuracy_floor_on_fuste():
    sheets = list(read_labelled_folder(CORPUS / "fuste"))[:70]
    scores = family_report(sheets, pipeline())
    assert scores["pair_f1"] >= 88
    assert scores["purity"] >= 92.4


def test_families_merge_when_a_sheet_is_of_both_and_their_names_go_on_working(warehouse):
    def land(name, headers, *months):
        rows = (f"{name} {n} | " + " | ".join([str(7 * n)] * headers.count("|")) for n in (1, 2))
        picture = report(headers, *rows, title=None)
        warehouse.land({f"{name}_2024-{month:02}.xlsx": picture + " " * month for month in months})

    land("shop", "Town | Units | Amount | Tax | Freight", 1, 2)
    land("outlet", "Town | Visits | Staff | Rent | Power", 3, 4)
    assert set(warehouse.families().values()) == {"shop", "outlet"}
    land("shop outlet", "Town | Units | Amount | Tax | Freight | Visits | Staff | Rent | Power", 5)
    assert set(warehouse.families().values()) == {"shop"}
    assert len(list_members(warehouse.con, "outlet")) == 5
    assert warehouse.rows("SELECT count(units) > 3 FROM shop_all") == [(True,)]
    assert warehouse.rows("SELECT count(rent) > 3 FROM outlet_all") == [(True,)]


def test_a_count_that_looks_like_a_year_is_no_heading():
    picture = "*Precinct* | *Ballots*\nSchool | 820\nHall | 1204\nDepot | 1987"
    assert Description.from_json(described(picture.replace("*Precinct*", ""))).headings == ["ballots"]


def test_a_link_above_the_table_names_nothing(warehouse):
    warehouse.land({f"2024-{n:02}.xlsx": "Back to contents\n" + report(title=f"Fleet {n}") for n in (1, 2)})
    assert warehouse.relations() == ["fleet_all"]


def test_forgetting_the_first_member_leaves_none_of_its_text(warehouse):
    rows = [f"{town} | {n} | {n * 31}" for n, town in enumerate(("York", "Hull", "Bath", "Ely", "Leeds"), 1)]
    files = {f"sales_2024-{n:02}.xlsx": report("Region | Units | Amount", *rows) + " " * n for n in (2, 3)}
    warehouse.land({"sales_2024-01_quokka.xlsx": report("Region | Units | Amount", *rows, "Wombat | 1 | 2")} | files)
    warehouse.forget("sales_2024-01_quokka.xlsx")
    tables = warehouse.rows("SELECT table_name FROM duckdb_tables() WHERE starts_with(table_name, '_famil')")
    kept = str([warehouse.rows(f"FROM {name}") for (name,) in [*tables, ("_problems",), ("duckdb_views()",)]]).lower()
    assert "york" in kept
    assert "quokka" not in kept
    assert "wombat" not in kept
