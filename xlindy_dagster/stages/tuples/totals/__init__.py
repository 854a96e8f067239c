"""Rows and columns that are computed from others."""
