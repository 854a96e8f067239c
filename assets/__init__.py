"""Dagster assets, checks, partitions, sensor and schedule."""
