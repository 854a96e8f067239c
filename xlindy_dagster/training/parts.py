"""The parts of a model, and how each is fitted."""

from collections.abc import Sequence

from threadpoolctl import threadpool_limits

from xlindy_dagster.corpus.labelled import LabelledSheet
from xlindy_dagster.models.model import Model, ModelPart
from xlindy_dagster.training.labeller import DEFAULT_OPTIONS, LabellerOptions, fit_labeller


def has_labels_for(part: str, sheets: Sequence[LabelledSheet]) -> bool:
    has_roles, has_tables = [s.roles is not None for s in sheets], [s.tables is not None for s in sheets]
    if part == "genetic":
        return any(map(min, has_roles, has_tables))
    return any({"cell_labels": has_roles + has_tables, "extracted_tables": has_tables}.get(part, has_roles))


def fit_part(
    part: str, sheets: Sequence[LabelledSheet], so_far: Model, options: LabellerOptions = DEFAULT_OPTIONS
) -> ModelPart:
    """Later parts learn from the labels of the cell classifier in `so_far`."""
    with threadpool_limits(1):  # the order of sums, and so the weights, would depend on the number of cores
        return _fit(part, sheets, so_far, options)


def _fit(part: str, sheets: Sequence[LabelledSheet], so_far: Model, options: LabellerOptions) -> ModelPart:
    if part == "cell_labels":
        return fit_labeller(sheets, options)
    if part == "extracted_tables":
        from xlindy_dagster.training.detector import fit_detector

        return fit_detector(sheets, so_far)
    if part == "genetic":
        from xlindy_dagster.training.genetic_weights import fit_genetic

        return fit_genetic(sheets)
    from xlindy_dagster.training.region_reviser import fit_region_reviser

    return fit_region_reviser(sheets, so_far)
