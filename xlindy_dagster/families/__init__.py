"""Layout families."""
