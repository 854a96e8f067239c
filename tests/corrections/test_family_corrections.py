"""A correction made on January's sheet, applied to February's."""

import re

import pytest

from support.review import Office, boxes, freight, labels_in, markup
from xlindy_dagster.corrections.model import Markup, TableMark
from xlindy_dagster.errors import UsageError
from xlindy_dagster.geometry import Box


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path)


def carried(office, january, edits, february):
    office.desk(january).save(edits, "family")
    return office.ingest(february)


def names(analysis):
    return [column.name for column in analysis.extraction.tables[0].columns]


def misfit(analysis):
    [problem] = analysis.edits.problems
    assert problem.code == "correction_does_not_fit"
    assert not analysis.edits.applied
    assert analysis.edits.tables is None
    assert not analysis.edits.labels
    return problem.message


@pytest.mark.parametrize("shipments", [1, 3, 20])
def test_box_and_name_fit_a_file_of_any_length_that_has_moved_down(office, shipments):
    february = freight("February", shipments, preamble=["Provisional", "Sent by accounts"])
    found = carried(office, freight("January", 3), markup("A3:D6", names={4: "cost"}), february)
    assert boxes(found) == [f"A5:D{5 + shipments}"]
    assert names(found) == ["carrier", "lane", "pallets", "cost"]
    assert found.extraction.tables[0].confidence == 1
    assert not found.extraction.tables[0].is_approved


def test_the_file_holds_no_cell_address(office):
    correction_id = office.desk(freight("January", 3)).save(markup("A3:D6", labels={"A1": "T"}), "family")
    text = (office.folder / f"{correction_id}.toml").read_text()
    assert 'before = "Budget next month"' in text
    assert not re.search(r"\b[A-Z]\d+\b", text)


JANUARY = """
    *Item* | *Qty* | *Amt*
    Bolts  | 1     | 10
    Nuts   | 2     | 20

    Prepared by Ann
"""


def test_columns_that_moved_and_a_new_one_keep_their_edits(office):
    found = carried(office, JANUARY, markup("A1:C3", names={3: "cost"}), """
        | *ITEM* | *Amt* | *Qty* | *Tax*
        | Bolts  | 10    | 1     | 2
        | Nuts   | 20    | 2     | 4
    """)  # fmt: skip
    assert boxes(found) == ["B1:E3"]
    assert names(found) == ["item", "cost", "qty", "tax"]


def test_a_new_blank_row_among_the_records_does_not_cut_them_off(office):
    found = carried(office, JANUARY, markup("A1:C3"), """
        *Item* | *Qty* | *Amt*
        Bolts  | 1     | 10

        Nuts   | 2     | 20
        Screws

        Prepared by Bo
    """)  # fmt: skip
    assert boxes(found) == ["A1:C5"]


def test_a_header_repeated_after_a_page_break_stays_inside(office):
    found = carried(office, JANUARY, markup("A1:C3"), """
        *Item* | *Qty* | *Amt*
        Bolts  | 1     | 10

        Item   | Qty   | Amt
        Nuts   | 2     | 20
    """)  # fmt: skip
    assert boxes(found) == ["A1:C5"]
    assert labels_in(found, "A4:C4") == "HHH"


def test_a_new_table_below_is_left_to_the_detector(office):
    found = carried(office, JANUARY, markup("A1:C3"), """
        *Item*  | *Qty* | *Amt*
        Bolts   | 1     | 10
        Nuts    | 2     | 20

        *Depot* | *Staff* | *Vans*
        Leeds   | 4       | 2
    """)  # fmt: skip
    assert boxes(found) == ["A1:C3", "A5:C6"]


def test_it_does_not_guess_when_the_signs_of_the_end_disagree(office):
    found = carried(office, JANUARY, markup("A1:C3"), """
        *Item* | *Qty* | *Amt*
        Bolts  | 1     | 10

        Depot  | Staff | Vans
        Leeds  | 4     | 2

        Prepared by Bo
    """)  # fmt: skip
    assert "could end at row 2 or 5" in misfit(found)


