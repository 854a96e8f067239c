"""Feeds: reports that the user has declared, each a table that never changes shape."""
