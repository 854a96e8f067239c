"""Measuring accuracy on labelled sheets."""
