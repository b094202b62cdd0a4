"""Ingest's output: blocks to the shards, and dead letters. It keeps nothing, and delivers at least once."""

import asyncio
import logging
from collections import Counter
from functools import partial

from aiokafka import TopicPartition

from streamsmooth.records import blocks
from streamsmooth.records.decoder import Decoded, Decoder
from streamsmooth.records.fetched import Messages
from streamsmooth.worker.absences import Absences
from streamsmooth.worker.backlog import Backlog
from streamsmooth.worker.cluster import Cluster
from streamsmooth.worker.dead_letters import dead_letter
from streamsmooth.worker.labels import Label
from streamsmooth.worker.metrics import Metrics
from streamsmooth.worker.runtime.clients import Outbox, new_producer
from streamsmooth.worker.tasks import Turns

# A block is folded in one call, which this keeps short.
_BLOCK_BYTES = 512 * 2**10


class Router:
    """Decodes source messages once for all estimators, and sends on what they hold."""

    def __init__(
        self, cluster: Cluster, decoders: dict[str, Decoder], backlog: Backlog, metrics: Metrics
    ) -> None:
        self._cluster, self._decoders, self._backlog, self._metrics = cluster, decoders, backlog, metrics
        self._absences = {
            name: Absences(name, estimator.topic, cluster.reminders)
            for name, estimator in cluster.settings.estimators.items()
        }
        # The shards drop repeats, so idempotence would add nothing. Blocks are mostly measured
        # floats, which hardly compress.
        topics = cluster.topics
        self._producer = new_producer(
            cluster.options, [topics.routed, topics.dead_letters], max_request_size=topics.most_record_bytes
        )

    async def start(self) -> None:
        await self._cluster.patiently("start a producer", self._producer.start)

    async def route(self, source: TopicPartition, messages: Messages, estimators: list[str]) -> None:
        """Returns once Kafka has acknowledged all that these messages hold for these estimators."""
        manifest = self._cluster.manifest
        oldest = int(messages.timestamp.min())
        decoded = self._decoders[source.topic].decode(messages)
        self._metrics.messages.labels(source.topic).inc(len(messages))
        sends = []
        for name in estimators:
            key = Label(name, manifest.estimators[name].generation, source.partition, oldest).write()
            pieces = blocks.split(decoded[name], manifest.shards, _BLOCK_BYTES)
            sends += [self._send_in_order(shard, key, pieces[shard]) for shard in pieces]
            if decoded[name].dead:
                sends.append(self._send_dead(source, messages, name, decoded[name]))
            self._count_skipped(name, decoded[name], len(messages))
        await asyncio.gather(*sends)

    async def _send_in_order(self, shard: int, key: bytes, pieces: list[bytes]) -> None:
        topic = self._cluster.topics.routed
        # Were a piece to overtake one that failed, the shard's mark would pass over the gap.
        for piece in pieces:
            send = partial(self._producer.send_and_wait, topic, piece, key, shard)
            written = await self._cluster.patiently(f"write {topic}", send)
            self._backlog.routed(shard, written.offset, len(piece))

    async def _send_dead(
        self, source: TopicPartition, messages: Messages, name: str, decoded: Decoded
    ) -> None:
        topics, turns = self._cluster.topics, Turns()
        outbox = Outbox(self._producer, topics.dead_letters, source.partition % self._cluster.manifest.shards)
        for dead in decoded.dead:
            outbox.add(dead_letter(messages, dead, source, name, topics.most_record_bytes))
            await turns.share()
        await self._cluster.patiently(f"write {topics.dead_letters}", outbox.send)
        self._metrics.records.labels(name, "dead").inc(len(decoded.dead))
        for reason, count in Counter(dead.reason for dead in decoded.dead).items():
            self._metrics.dead.labels(name, reason).inc(count)
        first = decoded.dead[0]
        self._cluster.reminders.say(
            ("dead", name),
            logging.WARNING,
            f"estimators.{name}: unreadable records are going to {topics.dead_letters}, such as "
            f"{source.topic} partition {source.partition}, offset {messages.offset[first.message]}: "
            f"{first.reason}",
        )

    def _count_skipped(self, name: str, decoded: Decoded, messages: int) -> None:
        for reason, count in decoded.skipped.items():
            self._metrics.skipped.labels(name, reason).inc(count)
            self._metrics.records.labels(name, "skipped").inc(count)
        # Tombstones and unreadable records say nothing of which fields there are.
        if decoded.absent or len(decoded.offset):
            self._absences[name].note(decoded.absent, messages)
