"""Writes Kafka's record batches (message format 2), with the processor's checksum and a quick zstd."""

import functools
import struct
import time
from collections.abc import Sequence

import numpy as np
import zstandard

from streamsmooth.jit.decorators import compiled
from streamsmooth.jit.instructions import pointer
from streamsmooth.records.wire.batches import ATTRIBUTES_AT, CRC_AT, PADDING, TRANSACTIONAL, Bytes
from streamsmooth.records.wire.checksum import crc32c
from streamsmooth.records.wire.compression import QUICK_ZSTD, ZSTD

Headers = Sequence[tuple[str, bytes | None]]
_HEADER = struct.Struct(">qiibIhiqqqhii")
_UNCOUNTED = 12  # bytes of the header that its length leaves out


@functools.lru_cache(4096)
def _varint(number: int) -> bytes:
    """Zigzag, for a number that is at least -1.

    >>> _varint(-1), _varint(64)
    (b'\\x01', b'\\x80\\x01')
    """
    rest, written = abs(2 * number) - (number < 0), bytearray()
    while rest > 0x7F:
        written.append(rest & 0x7F | 0x80)
        rest >>= 7
    written.append(rest)
    return bytes(written)


def _sized(content: bytes | None) -> tuple[bytes, bytes]:
    return _varint(-1 if content is None else len(content)), content or b""


@compiled
def _checksum(padded: Bytes) -> int:
    return crc32c(pointer(padded), ATTRIBUTES_AT, len(padded) - PADDING)


class BatchWriter:
    """One batch. All its records have the time of its making."""

    def __init__(self) -> None:
        self.count, self.nbytes, self.timestamp = 0, _HEADER.size, int(time.time() * 1000)
        self._parts: list[bytes] = []
        self._codec = 0

    def add(self, key: bytes | None, value: bytes | None, headers: Headers, most_bytes: int) -> bool:
        """Add a record unless it would take the batch past a size. An empty batch takes any."""
        parts = [b"\0\0", _varint(self.count), *_sized(key), *_sized(value), _varint(len(headers))]
        for name, content in headers:
            parts += *_sized(name.encode()), *_sized(content)
        size = sum(map(len, parts))
        length = _varint(size)
        if self.count and self.nbytes + len(length) + size > most_bytes:
            return False
        self._parts += length, *parts
        self.count, self.nbytes = self.count + 1, self.nbytes + len(length) + size
        return True

    def compress(self) -> None:
        """After the last record."""
        packed = zstandard.ZstdCompressor(compression_params=QUICK_ZSTD).compress(b"".join(self._parts))
        self._parts, self._codec, self.nbytes = [packed], ZSTD, _HEADER.size + len(packed)

    def written(self, producer: tuple[int, ...], *, transactional: bool) -> bytearray:
        """`producer` is its id, its epoch and the first record's sequence number, or -1 for each."""
        attributes, times = self._codec | TRANSACTIONAL * transactional, (self.timestamp, self.timestamp)
        header = _HEADER.pack(
            0, self.nbytes - _UNCOUNTED, -1, 2, 0, attributes, self.count - 1, *times, *producer, self.count
        )
        batch = bytearray().join([header, *self._parts, bytes(PADDING)])
        struct.pack_into(">I", batch, CRC_AT, _checksum(np.frombuffer(batch, np.uint8)))
        del batch[-PADDING:]
        return batch
