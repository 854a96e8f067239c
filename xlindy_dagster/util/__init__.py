"""Helpers that know nothing of spreadsheets."""