def test_a_missing_end_mark_is_a_problem(office):
    february = freight("February", 5).replace("Budget next month", "Forecast")
    assert "Budget next month" in misfit(carried(office, freight("January", 3), markup("A3:D6"), february))


def test_an_edited_column_that_is_gone_is_a_problem_and_nothing_is_applied(office):
    february = freight("February", 5).replace("Amt", "Weight")
    message = misfit(carried(office, freight("January", 3), markup("A3:D6", names={4: "cost"}), february))
    assert "no column has the header “Amt”" in message


def test_correcting_the_new_shape_leaves_the_old_months_corrected(office):
    february = freight("February", 5).replace("Amt", "Charge")
    office.desk(freight("January", 3)).save(markup("A3:D6", names={4: "cost"}), "family")
    office.desk(february, "february.xlsx").save(markup("A3:D8", names={4: "cost"}), "family")
    for picture in freight("December", 2), february:
        found = office.ingest(picture)
        assert names(found)[-1] == "cost"
        assert not found.edits.problems


def test_correcting_a_family_again_rewrites_its_file(office):
    first = office.desk(freight("January", 3)).save(markup("A3:D6"), "family")
    second = office.desk(freight("February", 5), "february.xlsx").save(markup("A3:D8", names={4: "cost"}), "family")
    assert [file.stem for file in office.folder.glob("*.toml")] == [first] == [second]


def test_another_report_is_left_alone(office):
    found = carried(office, freight("January", 3), markup("A3:D6"), """
        *Name* | *Born*
        Ann    | 1980
    """)  # fmt: skip
    assert not found.edits.applied
    assert not found.edits.problems


def test_a_header_that_names_the_month_is_followed_unless_the_new_name_does_too(office):
    january = "*Shop* | *Town* | *Sales Jan 2026*\nA | Hull | 1\nB | York | 2"
    february = january.replace("Jan", "Feb")
    assert names(carried(office, january, markup("A1:C3", names={3: "sales"}), february))[-1] == "sales"
    assert "Sales Jan 2026" in misfit(carried(office, january, markup("A1:C3", names={3: "sales_jan"}), february))


def test_a_second_header_row_is_a_header_next_month_too(office):
    january = "*Site* | *Power* | *Gas*\nname | kWh | m3\nLeeds | 5 | 6\nHull | 7 | 8"
    found = carried(office, january, markup(labels={"A2:C2": "H"}), "Draft\n\n" + january + "\nYork | 1 | 2")
    assert labels_in(found, "A3:C7") == "HHH" * 2 + "DDD" * 3


@pytest.mark.parametrize("values", ["*5* | *6*", "*unread* | *none*"])
def test_a_first_record_taken_for_a_header_is_data_next_month_too(office, values):
    january = f"*Site* | *Power* | *Gas*\n*Leeds* | {values}\nHull | 7 | 8"
    found = carried(office, january, markup(labels={"A2:C2": "D"}), january.replace("Leeds", "Derby").replace("un", ""))
    assert labels_in(found, "A1:C3") == "HHHDDDDDD"


def test_subtotals_are_known_by_their_word_wherever_they_fall(office):
    january = """
        *Area* | *Shop* | *Sales*
        North  | Leeds  | 1
        North  | Summe  | 1
        South  | Bath   | 2
        South  | Summe  | 2
    """
    found = carried(office, january, markup(labels={"A3:C3": "B", "A5:C5": "B"}), """
        *Area* | *Shop* | *Sales*
        West   | Truro  | 3
        West   | Wells  | 4
        West   | Summe  | 7
    """)  # fmt: skip
    assert labels_in(found, "C2:C4") == "DDB"


