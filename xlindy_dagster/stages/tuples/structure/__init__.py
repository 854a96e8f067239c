"""A table's headers, records and row labels."""
