"""Dagster's storage holds no cell's value, unless `previews` is set."""

import zipfile

import pytest

from support.dagster_project import SALES_FEED, failure, findings, write_sales
from support.sheets import write_xlsx
from xlindy_dagster.assets.causes import failure_of
from xlindy_dagster.settings import Settings

SECRETS = "zebra", "yak", "918273", "walrus", "vole", "urchin"


def everything_stored(project):
    runs = [record.dagster_run for record in project.instance.get_run_records()]
    events = [repr(event) for run in runs for event in project.instance.all_logs(run.run_id)]
    return repr([runs, events, project.cursors]).lower()


@pytest.mark.parametrize("previews", [False, True])
def test_values_titles_and_the_messages_that_quote_them_are_shown_only_with_previews(make_project, previews):
    project = make_project(previews=previews)
    project.write_feed("sales", SALES_FEED)
    for month in "01", "02":
        write_xlsx(
            project.drop / f"pay-2026-{month}.xlsx",
            f"""
            *Zebra bonuses* |
            *Name*  | *Bonus*
            Yak     | 918273
            Other   | {int(month)}
            *Total* | 7
                    |
                    |
            *Zebra fines* |
            *Name*  | *Fine*
            Yak     | 1
            Other   | 2
            """,
        )
    write_sales(project.drop / "sales-2026-01.xlsx", north="walrus", total=12)
    with (
        zipfile.ZipFile(write_sales(project.drop.parent / "whole.xlsx", north=424242)) as whole,
        zipfile.ZipFile(project.drop / "torn.xlsx", "w") as torn,
    ):
        for name in whole.namelist():
            torn.writestr(name, whole.read(name).replace(b'r="B2"', b'r="vole"'))
    project.settings.corrections_folder.mkdir()
    (project.settings.corrections_folder / "bad.toml").write_text('format_version = "urchin"')

    found = findings(project.tick_and_run())
    assert "torn.xlsx: is damaged" in found["every_file_landed"][1]
    assert "sales-2026-01.xlsx Sales!B2" in found["no_rejections"][1]
    stored = everything_stored(project)
    assert [secret for secret in SECRETS if secret in stored] == (list(SECRETS) if previews else [])


def test_a_fault_is_logged_with_its_place_and_without_its_message(project, monkeypatch):
    def fail(*_):
        raise ValueError(SECRETS[0])

    monkeypatch.setattr("xlindy_dagster.assets.runs.run_jobs", fail)
    write_sales(project.drop / "a.xlsx")
    message = failure(project.tick_and_run())
    assert "ValueError" in message
    assert "in catch_up" in message
    assert SECRETS[0] not in everything_stored(project)


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        ("is damaged (sheet 'a': bad number 'x (y)'). Get a new copy.", "is damaged. Get a new copy."),
        ("met a fault in a plug-in (KeyError: Yak).", "met a fault in a plug-in (KeyError)."),
        ("could not be processed. It holds 'Yak's pay' twice.", "could not be processed. It holds … twice."),
        ("has 9 regions on sheet 'Pay', too many.", "has 9 regions on sheet 'Pay', too many."),
        ("ended the process (exit code -9).", "ended the process (exit code -9)."),
    ],
)
def test_a_cause_keeps_our_words_and_drops_the_files(error, shown):
    assert failure_of("it's (2).xlsx", f"it's (2).xlsx {error}", Settings()) == f"it's (2).xlsx {shown}"
