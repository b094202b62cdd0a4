"""The Kafka key of a routed block: whose rows it holds, and where they came from."""

import struct
from typing import NamedTuple, Self

from streamsmooth.engine.envelope import seal, unseal

_HEAD = struct.Struct("<IIq")
SWEEP = 2**32 - 1
"""In place of a source partition: the block is no rows, but a note of the time to expire streams before."""


class Label(NamedTuple):
    """
    >>> Label.read(Label("power", 1, 3, 1700000000000).write(), "a block")
    Label(estimator='power', generation=1, source=3, oldest=1700000000000)
    """

    estimator: str
    generation: int
    source: int
    """The source partition."""
    oldest: int
    """The earliest Kafka timestamp in the source batch, in milliseconds; negative if unknown."""

    def write(self) -> bytes:
        return seal(_HEAD.pack(self.generation, self.source, self.oldest) + self.estimator.encode())

    @classmethod
    def read(cls, key: bytes, place: str) -> Self:
        payload = unseal(key, place)
        return cls(str(payload[_HEAD.size :], "utf-8"), *_HEAD.unpack_from(payload))
