"""The type, unit and exact values of a table's columns."""
