"""What this worker holds, and how that follows the group's assignments.

Partitions that stay are never paused. One that goes is closed cleanly, after which this worker asks
for the rebalance that gives it to its next owner. Large shards go one by one, and work until their turn,
so a shard's pause is that of its own move however many there are. After a missed generation, others
may have owned anything in between, so everything is dropped and restored.
"""

import asyncio
import contextlib
import itertools
import logging
import time
from collections.abc import Awaitable, Callable, Collection

from aiokafka import TopicPartition

from streamsmooth.worker.cluster import Cluster
from streamsmooth.worker.group.partition_task import Holding, Lost
from streamsmooth.worker.monitoring.logs import log
from streamsmooth.worker.monitoring.metrics import Metrics
from streamsmooth.worker.runtime.app import App
from streamsmooth.worker.runtime.group import REBALANCE_TIMEOUT, Group
from streamsmooth.worker.tasks import Tasks

_HANDOVER = REBALANCE_TIMEOUT * 2 / 3
_AFTER_A_LOSS = 0.5
_MOVED_TOGETHER = 64 * 2**20
"""Bytes of state, which take about a second to save and to restore."""


class Ownership:
    def __init__(
        self,
        cluster: Cluster,
        app: App,
        group: Group,
        tasks: Tasks,
        metrics: Metrics,
        take: Callable[[TopicPartition], Holding],
    ) -> None:
        self._cluster, self._app, self._group, self._tasks = cluster, app, group, tasks
        self._metrics, self._take = metrics, take
        self._assigned: frozenset[TopicPartition] = frozenset()
        self._held: dict[Holding, asyncio.Task[None]] = {}
        self._handover: asyncio.Task[None] | None = None
        self._rebalanced = asyncio.Event()
        self.stopping = False

    @property
    def reading(self) -> list[Holding]:
        return [holding for holding in self._held if holding.reading]

    @property
    def starting(self) -> list[Holding]:
        return [holding for holding in self._held if not holding.reading]

    @property
    def waiting(self) -> int:
        """How many assigned partitions are not being read yet."""
        return len(self._assigned - {holding.partition for holding in self.reading})

    @property
    def claimed(self) -> frozenset[TopicPartition]:
        return self._assigned | {holding.partition for holding in self._held}

    async def assigned(self, partitions: frozenset[TopicPartition], *, continuous: bool, owing: bool) -> None:
        self._rebalanced.set()
        if self.stopping:
            return
        self._metrics.rebalances.inc()
        shards = sorted(number for topic, number in partitions if topic == self._cluster.topics.routed)
        if partitions != self._assigned or not continuous:
            log.info("assigned shards %s and %d source partitions", shards, len(partitions) - len(shards))
        if not continuous:
            while self._held:
                self._held.popitem()[1].cancel()
            self._confirmed: Awaitable[None] = self._tasks.spawn(self._cluster.confirm())
        self._assigned = partitions
        if owing:
            self._handover = self._tasks.spawn(self._hand_over(self._next_to_go()))
        await self._app.open_channels(self.claimed)
        for partition in sorted(partitions - {holding.partition for holding in self._held}):
            holding = self._take(partition)
            self._held[holding] = self._tasks.spawn(self._hold(holding))

    async def settle(self) -> None:
        if self._handover:
            await asyncio.wait([self._handover])

    async def stop(self, seconds: float) -> None:
        """Close everything, for good: in turns for at most half of the time, and then the rest at once."""
        self.stopping, self._assigned, deadline = True, frozenset(), time.monotonic() + seconds
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds / 2):
                await self.settle()
                while len(leaving := self._next_to_go()) < len(self._held):
                    self._handover = self._tasks.spawn(self._hand_over(leaving))
                    await self.settle()
                    self._rebalanced.clear()
                    await self._rebalanced.wait()
        self._handover = self._tasks.spawn(self._close([*self._held], deadline - time.monotonic()))
        await self._handover

    def _next_to_go(self) -> list[Holding]:
        """Of those no longer assigned: all that have no state, and then a shard or several small ones."""
        leaving = [holding for holding in self._held if holding.partition not in self._assigned]
        leaving.sort(key=lambda holding: holding.nbytes)
        sizes = [*itertools.accumulate(holding.nbytes for holding in leaving)]
        most = max(_MOVED_TOGETHER, next(filter(None, sizes), 0))
        return [holding for holding, size in zip(leaving, sizes, strict=True) if size <= most]

    async def _hold(self, holding: Holding) -> None:
        try:
            await asyncio.shield(self._confirmed)
            await holding.hold()
        except Lost as cause:
            self._metrics.dropped.inc()
            number = holding.partition.partition
            message = f"shard {number} is dropped, to be restored by its owner: {cause}"
            self._cluster.reminders.say((Lost, number), logging.WARNING, message)
            # Only the group knows whose it is now. Starting a producer unasked would fence the owner.
            asyncio.get_running_loop().call_later(_AFTER_A_LOSS, self._group.rejoin)
        finally:
            self._held.pop(holding, None)

    async def _hand_over(self, leaving: Collection[Holding]) -> None:
        await self._close(leaving, _HANDOVER)
        self._group.rejoin()

    async def _close(self, leaving: Collection[Holding], seconds: float) -> None:
        tasks = {holding: self._held[holding] for holding in leaving if holding in self._held}
        for holding, task in tasks.items():
            holding.close()
            if not holding.reading:
                task.cancel()
        try:
            async with asyncio.timeout(seconds):
                if tasks:
                    await asyncio.wait(tasks.values())
                await self._group.commit({each.partition: each.bookmark() for each in tasks if each.reading})
        except TimeoutError:
            log.warning("could not save everything in time; the next owner will replay the rest")
        for holding, task in tasks.items():
            task.cancel()
            self._held.pop(holding, None)
