"""Which deliveries count, through ingest, edits of the feed and forget."""

import lzma
import shutil
import zipfile
from datetime import date
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest

from support.feeds import COLUMNS, MONTHLY, Project, report
from support.sheets import write_xlsx
from support.warehouses import analyst
from xlindy_dagster.errors import UsageError
from xlindy_dagster.ingestion.feeding import add_header, apply_feeds, feeds_have_changed, save_feed
from xlindy_dagster.ingestion.forgetting import forget_workbooks
from xlindy_dagster.ingestion.runs import commit_waiting
from xlindy_dagster.warehouse.connection import reading
from xlindy_dagster.warehouse.feeds.reports import feed_states

RELEASED = Path(__file__).parents[1] / "warehouse/released/1"
WITH_STAFF = MONTHLY + '[columns.staff]\nheaders = ["Staff"]\ntype = "INTEGER"\n'


@pytest.fixture
def project(tmp_path, empty_db):
    shutil.copy(empty_db, tmp_path / "xlindy.duckdb")
    return Project(tmp_path, sales=MONTHLY)


def state(project, today=None):
    with reading(project.db) as con:
        return feed_states(con, today)["sales"]


def test_the_table_exists_before_any_delivery_and_one_is_enough(project):
    project.ingest()
    assert [row[:2] for row in project.query("DESCRIBE feeds.sales")] == [
        *[("store", "VARCHAR"), ("revenue", "DECIMAL(18,2)"), ("_period", "VARCHAR"), ("_period_start", "DATE")],
        *[("_period_end", "DATE"), ("_path", "VARCHAR"), ("_sheet", "VARCHAR"), ("_row_no", "INTEGER")],
        *[("_row_path", "VARCHAR[]"), ("_table_id", "VARCHAR")],
    ]
    project.put("Sales Feb 2026.xlsx", report())
    project.put("other.xlsx", report())
    project.ingest()
    [(table_id,)] = project.query(
        "SELECT DISTINCT _table_id FROM feeds.sales JOIN extracted_tables ON table_id = _table_id"
    )
    period = "2026-02", date(2026, 2, 1), date(2026, 2, 28)
    first = "North", Decimal(10), *period, "Sales Feb 2026.xlsx", "Sheet1", 2, ["North"], table_id
    assert project.query("FROM feeds.sales")[0] == first
    assert project.query("SELECT feed, path, period, status, reason, row_count FROM feed_deliveries") == [
        ("sales", "Sales Feb 2026.xlsx", "2026-02", "accepted", None, 3)
    ]


def test_a_period_counts_once_and_its_earlier_delivery_counts_again_after_forget(project):
    project.put("a/sales_2026-01.xlsx", report(1), modified=2000)
    project.put("b/sales_2026-01.xlsx", report(2), modified=1000)
    project.put("sales_2026-04.xlsx", report(4))
    project.ingest()
    assert project.sums() == {"2026-01": 33, "2026-04": 36}
    assert [message[-8:] for code, _, message in project.problems()] == ["2026-02.", "2026-03."]
    assert state(project, date(2026, 6, 30)).late == []
    assert "2026-05" in state(project, date(2026, 7, 1)).late[0]
    project.put("sales January 2026 corrected.xlsx", report(987654), modified=500)
    project.ingest()
    assert project.sums()["2026-01"] == 987686
    assert sorted(project.statuses().values()) == ["accepted", "accepted", "superseded", "superseded"]
    project.declare("sales", WITH_STAFF)
    apply_feeds(project.settings)
    assert project.sums()["2026-01"] == 987686
    forget_workbooks(["sales January 2026 corrected.xlsx"], None, project.settings)
    assert project.sums() == {"2026-01": 33, "2026-04": 36}
    assert_gone(project, "987654", "corrected")


def assert_gone(project, *texts):
    for (table,) in project.query(
        "SELECT table_name FROM duckdb_tables() WHERE regexp_matches(table_name, '^_(feed|kept)')"
    ):
        held = str(project.query(f"SELECT t::VARCHAR FROM {table} t"))
        assert not any(text in held for text in texts), table


