"""How often checkpoints come: as the settings ask, unless they would take over a fifth of the time."""

import asyncio

from streamsmooth.settings.service import Worker

# Publishing may take a seventh of a worker's time and snapshots an eighteenth.
_PUBLISHING = 7
_SNAPSHOTS = 18
_SENT_IN_A_SECOND = 400e6
"""Bytes that one CPU-second compresses and sends, roughly."""


class Pace:
    """The intervals of all of a worker's shards, from what the last checkpoint of each one cost."""

    def __init__(self, settings: Worker) -> None:
        self._settings = settings
        self._publishing: dict[int, float] = {}
        self._snapshots: dict[int, float] = {}
        self.turn = asyncio.Lock()
        """Held while a large checkpoint is in memory, so that there is only ever one."""

    @property
    def publish_every(self) -> float:
        return max(self._settings.publish_every, sum(self._publishing.values()))

    @property
    def snapshot_every(self) -> float:
        return max(self._settings.snapshot_every, sum(self._snapshots.values()))

    def published(self, shard: int, seconds: float, nbytes: int) -> None:
        work = seconds + nbytes / _SENT_IN_A_SECOND
        self._publishing[shard] = max(_PUBLISHING * work, nbytes / self._settings.max_publish_rate)

    def saved(self, shard: int, seconds: float, nbytes: int) -> None:
        self._snapshots[shard] = _SNAPSHOTS * (seconds + nbytes / _SENT_IN_A_SECOND)

    def idle(self, shard: int, *, snapshot: bool) -> None:
        """A shard with nothing to write stretches no interval."""
        self._publishing.pop(shard, None)
        if snapshot:
            self._snapshots.pop(shard, None)
