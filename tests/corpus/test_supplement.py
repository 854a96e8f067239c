import json
from importlib.resources import files

from support.sheets import sheet_from, write_xlsx
from xlindy_dagster.corpus.labelled import LabelledSheet
from xlindy_dagster.corpus.near_copies import grouped_with
from xlindy_dagster.corpus.supplement import read_supplement
from xlindy_dagster.geometry import Box

RECORDS = [
    json.loads(line) for line in (files("xlindy_dagster.corpus") / "model_labelled.jsonl").open(encoding="utf-8")
]
RATES = "Pipeline | Receipt point | Delivery point | Rate {0} \n North | Blanco | Topock | {0}"
GRADES = "Student | Homework | Midterm | Final \n Ann | 1 | 2 | 3"


def labelled(file, text, group=None):
    return LabelledSheet("set", file, None, group or file, sheet_from(text), [])


def groups(known, extra):
    return {sheet.file: sheet.group for sheet in grouped_with(known, extra)}


def test_another_issue_of_a_labelled_sheet_takes_its_group():
    extra = [labelled("may.xls", RATES.format(2002)), labelled("class.xls", GRADES)]
    assert groups([labelled("rates.xls", RATES.format(2001), "g")], extra) == {"may.xls": "g", "class.xls": "class.xls"}


def test_a_workbook_is_known_under_each_name_that_the_corpus_gives_it():
    known = [labelled("ann__37__Rates.xlsx", "a", "37"), labelled("Fall02__EUSES_grades_processed.xls", "b", "v")]
    names = "ann__37__Rates.xlsx_May.csv", "euses_002_Fall02.xls", "grades__Fall02.xlsx"
    assert list(groups(known, [labelled(name, "c") for name in names]).values()) == ["37", "v", "v"]


def test_a_sheet_with_near_copies_in_two_folds_is_left_out():
    known = [labelled("a.xls", RATES.format(1), "a"), labelled("b.xls", RATES.format(2), "c")]
    assert known[0].fold != known[1].fold
    assert groups(known, [labelled("may.xls", RATES.format(3))]) == {}


def test_the_supplement_is_what_lies_beside_the_labelled_folders(tmp_path):
    assert read_supplement([tmp_path / "mine"], []) == []
    files_once = [record["file"] for record in RECORDS]
    record = next(r for r in RECORDS if r["sheet"] == "Sheet1" and files_once.count(r["file"]) == 1)
    write_xlsx(tmp_path / record["folder"] / "files" / record["file"], GRADES)
    (found,) = read_supplement([tmp_path / "mine"], [])
    assert (found.dataset, [box.a1 for box in found.tables], found.roles) == ("model-labelled", record["tables"], None)


def test_the_labels_hold_only_names_and_ranges_and_no_boxes_overlap():
    for record in RECORDS:
        assert list(record) == ["folder", "file", "sheet", "tables", "partial_roles"]
        boxes = [Box.from_a1(reference) for reference in record["tables"]]
        assert sum(a.overlaps(b) for a in boxes for b in boxes) == len(boxes)
        assert all(Box.from_a1(reference).area for ranges in record["partial_roles"].values() for reference in ranges)
