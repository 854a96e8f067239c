"""Labelled sheets, for training and for evaluation."""
