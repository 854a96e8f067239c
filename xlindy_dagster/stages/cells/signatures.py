"""The first bytes by which a file that is not text shows its kind."""

ZIP_MAGIC = b"PK\x03\x04"
COMPOUND_MAGIC = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

OTHER_FILES = {
    b"%PDF-": "a PDF document",
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
    b"GIF87a": "a GIF image",
    b"GIF89a": "a GIF image",
    b"II*\x00": "a TIFF image",
    b"MM\x00*": "a TIFF image",
    b"{\\rtf": "an RTF document",
    b"%!PS": "a PostScript document",
    b"\x7fELF": "a program",
    b"MZ\x90\x00": "a program",
    b"SQLite format 3\x00": "an SQLite database",
    b"PAR1\x15": "a Parquet file",
}
ARCHIVES = {b"\x1f\x8b": "gzip", b"7z\xbc\xaf": "7z", b"Rar!\x1a": "RAR", b"\xfd7zXZ": "xz", b"BZh91AY": "bzip2"}


def has_foreign_signature(content: bytes) -> bool:
    return content.startswith((ZIP_MAGIC, COMPOUND_MAGIC, *OTHER_FILES, *ARCHIVES))
