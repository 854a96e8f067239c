"""Workbooks that Excel scrambles with its own fixed key, as it does when only their structure is protected.

No password is asked to open them, so their users do not know them as encrypted. The scheme is Office's RC4 encryption.
"""

import hashlib
import struct

from xlindy_dagster.errors import UnreadableFileError
from xlindy_dagster.stages.cells.refusals import ENCRYPTED

_BUILT_IN_KEY = "VelvetSweatshop"
_RC4_VERSION = b"\x01\x00\x01\x00\x01\x00"
_BLOCK = 1024
_HEADER = struct.Struct("<HH")
_SHEET = 0x85  # whose first four bytes are left plain
_PLAIN_RECORDS = frozenset([0x2F, 0xE1, 0x138, 0x194, 0x195, 0x196, 0x809])


def _md5(content: bytes) -> bytes:
    return hashlib.md5(content, usedforsecurity=False).digest()


def _key_stream(secret: bytes, block_no: int) -> bytes:
    key, state, j = _md5(secret + block_no.to_bytes(4, "little")), list(range(256)), 0
    for i in range(256):
        j = (j + state[i] + key[i % len(key)]) & 255
        state[i], state[j] = state[j], state[i]
    stream, j = bytearray(), 0
    for step in range(1, _BLOCK + 1):
        i = step & 255
        j = (j + state[i]) & 255
        state[i], state[j] = state[j], state[i]
        stream.append(state[(state[i] + state[j]) & 255])
    return bytes(stream)


def _xor(content: bytes, key_stream: bytes) -> bytes:
    return (int.from_bytes(content) ^ int.from_bytes(key_stream[: len(content)])).to_bytes(len(content))


def unscramble(stream: bytes, password_record: bytes) -> bytes:
    """Raises `UnreadableFileError` for a workbook with a password of its own."""
    salt, check = password_record[6:22], password_record[22:54]
    secret = _md5((_md5(_BUILT_IN_KEY.encode("utf-16-le"))[:5] + salt) * 16)[:5]
    check = _xor(check, _key_stream(secret, 0))
    if not password_record.startswith(_RC4_VERSION) or _md5(check[:16]) != check[16:]:
        raise UnreadableFileError(ENCRYPTED)
    blocks = range(len(stream) // _BLOCK + 1)
    plain, at = bytearray(_xor(stream, b"".join(_key_stream(secret, block_no) for block_no in blocks))), 0
    while at + _HEADER.size <= len(stream):
        record, size = _HEADER.unpack_from(stream, at)
        kept = _HEADER.size + (size if record in _PLAIN_RECORDS else 4 if record == _SHEET else 0)
        plain[at : at + kept] = stream[at : at + kept]
        at += _HEADER.size + size
    return bytes(plain)
