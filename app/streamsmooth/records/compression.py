"""Kafka's four codecs, each writing into the caller's buffer so that nothing can expand past it."""

from collections.abc import Callable
from typing import Any

import cramjam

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


_CODECS: dict[int, Callable[[Any, Any], int]] = {
    1: cramjam.gzip.decompress_into,
    2: _snappy,
    3: cramjam.lz4.decompress_into,
    4: cramjam.zstd.decompress_into,
}


def decompress(codec: int, packed: memoryview, room: memoryview) -> int | None:
    """Return how many bytes were written to `room`, or None if they are damaged or do not fit."""
    try:
        return _CODECS[codec](packed, room)
    except (cramjam.DecompressionError, KeyError):
        return None
