"""Layout regions."""
