"""Chores on timers: group offsets, the backlog, trimming, topic ids, lag, and noticing a stall.

They run apart from the agents, so their figures stay true when the agents stop.
"""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable

from aiokafka import OffsetAndMetadata, TopicPartition

from streamsmooth.kafka.connection import Unavailable
from streamsmooth.worker.holding import Holding
from streamsmooth.worker.logs import log
from streamsmooth.worker.ownership import Ownership
from streamsmooth.worker.runtime.group import Group
from streamsmooth.worker.shard import Estimating
from streamsmooth.worker.tasks import Tasks

_STUCK_AFTER = 120
# Offsets that have not moved are committed again this often, in case they were lost.
_RECOMMIT = 10


class Upkeep:
    def __init__(self, shared: Estimating, group: Group, ownership: Ownership) -> None:
        self._shared, self._cluster, self._metrics = shared, shared.cluster, shared.metrics
        self._group, self._ownership = group, ownership
        self._committed: dict[TopicPartition, OffsetAndMetadata] = {}
        self._committed_at = 0.0
        self._trimmed: dict[int, int] = {}
        self._progress: dict[Holding, tuple[int, float]] = {}
        self.broker_up = True

    def start(self, tasks: Tasks) -> None:
        chores = ((1, self._commit), (0.5, self._follow_backlog), (2, self._trim), (1, self._poll))
        for seconds, chore in chores:
            tasks.spawn(self._repeat(seconds, chore))

    def stall(self) -> str | None:
        """A partition that has long had records to read, on a broker that answers, and has not moved."""
        for holding, (position, since) in self._progress.items():
            if (idle := time.monotonic() - since) > _STUCK_AFTER:
                topic, number = holding.partition
                return f"{topic} partition {number} has been stuck at offset {position} for {idle:.0f} s"
        return None

    async def _repeat(self, seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
        while True:
            await asyncio.sleep(seconds)
            with contextlib.suppress(Unavailable):
                await chore()

    async def _commit(self) -> None:
        offsets = {holding.partition: holding.bookmark() for holding in self._ownership.reading}
        if offsets != self._committed or time.monotonic() - self._committed_at > _RECOMMIT:
            await self._group.commit(offsets)
            self._committed, self._committed_at = offsets, time.monotonic()

    async def _follow_backlog(self) -> None:
        backlog, routed = self._shared.backlog, self._cluster.topics.routed
        for part in self._shared.table.parts:
            backlog.folded(part.shard, part.position)
        ours = {part.shard for part in self._shared.table.parts}
        if others := [(routed, shard) for shard in backlog.waiting if shard not in ours]:
            positions = await self._cluster.admin.group_offsets(self._cluster.settings.name, others)
            for (_, shard), position in positions.items():
                backlog.folded(shard, position.offset)

    async def _trim(self) -> None:
        parts = self._shared.table.parts
        if due := {part.shard: part.saved for part in parts if part.saved > self._trimmed.get(part.shard, 0)}:
            await self._cluster.admin.trim(
                {(self._cluster.topics.routed, shard): due[shard] for shard in due}
            )
            self._trimmed |= due

    async def _poll(self) -> None:
        reading = self._ownership.reading
        try:
            await self._cluster.check_topics()
            partitions = [holding.partition for holding in reading]
            ends = await self._cluster.admin.offsets(partitions, end=True, committed=True) if reading else {}
        except Unavailable as error:
            self.broker_up, self._progress = False, {}
            self._cluster.waiting(error)
            return
        if not self.broker_up and self._cluster.reminders.over(Unavailable):
            log.info("Kafka is back")
        self.broker_up = True
        self._metrics.lag.clear()
        progress, paused = {}, not self._shared.backlog.room.is_set()
        for holding in reading:
            lag = max(0, ends[holding.partition] - holding.position)
            self._metrics.lag.labels(*holding.partition).set(lag)
            if lag and not (paused and holding.partition.topic != self._cluster.topics.routed):
                before = self._progress.get(holding)
                still = before and before[0] == holding.position
                progress[holding] = before if before and still else (holding.position, time.monotonic())
        self._progress = progress

    def show(self) -> None:
        """Have the gauges read the worker's state whenever they are scraped."""
        metrics, shared = self._metrics, self._shared
        metrics.shards.set_function(lambda: len(shared.table.parts))
        metrics.rows.set_function(lambda: sum(map(len, shared.table.parts)))
        metrics.backlog.set_function(lambda: shared.backlog.nbytes)
        metrics.interval.set_function(lambda: shared.pace.publishing.interval)
        metrics.broker_up.set_function(lambda: self.broker_up)
        for name in self._cluster.settings.estimators:
            self._show_estimator(name)

    def _show_estimator(self, name: str) -> None:
        parts = self._shared.table.parts
        streams, state = self._metrics.streams.labels(name), self._metrics.state.labels(name)
        streams.set_function(lambda: sum(len(part.sums[name].engine.streams) for part in parts))
        state.set_function(lambda: sum(part.sums[name].engine.nbytes for part in parts))
