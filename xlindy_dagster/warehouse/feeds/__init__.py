"""Feeds in the warehouse: their rows, their deliveries, and the cells that those still need."""
