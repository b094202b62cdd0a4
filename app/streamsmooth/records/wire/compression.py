"""Kafka's four codecs, each writing into the caller's buffer so that nothing can expand past it."""

from collections.abc import Callable
from typing import Any

import cramjam
import zstandard

GZIP, SNAPPY, LZ4, ZSTD = 1, 2, 3, 4
"""The codecs' numbers in a batch's attributes."""
# Digits and floats repeat little, so the search for repeats is kept short. Coding the digits halves an event.
QUICK_ZSTD = zstandard.ZstdCompressionParameters.from_level(1, min_match=7, hash_log=10, window_log=17)
_JAVA_SNAPPY = b"\x82SNAPPY\x00"
_JAVA_SNAPPY_HEADER_BYTES = 16  # That mark, and two versions of four bytes.


def _snappy(packed: memoryview, target: memoryview) -> int:
    """Decompress snappy. librdkafka writes it raw; Java writes a header, then parts after their sizes."""
    if packed[: len(_JAVA_SNAPPY)] != _JAVA_SNAPPY:
        return cramjam.snappy.decompress_raw_into(packed, target)
    at = _JAVA_SNAPPY_HEADER_BYTES
    written = 0
    while at < len(packed):
        end = at + 4 + int.from_bytes(packed[at : at + 4])
        written += cramjam.snappy.decompress_raw_into(packed[at + 4 : end], target[written:])
        at = end
    return written


class Decompressor:
    """Decompresses batches on one thread. It keeps zstd's context, which costs more than a batch."""

    def __init__(self) -> None:
        self._context = zstandard.ZstdDecompressor()
        self._codecs: dict[int, Callable[[Any, Any], int | None]] = {
            GZIP: cramjam.gzip.decompress_into,
            SNAPPY: _snappy,
            LZ4: cramjam.lz4.decompress_into,
            ZSTD: self._zstd,
        }

    def decompress(self, codec: int, packed: memoryview, target: memoryview) -> int | None:
        """Return how many bytes were written to `target`, or None if they are damaged or do not fit."""
        try:
            return self._codecs[codec](packed, target)
        except (cramjam.DecompressionError, zstandard.ZstdError, KeyError):
            return None

    def _zstd(self, packed: Any, target: Any) -> int | None:
        size = self._context.stream_reader(packed, read_across_frames=True).readinto(target)
        return size if size < len(target) else None
