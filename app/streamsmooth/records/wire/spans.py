"""Runs of bytes, such as Kafka keys and Avro strings, with Python's work done once for equal ones."""

import secrets

import numpy as np

from streamsmooth.arrays import Integers
from streamsmooth.jit.decorators import compiled
from streamsmooth.jit.instructions import pointer
from streamsmooth.records.columns import Codes
from streamsmooth.records.json.sheet import scrambled
from streamsmooth.records.json.tokens import same
from streamsmooth.records.wire.batches import Bytes

# The seed keeps chosen names from colliding. Codes follow arrival, so no result depends on it.
_SEED = secrets.randbits(62)


def distinct(data: Bytes, starts: Integers, sizes: Integers) -> tuple[Codes, Integers]:
    """A code for each span, and the first span with each code. `data` is padded; a size may be -1."""
    codes, firsts = np.empty(len(starts), np.int32), np.empty(len(starts), np.int64)
    slots = np.zeros(1 << (2 * len(starts)).bit_length(), np.int32)
    starts, sizes = np.ascontiguousarray(starts), np.ascontiguousarray(sizes)
    return codes, firsts[: _encode(data, starts, sizes, slots, _SEED, codes, firsts)]


def texts(data: Bytes, starts: Integers, sizes: Integers) -> list[str]:
    """Spans as UTF-8. Invalid bytes, and zero bytes, become surrogates, which no name or number has."""
    listing = np.empty(np.maximum(sizes, 0).sum() + len(sizes), np.uint8)
    _gather(data, starts, sizes, listing)
    return str(listing.data, errors="surrogateescape").split("\0")[:-1]


@compiled
def _encode(
    data: Bytes, starts: Integers, sizes: Integers, slots: Codes, seed: int, codes: Codes, firsts: Integers
) -> int:
    text, mask, count = pointer(data), len(slots) - 1, 0
    for span in range(len(starts)):
        start, size = starts[span], sizes[span]
        slot = scrambled(text, start, size, seed + size) & mask
        while slots[slot]:
            first = firsts[slots[slot] - 1]
            if sizes[first] == size and (size <= 0 or same(text, starts[first], text, start, size)):
                break
            slot = (slot + 1) & mask
        if not slots[slot]:
            firsts[count] = span
            count += 1
            slots[slot] = count
        codes[span] = slots[slot] - 1
    return count


@compiled
def _gather(data: Bytes, starts: Integers, sizes: Integers, listing: Bytes) -> None:
    at = 0
    for span in range(len(starts)):
        for place in range(starts[span], starts[span] + sizes[span]):
            listing[at] = data[place] if data[place] else 0xFF
            at += 1
        listing[at] = 0
        at += 1
