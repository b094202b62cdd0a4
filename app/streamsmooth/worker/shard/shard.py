"""A shard: one routed partition, its part of the table and its producer, which live and die together."""

import asyncio
import contextlib
import time
from dataclasses import dataclass, field

from aiokafka import OffsetAndMetadata, TopicPartition, errors
from aiokafka.client import AIOKafkaClient

from streamsmooth.engine.engine import Engine
from streamsmooth.errors import StreamsmoothError
from streamsmooth.kafka.client.internals import abandon
from streamsmooth.kafka.topics import shard_producer_id
from streamsmooth.worker.cluster import Cluster
from streamsmooth.worker.compute_thread import compute
from streamsmooth.worker.group.owned_partition import Lost, OwnedPartition
from streamsmooth.worker.ingest.backlog import Backlog
from streamsmooth.worker.monitoring.logs import log
from streamsmooth.worker.monitoring.metrics import Metrics
from streamsmooth.worker.monitoring.stalls import Wait
from streamsmooth.worker.runtime.clients import new_producer
from streamsmooth.worker.runtime.fetch_loop import FetchLoop
from streamsmooth.worker.shard.checkpoint import Checkpoint
from streamsmooth.worker.shard.estimator_state import EstimatorState
from streamsmooth.worker.shard.fencing import fence
from streamsmooth.worker.shard.limits import streams_in_a_shard
from streamsmooth.worker.shard.pacing import Pace
from streamsmooth.worker.shard.restore import restore
from streamsmooth.worker.shard.state import ShardState
from streamsmooth.worker.table.table import StateTable
from streamsmooth.worker.tasks import wait_briefly

_LARGE_CHECKPOINT = 4 * 2**20
"""Smaller checkpoints take little memory, so several shards may commit theirs at once."""
_LOOK_AGAIN = 1.0
"""Seconds after which a waiting shard looks whether its turn has moved up."""
# A new owner would be refused in the same way, so restoring is no remedy.
_REFUSALS = (
    errors.MessageSizeTooLargeError,
    errors.RecordListTooLargeError,
    errors.TopicAuthorizationFailedError,
    errors.TransactionalIdAuthorizationFailed,
    errors.InvalidTimestampError,
    errors.PolicyViolationError,
)


@dataclass(frozen=True)
class ShardContext:
    """What all of a worker's shards share."""

    cluster: Cluster
    client: AIOKafkaClient
    fetch_loop: FetchLoop
    table: StateTable
    pace: Pace
    backlog: Backlog
    metrics: Metrics
    restores: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(2))
    """A shard is in memory twice while it is restored, so only a few are at once."""

    def empty_state(self, shard: int) -> ShardState:
        estimators = {}
        for name, estimator in self.cluster.settings.estimators.items():
            generation = self.cluster.manifest.estimators[name].generation
            most = streams_in_a_shard(name, self.cluster.settings)
            engine = Engine(name, estimator, generation=generation, max_streams=most)
            topic_id = self.cluster.topic_ids[self.cluster.topics.estimates(name)]
            estimators[name] = EstimatorState(name, estimator, engine, topic_id, self.metrics.of(name))
        return ShardState(shard, estimators)


