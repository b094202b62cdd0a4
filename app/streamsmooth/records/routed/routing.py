"""Which shard owns a stream. Stored state depends on the answer, so it never changes."""

from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Integers
from streamsmooth.jit.decorators import compiled
from streamsmooth.jit.instructions import pointer
from streamsmooth.records.columns import Codes
from streamsmooth.records.wire.batches import Bytes
from streamsmooth.records.wire.checksum import crc32c

HASH = "crc32c-fibonacci"
"""The CRC-32C of a name in UTF-8, times 2654435761 modulo 2 ** 32, as a fraction of the shards.

A CRC is linear, so on its own it would send names that differ in one digit to a few shards only.
"""
# Knuth's multiplier: a prime near 2 ** 32 over the golden ratio.
_FIBONACCI = 2654435761
NAME_END = 0xFF
"""Follows each name: no UTF-8 holds this byte."""


class Routes(NamedTuple):
    """Names as bytes, and the shard of each."""

    text: Bytes
    starts: Integers
    """Where each name starts in `text`, and where one more would."""
    shard: Codes


@compiled
def _route(routes: Routes, shards: int) -> None:
    text = pointer(routes.text)
    at = 0
    starts = pointer(routes.starts)
    shard = pointer(routes.shard)
    for name in range(len(routes.shard)):
        while text[at] != NAME_END:
            at += 1
        mixed = np.int64(crc32c(text, starts[name], at)) * _FIBONACCI & 0xFFFFFFFF
        shard[name] = mixed * shards >> 32
        at += 1
        starts[name + 1] = at


def route(names: list[str], shards: int) -> Routes:
    """Encode names and find their shards.

    >>> route(["123456789"], 1000).shard.tolist() == [0xE3069283 * 2654435761 % 2**32 * 1000 // 2**32]
    True
    >>> len(set(route([f"T{number}" for number in range(12)], 4).shard.tolist()))
    4
    """
    text = np.frombuffer(bytes([NAME_END]).join([*map(str.encode, names), bytes(8)]), np.uint8)
    routes = Routes(text, np.zeros(len(names) + 1, np.int64), np.empty(len(names), np.int32))
    _route(routes, shards)
    return routes
