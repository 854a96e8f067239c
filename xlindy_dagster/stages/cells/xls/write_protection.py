"""Workbooks that Excel scrambles with its own fixed key, as it does when only their structure is protected.

No password is asked to open them, so their users do not know them as encrypted.
"""

import io

from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.stages.cells.refusals import ENCRYPTED

_PASSWORD_RECORD = b"\x2f\x00"
_WRITE_PROTECTION_RECORD = b"\x86\x00\x00\x00"


def is_scrambled(stream: bytes) -> bool:
    after_beginning = stream[4 + int.from_bytes(stream[2:4], "little") :][:8]
    return after_beginning.removeprefix(_WRITE_PROTECTION_RECORD).startswith(_PASSWORD_RECORD)


def unscramble(content: bytes) -> bytes:
    """Raises `UnreadableFileError` for a workbook with a password of its own."""
    from msoffcrypto.exceptions import DecryptionError
    from msoffcrypto.format.xls97 import Xls97File

    try:
        workbook = Xls97File(io.BytesIO(content))
        workbook.load_key("VelvetSweatshop")
        workbook.decrypt(plain := io.BytesIO())
    except (DecryptionError, OSError) as error:
        raise UnreadableFileError(ENCRYPTED) from error
    return plain.getvalue()