class Shard(OwnedPartition):
    """A routed partition that this worker owns: it restores the state, then checkpoints it until closed."""

    def __init__(self, partition: TopicPartition, shared: ShardContext) -> None:
        super().__init__(partition)
        cluster = shared.cluster
        self._shared = shared
        self._lost: Lost | None = None
        self._woken = asyncio.Event()
        """Set when the next checkpoint cannot wait for its turn."""
        self.state = shared.empty_state(partition.partition)
        self._producer = new_producer(
            cluster.options,
            [cluster.topics.changelog, *cluster.topics.of_events],
            transactional_id=shard_producer_id(cluster.settings.name, self.state.shard),
            retry_backoff_ms=25,
        )

    @property
    def position(self) -> int:
        return self.state.position

    @property
    def nbytes(self) -> int:
        return (
            sum(estimator.engine.nbytes for estimator in self.state.estimators.values())
            if self.reading
            else 0
        )

    def bookmark(self) -> OffsetAndMetadata:
        return OffsetAndMetadata(self.position, "")

    async def out_of_range(self) -> None:
        # A later owner may have trimmed the topic. If something else did, the restore will say so.
        self._shared.fetch_loop.discard(self)
        self._lost = Lost(f"offset {self.position} of {self.partition.topic} is gone")
        self.close()

    def close(self) -> None:
        super().close()
        self._woken.set()

    async def run(self) -> None:
        shared = self._shared
        try:
            await self._restore()
            with shared.table.including(self.state):
                self.reading = True
                shared.fetch_loop.add(self)
                await self._checkpoint_until_closing()
                await shared.fetch_loop.finish(self)
                if self._lost:
                    raise self._lost
                await self._checkpoint(snapshot=True)
        finally:
            shared.fetch_loop.discard(self)
            await abandon(self._producer)

    def after_folding(self) -> None:
        """Let ingest go on, and stop fetching if a checkpoint must come first."""
        self._shared.backlog.folded(self.state.shard, self.position)
        if self.closing.is_set() or self.state.has_too_many_alerts:
            self._shared.fetch_loop.discard(self)
            self._woken.set()

    async def _restore(self) -> None:
        shared = self._shared
        state = self.state
        began = time.monotonic()
        # Starting the producer fences the last owner and ends its transaction, so it comes first.
        self._note(f"Kafka has not let shard {state.shard} start its producer")
        self._transaction_seconds = await fence(self._producer, state.shard, shared.cluster)
        self._note(None)
        async with shared.restores:
            # A reset or a new estimator fences only the producers that had started by then.
            await shared.cluster.confirm()
            await shared.cluster.retrying("describe topics", shared.cluster.check_topics)
            await restore(state, shared.cluster, shared.client, self._note)
        shared.metrics.restore.observe(time.monotonic() - began)
        if state.published:
            streams = sum(len(estimator.engine.streams) for estimator in state.estimators.values())
            replay = state.published - state.saved
            log.info("shard %d: restored %d streams, with %d blocks to replay", state.shard, streams, replay)

    def _note(self, complaint: str | None) -> None:
        self.awaited = Wait(complaint, self) if complaint else None

    async def _checkpoint_until_closing(self) -> None:
        pace = self._shared.pace
        shard = self.state.shard
        pace.restored(shard, time.monotonic())
        try:
            while not self.closing.is_set():
                now = time.monotonic()
                if self._woken.is_set() or now >= pace.publishing.due[shard]:
                    await self._take_turn(snapshot=now >= pace.saving.due[shard] or self.state.needs_snapshot)
                else:  # the turn moves up if another shard leaves
                    await wait_briefly(self._woken, min(pace.publishing.due[shard] - now, _LOOK_AGAIN))
        finally:
            pace.left(shard)

    async def _take_turn(self, *, snapshot: bool) -> None:
        paused = self._woken.is_set()
        self._woken.clear()
        if checkpoint := await self._checkpoint(snapshot=snapshot):
            self._shared.pace.spent(
                self.state.shard, checkpoint.began, checkpoint.publishing, checkpoint.saving
            )
        else:
            self._shared.pace.publishing.book(self.state.shard, time.monotonic())
        if paused and not self.closing.is_set():
            self._shared.fetch_loop.add(self)

    async def _checkpoint(self, *, snapshot: bool) -> Checkpoint | None:
        shared = self._shared
        state = self.state
        if not state.has_news(snapshot=snapshot):
            return None
        async with contextlib.AsyncExitStack() as turn:
            await turn.enter_async_context(shared.pace.turn)
            checkpoint = await compute(
                Checkpoint, shared.table, state, self._producer, shared.cluster.topics, snapshot
            )
            if checkpoint.nbytes < _LARGE_CHECKPOINT:
                await turn.aclose()
            try:
                await checkpoint.commit(self._transaction_seconds)
            except _REFUSALS as error:
                raise StreamsmoothError(
                    f"Kafka refused a checkpoint of shard {state.shard}: {error}"
                ) from None
            except (errors.KafkaError, TimeoutError) as error:
                raise Lost(f"its checkpoint failed with {type(error).__name__}") from None
        duration = shared.metrics.checkpoint.labels("snapshot" if snapshot else "publish")
        duration.observe(time.monotonic() - checkpoint.began)
        return checkpoint
