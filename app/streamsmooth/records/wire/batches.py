"""Kafka's record batches (message format 2), walked by compiled loops.

A batch is a header of 61 bytes and then its records, perhaps compressed. Every array of bytes
here ends with `PADDING` spare bytes, so a read is checked after it is made, not byte by byte.
"""

import numpy as np
from numpy.typing import NDArray

from streamsmooth.arrays import Flags, Integers
from streamsmooth.jit.decorators import compiled, inlined
from streamsmooth.jit.instructions import Pointer, load_word, pointer, swap_bytes
from streamsmooth.records.wire.checksum import crc32c

Bytes = NDArray[np.uint8]

PADDING = 64
HEADER_BYTES = 61
SMALLEST_RECORD_BYTES = 7

BATCH_COLUMNS = 6
HEADER, FIRST, LAST, CODEC, COUNT, NEXT_OFFSET = range(BATCH_COLUMNS)
"""A row of the table of batches: where its header and its records lie, and what follows it."""
MESSAGE_ROWS = 6
OFFSET, TIMESTAMP, KEY, KEY_BYTES, VALUE, VALUE_BYTES = range(MESSAGE_ROWS)
"""A column of the table of messages. A null key or value has -1 bytes."""
SOUND, OLD_FORMAT, DAMAGED = range(3)

# Where the header's fields lie, and the bits of its attributes.
_LENGTH, _LEADER_EPOCH, _MAGIC, CRC_AT, ATTRIBUTES_AT, _LAST_DELTA = 8, 12, 16, 17, 21, 23
_BASE_TIME, _LATEST_TIME, _PRODUCER, _COUNT = 27, 35, 43, 57
_CODEC_BITS, _APPEND_TIME, TRANSACTIONAL, _CONTROL = 0x07, 0x08, 0x10, 0x20


@inlined
def _signed(data: Pointer, at: int, size: int) -> int:
    number: int = swap_bytes(load_word(data, at)) >> (64 - 8 * size)
    return number


@inlined
def varint(data: Pointer, at: int) -> tuple[int, int]:
    """Read a zigzag number of at most ten bytes; return it and the place after it."""
    number, shift = data[at] & 0x7F, 7
    while data[at] & 0x80 and shift < 64:
        at += 1
        number |= (data[at] & 0x7F) << shift
        shift += 7
    return ((number >> 1) & 0x7FFFFFFFFFFFFFFF) ^ -(number & 1), at + 1


@inlined
def _place(ascending: Pointer, count: int, wanted: int) -> int:
    """Where `wanted` is, or `count` if it is not there."""
    low, high = 0, count
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if ascending[middle] < wanted else (low, middle)
    return low if low < count and ascending[low] == wanted else count


@compiled
def find_batches(
    padded: Bytes, start: int, aborted: Integers, producers: Integers, aborting: Flags, batches: Integers
) -> tuple[int, int, int]:
    """List the whole batches that hold committed data from `start` on.

    `aborted` has a row (producer, first offset) for each aborted transaction, in order of offset.
    `producers` are those producers, ascending; `aborting` has a flag for each, and one to spare.
    Returns how many were listed, the next offset to fetch, and what stopped the walk.
    """
    data, size, known = pointer(padded), len(padded) - PADDING, pointer(producers)
    at, found, begun, end = 0, 0, 0, start
    while at + _MAGIC < size:
        after = at + _LEADER_EPOCH + _signed(data, at + _LENGTH, 4)
        if after > size:
            break
        if data[at + _MAGIC] != 2 or after < at + HEADER_BYTES:
            return found, end, OLD_FORMAT if data[at + _MAGIC] < 2 and after > at + _MAGIC else DAMAGED
        following = _signed(data, at, 8) + _signed(data, at + _LAST_DELTA, 4) + 1
        if crc32c(data, at + ATTRIBUTES_AT, after) != _signed(data, at + CRC_AT, 4) % 2**32:
            return found, end, DAMAGED
        while begun < len(aborted) and aborted[begun, 1] < following:
            aborting[_place(known, len(producers), aborted[begun, 0])] = True
            begun += 1
        attributes, count = data[at + ATTRIBUTES_AT + 1], _signed(data, at + _COUNT, 4)
        producer = _place(known, len(producers), _signed(data, at + _PRODUCER, 8))
        if attributes & _CONTROL:
            aborting[producer] = False
        elif following > end and count > 0 and not (attributes & TRANSACTIONAL and aborting[producer]):
            batches[found, HEADER], batches[found, FIRST], batches[found, LAST] = at, at + HEADER_BYTES, after
            batches[found, CODEC], batches[found, COUNT] = attributes & _CODEC_BITS, count
            batches[found, NEXT_OFFSET] = following
            found += 1
        at, end = after, max(end, following)
    return found, end, SOUND


@compiled
def cut_messages(padded: Bytes, batches: Integers, start: int, messages: Integers) -> tuple[int, int]:
    """List the messages of uncompressed batches from `start` on.

    Returns their number, and the first batch whose records do not fill it exactly, or -1.
    """
    data, found = pointer(padded), 0
    for batch in range(len(batches)):
        header, at, end = batches[batch, HEADER], batches[batch, FIRST], batches[batch, LAST]
        appended = data[header + ATTRIBUTES_AT + 1] & _APPEND_TIME
        base_offset = _signed(data, header, 8)
        base_time = _signed(data, header + (_LATEST_TIME if appended else _BASE_TIME), 8)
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
                messages[KEY, found], messages[KEY_BYTES, found] = key, key_bytes
                messages[VALUE, found], messages[VALUE_BYTES, found] = value, value_bytes
                found += 1
        if at != end:
            return found, batch
    return found, -1
