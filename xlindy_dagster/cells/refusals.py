"""The true reason why some bytes cannot be read. Each completes a sentence that starts with the file's name."""

import io
import zipfile
from collections.abc import Container

from xlindy_dagster.errors import UnreadableFileError

ZIP_MAGIC = b"PK\x03\x04"
COMPOUND_MAGIC = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

ENCRYPTED = "is password-protected (encrypted). Save a copy without the password and drop it again."
TRUNCATED = "is truncated: its end is missing. Copy or download it again."
_SAVE_AS = "Save the data as xlsx, ods or csv and drop it again."
_UNPACK = "Unpack it and drop the spreadsheets in it."

_SIGNATURES = {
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
_ARCHIVES = {b"\x1f\x8b": "gzip", b"7z\xbc\xaf": "7z", b"Rar!\x1a": "RAR", b"\xfd7zXZ": "xz", b"BZh91AY": "bzip2"}
_ZIP_MEMBERS = {
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "Index/Document.iwa": "an Apple iWork document",
    "content.xml": "an OpenDocument file of another kind",
}
_COMPOUND_STREAMS = {
    "WordDocument": "a Word document",
    "PowerPoint Document": "a PowerPoint presentation",
    "__properties_version1.0": "an Outlook message",
}


def damaged(detail: object) -> UnreadableFileError:
    detail = " ".join(str(detail).split())[:200].rstrip(".")
    return UnreadableFileError(f"is damaged ({detail}). Save it again from a spreadsheet program, or get a new copy.")


def not_a_spreadsheet(kind: str) -> str:
    return f"is not a spreadsheet: it is {kind}. {_SAVE_AS}"


def has_foreign_signature(content: bytes) -> bool:
    return content.startswith((ZIP_MAGIC, COMPOUND_MAGIC, *_SIGNATURES, *_ARCHIVES))


def why_unreadable(content: bytes) -> str:
    """For bytes that no reader accepts."""
    if not content.strip(b" \t\r\n\x00\xef\xbb\xbf\xff\xfe"):
        return "is empty. Export or copy it again."
    if content.startswith(b"PK"):
        return _why_not_this_zip(content)
    for signature, kind in _SIGNATURES.items():
        if content.startswith(signature):
            return not_a_spreadsheet(kind)
    for signature, kind in _ARCHIVES.items():
        if content.startswith(signature):
            return f"is not a spreadsheet: it is a {kind} archive. {_UNPACK}"
    from xlindy_dagster.cells.text_files import foreign_text_kind

    return not_a_spreadsheet(foreign_text_kind(content) or "binary data of no known format")


def _why_not_this_zip(content: bytes) -> str:
    if b"PK\x05\x06" not in content[-66_000:-18]:
        return TRUNCATED
    try:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        return str(damaged(error))
    if any(member.flag_bits & 1 for member in members):
        return ENCRYPTED
    names = {member.filename for member in members}
    if any(name.startswith("xl/") for name in names):
        return str(damaged("its workbook part is missing"))
    for name, kind in _ZIP_MEMBERS.items():
        if name in names:
            return not_a_spreadsheet(kind)
    return f"is not a spreadsheet: it is a zip archive. {_UNPACK}"


def why_not_these_streams(streams: Container[str]) -> str:
    """For a compound file with no workbook stream."""
    if "encryptedpackage" in streams or "encryptioninfo" in streams:
        return ENCRYPTED
    kinds = (kind for stream, kind in _COMPOUND_STREAMS.items() if stream.lower() in streams)
    return not_a_spreadsheet(next(kinds, "an Office file with no workbook in it"))
