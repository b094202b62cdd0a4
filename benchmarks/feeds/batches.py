"""Kafka's record batches, in message format 2, as a producer would have sent them."""

import struct
from collections.abc import Iterator

import numpy as np
import zstandard
from numpy.typing import NDArray

from benchmarks.feeds.feed import Chunk, Feed
from benchmarks.feeds.values import Values, encode, keys_of
from benchmarks.feeds.varints import put_varint, varint_size
from streamsmooth.arrays import Integers
from streamsmooth.jit.decorators import compiled, inlined
from streamsmooth.jit.instructions import Pointer, load_word, pointer, store_word
from streamsmooth.records.wire.batches import Bytes
from streamsmooth.records.wire.checksum import crc32c
from streamsmooth.records.wire.compression import ZSTD
from streamsmooth.records.wire.header import (
    ATTRIBUTES_AT,
    BASE_TIME_AT,
    COUNT_AT,
    CRC_AT,
    HEADER_BYTES,
    LAST_DELTA_AT,
    LATEST_TIME_AT,
    LEADER_EPOCH_AT,
    LENGTH_AT,
    MAGIC_AT,
    MESSAGE_FORMAT,
    PRODUCER_AT,
    TRANSACTIONAL,
)

_MOST_RECORD_OVERHEAD = 20
"""The bytes of a record besides its key and value: four varints and three single bytes."""
_SLACK = 8
"""Compiled code reads and writes whole words, and so a little past the end."""


def partitioned(feed: Feed, chunk: Chunk, offsets: Integers, timestamp: int) -> Iterator[tuple[int, bytes]]:
    """Each partition with its batches of this chunk. `offsets`, the next of each partition, are moved on."""
    values = encode(feed, chunk)
    partitions = chunk.stream % feed.partitions
    for partition in range(feed.partitions):
        if (rows := np.flatnonzero(partitions == partition)).size:
            arguments = rows, feed.batch, offsets[partition], timestamp
            batches = _batches(keys_of(feed), chunk.stream, values, *arguments).tobytes()
            offsets[partition] += rows.size
            yield partition, b"".join(map(_compressed, split(batches))) if feed.zstd else batches


def split(batches: bytes) -> Iterator[bytes]:
    """Each of some consecutive batches."""
    at = 0
    while at < len(batches):
        end = at + LEADER_EPOCH_AT + int.from_bytes(batches[at + LENGTH_AT : at + LEADER_EPOCH_AT])
        yield batches[at:end]
        at = end


def opening_transaction(batches: bytes, producer: int) -> bytes:
    """The same batches, with the first as the start of this producer's transaction."""
    first = next(split(batches))
    header = bytearray(first[:HEADER_BYTES])
    struct.pack_into(">qhi", header, PRODUCER_AT, producer, 0, 0)
    return _rewritten(header, TRANSACTIONAL, first[HEADER_BYTES:]) + batches[len(first) :]


def _compressed(batch: bytes) -> bytes:
    return _rewritten(batch[:HEADER_BYTES], ZSTD, zstandard.compress(batch[HEADER_BYTES:]))


def _rewritten(header: bytes | bytearray, flags: int, records: bytes) -> bytes:
    """A batch of these records, under a header with more flags."""
    batch = np.frombuffer(bytearray(header) + records + bytes(_SLACK), np.uint8)
    batch[ATTRIBUTES_AT + 1] |= flags
    _seal(batch, 0, batch.size - _SLACK)
    return batch[:-_SLACK].tobytes()


@inlined
def _put(out: Pointer, at: int, size: int, number: int) -> None:
    for byte in range(size):
        out[at + byte] = number >> 8 * (size - 1 - byte) & 0xFF


@compiled
def _seal(data: Bytes, start: int, end: int) -> None:
    """Write a batch's length and checksum."""
    out = pointer(data)
    _put(out, start + LENGTH_AT, 4, end - start - LEADER_EPOCH_AT)
    _put(out, start + CRC_AT, 4, crc32c(out, start + ATTRIBUTES_AT, end))


@inlined
def _put_header(out: Pointer, at: int, offset: int, count: int, timestamp: int) -> None:
    _put(out, at, 8, offset)
    _put(out, at + LEADER_EPOCH_AT, 4, 0)
    out[at + MAGIC_AT] = MESSAGE_FORMAT
    _put(out, at + ATTRIBUTES_AT, 2, 0)
    _put(out, at + LAST_DELTA_AT, 4, count - 1)
    _put(out, at + BASE_TIME_AT, 8, timestamp)
    _put(out, at + LATEST_TIME_AT, 8, timestamp)
    _put(out, at + PRODUCER_AT, 8, -1)
    _put(out, at + PRODUCER_AT + 8, COUNT_AT - PRODUCER_AT - 8, -1)  # its epoch and the sequence
    _put(out, at + COUNT_AT, 4, count)


@compiled
def _batches(
    keys: Bytes, stream: NDArray[np.int32], values: Values, rows: Integers, most: int, offset: int, time: int
) -> Bytes:
    width = keys.shape[1]
    text = values.data
    starts = values.starts
    ends = values.ends
    data = np.empty(
        (ends[rows] - starts[rows]).sum() + rows.size * (HEADER_BYTES + _MOST_RECORD_OVERHEAD + width),
        np.uint8,
    )
    out = pointer(data)
    source = pointer(text)
    at = 0
    for first in range(0, rows.size, most):
        start = at
        count = min(most, rows.size - first)
        _put_header(out, at, offset + first, count, time)
        at += HEADER_BYTES
        for delta in range(count):
            row = rows[first + delta]
            size = ends[row] - starts[row]
            at = put_varint(out, at, 4 + varint_size(delta) + width + varint_size(size) + size)
            out[at] = out[at + 1] = 0  # no attributes, and the batch's own timestamp
            at = put_varint(out, put_varint(out, at + 2, delta), width)
            for byte in range(width):
                out[at + byte] = keys[stream[row], byte]
            at = put_varint(out, at + width, size)
            for byte in range(0, size - 8, 8):
                store_word(out, at + byte, load_word(source, starts[row] + byte))
            store_word(out, at + size - 8, load_word(source, ends[row] - 8))
            out[at + size] = 0  # no headers
            at += size + 1
        _seal(data, start, at)
    return data[:at]
