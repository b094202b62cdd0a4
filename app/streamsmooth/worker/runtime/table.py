"""The Faust table of every estimator's sums, and its store."""

import contextlib
from collections.abc import Iterator

import faust
from faust.stores import memory

from streamsmooth.kafka.changelog import Row
from streamsmooth.worker.shard.state import ShardState


class _Store(memory.Store[Row, bytes]):
    """One part for each shard. The sums stay in the engines' arrays, and become bytes in a snapshot."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.parts: list[ShardState] = []


class StateTable(faust.Table[Row, bytes]):
    """Keyed by estimator, stream and block. Checkpoints write its changelog, inside their transactions."""

    data: _Store

    def _new_store(self) -> _Store:
        return _Store("memory://", self.app, self)

    @property
    def parts(self) -> list[ShardState]:
        """Those of the shards that this worker has restored."""
        return self.data.parts

    @contextlib.contextmanager
    def holding(self, part: ShardState) -> Iterator[None]:
        self.parts.append(part)
        try:
            yield
        finally:
            self.parts[:] = [other for other in self.parts if other is not part]