def test_a_total_with_no_word_is_known_by_its_shape(office):
    january = "*Shop* | *Units* | *Sales*\nLeeds | 1 | 2\nHull | 3 | 4\n | 4 | 6"
    february = "*Shop* | *Units* | *Sales*\nLeeds | 1 | 2\nHull | 3 | 4\nYork | 1 | 1\n | 5 | 7"
    assert labels_in(carried(office, january, markup(labels={"A4:C4": "B"}), february), "C2:C5") == "DDDB"


def test_a_total_that_was_renamed_is_a_problem_and_not_a_record(office):
    january = "*Shop* | *Units* | *Sales*\nLeeds | 1 | 2\nHull | 3 | 4\nSumme | 4 | 6"
    found = carried(office, january, markup(labels={"A4:C4": "B"}), january.replace("Summe", "Gesamt"))
    assert "Summe" in misfit(found)


def test_twin_tables_that_touch_stay_apart(office):
    january = "*Day* | *Paid* | *Day* | *Paid*\nMon | 1 | Tue | 2\nWed | 3 | Thu | 4"
    found = carried(office, january, markup("A1:B3", "C1:D3"), january + "\n | | Fri | 5")
    assert boxes(found) == ["A1:B3", "C1:D4"]


def test_stacked_tables_with_one_header_are_told_apart_by_their_captions(office):
    def section(caption, rows):
        return f"{caption}\n*Shop* | *Amt*\n" + "Leeds | 1\n" * rows + "\n"

    edits = Markup(tables=markup("A2:B3", names={2: "sold"}).tables + markup("A6:B8", names={2: "returned"}).tables)
    found = carried(
        office, section("Sales", 1) + section("Returns", 2), edits, section("Returns", 3) + section("Sales", 2)
    )
    assert boxes(found) == ["A2:B5", "A8:B10"]
    assert [table.columns[1].name for table in found.extraction.tables] == ["returned", "sold"]


def test_a_transposed_table_grows_to_the_right(office):
    january = "Name | Ann | Bo\nAge | 31 | 42\nAmt | 5 | 6"
    february = "Name | Cy | Di | Ed\nAge | 1 | 2 | 3\nAmt | 7 | 8 | 9"
    found = carried(office, january, markup("A1:C3", names={3: "paid"}, is_transposed=True), february)
    assert boxes(found) == ["A1:D3"]
    assert found.extraction.tables[0].is_transposed
    assert names(found) == ["name", "age", "paid"]


def test_a_deleted_table_stays_deleted(office):
    january = "*Shop* | *Sales*\nLeeds | 1\nHull | 2\n\n\n*Check* | *Result*\nSum | 3"
    desk = office.desk(january)
    assert boxes(desk.analysis) == ["A1:B3", "A6:B7"]
    desk.save(Markup(tables=(TableMark(Box.from_a1("A1:B3"), confidence=0.5),)), "family")
    assert boxes(office.ingest(january.replace("Hull | 2", "Hull | 2\nYork | 4"))) == ["A1:B4"]


def test_a_form_stays_a_form(office):
    form = "*Leave request* | *Office use*\nName | Ann\nDepartment | Sales\nDays | 3\nSigned by manager | yes"
    found = carried(office, form, Markup("form_template"), form.replace("Ann", "Bo").replace("3", "5"))
    assert boxes(found) == []
    assert found.edits.no_table_reason == "form_template"


def test_edits_that_only_a_row_number_could_carry_are_refused_for_a_family(office):
    desk = office.desk("*Shop* | *Sales*\nLeeds | 1\nLeeds | 2\nLeeds | 3")
    with pytest.raises(UsageError, match=r"A3 from the cells.*this sheet only"):
        desk.save(markup(labels={"A3:B3": "B"}), "family")
    assert not office.folder.exists()


def test_a_last_record_with_only_a_name_is_not_taken_for_the_note(office):
    january = "*Item* | *Qty* | *Amt*\nBolts | 1 | 10\n\nNuts | 2 | 20\n\nSource: stores"
    found = carried(office, january, markup("A1:C4"), "*Item* | *Qty* | *Amt*\nBolts | 1 | 10\nScrews")
    assert boxes(found) == ["A1:C3"]
