"""aiokafka's clients, set up for a worker."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from aiokafka import AIOKafkaProducer
from aiokafka.client import AIOKafkaClient
from aiokafka.producer.message_accumulator import BatchBuilder

_BATCH_BYTES = 512 * 2**10
_METADATA_AGE_MS = 10_000


class Record(NamedTuple):
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes | None]] = ()


def new_client(options: Mapping[str, Any], topics: Iterable[str]) -> AIOKafkaClient:
    """A client that follows the leaders and partition counts of some topics, once bootstrapped."""
    client = AIOKafkaClient(**{**options, "metadata_max_age_ms": _METADATA_AGE_MS})
    client._topics = set(topics)
    return client


def new_producer(options: Mapping[str, Any], topics: Iterable[str], **more: Any) -> AIOKafkaProducer:
    """A producer, not yet started, whose writes count only once all in-sync replicas have them."""
    producer = AIOKafkaProducer(**options, acks="all", max_batch_size=_BATCH_BYTES, **more)
    producer.client._topics = set(topics)
    return producer


def set_transaction_timeout(producer: AIOKafkaProducer, seconds: int) -> None:
    """For the next attempt to start it."""
    producer._txn_manager.transaction_timeout_ms = seconds * 1000


class Outbox:
    """Records for one partition, serialised into Kafka's batches as they are added."""

    def __init__(self, producer: AIOKafkaProducer, topic: str, partition: int) -> None:
        self._producer, self._topic, self._partition = producer, topic, partition
        self._batches: deque[BatchBuilder] = deque()
        self.nbytes = 0

    def add(self, record: Record) -> None:
        fields = {"timestamp": None, "key": record.key, "value": record.value, "headers": [*record.headers]}
        # A full batch refuses a record. An empty one takes any.
        while not (self._batches and (added := self._batches[-1].append(**fields))):
            self._batches.append(self._producer.create_batch())
        self.nbytes += added.size

    async def send(self) -> None:
        """Send in order, each batch once the last is acknowledged, and free each as it goes."""
        while self._batches:
            await (await self._producer.send_batch(self._batches[0], self._topic, partition=self._partition))
            self._batches.popleft()
