"""Generated sheets with known labels and boxes."""
