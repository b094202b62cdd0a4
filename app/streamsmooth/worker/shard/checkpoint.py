"""A checkpoint: one cut between two routed blocks, committed as one transaction.

This is the only place that writes events or the changelog, and its order is what makes counts exact:

1. Between two folds, serialise an event for every changed stream, a tombstone for every expired one,
   the pending anomalies and drifts, the cut's offset as `published` and, if a snapshot is due,
   the table's changes: the pages of every changed stream, the marks, and the same offset as `snapshot`.
2. Begin the transaction, send it all, and await every acknowledgement. Kafka would commit without
   a record that it had rejected.
3. Commit. If this or step 2 fails, the outcome is unknown, and the shard is dropped and restored.
4. Only now count the snapshot as saved, which lets the routed topic be trimmed up to it.
"""

import asyncio
import time

from aiokafka import AIOKafkaProducer

from streamsmooth.kafka.topics import Topics
from streamsmooth.worker.runtime.clients import Outbox, Record
from streamsmooth.worker.shard.estimator_state import EstimatorState, Pending
from streamsmooth.worker.shard.pacing import Cost
from streamsmooth.worker.shard.state import ShardState
from streamsmooth.worker.table.table import StateTable


class Checkpoint:
    """One transaction of a shard. Making the object is the cut, so that is a job for the compute thread."""

    def __init__(
        self, table: StateTable, state: ShardState, producer: AIOKafkaProducer, topics: Topics, snapshot: bool
    ) -> None:
        self._table = table
        self._state = state
        self._producer = producer
        self._changelog = Outbox(producer, topics.changelog, state.shard)
        self._topics = topics
        self._events: dict[str, Outbox] = {}
        self._covered: list[tuple[EstimatorState, int, Pending]] = []
        self._position = state.position
        self._saved = state.position if snapshot else state.saved
        self.began = time.monotonic()
        self.publishing = self._cut_events()
        self.saving = self._cut_snapshot() if snapshot else None

    @property
    def nbytes(self) -> int:
        return self._changelog.nbytes + sum(outbox.nbytes for outbox in self._events.values())

    def _cut_events(self) -> Cost:
        began = time.thread_time()
        for name, estimator in self._state.estimators.items():
            pending = estimator.pending
            estimates = 0
            for key, event in estimator.estimates():
                self._add(self._topics.estimates(name), key, event)
                estimates += event is not None
            for anomaly, event in pending.anomalies:
                self._add(self._topics.anomalies(name), anomaly.stream.encode(), event)
            for drift, event in pending.drifts:
                self._add(self._topics.drift(name), drift.stream.encode(), event)
            self._covered.append((estimator, estimates, pending))
            estimator.pending = Pending()
        self._changelog.add(Record(*self._state.published_note()))
        for outbox in (self._changelog, *self._events.values()):
            outbox.seal()
        return Cost(time.thread_time() - began, self.nbytes)

    def _add(self, topic: str, key: bytes, event: bytes | None) -> None:
        if topic not in self._events:
            self._events[topic] = Outbox(self._producer, topic, self._state.shard)
        self._events[topic].add(Record(key, event))

    def _cut_snapshot(self) -> Cost:
        began = time.thread_time()
        for key, value in self._table.changes(self._state):
            self._changelog.add(Record(key, value))
        self._changelog.seal()
        return Cost(time.thread_time() - began, self._changelog.nbytes)

    async def commit(self, seconds: float) -> None:
        async with asyncio.timeout(seconds):
            await self._producer.begin_transaction()
            await asyncio.gather(self._changelog.send(), *(outbox.send() for outbox in self._events.values()))
            await self._producer.commit_transaction()
        self._state.published = self._position
        self._state.saved = self._saved
        now = time.time()
        for estimator, estimates, pending in self._covered:
            estimator.metrics.estimates.inc(estimates)
            estimator.metrics.anomalies.inc(len(pending.anomalies))
            estimator.metrics.expired.inc(len(pending.expired))
            for drift, _ in pending.drifts:
                estimator.metrics.drifts[drift.state].inc()
            for timestamp in pending.timestamps:
                estimator.metrics.latency.observe(max(0.0, now - timestamp / 1000))
