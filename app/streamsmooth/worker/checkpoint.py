"""A checkpoint: one cut between two routed blocks, committed as one transaction.

This is the only place that writes events or the changelog, and its order is what makes counts exact:

1. Between two folds, serialise an event for every changed stream, the cut's offset as `published`
   and, if a snapshot is due, every changed row with the marks and the same offset as `snapshot`.
2. Begin the transaction, send it all, and await every acknowledgement. Kafka would commit without
   a record that it had rejected.
3. Commit. If this or step 2 fails, the outcome is unknown, and the shard is dropped and restored.
4. Only now count the snapshot as saved, which lets the routed topic be trimmed up to it.
"""

import asyncio
import time

from aiokafka import AIOKafkaProducer

from streamsmooth.kafka.topics import Topics
from streamsmooth.records.events import estimate_event
from streamsmooth.worker import rows
from streamsmooth.worker.pacing import Cost
from streamsmooth.worker.runtime.clients import Outbox, Record
from streamsmooth.worker.state import ShardState, Sums

TRANSACTION_TIMEOUT = 600


class Checkpoint:
    """Making one is the cut, so that is a job for the computing thread."""

    def __init__(self, state: ShardState, producer: AIOKafkaProducer, topics: Topics, snapshot: bool) -> None:
        self._state, self._producer = state, producer
        self._changelog = Outbox(producer, topics.changelog, state.shard)
        self._events = {name: Outbox(producer, topics.estimates(name), state.shard) for name in state.sums}
        self._covered: list[tuple[Sums, int, list[int]]] = []
        self._position, self._saved = state.position, state.position if snapshot else state.saved
        self.began = time.monotonic()
        self.publishing = self._cut_events()
        self.saving = self._cut_snapshot() if snapshot else None

    @property
    def nbytes(self) -> int:
        return self._changelog.nbytes + sum(outbox.nbytes for outbox in self._events.values())

    def _cut_events(self) -> Cost:
        began = time.thread_time()
        for name, sums in self._state.sums.items():
            changed = sums.engine.take_changed()
            for stream in changed:
                self._events[name].add(Record(stream.encode(), estimate_event(sums.engine.curve(stream))))
            self._covered.append((sums, len(changed), sums.unpublished))
            sums.unpublished = []
        self._changelog.add(Record(rows.PUBLISHED, rows.write_note(self._position)))
        return Cost(time.thread_time() - began, self.nbytes)

    def _cut_snapshot(self) -> Cost:
        began = time.thread_time()
        for key, value in self._state.changes():
            self._changelog.add(Record(key, value))
        return Cost(time.thread_time() - began, self._changelog.nbytes)

    async def commit(self) -> None:
        async with asyncio.timeout(TRANSACTION_TIMEOUT):
            await self._producer.begin_transaction()
            await asyncio.gather(self._changelog.send(), *(outbox.send() for outbox in self._events.values()))
            await self._producer.commit_transaction()
        self._state.published, self._state.saved = self._position, self._saved
        now = time.time()
        for sums, events, timestamps in self._covered:
            sums.metrics.estimates.inc(events)
            for timestamp in timestamps:
                sums.metrics.latency.observe(max(0.0, now - timestamp / 1000))
