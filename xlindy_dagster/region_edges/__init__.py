"""The region graph."""
