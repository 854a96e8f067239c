"""Spreadsheets made for people become DuckDB tables."""
