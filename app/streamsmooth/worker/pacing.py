"""How often checkpoints come: as the settings ask, unless they would take over a fifth of the time."""

import asyncio
from typing import NamedTuple

from streamsmooth.settings.service import Worker

# Publishing may take a seventh of a worker's time and snapshots an eighteenth.
_PUBLISHING = 7
_SNAPSHOTS = 18
_SENT_IN_A_SECOND = 400e6
"""Bytes that one CPU-second compresses and sends, roughly."""


class Cost(NamedTuple):
    """Of the events or the snapshot in one checkpoint."""

    serialising: float
    nbytes: int

    @property
    def seconds(self) -> float:
        return self.serialising + self.nbytes / _SENT_IN_A_SECOND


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

    def spent(self, shard: int, publishing: Cost, saving: Cost | None) -> None:
        at_full_rate = publishing.nbytes / self._settings.max_publish_rate
        self._publishing[shard] = max(_PUBLISHING * publishing.seconds, at_full_rate)
        if saving:
            self._snapshots[shard] = _SNAPSHOTS * saving.seconds

    def idle(self, shard: int, *, snapshot: bool) -> None:
        """A shard with nothing to write stretches no interval."""
        self._publishing.pop(shard, None)
        if snapshot:
            self._snapshots.pop(shard, None)
