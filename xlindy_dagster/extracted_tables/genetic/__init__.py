"""The genetic detector."""
