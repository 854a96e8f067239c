"""Families in the warehouse: their members, relations and drift."""
