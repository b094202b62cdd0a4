"""Chores on timers: group offsets, the backlog, trimming, topic ids, lag, and noticing a stall.

They run apart from the agents, so their figures stay true when the agents stop.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable, Iterator

from aiokafka import OffsetAndMetadata, TopicPartition

from streamsmooth.kafka.client.connection import Unavailable
from streamsmooth.worker.compute_thread import job_in_hand
from streamsmooth.worker.group.ownership import Ownership
from streamsmooth.worker.group.partition_task import Holding
from streamsmooth.worker.monitoring.logs import log
from streamsmooth.worker.monitoring.stalls import Stalls, Wait
from streamsmooth.worker.runtime.group import Group
from streamsmooth.worker.shard.shard import Estimating
from streamsmooth.worker.tasks import Tasks

# Offsets that have not moved are committed again this often, in case they were lost.
_RECOMMIT = 10


class Upkeep:
    def __init__(self, shared: Estimating, group: Group, ownership: Ownership) -> None:
        self._shared, self._cluster, self._metrics = shared, shared.cluster, shared.metrics
        self._group, self._ownership = group, ownership
        self._committed: dict[TopicPartition, OffsetAndMetadata] = {}
        self._committed_at = 0.0
        self._trimmed: dict[int, int] = {}
        self._stalls = Stalls()
        self.broker_up = True

    def start(self, tasks: Tasks) -> None:
        chores = ((1, self._commit), (0.5, self._follow_backlog), (2, self._trim), (1, self._poll))
        for seconds, chore in chores:
            tasks.spawn(self._repeat(seconds, chore))

    def stall(self) -> str | None:
        """What has long made no progress, although Kafka answers."""
        return self._stalls.overdue()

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
        reading, routed = self._ownership.reading, self._cluster.topics.routed
        restoring = [each.partition for each in self._ownership.starting if each.partition.topic == routed]
        admin = self._cluster.admin
        try:
            await self._cluster.check_topics()
            partitions = [*restoring, *(holding.partition for holding in reading)]
            ends = await admin.offsets(partitions, end=True, committed=True) if partitions else {}
            # The routed topic is trimmed up to each snapshot, so a restored shard reads about all of it.
            starts = await admin.offsets(restoring, end=False) if restoring else {}
        except Unavailable as error:
            self.broker_up = False
            self._stalls.note([])
            self._cluster.waiting(error)
            return
        if not self.broker_up and self._cluster.reminders.over(Unavailable):
            log.info("Kafka is back")
        self.broker_up = True
        self._metrics.lag.clear()
        lags = {holding: max(0, ends[holding.partition] - holding.position) for holding in reading}
        for holding, lag in lags.items():
            self._metrics.lag.labels(*holding.partition).set(lag)
        for partition, start in starts.items():
            self._metrics.lag.labels(*partition).set(max(0, ends[partition] - start))
        self._stalls.note(self._waits([holding for holding, lag in lags.items() if lag]))
        if stall := self.stall():
            self._cluster.reminders.say(Stalls, logging.ERROR, f"stalled: {'; '.join(stall.splitlines())}")

    def _waits(self, behind: list[Holding]) -> Iterator[Wait]:
        if job := job_in_hand():
            yield Wait("the computing thread has been on one job", job)
        if not self._group.joined:
            yield Wait("this worker has been joining the group")
        registry = self._cluster.registry
        ingesting = self._shared.backlog.room.is_set() and not (registry and registry.failing)
        yield from (holding.awaited for holding in self._ownership.starting if holding.awaited)
        for holding in behind:
            topic, number = holding.partition
            if topic == self._cluster.topics.routed or ingesting:
                yield Wait(f"{topic} partition {number} has been stuck at offset {holding.position}")
        for shard, due in self._shared.pace.publishing.due.items():
            if due < time.monotonic():
                yield Wait(f"shard {shard} has been late with a checkpoint", due)

    def show(self) -> None:
        """Have the gauges read the worker's state whenever they are scraped."""
        metrics, shared = self._metrics, self._shared
        metrics.shards.set_function(lambda: len(shared.table.parts))
        metrics.rows.set_function(lambda: sum(part.stored_rows for part in shared.table.parts))
        metrics.backlog.set_function(lambda: shared.backlog.nbytes)
        metrics.interval.set_function(lambda: shared.pace.publishing.interval)
        metrics.broker_up.set_function(lambda: self.broker_up)
        metrics.stalled.set_function(lambda: self.stall() is not None)
        # A counter that first appears above 0 shows no increase, and so raises no alert.
        for topic in self._cluster.settings.sources:
            metrics.messages.labels(topic)
            metrics.lost.labels(topic)
        for name in self._cluster.settings.estimators:
            metrics.of(name)
            self._show_estimator(name)

    def _show_estimator(self, name: str) -> None:
        parts = self._shared.table.parts
        streams, state = self._metrics.streams.labels(name), self._metrics.state.labels(name)
        streams.set_function(lambda: sum(len(part.sums[name].engine.streams) for part in parts))
        state.set_function(lambda: sum(part.sums[name].engine.nbytes for part in parts))
