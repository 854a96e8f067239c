"""The true reason why some bytes cannot be read. Each completes a sentence that starts with the file's name."""

import io
import zipfile
from collections.abc import Container

from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.stages.cells.signatures import ARCHIVES, OTHER_FILES
from xlindy_dagster.stages.cells.text_files import foreign_text_kind

ENCRYPTED = "is password-protected (encrypted). Save a copy without the password and drop it again."
TRUNCATED = "is truncated: its end is missing. Copy or download it again."
_SAVE_AS = "Save the data as xlsx, ods or csv and drop it again."
_UNPACK = "Unpack it and drop the spreadsheets in it."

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


def why_unreadable(content: bytes) -> str:
    """For bytes that no reader accepts."""
    if not content.strip(b" \t\r\n\x00\xef\xbb\xbf\xff\xfe"):
        return "is empty. Export or copy it again."
    if content.startswith(b"PK"):
        return _why_not_this_zip(content)
    for signature, kind in OTHER_FILES.items():
        if content.startswith(signature):
            return not_a_spreadsheet(kind)
    for signature, kind in ARCHIVES.items():
        if content.startswith(signature):
            return f"is not a spreadsheet: it is a {kind} archive. {_UNPACK}"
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
