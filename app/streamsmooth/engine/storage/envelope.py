"""The envelope around everything stored: a mark, the version of that kind of record, and a checksum."""

import struct
import zlib
from typing import NamedTuple

from streamsmooth.errors import NewerStateError, StateError

_MARK = b"ssmo"
_HEAD = struct.Struct("<4sII")  # the mark, the version, and the payload's CRC-32
ENVELOPE_BYTES = _HEAD.size


class Format(NamedTuple):
    """The stored form of one kind of record. Each kind has its own, so that one can change alone.

    >>> note = Format(version=1)
    >>> bytes(note.unseal(note.seal(b"offset 7"), "a note"))
    b'offset 7'
    """

    version: int
    """The version that this release writes. It reads that one and every earlier one."""

    def seal(self, payload: bytes) -> bytes:
        """Wrap bytes for storage."""
        return _HEAD.pack(_MARK, self.version, zlib.crc32(payload)) + payload

    def version_of(self, sealed: bytes | memoryview, place: str) -> int:
        """The version that a record was written in. One that cannot be read is a `StateError`."""
        if len(sealed) < _HEAD.size or sealed[: len(_MARK)] != _MARK:
            raise StateError(f"{place} is damaged: it does not start with streamsmooth's mark")
        version: int = _HEAD.unpack_from(sealed)[1]
        if not 1 <= version <= self.version:
            raise NewerStateError(
                f"{place} has state format {version}, and this release reads up to format {self.version}: "
                "it is damaged, or needs a newer streamsmooth"
            )
        return version

    def unseal(self, sealed: bytes | memoryview, place: str) -> memoryview:
        """Return what `seal` wrapped, or raise a `StateError` that names `place`."""
        self.version_of(sealed, place)
        payload = memoryview(sealed)[_HEAD.size :]
        if zlib.crc32(payload) != _HEAD.unpack_from(sealed)[2]:
            raise StateError(f"{place} is damaged: its checksum does not match")
        return payload
