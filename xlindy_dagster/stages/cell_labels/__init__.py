"""Cell classifiers and label revisers."""
