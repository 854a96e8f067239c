"""Long JSON that only Python reads. In the file format that 1.x can open, DuckDB does not compress long strings."""

import zlib


def packed(text: str) -> bytes:
    return zlib.compress(text.encode())


def unpacked(content: bytes) -> str:
    return zlib.decompress(content).decode()
