"""Comparing and decoding spans: runs of bytes, such as keys and strings, given by a start and a size."""

import numpy as np

from streamsmooth.arrays import Integers
from streamsmooth.jit.decorators import compiled, inlined
from streamsmooth.jit.instructions import Pointer, load_word
from streamsmooth.records.wire.batches import Bytes


@inlined
def first_word(text: Pointer, at: int, size: int) -> int:
    """The first eight bytes of a span as a word, filled up with zeros."""
    word: int = load_word(text, at)
    return word if size >= 8 else word & ((1 << 8 * size) - 1)


@inlined
def same_bytes(left: Pointer, left_at: int, right: Pointer, right_at: int, size: int) -> bool:
    """Whether two spans of `size` bytes agree. Nothing is read past the word in which they first differ."""
    while size > 8:
        if load_word(left, left_at) != load_word(right, right_at):
            return False
        left_at += 8
        right_at += 8
        size -= 8
    return first_word(left, left_at, size) == first_word(right, right_at, size)


def texts(data: Bytes, starts: Integers, sizes: Integers) -> list[str]:
    """Spans as UTF-8. Invalid bytes, and zero bytes, become surrogates, which no name or number has."""
    listing = np.empty(np.maximum(sizes, 0).sum() + len(sizes), np.uint8)
    _gather(data, starts, sizes, listing)
    return str(listing.data, errors="surrogateescape").split("\0")[:-1]


@compiled
def _gather(data: Bytes, starts: Integers, sizes: Integers, listing: Bytes) -> None:
    """Copy the spans to `listing`, each followed by a zero byte. Their own zero bytes become 0xFF."""
    at = 0
    for span in range(len(starts)):
        for place in range(starts[span], starts[span] + sizes[span]):
            listing[at] = data[place] if data[place] else 0xFF
            at += 1
        listing[at] = 0
        at += 1
