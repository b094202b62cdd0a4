"""Reads Kafka's record batches (message format 2) in compiled loops.

A batch is a header of 61 bytes and then its records, perhaps compressed. Every array of bytes
here ends with `PADDING` spare bytes, so a read is checked after it is made, not byte by byte.
"""

import numpy as np
from numpy.typing import NDArray

from streamsmooth.arrays import Flags, Integers
from streamsmooth.jit.decorators import compiled, inlined
from streamsmooth.jit.instructions import Pointer, load_word, pointer, swap_bytes
from streamsmooth.records.wire.checksum import crc32c
from streamsmooth.records.wire.header import (
    APPEND_TIME,
    ATTRIBUTES_AT,
    BASE_TIME_AT,
    CODEC_BITS,
    CONTROL,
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

Bytes = NDArray[np.uint8]

# More than the four varints, of ten bytes at most, that are read between two checks.
PADDING = 64
# A byte each for the length, attributes, time, offset, key size, value size and count of headers.
SMALLEST_RECORD_BYTES = 7

BATCH_COLUMNS = 6
HEADER, FIRST, LAST, CODEC, COUNT, NEXT_OFFSET = range(BATCH_COLUMNS)
"""A row of the table of batches: where its header and its records lie, and what follows it."""
MESSAGE_ROWS = 6
OFFSET, TIMESTAMP, KEY, KEY_BYTES, VALUE, VALUE_BYTES = range(MESSAGE_ROWS)
"""A column of the table of messages. A null key or value has -1 bytes."""
SOUND, OLD_FORMAT, DAMAGED = range(3)
"""Why `find_batches` stopped."""


@inlined
def _signed(data: Pointer, at: int, size: int) -> int:
    """The big-endian signed integer of `size` bytes at `at`."""
    number: int = swap_bytes(load_word(data, at)) >> (64 - 8 * size)
    return number


@inlined
def varint(data: Pointer, at: int) -> tuple[int, int]:
    """Read a zigzag number of at most ten bytes; return it and the place after it."""
    number = data[at] & 0x7F
    shift = 7
    while data[at] & 0x80 and shift < 64:
        at += 1
        number |= (data[at] & 0x7F) << shift
        shift += 7
    return ((number >> 1) & 0x7FFFFFFFFFFFFFFF) ^ -(number & 1), at + 1


@inlined
def _place(ascending: Integers, wanted: int) -> int:
    """The index of `wanted` in an array, or the array's length if it is not there."""
    at = int(np.searchsorted(ascending, wanted))
    return at if at < len(ascending) and ascending[at] == wanted else len(ascending)


@compiled
def find_batches(
    padded: Bytes, start: int, aborted: Integers, producers: Integers, aborting: Flags, batches: Integers
) -> tuple[int, int, int]:
    """List the whole batches that hold committed data from `start` on.

    `aborted` has a row (producer, first offset) for each aborted transaction, in order of offset.
    `producers` are those producers, ascending; `aborting` has a flag for each, and one to spare.
    Returns how many were listed, the next offset to fetch, and what stopped the walk.
    """
    data = pointer(padded)
    size = len(padded) - PADDING
    at = 0
    found = 0
    begun = 0
    end = start
    while at + MAGIC_AT < size:
        after = at + LEADER_EPOCH_AT + _signed(data, at + LENGTH_AT, 4)
        if after > size:
            break
        if data[at + MAGIC_AT] != MESSAGE_FORMAT or after < at + HEADER_BYTES:
            old = data[at + MAGIC_AT] < MESSAGE_FORMAT and after > at + MAGIC_AT
            return found, end, OLD_FORMAT if old else DAMAGED
        following = _signed(data, at, 8) + _signed(data, at + LAST_DELTA_AT, 4) + 1
        if crc32c(data, at + ATTRIBUTES_AT, after) != _signed(data, at + CRC_AT, 4) % 2**32:
            return found, end, DAMAGED
        while begun < len(aborted) and aborted[begun, 1] < following:
            aborting[_place(producers, aborted[begun, 0])] = True
            begun += 1
        attributes = data[at + ATTRIBUTES_AT + 1]
        count = _signed(data, at + COUNT_AT, 4)
        producer = _place(producers, _signed(data, at + PRODUCER_AT, 8))
        if attributes & CONTROL:
            aborting[producer] = False
        elif following > end and count > 0 and not (attributes & TRANSACTIONAL and aborting[producer]):
            batches[found, HEADER] = at
            batches[found, FIRST] = at + HEADER_BYTES
            batches[found, LAST] = after
            batches[found, CODEC] = attributes & CODEC_BITS
            batches[found, COUNT] = count
            batches[found, NEXT_OFFSET] = following
            found += 1
        at = after
        end = max(end, following)
    return found, end, SOUND


@compiled
def cut_messages(padded: Bytes, batches: Integers, start: int, messages: Integers) -> tuple[int, int]:
    """List the messages of uncompressed batches from `start` on.

    Returns their number, and the first batch whose records do not fill it exactly, or -1.
    """
    data = pointer(padded)
    found = 0
    for batch in range(len(batches)):
        header = batches[batch, HEADER]
        at = batches[batch, FIRST]
        end = batches[batch, LAST]
        appended = data[header + ATTRIBUTES_AT + 1] & APPEND_TIME
        base_offset = _signed(data, header, 8)
        base_time = _signed(data, header + (LATEST_TIME_AT if appended else BASE_TIME_AT), 8)
        for _ in range(batches[batch, COUNT]):
            length, body = varint(data, at)
            time_delta, at = varint(data, body + 1)
            offset_delta, at = varint(data, at)
            key_bytes, key = varint(data, at)
            if not (0 < length <= end - body and -1 <= key_bytes < body + length - key):
                return found, batch
            value_bytes, value = varint(data, key + max(key_bytes, 0))
            at = body + length
            if value_bytes < -1 or max(value_bytes, 0) >= at - value:
                return found, batch
            if base_offset + offset_delta >= start:
                messages[OFFSET, found] = base_offset + offset_delta
                messages[TIMESTAMP, found] = base_time if appended else base_time + time_delta
                messages[KEY, found] = key
                messages[KEY_BYTES, found] = key_bytes
                messages[VALUE, found] = value
                messages[VALUE_BYTES, found] = value_bytes
                found += 1
        if at != end:
            return found, batch
    return found, -1
