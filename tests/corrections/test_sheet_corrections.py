"""Corrections and approvals of one sheet, and the files that hold them."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest

from support.review import Office, boxes, freight, labels_in, markup
from xlindy_dagster.corrections import load_corrections
from xlindy_dagster.corrections.integrity import check
from xlindy_dagster.corrections.markup import tidy
from xlindy_dagster.corrections.model import MisfitError
from xlindy_dagster.stage_results import CellLabels, Label

JANUARY = freight("January", 3)
DOCS = Path(__file__).parents[2] / "docs" / "review.md"


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path)


def worse_model(sheet):
    return CellLabels(np.full(len(sheet), Label.NOTE, np.uint8), np.ones(len(sheet), np.float32))


def is_approved(analysis):
    return [table.is_approved for table in analysis.extraction.tables]


def test_it_falls_on_its_own_sheet_only(office):
    office.desk(JANUARY).save(markup("A3:D6"), "sheet")
    assert boxes(office.ingest(JANUARY, "january.xlsx")) == ["A3:D6"]
    assert not office.ingest(JANUARY, "copy.xlsx").edits.applied
    assert not office.ingest(JANUARY, "january.xlsx", name="Other").edits.applied


def test_it_falls_on_its_own_source_only(office, tmp_path):
    (tmp_path / "drop").mkdir()
    office.desk(JANUARY).save(markup("A3:D6"), "sheet")
    office.source = str(tmp_path / "elsewhere")
    assert not office.ingest(JANUARY, "january.xlsx").edits.applied


@pytest.mark.parametrize("scope", ["sheet", "family"])
def test_it_survives_a_model_that_sees_no_table(office, scope):
    office.desk(JANUARY).save(markup("A3:D6"), scope)
    found = office.ingest(JANUARY, "january.xlsx", model=worse_model)
    assert boxes(found) == ["A3:D6"]
    assert labels_in(found, "A3:D4") == "HHHHDDDD"


def test_it_survives_a_move_of_the_checkout(tmp_path):
    Office(tmp_path / "here").desk(JANUARY).save(markup("A3:D6"), "sheet")
    (tmp_path / "here").rename(tmp_path / "there")
    [file] = (tmp_path / "there" / "corrections").glob("*.toml")
    assert str(tmp_path) not in file.read_text()
    assert boxes(Office(tmp_path / "there").ingest(freight("January", 4), "january.xlsx")) == ["A3:D7"]


def test_a_longer_file_at_the_same_path_loses_no_row(office):
    office.desk(JANUARY).save(markup("A3:D6"), "sheet")
    assert boxes(office.ingest(freight("January", 9), "january.xlsx")) == ["A3:D12"]


def test_edits_by_row_number_alone_raise_a_problem_when_the_cells_change(office):
    picture = "*Shop* | *Sales*\nLeeds | 1\nLeeds | 2\nLeeds | 3"
    office.desk(picture).save(markup(labels={"A3:B3": "B"}), "sheet")
    assert labels_in(office.ingest(picture, "january.xlsx"), "B2:B4") == "DBD"
    changed = office.ingest(picture.replace("2", "5"), "january.xlsx")
    assert labels_in(changed, "B2:B4") == "DDD"
    assert "cells have changed" in changed.edits.problems[0].message


def test_a_sheets_own_correction_comes_before_its_familys(office):
    office.desk(JANUARY).save(markup("A3:D6"), "family")
    office.desk(freight("March", 3), "march.xlsx").save(markup("A3:D7"), "sheet")
    assert boxes(office.ingest(freight("March", 3), "march.xlsx")) == ["A3:D7"]
    assert boxes(office.ingest(freight("April", 3), "april.xlsx")) == ["A3:D6"]


def test_an_approval_ends_when_a_value_changes(office):
    office.desk(JANUARY).approve()
    assert is_approved(office.ingest(JANUARY, "january.xlsx")) == [True]
    assert is_approved(office.ingest(JANUARY, "january.xlsx", model=worse_model)) == [True]
    assert is_approved(office.ingest(JANUARY.replace("101", "999"), "january.xlsx")) == [False]


def test_an_approval_does_not_hide_a_later_family_correction_nor_cover_its_box(office):
    office.desk(JANUARY).approve()
    office.desk(freight("March", 5), "march.xlsx").save(markup("A3:D8"), "family")
    found = office.ingest(JANUARY, "january.xlsx")
    assert (boxes(found), is_approved(found)) == (["A3:D6"], [False])


SHEET = 'format_version = 1\nscope = "sheet"\nsource = "s"\npath = "p"\nsheet = "S"\n'


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<<<<<<< HEAD", "line 1"),
        ("\udcff", "decode"),
        ("format_version = 2", "format_version is 2"),
        ('format_version = 1\nscope = "family"', "needs [anchors]"),
        (SHEET + "colour = 1", "no key colour"),
        (SHEET + 'cells.labels = [{range = "A0", label = "data"}]', "cells.labels[1].range must be a range"),
        (SHEET + 'cells.labels = [{range = "A1", label = "body"}]', "must be one of data, header"),
        (SHEET + 'cells.tables = [{range = "A1", columns = [{line = 1, type = "INT); DROP"}]}]', "is none of VARCHAR"),
    ],
)
def test_a_malformed_file_is_named_with_its_fault(tmp_path, content, cause):
    (tmp_path / "bad.toml").write_text(content, errors="surrogateescape")
    corrections = load_corrections(tmp_path)
    assert not corrections.by_id
    assert "bad.toml" in corrections.errors["bad"]
    assert cause in corrections.errors["bad"]


def test_any_name_gives_a_plain_file_inside_the_folder(office):
    desk = office.desk(JANUARY, "../../Q1 'ä'/名.xlsx", name='../x"\n[cells]')
    correction_id = desk.save(markup("A3:D6"), "sheet")
    assert [file.name for file in office.folder.glob("*.toml")] == [f"{correction_id}.toml"]
    assert correction_id.startswith("sheet-x-cells-")
    corrections = pickle.loads(pickle.dumps(load_corrections(office.folder)))
    assert corrections.by_id[correction_id].sheet == '../x"\n[cells]'


def test_a_drawn_box_shrinks_to_its_cells_and_may_not_overlap_another(office):
    sheet = office.desk(JANUARY).analysis.sheet
    assert tidy(sheet, markup("A2:Z6")).tables[0].range.a1 == "A3:D6"
    with pytest.raises(MisfitError, match="overlap"):
        tidy(sheet, markup("A3:D6", "D6:D8"))
    with pytest.raises(MisfitError, match="holds no cell"):
        tidy(sheet, markup("H1:J9"))


@pytest.mark.parametrize(
    ("edits", "message", "is_error"),
    [
        (markup("A3:D6", labels={"A8": "D"}), "A8 is labelled data but lies in no table", True),
        (markup("A3:D6", labels={"A3:D3": "D"}), "has no header cell", False),
        (markup("A3:D3"), "has no data cell", False),
        (markup("A1:B6"), "cuts through the merged cell A1:D1", False),
    ],
)
def test_integrity_checks(office, edits, message, is_error):
    [finding] = check(office.desk(JANUARY, merges=["A1:D1"]).preview(edits), edits)
    assert message in finding.message
    assert finding.is_error == is_error


@pytest.mark.parametrize("example", re.findall(r"```toml\n(.*?)```", DOCS.read_text(encoding="utf-8"), re.DOTALL))
def test_the_files_shown_in_the_docs_work(office, example):
    office.folder.mkdir()
    (office.folder / "mine.toml").write_text(example)
    [table] = office.ingest(JANUARY, "january.xlsx").extraction.tables
    assert (table.box.a1, table.columns[3].name, table.columns[3].data_type) == ("A3:D6", "cost", "DECIMAL(18,2)")
