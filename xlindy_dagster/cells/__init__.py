"""Readers: the bytes of a file become sparse columnar sheets."""
