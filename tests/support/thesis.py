"""Layouts drawn as the letters of their labels."""

import random

from support.sheets import labelled_sheet_from
from xlindy_dagster.corpus.labelled import LabelledSheet
from xlindy_dagster.geometry import Box
from xlindy_dagster.stage_results import Layout
from xlindy_dagster.stages.region_edges import regions_to_edges
from xlindy_dagster.stages.regions import labels_to_regions


def layout_from(picture, **attributes):
    sheet, labels = labelled_sheet_from(picture, **attributes)
    regions = labels_to_regions(sheet, labels)
    return Layout(sheet, labels, regions, regions_to_edges(regions))


def random_layout(seed, height=12, width=9):
    generator = random.Random(seed)
    letters = generator.choice(["DDDHN  ", "DDDDDDH ", "DHG     "])
    return layout_from("\n".join("|".join(generator.choices(letters, k=width)) + "|" for _ in range(height)))


def found(detector, picture, **attributes):
    return [table.box.a1 for table in sorted(detector.detect(layout_from(picture, **attributes)), key=lambda t: t.box)]


def annotated(picture, tables, group="group", file="sheet.xlsx", dataset="set"):
    """A labelled sheet whose roles are its own letters."""
    sheet, labels = labelled_sheet_from(picture)
    boxes = [Box.from_a1(table) for table in tables]
    return LabelledSheet(dataset, file, sheet.name, group, sheet, boxes, labels.labels.astype("int8"))
