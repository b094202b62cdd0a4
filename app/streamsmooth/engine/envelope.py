"""The envelope around everything stored: a mark, the format's version and a checksum."""

import struct
import zlib

from streamsmooth.errors import StateError

FORMAT = 1
_MARK = b"ssmo"
_HEAD = struct.Struct("<4sII")


def seal(payload: bytes) -> bytes:
    """Wrap bytes for storage.

    >>> bytes(unseal(seal(b"sums"), "a row"))
    b'sums'
    """
    return _HEAD.pack(_MARK, FORMAT, zlib.crc32(payload)) + payload


def unseal(sealed: bytes | memoryview, place: str) -> memoryview:
    """Return what `seal` wrapped, or raise a `StateError` that names `place`."""
    if len(sealed) < _HEAD.size or sealed[: len(_MARK)] != _MARK:
        raise StateError(f"{place} is damaged: it does not start with streamsmooth's mark")
    _, version, checksum = _HEAD.unpack_from(sealed)
    if version != FORMAT:
        raise StateError(
            f"{place} has state format {version}, and this release reads format {FORMAT}: "
            "it is damaged, or needs a newer streamsmooth"
        )
    payload = memoryview(sealed)[_HEAD.size :]
    if zlib.crc32(payload) != checksum:
        raise StateError(f"{place} is damaged: its checksum does not match")
    return payload
