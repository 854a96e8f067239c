"""Fitted models as plain arrays: stored without pickle, run without scikit-learn."""
