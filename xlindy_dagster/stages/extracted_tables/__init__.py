"""Table detectors."""
