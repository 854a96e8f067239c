import gzip
import io
import tarfile
import zipfile
from dataclasses import replace

import pytest

from support.sheets import write_xlsx
from support.warehouses import query, sales, units
from xlindy_dagster.ingestion.changes import find_changes
from xlindy_dagster.ingestion.runs import ingest, rerun, run_jobs
from xlindy_dagster.settings import Limits


def csv(north):
    return f"Region,Units\nNorth,{north}\nSouth,7\n".encode()


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def states(outcomes):
    return {outcome.path: outcome.state for outcome in outcomes}


def test_each_member_lands_as_a_workbook(tmp_path, drop, db, quick_settings):
    workbook = write_xlsx(tmp_path / "book.xlsx", sales()).read_bytes()
    members = {
        "jan/report.xlsx": workbook,
        "../../out.csv": csv(1),
        "in.zip": zipped({"a.csv.gz": gzip.compress(csv(2))}),
    }
    (drop / "mail.zip").write_bytes(zipped(members | {"__MACOSX/._a": b"x", "letter.pdf": b"%PDF-1.4"}))
    (drop / "b.csv.gz").write_bytes(gzip.compress(csv(3)))
    (drop / "workbook.zip").write_bytes(workbook)
    with tarfile.open(drop / "c.tgz", "w:gz") as tar:
        tar.add(tmp_path / "book.xlsx", "./x/book.xlsx")
    outcomes = ingest([drop], quick_settings)

    assert {outcome.path: units(db, outcome.path) for outcome in outcomes if not outcome.error} == {
        "b.csv.gz/b.csv": 10,
        "c.tgz/x/book.xlsx": 42,
        "mail.zip/jan/report.xlsx": 42,
        "mail.zip/out.csv": 8,
        "mail.zip/in.zip/a.csv.gz/a.csv": 9,
        "workbook.zip": 42,
    }
    assert [outcome.path for outcome in outcomes if outcome.error] == ["mail.zip/letter.pdf"]
    assert not list(tmp_path.parent.glob("**/out.csv"))
    assert [outcome.state for outcome in rerun([outcomes[0].workbook_id], "cells", quick_settings)] == ["ingested"]


def test_only_what_is_missing_or_changed_lands_again(drop, db, quick_settings, monkeypatch):
    (drop / "mail.zip").write_bytes(zipped({"a.csv": csv(1), "b.csv": csv(2)}))
    run_jobs(find_changes([drop], quick_settings).jobs[:1], quick_settings)
    assert states(ingest([drop], quick_settings)) == {"mail.zip/a.csv": "unchanged", "mail.zip/b.csv": "ingested"}

    (drop / "mail.zip").write_bytes(zipped({"a.csv": csv(1), "b.csv": csv(5)}))
    assert states(ingest([drop], quick_settings)) == {"mail.zip/a.csv": "unchanged", "mail.zip/b.csv": "ingested"}
    assert units(db, "mail.zip/b.csv") == 12
    monkeypatch.delattr(zipfile, "ZipFile")
    assert len(find_changes([drop], quick_settings).unchanged) == 2


@pytest.mark.parametrize(
    ("content", "limits", "cause"),
    [
        (zipped({"a.csv": b"0" * 2_000_000}), Limits(max_inflated_mb=1), "limits.max_inflated_mb"),
        (gzip.compress(b"0" * 2_000_000), Limits(max_inflated_mb=1), "limits.max_inflated_mb"),
        (zipped({"a.csv": csv(1), "b.csv": csv(2)}), Limits(max_archive_members=1), "limits.max_archive_members"),
        (zipped({"a.zip": zipped({"a.csv": csv(1)})}), Limits(max_archive_depth=1), "limits.max_archive_depth"),
        (gzip.compress(csv(1))[:-9], Limits(), "truncated"),
        (zipped({".hidden": b""}), Limits(), "no workbook"),
    ],
    ids=["zip bomb", "gzip bomb", "members", "depth", "cut", "empty"],
)
def test_an_archive_is_refused_whole_with_its_reason(drop, quick_settings, content, limits, cause):
    (drop / "mail.zip").write_bytes(content)
    [refused] = ingest([drop], replace(quick_settings, limits=limits))
    assert (refused.path, refused.state, cause in refused.error) == ("mail.zip", "failed", True)


def test_a_refused_archive_leaves_no_failure_once_it_opens(drop, db, quick_settings):
    (drop / "mail.zip").write_bytes(zipped({"a.csv": csv(1)}))
    ingest([drop], replace(quick_settings, limits=Limits(max_archive_members=0)))
    ingest([drop], quick_settings)
    assert query(db, "SELECT path, status FROM workbooks") == [("mail.zip/a.csv", "ingested")]
