"""Kafka's record batches, in message format 2, as a producer would have sent them."""

import struct
from collections.abc import Iterator

import numpy as np
import zstandard
from numpy.typing import NDArray

from benchmarks.feeds.feed import Chunk, Feed
from benchmarks.feeds.values import Bytes, Values, encode, keys_of
from benchmarks.feeds.varints import put_varint, varint_size
from streamsmooth.arrays import Integers
from streamsmooth.jit.decorators import compiled, inlined
from streamsmooth.jit.instructions import Pointer, load_word, pointer, store_word
from streamsmooth.records.wire.checksum import crc32c

_LENGTH, _EPOCH, _MAGIC, _CRC, _ATTRIBUTES, _LAST_DELTA = 8, 12, 16, 17, 21, 23
_FIRST_TIME, _LAST_TIME, _PRODUCER, _COUNT, _RECORDS = 27, 35, 43, 57, 61
_ZSTD, _TRANSACTIONAL = 4, 0x10
_SLACK = 8
"""Compiled code reads and writes whole words, and so a little past the end."""


def partitioned(feed: Feed, chunk: Chunk, offsets: Integers, timestamp: int) -> Iterator[tuple[int, bytes]]:
    """Each partition with its batches of this chunk. `offsets`, the next of each partition, are moved on."""
    values, partitions = encode(feed, chunk), chunk.stream % feed.partitions
    for partition in range(feed.partitions):
        if (rows := np.flatnonzero(partitions == partition)).size:
            arguments = rows, feed.batch, offsets[partition], timestamp
            batches = _batches(keys_of(feed), chunk.stream, values, *arguments).tobytes()
            offsets[partition] += rows.size
            yield partition, b"".join(map(_compressed, split(batches))) if feed.zstd else batches


def split(batches: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(batches):
        end = at + _EPOCH + int.from_bytes(batches[at + _LENGTH : at + _EPOCH])
        yield batches[at:end]
        at = end


def opening_transaction(batches: bytes, producer: int) -> bytes:
    """The same batches, with the first as the start of this producer's transaction."""
    first = next(split(batches))
    header = bytearray(first[:_RECORDS])
    struct.pack_into(">qhi", header, _PRODUCER, producer, 0, 0)
    return _rewritten(header, _TRANSACTIONAL, first[_RECORDS:]) + batches[len(first) :]


def _compressed(batch: bytes) -> bytes:
    return _rewritten(batch[:_RECORDS], _ZSTD, zstandard.compress(batch[_RECORDS:]))


def _rewritten(header: bytes | bytearray, flags: int, records: bytes) -> bytes:
    batch = np.frombuffer(bytearray(header) + records + bytes(_SLACK), np.uint8)
    batch[_ATTRIBUTES + 1] |= flags
    _seal(batch, 0, batch.size - _SLACK)
    return batch[:-_SLACK].tobytes()


@inlined
def _put(out: Pointer, at: int, size: int, number: int) -> None:
    for byte in range(size):
        out[at + byte] = number >> 8 * (size - 1 - byte) & 0xFF


@compiled
def _seal(data: Bytes, start: int, end: int) -> None:
    out = pointer(data)
    _put(out, start + _LENGTH, 4, end - start - _EPOCH)
    _put(out, start + _CRC, 4, crc32c(out, start + _ATTRIBUTES, end))


@inlined
def _put_header(out: Pointer, at: int, offset: int, count: int, timestamp: int) -> None:
    _put(out, at, 8, offset)
    _put(out, at + _EPOCH, 4, 0)
    out[at + _MAGIC] = 2
    _put(out, at + _ATTRIBUTES, 2, 0)
    _put(out, at + _LAST_DELTA, 4, count - 1)
    _put(out, at + _FIRST_TIME, 8, timestamp)
    _put(out, at + _LAST_TIME, 8, timestamp)
    _put(out, at + _PRODUCER, 8, -1)
    _put(out, at + _PRODUCER + 8, _COUNT - _PRODUCER - 8, -1)  # its epoch and the sequence
    _put(out, at + _COUNT, 4, count)


@compiled
def _batches(
    keys: Bytes, stream: NDArray[np.int32], values: Values, rows: Integers, most: int, offset: int, time: int
) -> Bytes:
    width, text, starts, ends = keys.shape[1], values.data, values.starts, values.ends
    data = np.empty((ends[rows] - starts[rows]).sum() + rows.size * (_RECORDS + 20 + width), np.uint8)
    out, source, at = pointer(data), pointer(text), 0
    for first in range(0, rows.size, most):
        start, count = at, min(most, rows.size - first)
        _put_header(out, at, offset + first, count, time)
        at += _RECORDS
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
