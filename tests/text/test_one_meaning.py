"""What a word means is the same for the detector, the extractor, families and corrections."""

from dataclasses import replace

import numpy as np
import pytest

from support.learned_detector import boxes, pipeline
from support.sheets import sheet_from
from xlindy_dagster.corrections.words import key_of
from xlindy_dagster.stage_results import CellLabels, Label
from xlindy_dagster.text.periods import Period, split_period, timeless_words
from xlindy_dagster.text.readings import read_all, read_any


@pytest.mark.parametrize("word", ["Total", "Итого", "Всего", "Razem", "Yhteensä", "Toplam", "합계"])
@pytest.mark.parametrize("gap", ["", " | |\n"])
def test_a_total_row_stays_in_its_table_in_any_language(word, gap):
    sheet = sheet_from(f"Город | Сумма | План\nМосква | 10 | 1\nКазань | 20 | 2\nОмск | 35 | 4\n{gap}{word} | 65 | 7")
    assert boxes(sheet) == [f"A1:C{5 + bool(gap)}"]


@pytest.mark.parametrize("month", ["Okt", "Okt.", "März", "Dez", "ott", "set", "févr.", "mrt"])
def test_a_header_has_one_key_in_every_month(month):
    assert key_of(f"Umsatz {month} 2024") == key_of("Umsatz Sep 2024")


@pytest.mark.parametrize(
    ("text", "period"),
    [
        ("vendite_gen_2024", "2024-01"),
        ("Vendite set 2024", "2024-09"),
        ("mag-24", "2024-05"),
        ("2024 giu", "2024-06"),
        ("Stand 31.03.21", "2021-03-31"),
        ("Stand 01.04.21", "2021-04-01"),
        ("sales 03-31-21", "2021-03-31"),
        ("Data set 2024", "2024"),
        ("Cash out 2024", "2024"),
        ("Checked out", "None"),
        ("Section 1.2.10", "None"),
    ],
)
def test_periods(text, period):
    assert str(split_period(text)[0]) == period


def test_an_english_word_is_not_dropped_as_a_month():
    assert timeless_words("Money out, March") == ["money", "out"]


def test_a_classifier_that_is_sure_gets_the_boxes_of_one_that_is_nearly_sure():
    sheet = sheet_from("Name | Qty\nBolt | 4\nNut | 7\nGear | 2\nAxle | 9\nCog | 3")
    labels = np.where(np.isin(sheet.rows, (1, 4)), Label.HEADER, Label.DATA).astype(np.uint8)
    sure = CellLabels(labels, np.ones(len(sheet), np.float32))
    found = [
        [table.box.a1 for table in pipeline().analyse(sheet, given).extraction.tables]
        for given in (sure, replace(sure, confidences=sure.confidences * 0.999), replace(sure, is_corrected=labels < 9))
    ]
    assert found[0] == found[1] != found[2]


@pytest.mark.parametrize("text", ["2012-13", "2023-02-30", "0000", "9999-12"])
def test_what_only_looks_like_a_written_period_is_none(text):
    assert Period.parse(text) is None


def test_a_text_reads_the_same_among_few_and_among_many():
    pieces = ["", " ", "\t", "12", "1,234.5", "Mar", "2024", "-", "(", ")", "$", "€", "USD", "Cr", "n/a", "#REF!", "٣"]
    pieces += ["not available", "Widget", "März", "10:30", "a", "_", "true", "kr.", "*", "\n", "3rd"]
    texts = ["".join(chosen) for chosen in np.random.default_rng(0).choice(pieces, (25_000, 4)).tolist()] + pieces
    assert read_all(texts) == list(map(read_any, texts))