@pytest.mark.parametrize("bad", [report("oops"), "No data", None], ids=["bad value", "no table", "unreadable"])
def test_accepted_rows_outlast_a_bad_version_and_later_edits(project, bad):
    project.put("sales_2026-01.xlsx", report(987654))
    project.ingest()
    stamp = state(project).stamp
    if bad:
        project.put("sales_2026-01.xlsx", bad)
    else:
        (project.drop / "sales_2026-01.xlsx").write_bytes(b"PK\x03\x04 torn")
    project.ingest()
    assert (project.sums(), project.statuses()) == ({"2026-01": 987686}, {"sales_2026-01.xlsx": "rejected"})
    assert state(project).stamp == stamp
    shutil.rmtree(project.drop)
    project.declare("sales", MONTHLY.replace('"Revenue"', '"Mistyped"'))
    apply_feeds(project.settings)
    project.declare("sales", WITH_STAFF)
    assert apply_feeds(project.settings) == ["sales"]
    assert project.query("SELECT sum(revenue), sum(staff) FROM feeds.sales") == [(987686, 16)]
    [(code, severity, message)] = project.problems()
    assert (code, severity) == ("delivery_rejected", "error") and "keeps its earlier rows" in message
    assert state(project).stamp != stamp
    forget_workbooks(["sales_2026-01.xlsx"], None, project.settings)
    assert (project.sums(), project.problems()) == ({}, [])
    assert_gone(project, "987654", "oops", "sales_2026")


def test_a_good_version_ends_a_rejection_and_the_kept_cells(project):
    for north in 1, "oops", 5:
        project.put("sales_2026-01.xlsx", report(north))
        project.ingest()
    assert (project.sums(), project.problems()) == ({"2026-01": 37}, [])
    assert project.query("SELECT count(*) FROM _kept_cells") == [(0,)]


def test_a_rejection_offers_the_closest_header_and_adding_it_keeps_the_comments(project):
    project.declare("sales", MONTHLY.replace('["Revenue"]', '["Revenue"]  # net of tax'))
    project.put("sales_2026-01.xlsx", report(header="Turnover"))
    project.ingest()
    [rejected] = state(project).rejections
    assert (rejected.missing_column, rejected.closest_header, rejected.cell) == ("revenue", "Turnover", "B1")
    assert rejected.reason.endswith('headers = ["Revenue", "Turnover"]')
    file = add_header("sales", "revenue", "Turnover", project.settings)
    assert 'headers = ["Revenue", "Turnover"]  # net of tax' in file.read_text()
    assert (project.sums(), project.problems()) == ({"2026-01": 42}, [])


def test_a_missing_folder_is_no_deletion_but_a_missing_file_is(project):
    project.put("sales_2026-01.xlsx", report(1))
    project.ingest()
    shutil.rmtree(project.folder / "feeds")
    project.put("sales_2026-02.xlsx", report(2))
    project.ingest()
    assert project.sums() == {"2026-01": 33, "2026-02": 34}
    save_feed("other", MONTHLY, project.settings)
    assert project.sums() == {"2026-01": 33, "2026-02": 34}
    (project.folder / "feeds/sales.toml").unlink()
    assert feeds_have_changed(project.settings)
    project.ingest()
    assert project.query("SELECT view_name FROM duckdb_views() WHERE schema_name = 'feeds'") == [("other",)]
    assert project.query("SELECT DISTINCT feed FROM feed_deliveries") == [("other",)]


def test_a_mistake_stops_ingest_and_elsewhere_fails_that_feed_alone(project):
    project.put("sales_2026-01.xlsx", report(1))
    project.ingest()
    project.declare("sales", MONTHLY.replace("every", "evry"))
    project.declare("other", MONTHLY)
    with pytest.raises(UsageError, match=r"sales\.toml.*no key evry\. Write every"):
        project.ingest()
    assert apply_feeds(project.settings) == ["other", "sales"]
    assert project.query("SELECT count(*) FROM feeds.other UNION ALL SELECT count(*) FROM feeds.sales") == [(3,), (3,)]
    assert [problem[:2] for problem in project.problems()] == [("unreadable_feed", "error")]
    assert not feeds_have_changed(project.settings)


def test_a_batch_that_waited_through_an_edit_follows_the_edit(project):
    project.ingest()
    project.put("sales_2026-01.xlsx", report(1))
    project.put("stock_2026-01.xlsx", report(2))
    project.declare("stock", MONTHLY.replace("*sales*", "*stock*"))
    with analyst(project.db, read_only=True):
        project.ingest()
    project.declare("sales", WITH_STAFF)
    commit_waiting(project.settings)
    assert project.query("SELECT sum(staff), (SELECT sum(revenue) FROM feeds.stock) FROM feeds.sales") == [(16, 34)]


def test_one_delivery_for_each_branch(project):
    filled = '[columns.region]\nfrom_path = "{region}/*"\ntype = "VARCHAR"\n'
    project.declare("sales", 'one_per = "{region}/*"\n' + MONTHLY + filled)
    project.put("in/North/sales_2026-01.xlsx", report(1), modified=1000)
    project.put("again/north/sales_2026-01.xlsx", report(2), modified=2000)
    project.put("in/South/sales_2026-01.xlsx", report(3))
    project.put("sales_2026-01.xlsx", report(4))
    project.ingest()
    assert project.query("SELECT region, sum(revenue) FROM feeds.sales GROUP BY 1 ORDER BY 2") == [
        ("north", 34),
        ("South", 35),
    ]
    assert project.statuses()["sales_2026-01.xlsx"] == "rejected"


