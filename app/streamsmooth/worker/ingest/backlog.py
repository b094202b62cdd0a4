"""Back-pressure: ingest pauses while too much of what it has routed is not yet folded."""

import asyncio
from collections import deque

MOST_BYTES = 128 * 2**20
"""The backlog that one worker may build up for one shard. It bounds the routed topic's size on disk."""
# Small blocks cost more than their bytes, to fold and to remember here.
_LEAST_BYTES = 4096


class Backlog:
    """The blocks that this worker has routed and that their shards have not yet passed."""

    def __init__(self, shards: int) -> None:
        self._blocks: list[deque[tuple[int, int]]] = [deque() for _ in range(shards)]
        self._bytes = [0] * shards
        self.has_capacity = asyncio.Event()
        self.has_capacity.set()

    @property
    def nbytes(self) -> int:
        return sum(self._bytes)

    @property
    def waiting(self) -> list[int]:
        """The shards that have any."""
        return [shard for shard, blocks in enumerate(self._blocks) if blocks]

    def routed(self, shard: int, offset: int, nbytes: int) -> None:
        nbytes = max(nbytes, _LEAST_BYTES)
        self._blocks[shard].append((offset, nbytes))
        self._bytes[shard] += nbytes
        if self._bytes[shard] > MOST_BYTES:
            self.has_capacity.clear()

    def folded(self, shard: int, position: int) -> None:
        blocks = self._blocks[shard]
        while blocks and blocks[0][0] < position:
            self._bytes[shard] -= blocks.popleft()[1]
        if not self.has_capacity.is_set() and max(self._bytes) <= MOST_BYTES:
            self.has_capacity.set()
