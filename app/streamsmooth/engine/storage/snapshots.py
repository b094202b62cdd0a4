"""A stream's state as sealed blocks, each far below Kafka's limit on a record.

The array is cut into equal pieces. A table keeps each tile of targets together, so a piece is a block of
targets, or a part of the summary. Each starts with the stream's count and the array's size, which lets a
missing block, or one from another snapshot, be noticed.
"""

import struct
from collections.abc import Sequence

from streamsmooth.core.state.layout import HELD_AT, blank, young_size
from streamsmooth.engine.design import Design
from streamsmooth.engine.storage.envelope import Format
from streamsmooth.engine.stream import Stream
from streamsmooth.errors import StateError

FORMAT = Format(version=1)
BLOCK_BYTES = 250_000
_HEAD = struct.Struct("<qqq")  # the stream's count, its state's size in bytes, and where the block starts


def to_blocks(stream: Stream) -> list[bytes]:
    """Take a snapshot."""
    state = stream.state.data.cast("B")
    return [
        FORMAT.seal(_HEAD.pack(stream.count, len(state), start) + state[start : start + BLOCK_BYTES])
        for start in range(0, len(state), BLOCK_BYTES)
    ]


def from_blocks(design: Design, blocks: Sequence[bytes], place: str) -> Stream:
    """Read a snapshot, or raise a `StateError` that names `place`."""
    payloads = [FORMAT.unseal(block, place) for block in blocks]
    joined = b"".join(payload[_HEAD.size :] for payload in payloads)
    if len(joined) < 8 * HELD_AT or len(joined) % 8:
        raise StateError(f"{place} is damaged: it has only {len(joined)} bytes")
    state = blank(len(joined) // 8)
    state.data.cast("B")[:] = joined
    stream = Stream(design, state)
    heads = [_HEAD.pack(stream.count, len(joined), index * BLOCK_BYTES) for index in range(len(payloads))]
    if any(payload[: _HEAD.size] != head for payload, head in zip(payloads, heads, strict=True)):
        raise StateError(f"{place} is damaged: its {len(blocks)} blocks are not one whole snapshot")
    header = stream.header
    size = design.layout.size if header["settled"] else young_size(design.layout, header["room"])
    if state.size != size or not 0 <= header["held"] < header["room"] <= design.warmup:
        raise StateError(
            f"{place} does not fit the estimator's settings: it has {state.size} numbers, not {size}"
        )
    return stream
