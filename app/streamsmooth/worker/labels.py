"""The Kafka key of a routed block: where its rows came from, and which estimators take them."""

from typing import NamedTuple, Self

import orjson

from streamsmooth.engine.storage.envelope import Format

FORMAT = Format(version=1)
SWEEP = -1
"""In place of a source partition: the block is no rows, but a note of the time to expire streams before."""


class Taker(NamedTuple):
    estimator: str
    generation: int
    readings: list[int]
    """Which of the block's are its x, and then its y if it has one."""


class Label(NamedTuple):
    """
    >>> Label.read(Label(3, 1700000000000, [Taker("power", 1, [0, 1])]).write(), "a block")
    Label(source=3, oldest=1700000000000, takers=[Taker(estimator='power', generation=1, readings=[0, 1])])
    """

    source: int
    """The source partition."""
    oldest: int
    """The earliest Kafka timestamp in the source batch, in milliseconds; negative if unknown."""
    takers: list[Taker]

    def write(self) -> bytes:
        return FORMAT.seal(orjson.dumps([self.source, self.oldest, [[*taker] for taker in self.takers]]))

    @classmethod
    def read(cls, key: bytes, place: str) -> Self:
        source, oldest, takers = orjson.loads(FORMAT.unseal(key, place))
        return cls(source, oldest, [Taker(*parts) for parts in takers])