def test_without_every_files_stack_but_a_copy_counts_once(project):
    project.declare("sales", f'files = ["*"]\n{COLUMNS}')
    project.put("a.xlsx", report(1), modified=1000)
    project.put("b.xlsx", report(2))
    shutil.copy(project.drop / "a.xlsx", project.drop / "a - Copy.xlsx")
    project.ingest()
    assert project.sums() == {None: 67}
    assert project.statuses()["a - Copy.xlsx"] == "superseded"


def test_a_jump_and_an_empty_resend_are_rejected(project):
    project.declare("sales", MONTHLY + "max_change = 0.5\n")
    project.put("sales_2026-01.xlsx", report(8))
    project.put("sales_2026-02.xlsx", report(68))
    project.ingest()
    assert project.sums() == {"2026-01": 40}
    assert "is 100, against 40 in 2026-01" in project.problems()[0][2]
    project.put("sales_2026-01 restated.xlsx", report(58))
    project.ingest()
    project.put("sales_2026-01 again.xlsx", "*Store* | *Revenue* | *Staff*")
    project.ingest()
    assert project.sums() == {"2026-01": 90, "2026-02": 100}
    assert project.statuses()["sales_2026-01 again.xlsx"] == "rejected"


def test_a_file_overwritten_with_another_period_says_what_left(project):
    for month in "January", "February":
        project.put("sales.xlsx", f"\n        Sales for {month} 2026\n" + report())
        project.ingest()
    assert project.sums() == {"2026-02": 42}
    [(code, _, message)] = project.problems()
    assert code == "period_replaced" and "2026-01 has left the feed" in message


def test_names_stay_text_and_a_users_own_schema_stays(tmp_path):
    project = Project(tmp_path, sales=MONTHLY)
    project.declare("it's; --", MONTHLY.replace("columns.revenue", 'columns."a\\"; DROP TABLE sheets; --"'))
    with duckdb.connect(str(project.db)) as con:
        con.execute(
            "CREATE SCHEMA feeds; CREATE TABLE feeds.sales AS SELECT 1; CREATE TABLE feed_deliveries AS SELECT 2"
        )
    project.put("sales_2026-01.xlsx", report())
    with pytest.warns(UserWarning) as told:
        project.ingest()
    assert "feeds.xlindy_sales" in str(told[-1].message)
    assert project.query('SELECT sum("a""; DROP TABLE sheets; --") FROM feeds."it\'s; --"') == [(42,)]
    assert project.query(
        "SELECT count(*) FROM feeds.xlindy_sales UNION ALL SELECT count(*) FROM xlindy_feed_deliveries"
    ) == [(3,), (2,)]
    (tmp_path / "feeds/sales.toml").unlink()
    project.ingest()
    assert project.query("FROM feeds.sales UNION ALL FROM feed_deliveries") == [(1,), (2,)]


def test_a_change_of_scale_is_a_warning(project):
    project.put("sales_2026-01.xlsx", report())
    project.put("sales_2026-02.xlsx", "\n        (in thousands)\n" + report())
    project.ingest()
    [(_, severity, message)] = project.problems()
    assert severity == "warning" and "revenue is in units of 1,000" in message


def test_the_members_of_an_archive_are_deliveries(project):
    project.declare("sales", 'one_per = "{region}/*/*"\n' + MONTHLY)
    with zipfile.ZipFile(project.drop / "mail.zip", "w") as archive:
        for north, folder in enumerate(["east/Jan 2026", "west/Jan 2026"]):
            archive.write(write_xlsx(project.folder / "member.xlsx", report(north)), f"{folder}/sales.xlsx")
    project.ingest()
    assert project.query("SELECT path, period, branch, status FROM feed_deliveries ORDER BY 1") == [
        ("mail.zip/east/Jan 2026/sales.xlsx", "2026-01", "east", "accepted"),
        ("mail.zip/west/Jan 2026/sales.xlsx", "2026-01", "west", "accepted"),
    ]


def test_a_feed_takes_the_workbooks_of_a_first_release_warehouse(tmp_path):
    project = Project(tmp_path)
    project.db.write_bytes(lzma.decompress((RELEASED / "warehouse.duckdb.xz").read_bytes()))
    project.declare(
        "spend", 'files = ["**/expenses*"]\nevery = "month"\n[columns.amount]\nheaders = ["Amount"]\ntype = "DOUBLE"'
    )
    apply_feeds(project.settings)
    counts = project.query("SELECT _period, count(*) FROM feeds.spend GROUP BY 1 ORDER BY 1")
    assert counts == [("2026-01", 7), ("2026-02", 9), ("2026-03", 11)]
