"""How often a table is invented. Run with `-s` to see the figures."""

import csv
from collections import Counter
from pathlib import Path

import pytest

from support.learned_detector import boxes
from support.sheets import CORPUS, needs_corpus
from xlindy_dagster.settings import Limits
from xlindy_dagster.stages.cells import read_workbook
from xlindy_dagster.training.generated.canvas import listed
from xlindy_dagster.training.generated.sheets import NO_TABLE, generated_sheets
from xlindy_dagster.training.generated.words import Wording

pytestmark = pytest.mark.slow

# Other entries than those that the models are trained on.
UNSEEN = Wording(
    names=listed("""Bergen; Tunis; Quito; Ida Berg; Omar Haddad; Mei Tanaka; Workshop; Legal; pending; granted; amber;
        Ohlin & Sons; Night shift; Second floor; Bicycle; Conference fees; Norway; Part time; Laptop; Standard"""),
    titles=listed("""Leave request; Visitor registration; Incident record; Harbour Cycles Cooperative; Read me first;
        Application for a parking permit; Methods and definitions; Five-year capital programme, 2026 to 2030;
        Supplier questionnaire; Contents of this workbook; Declaration; Section B: your household; Guidance"""),
    subtitles=listed("""Issued to the trustees; Not for circulation; Spring edition; Revision C; Office of Planning;
        Compiled by Ida Berg; Released 4 May 2025; 88 Quay Road, Bergen; www.example.net; All rights reserved;
        Status: final; Covering the twelve months to June; Restricted; Volume II"""),
    fields=listed("""Full name; Given names; Home town; Mobile; E-mail address; Line manager; Unit; Badge; Nationality;
        First day away; Days requested; Vehicle; Licence plate; Witness; Place of incident; Signed; Date received;
        Bank account; Tax number; Contact person; Occupation; Next of kin; Title; Organisation; Remarks;
        Valid until"""),
    prose=listed("""a; an; on; from; that; which; every; workbook; estimates; survey; must; may; return; complete;
        months; office; questions; answers; rounded; published; under; between; households; revised; if; you; is"""),
)


def test_table_is_invented_on_at_most_5_percent_of_generated_forms_cover_pages_and_prose():
    drawn, invented = Counter(), Counter()
    for generated in generated_sheets(400, seed=20_261, layouts=NO_TABLE, wording=UNSEEN):
        layout = generated.file.split("-")[0]
        drawn[layout] += 1
        invented[layout] += bool(boxes(generated.sheet))
    print({layout: f"{invented[layout]} of {drawn[layout]}" for layout in sorted(drawn)})
    assert invented.total() <= 0.05 * drawn.total()


@needs_corpus
def test_tables_are_found_on_a_model_labelled_sample_of_real_sheets():
    sheets, with_boxes = Counter(), Counter()
    with Path(__file__).with_name("model_labelled_sample.csv").open(encoding="utf-8", newline="") as sample:
        for row in csv.DictReader(sample):
            workbook = read_workbook((CORPUS / "unlabelled" / "files" / row["file"]).read_bytes(), Limits())
            sheets[row["holds"]] += 1
            with_boxes[row["holds"]] += bool(boxes(next(s for s in workbook.sheets if s.name == row["sheet"])))
    print({holds: f"{with_boxes[holds]} of {sheets[holds]}" for holds in sorted(sheets)})
    assert with_boxes["table"] >= 0.9 * sheets["table"]
    assert with_boxes["no table"] <= 0.25 * sheets["no table"]
