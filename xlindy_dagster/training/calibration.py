"""The weights that turn the scorer's chances for a chosen box into its confidence."""

import numpy as np

from xlindy_dagster.stages.extracted_tables.learned.choice import UNCALIBRATED, Calibration
from xlindy_dagster.util.arrays import Bools, Floats

_PULL = 4.0  # towards the scorer's own chance, so that a few sheets change little
_STEPS = 2000


def fit_calibration(odds: Floats, is_exact: Bools) -> Calibration:
    """Logistic regression on rows of `log_odds`. Its steps use a bound on the curvature, so none overshoots."""
    weights = np.array(UNCALIBRATED)
    inverse = np.linalg.inv(odds.T @ odds / 4 + _PULL * np.eye(len(weights)))
    for _ in range(_STEPS):
        errors = 1 / (1 + np.exp(-odds @ weights)) - is_exact
        weights -= inverse @ (odds.T @ errors + _PULL * (weights - UNCALIBRATED))
    rounded: Calibration = weights.round(3).tolist()
    return rounded
