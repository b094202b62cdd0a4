"""Kafka's four codecs, each writing into the caller's buffer so that nothing can expand past it."""

from collections.abc import Callable
from typing import Any

import cramjam
import zstandard

ZSTD = 4
# Digits and floats repeat little, so the search for repeats is kept short. Coding the digits halves an event.
QUICK_ZSTD = zstandard.ZstdCompressionParameters.from_level(1, min_match=7, hash_log=10, window_log=17)
_JAVA_SNAPPY = b"\x82SNAPPY\x00"
_JAVA_SNAPPY_HEADER_BYTES = 16


def _snappy(packed: memoryview, room: memoryview) -> int:
    """librdkafka writes one raw block; Java writes a header, then blocks that each follow their size."""
    if packed[: len(_JAVA_SNAPPY)] != _JAVA_SNAPPY:
        return cramjam.snappy.decompress_raw_into(packed, room)
    at, written = _JAVA_SNAPPY_HEADER_BYTES, 0
    while at < len(packed):
        end = at + 4 + int.from_bytes(packed[at : at + 4])
        written += cramjam.snappy.decompress_raw_into(packed[at + 4 : end], room[written:])
        at = end
    return written


class Decompressor:
    """For one thread. It keeps zstd's context, which costs more to set up than a batch does to read."""

    def __init__(self) -> None:
        self._context = zstandard.ZstdDecompressor()
        self._codecs: dict[int, Callable[[Any, Any], int | None]] = {
            1: cramjam.gzip.decompress_into,
            2: _snappy,
            3: cramjam.lz4.decompress_into,
            ZSTD: self._zstd,
        }

    def decompress(self, codec: int, packed: memoryview, room: memoryview) -> int | None:
        """Return how many bytes were written to `room`, or None if they are damaged or do not fit."""
        try:
            return self._codecs[codec](packed, room)
        except (cramjam.DecompressionError, zstandard.ZstdError, KeyError):
            return None

    def _zstd(self, packed: Any, room: Any) -> int | None:
        size = self._context.stream_reader(packed, read_across_frames=True).readinto(room)
        return size if size < len(room) else None
