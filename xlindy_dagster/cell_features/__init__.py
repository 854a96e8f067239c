"""Features of cells."""
